// Package recording writes the recording format: JSON Lines of watch
// notifications and scrapes, holding only the fields that Podline reads, so
// that a recording can be attached to a bug report. Package importer reads it.
package recording

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// line has the members of every type of line.
type line struct {
	Time time.Time `json:"time"`
	Type string    `json:"type"`

	Since  time.Time      `json:"since,omitzero"`
	Object runtime.Object `json:"object,omitempty"`

	Node    string  `json:"node,omitempty"`
	Text    *string `json:"text,omitempty"`
	Problem string  `json:"problem,omitempty"`

	Name      string                `json:"name,omitempty"`
	Resource  observation.Resource  `json:"resource,omitempty"`
	Namespace string                `json:"namespace,omitempty"`
	Coverage  *observation.Coverage `json:"coverage,omitempty"`

	Observation *observation.Observation `json:"observation,omitempty"`
}

// A Writer writes one cluster's recording. It is both the Tap and the Sink of a
// collector, and is safe for concurrent use. After a write has failed it writes
// nothing more, and Append and Flush return that error.
type Writer struct {
	namespaces []string
	key        kube.Key // never written, so that it ends with the recording

	mu      sync.Mutex
	encoder *json.Encoder
	err     error
}

// NewWriter starts a recording of some namespaces, or of all if none is given.
// Each line is one Write to out.
func NewWriter(out io.Writer, cluster string, namespaces []string, at time.Time) *Writer {
	w := &Writer{namespaces: namespaces, key: kube.NewKey(), encoder: json.NewEncoder(out)}
	w.encoder.SetEscapeHTML(false)
	w.write(line{Time: at, Type: "CLUSTER", Name: cluster})
	return w
}

// Key returns the key of its fingerprints. The observations that it is given must use the same, or their references match nothing.
func (w *Writer) Key() kube.Key { return w.key }

func (w *Writer) write(l line) {
	l.Time = observation.Instant(l.Time)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err == nil {
		w.err = w.encoder.Encode(l)
	}
}

// Notified writes a notification, unless its object is of no use to Podline. The object
// is left with the annotations of Key.Fingerprint.
func (w *Writer) Notified(change watch.EventType, object runtime.Object, seen observation.Moment) {
	row := kube.ConverterOf(object)
	if row == nil || row.OnlyIfNamed {
		return
	}
	if event, ok := object.(*corev1.Event); ok && !kube.IsRecordedRaw(observation.KindIn(event.InvolvedObject.APIVersion, event.InvolvedObject.Kind)) {
		return
	}
	w.key.Fingerprint(object)
	w.write(line{Time: seen.Latest, Type: string(change), Since: since(seen), Object: allowed(object)})
}

func since(seen observation.Moment) time.Time {
	if seen.Exact() {
		return time.Time{}
	}
	return seen.Earliest
}

// ListBegan says that the following notifications of a resource come from a list.
func (w *Writer) ListBegan(resource observation.Resource, namespace string, at time.Time) {
	w.write(line{Time: at, Type: "LIST", Resource: resource, Namespace: namespace})
}

// ListEnded says that whatever the list did not hold has vanished.
func (w *Writer) ListEnded(resource observation.Resource, namespace string, seen observation.Moment) {
	w.write(line{Time: seen.Latest, Type: "LISTED", Since: since(seen), Resource: resource, Namespace: namespace})
}

// Scraped writes the probe counters in a scrape.
func (w *Writer) Scraped(node string, text []byte, at time.Time) {
	w.write(line{Time: at, Type: "PROBES", Node: node, Text: new(counters(text, w.namespaces))})
}

// ScrapeFailed writes why a node's counters could not be read.
func (w *Writer) ScrapeFailed(node, problem string, at time.Time) {
	w.write(line{Time: at, Type: "PROBES", Node: node, Problem: problem})
}

// Append writes what a reader cannot derive again from the other lines: the Coverage of
// watches, logs, vitals, and what the Tracker chose to tell of ConfigMaps, Secrets and general kinds.
func (w *Writer) Append(ctx context.Context, batch observation.Batch) error {
	for _, o := range batch.Observations {
		switch {
		case o.Coverage != nil && o.Subject.Kind == observation.ClusterKind:
			w.write(line{Time: o.Seen.Latest, Type: "COVERAGE", Namespace: o.Subject.Namespace, Coverage: o.Coverage})
		case o.Log != nil, o.Usage != nil, o.Series != nil, !kube.IsRecordedRaw(o.Subject.Kind):
			w.write(line{Time: o.Seen.Latest, Type: "OBSERVATION", Observation: &o})
		}
	}
	return w.Flush(ctx)
}

// Flush returns the first error in writing. The Writer itself buffers nothing.
func (w *Writer) Flush(context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// counters reduces a scrape to the samples that Podline reads, of the pods in
// the namespaces, or in all if there are none.
func counters(text []byte, namespaces []string) string {
	var kept bytes.Buffer
	for sample := range bytes.Lines(text) {
		isCounter := bytes.HasPrefix(sample, []byte(kube.ProbeTotalMetric+"{"))
		if isCounter && inAny(sample, namespaces) || bytes.HasPrefix(sample, []byte(kube.ProcessStartMetric+" ")) {
			kept.Write(sample)
		}
	}
	return kept.String()
}

func inAny(sample []byte, namespaces []string) bool {
	for _, namespace := range namespaces {
		if bytes.Contains(sample, []byte(`namespace="`+namespace+`"`)) {
			return true
		}
	}
	return len(namespaces) == 0
}
