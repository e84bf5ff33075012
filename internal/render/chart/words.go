package chart

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Run returns the run that the fact is about, or nil.
func (f *Fact) Run() *timeline.Run {
	run, _ := f.source.(*timeline.Run)
	return run
}

// HowKnown returns the basis of what Describe says.
func (f *Fact) HowKnown() timeline.Basis {
	switch source := f.source.(type) {
	case *timeline.Run:
		return source.Basis
	case *timeline.Departure:
		return source.Basis
	}
	return f.Basis
}

// labels returns what to write on the fact's mark, from the longest.
func (f *Fact) labels(now time.Time) []string {
	length := timeline.Duration(f.Length(now))
	switch source := f.source.(type) {
	case *timeline.Run:
		if source.Count > 0 || source.Number == nil {
			return []string{strings.ToLower(source.Name())}
		}
		number := timeline.Number(int(*source.Number) + 1)
		return []string{"run " + number + " · " + length, "run " + number, number}
	case *timeline.Backoff:
		return []string{"backoff " + length, length}
	case *timeline.Wait:
		return []string{source.Reason}
	case *timeline.ProbeSpan:
		return probeLabels(source)
	case *timeline.Endpoint:
		return []string{map[State]string{Serving: "traffic", Unready: "not ready", Terminating: "terminating"}[f.State]}
	case *timeline.Condition:
		if f.State == Blocked {
			return []string{cmp.Or(source.Reason, source.Type)}
		}
		return []string{f.State.Look().Name, map[State]string{Unchecked: "ready"}[f.State]}
	case *timeline.Departure:
		return []string{string(source.Reason) + " · " + length, string(source.Reason)}
	case *timeline.Level:
		return []string{timeline.Number(source.Ready) + " ready", timeline.Number(source.Ready)}
	case *timeline.Replicas:
		return []string{fmt.Sprintf("%d of %d", source.Available, source.Wanted), fmt.Sprint(source.Available)}
	case *timeline.Change:
		return changeLabels(source)
	case *timeline.Outage:
		return []string{"none for " + length, length}
	case *timeline.Throttling:
		return []string{"from here the kubelet drops all but one event in five minutes", "events dropped"}
	case *timeline.Gap:
		return []string{"not watched"}
	case remark:
		return []string{source.label}
	}
	return nil
}

var probeVerbs = map[timeline.ProbeResult]string{
	timeline.ProbeSuccess: "passed", timeline.ProbeFailure: "failed", timeline.ProbeError: "errored",
}

func probeLabels(s *timeline.ProbeSpan) []string {
	verb := probeVerbs[s.Result]
	if s.Count == 0 {
		return []string{verb}
	}
	count := timeline.Number(int(s.Count))
	return []string{count + " " + verb, count}
}

// Describe says what happened, in a sentence or two.
func (f *Fact) Describe(clock Clock) string {
	switch source := f.source.(type) {
	case *timeline.Run:
		return source.Describe()
	case *timeline.Backoff:
		return describeBackoff(source, clock)
	case *timeline.Wait:
		return withDetail("Waiting", source.Reason, source.Message)
	case *timeline.ProbeSpan:
		return source.Describe()
	case *timeline.Endpoint:
		return "Service " + source.Service + map[observation.EndpointState]string{
			observation.EndpointReady:       " sent it traffic.",
			observation.EndpointNotReady:    " listed it as not ready, and sent it no traffic.",
			observation.EndpointTerminating: " listed it as terminating.",
		}[source.State]
	case *timeline.Condition:
		return withDetail(source.Type+" was "+source.Status, source.Reason, source.Message)
	case *timeline.Event:
		return describeEvent(source)
	case *timeline.Listing:
		return describeListing(source)
	case *timeline.Departure:
		return describeDeparture(source)
	case *timeline.Throttling:
		return "The kubelet is dropping this pod's events from here. " + source.Proof.Text
	case *timeline.Gap:
		return "Not watched: " + source.Reason + "."
	case *timeline.Level:
		return fmt.Sprintf("%s ready, and %s not.", timeline.Plural(source.Ready, "endpoint"), timeline.Number(source.NotReady))
	case *timeline.Outage:
		return "No ready endpoint, because " + source.Cause + "."
	case *timeline.Change:
		return DescribeChange(source, clock)
	case *timeline.Replicas:
		return fmt.Sprintf("%d available, of %d wanted.", source.Available, source.Wanted)
	case *timeline.Job:
		if source.Succeeded {
			return "Job " + source.Name + " succeeded."
		}
		return withDetail("Job "+source.Name+" failed", cmp.Or(source.Message, source.Reason))
	case remark:
		return source.text
	}
	return ""
}

func withDetail(text string, details ...string) string {
	for _, detail := range details {
		if detail != "" {
			text += ": " + strings.TrimSuffix(detail, ".")
		}
	}
	return text + "."
}

func describeBackoff(b *timeline.Backoff, clock Clock) string {
	text := "Backoff: the kubelet waited " + timeline.Duration(b.Length(clock.Now)) + " before the next start."
	if b.Open {
		text = "Backoff: the kubelet is waiting to start it again."
	}
	if !b.NextStart.IsZero() {
		delay := timeline.Duration(time.Duration(b.DelaySeconds) * time.Second)
		text += fmt.Sprintf(" The delay is %s, so the next start is due at %s.", delay, clock.Time(b.NextStart))
	}
	return text
}

func describeEvent(e *timeline.Event) string {
	switch {
	case e.New > 1:
		return fmt.Sprintf("%s (%s in one report, %s in all): %s", e.Reason, timeline.Times(e.New), timeline.Number(e.Count), e.Message)
	case e.Count > 1:
		return fmt.Sprintf("%s (%s so far): %s", e.Reason, timeline.Number(e.Count), e.Message)
	}
	return e.Reason + ": " + e.Message
}

func describeListing(row *timeline.Listing) string {
	text := fmt.Sprintf("Listed as %d/%d %s", row.ReadyContainers, row.Containers, row.Status)
	if row.Restarts != nil {
		text += ", with " + timeline.Plural(int(*row.Restarts), "restart")
	}
	return text + "."
}

func describeDeparture(d *timeline.Departure) string {
	text := withDetail("The pod "+d.Reason.Phrase(), d.Detail)
	if d.Replacement != nil {
		text += " Pod " + d.Replacement.Name + " replaced it."
	}
	return text
}

// DescribeProbe tells a probe's settings in a sentence, with the time that they allow.
func DescribeProbe(kind observation.ProbeKind, p *observation.Probe) string {
	text := timeline.ProbeTarget(p) + " every " + timeline.Duration(p.Period()) + ", with " + timeline.Duration(p.Timeout()) + " to answer"
	if p.InitialDelaySeconds > 0 {
		text += ", from " + timeline.Duration(p.InitialDelay()) + " after the start"
	}
	// The trouble may begin just before a probe or just after one.
	most := time.Duration(p.FailureThreshold) * p.Period()
	least := strings.TrimSuffix(timeline.Duration(most-p.Period()), sharedUnit(most))
	window := fmt.Sprintf("after %s to %s of failures", least, timeline.Duration(most))
	if p.FailureThreshold == 1 {
		window = "at the first failure"
	}
	switch kind {
	case observation.Startup:
		return text + "; killed if it has not passed within about " + timeline.Duration(p.InitialDelay()+most) + "."
	case observation.Liveness:
		return text + "; killed " + window + "."
	}
	return text + "; unready " + window + "."
}

// sharedUnit returns the unit that a range of seconds need say only once.
func sharedUnit(d time.Duration) string {
	if d < 2*time.Minute {
		return " s"
	}
	return ""
}

// Outcome returns the fact's state, or for a run that has ended, how it did.
func (f *Fact) Outcome() State {
	if run := f.Run(); run != nil && !run.Open && run.Count == 0 {
		return endState(run)
	}
	return f.State
}
