package importer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/importer/budget"
	"podline/internal/observation"
)

const formatFamily = "podline.timeline/"

var errNoObservations = errors.New("this timeline document holds no observations; " +
	"get it again with the Export button, with podline export, or with observations=true in the API")

// documentReader streams an exported timeline document, which can be far
// larger than memory.
type documentReader struct {
	*reader
	decoder *json.Decoder
	given   int64  // bytes, to the decoder
	cluster string // for observations that name none

	format       string
	now          time.Time
	request      document.Request
	observations int
}

func (r *reader) readDocument(input Input, text io.Reader) error {
	d := documentReader{reader: r, cluster: cmp.Or(input.Cluster, "imported")}
	d.decoder = json.NewDecoder(meter{text, d.countBuffered})
	err := d.readMembers()
	switch {
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the timeline document is cut short; export it again")
	case err != nil:
		return err
	case d.format == "":
		return fmt.Errorf(`this JSON has no "format": %q, so it is not a timeline document`, document.Format)
	case d.observations == 0:
		return errNoObservations
	}

	d.now, d.request.From, d.request.To = d.dated(d.now), d.dated(d.request.From), d.dated(d.request.To)
	r.report.Inputs = append(r.report.Inputs, InputReport{Name: input.Name, Format: DocumentFormat})
	r.report.reach(d.now)
	if r.alone {
		for i := range d.request.Subjects {
			subject := &d.request.Subjects[i]
			subject.Cluster = cmp.Or(r.options.Cluster, subject.Cluster)
		}
		r.report.Request = d.request
		r.report.Now = cmp.Or(d.now, r.report.Now)
	}
	return nil
}

// MaxDocumentValue caps one pod, finding or other element of an exported timeline.
const MaxDocumentValue = 128 << 20

// countBuffered fails when the decoder, which holds a value whole, holds too much.
func (d *documentReader) countBuffered(n int) error {
	d.given += int64(n)
	if d.given-d.decoder.InputOffset() > MaxDocumentValue {
		return fmt.Errorf("%w: the limit for one value in a timeline document is %d MiB", ErrTooLarge, MaxDocumentValue>>20)
	}
	return nil
}

// decode reads the next value, unless it would build too much.
func (d *documentReader) decode(into any) error {
	var value json.RawMessage
	if err := d.decoder.Decode(&value); err != nil {
		return err
	}
	if err := budget.CheckJSON(value); err != nil {
		return err
	}
	return json.Unmarshal(value, into)
}

// skip passes over the next value. It takes a list one element at a time, since that may be long.
func (d *documentReader) skip() error {
	open, err := d.decoder.Token()
	if _, nests := open.(json.Delim); !nests {
		return err
	}
	for d.decoder.More() {
		if open == json.Delim('{') {
			if _, err := d.decoder.Token(); err != nil {
				return err
			}
		}
		if err := d.decoder.Decode(&ignored{}); err != nil {
			return err
		}
	}
	_, err = d.decoder.Token()
	return err
}

func (d *documentReader) readMembers() error {
	if _, err := d.decoder.Token(); err != nil {
		return err
	}
	for d.decoder.More() {
		key, err := d.decoder.Token()
		if err != nil {
			return err
		}
		if err := d.readMember(key); err != nil {
			return err
		}
	}
	if _, err := d.decoder.Token(); err != nil {
		return err
	}
	if d.decoder.More() {
		return errors.New("more follows the timeline document; give each document as a file of its own")
	}
	return nil
}

func (d *documentReader) readMember(key json.Token) error {
	var err error
	switch key {
	case "format":
		return d.readFormat()
	case "observations":
		return d.eachElement(key, d.readObservation)
	case "now":
		err = d.decode(&d.now)
	case "from":
		err = d.decode(&d.request.From)
	case "to":
		err = d.decode(&d.request.To)
	case "subjects":
		err = d.decode(&d.request.Subjects)
	case "unjudgedErrors":
		err = d.decode(&d.request.Unjudged)
	default:
		err = d.skip()
	}
	if err != nil {
		return fmt.Errorf("%.40q: %w", key, err)
	}
	return nil
}

func (d *documentReader) readFormat() error {
	if err := d.decoder.Decode(&d.format); err != nil {
		return fmt.Errorf(`"format": %w`, err)
	}
	switch {
	case d.format == document.Format:
		return nil
	case strings.HasPrefix(d.format, formatFamily):
		return fmt.Errorf("the document's format is %.40q, and this Podline reads %s; upgrade Podline", d.format, document.Format)
	}
	return fmt.Errorf("the format is %.40q, which is not a timeline document (%s)", d.format, document.Format)
}

func (d *documentReader) eachElement(key json.Token, read func() error) error {
	open, err := d.decoder.Token()
	if err != nil || open == nil {
		return err
	}
	if open != json.Delim('[') {
		return fmt.Errorf("%q is not an array", key)
	}
	for i := 0; d.decoder.More(); i++ {
		if err := read(); err != nil {
			return fmt.Errorf("%s[%d]: %w", key, i, err)
		}
	}
	_, err = d.decoder.Token()
	return err
}

func (d *documentReader) readObservation() error {
	var o observation.Observation
	if err := d.decode(&o); err != nil {
		return err
	}
	changeTimes(&o, d.dated)
	if err := validate(&o); err != nil {
		return err
	}
	o.Cluster = cmp.Or(d.options.Cluster, o.Cluster, d.cluster)
	d.observations++
	return d.emit(o)
}

// validate checks what the rest of Podline takes for granted.
func validate(o *observation.Observation) error {
	bodies := 0
	for _, set := range []bool{
		o.PodSpec != nil, o.PodStatus != nil, o.Gone != nil, o.Event != nil, o.Endpoint != nil, o.ProbeCount != nil,
		o.Node != nil, o.Service != nil, o.Workload != nil, o.Coverage != nil, o.Log != nil, o.State != nil,
		o.Usage != nil, o.Series != nil,
	} {
		if set {
			bodies++
		}
	}
	ofPod := o.PodSpec != nil || o.PodStatus != nil || o.ProbeCount != nil || o.Log != nil || o.Usage != nil || o.Series != nil
	switch {
	case bodies != 1:
		return fmt.Errorf("has %d bodies (podSpec, podStatus, event and so on) where it needs one", bodies)
	case o.Subject.Kind == "":
		return errors.New(`has no "subject" with a "kind"`)
	case ofPod && (o.Subject.Kind != observation.PodKind || o.Subject.UID == ""):
		return errors.New(`tells of a pod, but its "subject" is not a Pod with a "uid"`)
	case o.Seen.IsZero():
		return errors.New(`has no "seen" time`)
	case o.Seen.Earliest.After(o.Seen.Latest):
		return errors.New(`has a "seen" range that ends before it starts`)
	}
	return nil
}
