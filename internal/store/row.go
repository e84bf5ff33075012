package store

import (
	"bytes"
	"fmt"
	"sync"
	"time"

	"podline/internal/observation"
	"podline/internal/observation/codec"
)

// A row is an observation made ready for the writer. Whoever appends does that,
// since there is only one writer, and a row is the smaller.
type row struct {
	codec.Header
	identity int64 // its subject's key
	series   int64
	body     []byte

	// stales is set if it may change a finding. Coverage, passing probes and calm usage grow
	// all the time, and do not.
	stales bool

	// restates is set if it may change the findings of the subjects that read this one.
	restates bool

	alarm observation.Alarm

	place   *place // of a pod's spec, or a workload
	service string // that lists the pod
}

// A place is where a subject belongs.
type place struct {
	created time.Time
	owner   *observation.Ref
	node    string
}

var coders = sync.Pool{New: func() any { return new(codec.Coder) }}

func rowOf(o *observation.Observation) (row, error) {
	key := o.Key()
	if key.Kind == observation.KindInvalid {
		return row{}, fmt.Errorf("an observation of %s %q is empty", o.Subject.Kind, o.Subject.Name)
	}
	r := row{
		Header:   codec.Header{Cluster: o.Cluster, Subject: o.Subject, Kind: key.Kind, Sequence: key.Sequence, At: millis(o.Stamp())},
		identity: subjectKey(o.Cluster, o.Subject), series: key.Series,
		stales:   o.Coverage == nil && (o.ProbeCount == nil || o.ProbeCount.Failures > 0) && (o.Usage == nil || o.Usage.Notable),
		alarm:    o.Alarm(),
		restates: o.Subject.Kind != observation.PodKind && o.Event == nil && o.Coverage == nil,
	}
	switch {
	case o.PodSpec != nil:
		r.place = &place{o.PodSpec.Created.Latest, o.PodSpec.Owner, o.PodSpec.Node}
	case o.Workload != nil:
		r.place = &place{o.Workload.Created.Latest, o.Workload.Owner, ""}
	case o.Endpoint != nil:
		r.service = o.Endpoint.Service
	}
	coder := coders.Get().(*codec.Coder)
	defer coders.Put(coder)
	r.body = bytes.Clone(coder.Encode(r.Header, o))
	return r, nil
}

func (r *row) isScraped() bool {
	return r.Kind == observation.KindProbeCount || r.Kind == observation.KindSeries || r.Kind == observation.KindUsage
}

// bodyUnder returns the body for a subject that is stored under a name, which bodies refer to.
func (r *row) bodyUnder(name string) ([]byte, error) {
	if name == r.Subject.Name {
		return r.body, nil
	}
	var coder codec.Coder
	o, err := coder.Decode(r.Header, r.body)
	if err != nil {
		return nil, err
	}
	header := r.Header
	header.Subject.Name = name
	return coder.Encode(header, &o), nil
}
