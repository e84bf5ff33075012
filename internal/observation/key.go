package observation

import (
	"hash/fnv"
	"strconv"
	"time"
)

// A Key tells an observation from the others of its subject. It leaves out the
// arrival time, so that a replay adds nothing.
type Key struct {
	Kind Kind

	// Series separates a subject's independent streams of one kind: each Event,
	// slice, counter or resource. It is a hash, and it is stored.
	Series int64

	// Sequence orders the observations of one series.
	Sequence int64
}

// Key returns the observation's key.
func (o *Observation) Key() Key {
	key := Key{Kind: o.Kind(), Sequence: int64(o.Version)}
	switch key.Kind {
	case KindEvent:
		key.Series = series(o.Event.Name, strconv.FormatInt(millis(o.Event.First.Latest), 10))
		key.Sequence = int64(o.Event.Count)
	case KindEndpoint:
		key.Series = series(o.Endpoint.Service, o.Endpoint.Slice, o.Endpoint.Address)
	case KindProbeCount:
		key.Series = series(o.ProbeCount.Container, string(o.ProbeCount.Probe))
		key.Sequence = millis(o.ProbeCount.From)
	case KindCoverage:
		key.Series = series(string(o.Coverage.Resource), o.Coverage.Problem)
		key.Sequence = millis(o.Coverage.From)
	case KindLog:
		key.Series = series(o.Log.Container)
		key.Sequence = millis(o.Log.StartedAt)
		if !o.Log.UnreadyAt.IsZero() {
			key.Series, key.Sequence = series(o.Log.Container, "unready"), millis(o.Log.UnreadyAt)
		}
		if o.Log.Previous {
			key.Sequence-- // a pasted log has no start to tell it from the current one
		}
	case KindUsage:
		key.Series, key.Sequence = series(o.Usage.Container), millis(o.Usage.StartedAt)
	case KindSeries:
		measure, at := o.Series.first()
		key.Series, key.Sequence = series(o.Series.Container, string(measure)), millis(at)
	case KindNode, KindService, KindWorkload, KindState, KindGone:
		// All but pods are looked up by name, which a later object may reuse.
		if o.Subject.Kind != PodKind {
			key.Series = series(o.Subject.UID)
		}
	case KindPodSpec, KindPodStatus, KindInvalid:
	}
	return key
}

// Supersedes reports whether o replaces an observation with the same subject
// and key: a stretch that has grown does, and otherwise the first to arrive stands.
func (o *Observation) Supersedes(other *Observation) bool {
	switch {
	case o.ProbeCount != nil:
		return o.ProbeCount.To.After(other.ProbeCount.To)
	case o.Usage != nil:
		return o.Usage.To.After(other.Usage.To)
	case o.Coverage != nil:
		return o.Coverage.To.After(other.Coverage.To)
	}
	return o.Seen.Latest.Before(other.Seen.Latest)
}

// series hashes parts to 47 bits, which SQLite stores in six bytes.
func series(parts ...string) int64 {
	hash := fnv.New64a()
	for _, part := range parts {
		_, _ = hash.Write([]byte(part))
		_, _ = hash.Write([]byte{0})
	}
	sum := hash.Sum64()
	return int64((sum ^ sum>>47) & (1<<47 - 1))
}

func millis(t time.Time) int64 {
	if t.IsZero() {
		return 0
	}
	return t.UnixMilli()
}

// Stamp returns the observation's arrival, or the end of its stretch.
func (o *Observation) Stamp() time.Time {
	switch {
	case o.ProbeCount != nil:
		return o.ProbeCount.To
	case o.Usage != nil:
		return o.Usage.To
	case o.Coverage != nil:
		return o.Coverage.To
	}
	return o.Seen.Latest
}
