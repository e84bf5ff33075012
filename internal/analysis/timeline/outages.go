package timeline

import (
	"maps"
	"slices"
	"time"
)

// Outage is a stretch in which a Service that had had ready endpoints had none.
type Outage struct {
	Span
	Cause string `json:"cause"`
	Pod   string `json:"pod,omitempty"` // the UID of the last pod to serve

	// Planned is set when it was scaled to zero, or its workload deleted or done.
	Planned bool `json:"planned,omitempty"`

	// Workload is the one whose pod served last. Only a timeline fresh from Build has it.
	Workload *Workload `json:"-"`

	// Abandoned is set when that workload was deleted, and the Service was not.
	Abandoned bool `json:"abandoned,omitempty"`
}

// IsMeant reports whether an outage was planned, and did not leave its Service behind for good.
func (o Outage) IsMeant() bool {
	leftBehind := o.Abandoned && o.Open
	return o.Planned && !leftBehind
}

// outageAfter says why the last pod to serve stopped doing so.
func (s *Service) outageAfter(p *Pod, at time.Time, t *Timeline) Outage {
	outage := Outage{Span: Since(at), Cause: "its last address was withdrawn"}
	around := Between(at, at).Widened(controllerLag, clockSlack)
	switch {
	case s.selectorChanged(around):
		outage.Cause = "its selector was changed"
		return outage
	case p == nil:
		return outage
	}
	outage.Pod, outage.Workload = p.UID, t.Workload(p)

	d, node := p.Departure, t.Node(p)
	departed := d != nil && !d.At.After(around.To)
	switch w := outage.Workload; {
	case departed && w != nil && w.deletedAround(d.At):
		outage.Planned, outage.Abandoned = true, true
		outage.Cause = "its " + w.Kind + " " + w.Name + " was deleted"
	case departed:
		outage.Planned = scaledToZero(w, d) || (d.Reason == Finished && p.Phase == "Succeeded")
		outage.Cause = "its last ready pod " + d.Reason.Phrase()
	case node != nil && node.Lost().Overlaps(around):
		outage.Cause = "node " + p.Node + " stopped being ready"
	default:
		outage.Cause = "its last ready pod " + whyUnready(p, around)
	}
	return outage
}

// scaledToZero tells a scale-down that was meant to leave nothing from one that took the only good replica.
func scaledToZero(w *Workload, d *Departure) bool {
	if d.Reason != ScaledDown || w == nil {
		return false
	}
	want, isKnown := w.WantedAt(d.At.Add(controllerLag))
	reachedZero := slices.ContainsFunc(w.Scales, func(s Scale) bool {
		return s.To == 0 && s.Extent().Widened(controllerLag, controllerLag).Contains(d.At)
	})
	return !isKnown || want == 0 || reachedZero
}

func (s *Service) selectorChanged(around Span) bool {
	before, after := s.versions.At(around.From), s.versions.At(around.To)
	return before != nil && !maps.Equal(before.Selector, after.Selector)
}

func whyUnready(p *Pod, around Span) string {
	why := "stopped being ready"
	for _, c := range p.Containers {
		i := c.FirstRunReaching(around.From)
		switch {
		case i < len(c.Runs) && around.Contains(c.Runs[i].Extent().end()):
			return c.Runs[i].Cause.Phrase()
		case c.Spec.Readiness != nil && !c.Ready.Covers(around):
			why = "failed its readiness probe"
		}
	}
	return why
}

// splitPlannedOutages ends a planned outage when its workload is scaled up again.
// What follows is planned too only if it is no longer than a start.
func (s *Service) splitPlannedOutages(t *Timeline) {
	var outages []Outage
	for _, outage := range s.Outages {
		scaledUp := outage.scaledUpAt()
		rest := spanTo(scaledUp, outage.end())
		if scaledUp.IsZero() || isOnlyStarting(outage.Workload, rest, s.KnownUntil(t.Now)) {
			outages = append(outages, outage)
			continue
		}
		outage.Span = Between(outage.From, scaledUp)
		broken := Outage{Span: rest, Workload: outage.Workload, Cause: "it was scaled up from zero, and no pod became ready"}
		outages = append(outages, outage, broken)
	}
	s.Outages = outages
}

// isOnlyStarting reports whether a span is no longer than a start, and nothing went wrong in it.
func isOnlyStarting(w *Workload, span Span, now time.Time) bool {
	// These are judgements. A refusal passes when a service account is made just after its workload.
	const longestStart, passingRefusal = 2 * time.Minute, 15 * time.Second
	refused := slices.ContainsFunc(w.ConditionsBelow(), func(c Condition) bool {
		return c.Type == "ReplicaFailure" && c.Status == "True" && c.Overlaps(span) && c.Length(now) >= passingRefusal
	})
	return span.Length(now) <= longestStart && !refused && !endedBadly(w, span)
}

func (o Outage) scaledUpAt() time.Time {
	if !o.Planned || o.Workload == nil {
		return time.Time{}
	}
	for _, scale := range o.Workload.Scales {
		if scale.From == 0 && scale.At.After(o.From) && o.Contains(scale.At) {
			return scale.At
		}
	}
	return time.Time{}
}

// endedBadly reports whether a run of one of the workload's pods did so within the span.
func endedBadly(w *Workload, span Span) bool {
	for _, p := range w.pods {
		for _, c := range p.Containers {
			first := c.FirstRunReaching(span.From)
			if first < len(c.Runs) && c.Runs[first].Troubled() && span.Contains(c.Runs[first].Extent().To) {
				return true
			}
		}
	}
	return false
}
