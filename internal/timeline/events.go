package timeline

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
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

// ProbeReport is what an Unhealthy event says.
type ProbeReport struct {
	Kind   observation.ProbeKind
	Result ProbeResult
	Output string
}

// Probe returns what the event says about a probe, and false if it is about something else.
func (e Event) Probe() (ProbeReport, bool) {
	subject, rest, found := strings.Cut(e.Message, " probe ")
	if !found || e.Reason != "Unhealthy" {
		return ProbeReport{}, false
	}
	report := ProbeReport{Result: ProbeFailure}
	for _, kind := range observation.ProbeKinds {
		if strings.EqualFold(subject, string(kind)) {
			report.Kind = kind
		}
	}
	if strings.HasPrefix(rest, "errored") {
		report.Result = ProbeError
	}
	_, output, _ := strings.Cut(rest, ":")
	report.Output = strings.TrimSpace(output)
	return report, report.Kind != ""
}

var probedPort = regexp.MustCompile(`(?:\d\.\d+|\]|localhost):(\d{1,5})\b`)

// Port returns the port that the output names, or zero.
func (r ProbeReport) Port() int32 {
	match := probedPort.FindStringSubmatch(r.Output)
	if match == nil {
		return 0
	}
	port, _ := strconv.ParseInt(match[1], 10, 32) // five digits always fit
	return int32(port)
}

// Kill returns the cause that a Killing event gives, and false for any other event.
func (e Event) Kill() (Cause, bool) {
	switch {
	case e.Reason != "Killing":
		return "", false
	case strings.Contains(e.Message, "liveness probe"), strings.Contains(e.Message, "is unhealthy"):
		return CauseLiveness, true
	case strings.Contains(e.Message, "startup probe"):
		return CauseStartup, true
	case strings.Contains(e.Message, "PostStart"):
		return CauseHook, true
	}
	return CauseStopped, true
}

// sentAfterStop reports whether a Killing event is of the form, used until about
// Kubernetes 1.14, that follows the container's end rather than preceding it.
func (e Event) sentAfterStop() bool { return strings.HasPrefix(e.Message, "Killing container with") }

// IsRestartBackoff reports whether the event is about a restart held back, not an image pull.
func (e Event) IsRestartBackoff() bool {
	return e.Reason == "BackOff" && !strings.Contains(e.Message, "pulling image")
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

func (p *Pod) eventsOf(c *Container) []Event {
	return slices.DeleteFunc(slices.Clone(p.Events), func(e Event) bool {
		return e.Container != c.Name || (c.Name == "" && !e.aboutContainer())
	})
}

func (e Event) aboutContainer() bool {
	switch e.Reason {
	case "Unhealthy", "ProbeWarning", "Killing", "BackOff", "Created", "Started", "Pulling", "Pulled",
		"Failed", "FailedPostStartHook", "FailedPreStopHook":
		return true
	}
	return false
}

// attributeEvents names the container of each event that leaves it out, as kubectl's
// tables do, where only one container can be meant.
func (p *Pod) attributeEvents() {
	for i := range p.Events {
		e := &p.Events[i]
		if c := p.Container(e.Container); !e.aboutContainer() || (c != nil && (c.Name != "" || len(p.Containers) == 1)) {
			continue
		}
		report, isProbe := e.Probe()
		fits := []func(*Container) bool{
			func(c *Container) bool { return c.Name != "" && mentions(e.Message, c.Name) },
			func(c *Container) bool { return isProbe && c.Spec.Probe(report.Kind) != nil },
			func(c *Container) bool { return isProbe && c.probesPortIn(report) },
			func(c *Container) bool { return !isProbe && c.Restarts() > 0 && (e.Reason == "BackOff" || e.Count > 1) },
			func(c *Container) bool { return c.Kind == observation.AppContainer },
		}
		for _, fit := range fits {
			if only := p.onlyContainer(fit); only != nil {
				e.Container = only.Name
				break
			}
		}
	}
}

// probesPortIn reports whether the output names the port that the container's probe asks.
func (c *Container) probesPortIn(report ProbeReport) bool {
	port, ok := c.ProbePort(report.Kind)
	return ok && port == report.Port()
}

func mentions(message, container string) bool {
	for _, lead := range []string{"ontainer ", "ontainer: ", "://"} {
		_, rest, found := strings.Cut(message+" ", lead+container)
		if found && strings.ContainsAny(rest[:1], " :") {
			return true
		}
	}
	return false
}

func (p *Pod) onlyContainer(fits func(*Container) bool) *Container {
	var only *Container
	for _, c := range p.Containers {
		if fits(c) {
			if only != nil {
				return nil
			}
			only = c
		}
	}
	return only
}

func (p *Pod) evidence(lane Lane, at time.Time, text string) Evidence {
	return Evidence{At: at, Text: text, Pod: p.UID, Lane: lane}
}

// Cite returns the event as evidence.
func (p *Pod) Cite(e Event) Evidence { return p.evidence(EventsLane, e.To, e.Reason+": "+e.Message) }

// specChanged reports whether the kubelet stopped a container to apply a new image or size.
func (e Event) specChanged() bool {
	return e.Reason == "Killing" && (strings.Contains(e.Message, "definition changed") ||
		strings.Contains(e.Message, "hash changed") || strings.Contains(e.Message, "resize requires restart"))
}
