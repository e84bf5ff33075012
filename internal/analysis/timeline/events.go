package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

// Event is one report of a Kubernetes Event: the occurrences since its last.
type Event struct {
	// Span holds the new occurrences. Last is when the latest of them was.
	Span
	Last observation.Moment `json:"last"`

	// New is how many occurrences it adds, and Count the total so far. Count is
	// left out where the input hides it.
	New   int `json:"new"`
	Count int `json:"count,omitempty"`

	Type      string `json:"type,omitempty"`
	Reason    string `json:"reason"`
	Message   string `json:"message,omitempty"`
	Container string `json:"container,omitempty"`
	Source    string `json:"source,omitempty"`

	// Combined marks an Event into which the kubelet folded similar ones, of any container and probe.
	Combined bool `json:"combined,omitempty"`

	first   observation.Moment // of the whole Event
	initial bool               // the first report seen of it
}

// Moment returns the span in which the latest occurrence lies.
func (e Event) Moment() Span { return spanOf(e.Last) }

func spanOf(m observation.Moment) Span { return Between(known(m.Earliest, m.Latest), m.Latest) }

const combinedPrefix = "(combined from similar events): "

// buildEvents takes the differences between the counts of each Event.
func buildEvents(r *record) []Event {
	entries := r.of(observation.KindEvent)
	if len(entries) == 0 {
		return nil
	}
	events := make([]Event, 0, len(entries))
	for i, e := range entries {
		given := e.Event
		last := cmp.Or(given.Last, given.First, observation.At(e.Seen.Latest))
		event := Event{
			Span: spanOf(last), Last: last, New: max(int(given.Count), 1), Count: int(given.Count),
			Type: given.Type, Reason: given.Reason, Container: given.Container, Source: given.Source,
			first: cmp.Or(given.First, last), initial: i == 0 || entries[i-1].key.Series != e.key.Series,
		}
		event.Message, event.Combined = strings.CutPrefix(given.Message, combinedPrefix)
		since := spanOf(event.first).From
		if !event.initial {
			previous := events[len(events)-1]
			event.New, since = max(event.Count-max(previous.Count, 1), 0), previous.To
		}
		if event.New > 1 {
			event.From = earlier(since, event.From)
		}
		events = append(events, event)
	}
	events = slices.DeleteFunc(events, func(e Event) bool { return e.New == 0 })
	slices.SortStableFunc(events, func(a, b Event) int { return a.To.Compare(b.To) })
	return events
}

// Occurrences returns how many times the events that match happened, as far as they were reported.
func Occurrences(events []Event, match func(Event) bool) int {
	total := 0
	for _, e := range events {
		if match(e) {
			total += e.New
		}
	}
	return total
}

func (p *Pod) evidence(lane Lane, at time.Time, text string) Evidence {
	return Evidence{At: at, Text: text, Pod: p.UID, Lane: lane}
}

// Cite returns the event as evidence.
func (p *Pod) Cite(e Event) Evidence { return p.evidence(EventsLane, e.To, e.Reason+": "+e.Message) }
