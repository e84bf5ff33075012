package chart

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"podline/internal/analysis/health"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// Object returns the lanes of an object of any kind: what its status comes to, each of its conditions, and its events.
func Object(r *timeline.Resource) *Group {
	status := healthLane(r)
	for i := range status.Facts {
		status.Facts[i].Echo = slices.ContainsFunc(r.Conditions, func(c timeline.Condition) bool {
			return c.From.Equal(r.Health[i].From) && strings.HasPrefix(r.Health[i].Sign, c.Type+"=")
		})
	}
	lanes := []*Lane{boundsLane(r), status}
	for i := range r.Conditions {
		c := &r.Conditions[i]
		if lanes[len(lanes)-1].Label != c.Type {
			lanes = append(lanes, &Lane{ID: string(timeline.ConditionLane(c.Type)), Label: c.Type, Form: Plain})
		}
		level := health.OfCondition(observation.Condition{Type: c.Type, Status: c.Status, Reason: c.Reason})
		words := remark{c.Status + " · " + c.Reason, withDetail(c.Type+" was "+c.Status, c.Reason, c.Message)}
		if c.Reason == "" {
			words.label = c.Status
		}
		lane := lanes[len(lanes)-1]
		lane.Facts = append(lane.Facts, bar(c.Span, Bars, healthStates[level], words))
	}
	lanes = append(append(lanes, routeLanes(r)...), eventsLane(string(timeline.EventsLane), r.Events))
	return &Group{Lanes: slices.DeleteFunc(lanes, func(l *Lane) bool { return len(l.Facts) == 0 })}
}

// routeLanes draws where each of a route's addresses led.
func routeLanes(r *timeline.Resource) []*Lane {
	const mostLanes = 20
	var lanes []*Lane
	versions := r.Versions()
	for i, version := range versions {
		span := versions.Span(i, r.Lifetime())
		for _, route := range version.State.Relations {
			if route.Verb != observation.RoutesTo {
				continue
			}
			target := strings.TrimSuffix(route.Name+":"+route.Port, ":")
			id := "route/" + route.Via + "/" + target
			at := slices.IndexFunc(lanes, func(l *Lane) bool { return l.ID == id })
			if at < 0 && len(lanes) < mostLanes {
				at, lanes = len(lanes), append(lanes, &Lane{ID: id, Label: cmp.Or(route.Via, "any address"), Form: Plain})
			}
			if at < 0 {
				continue
			}
			if facts := lanes[at].Facts; i > 0 && slices.Contains(versions[i-1].State.Relations, route) {
				facts[len(facts)-1].To, facts[len(facts)-1].Open = span.To, span.Open
			} else {
				fact := bar(span, Bars, Reported, remark{"to " + target, "It " + timeline.DescribeRelation(route) + "."})
				if i == 0 { // the first state stands for the time before it was seen
					fact.Basis = timeline.Inferred
				}
				lanes[at].Facts = append(lanes[at].Facts, fact)
			}
		}
	}
	return lanes
}

var healthStates = map[health.Level]State{
	health.Unclear: Reported, health.Mixed: Reported, health.Well: Ready, health.Working: Waiting, health.NotReady: Unready, health.Failed: Faulty,
}

func healthLane(r *timeline.Resource) *Lane {
	lane := &Lane{ID: string(timeline.HealthLane), Label: "status", Form: Plain}
	if r.Kind == observation.AutoscalerKind || r.Kind == observation.BudgetKind {
		return lane // their conditions follow no convention
	}
	for _, h := range r.Health {
		sign := cmp.Or(h.Sign, "nothing that Podline can read")
		lane.Facts = append(lane.Facts, bar(h.Span, Bars, healthStates[h.Level], remark{sign, withDetail("Its status had "+sign, "", h.Message)}))
	}
	return lane
}

// boundsLane draws the pods that an autoscaler asked for, within the most that it may.
func boundsLane(r *timeline.Resource) *Lane {
	lane := &Lane{ID: "bounds/" + r.Name, Label: "autoscaler", Detail: "asked for, of its most", Form: Gauge}
	most := float32(1)
	for _, b := range r.Bounds {
		most = max(most, float32(b.Max), float32(b.Desired))
	}
	for _, b := range r.Bounds {
		fact := bar(b.Span, Bars, Available, remark{
			fmt.Sprintf("%d, within %d to %d", b.Desired, max(b.Min, 1), b.Max),
			fmt.Sprintf("Autoscaler %s asked for %s, within its bounds of %d to %d.", r.Name, timeline.Plural(int(b.Desired), "pod"), max(b.Min, 1), b.Max),
		})
		if b.Desired == 0 {
			fact = bar(b.Span, Bars, Reported, remark{"no decision", "Autoscaler " + r.Name + " had decided on no number of pods."})
		}
		fact.Level, fact.Filled = float32(b.Max)/most, float32(b.Desired)/most
		lane.Facts = append(lane.Facts, fact)
	}
	return lane
}

// resourceLanes returns a lane or two for each claim, quota, autoscaler, route and the like around an object.
func resourceLanes(t *timeline.Timeline, around *timeline.Object) []*Lane {
	var lanes []*Lane
	for _, r := range t.Resources {
		switch {
		case r.Cluster != around.Cluster || r.Namespace != around.Namespace:
		case r.Ref == around.ByName():
			own := Object(r).Lanes
			for _, lane := range own {
				if lane.ID == string(timeline.EventsLane) {
					lane.ID, lane.Label = "events/"+r.Kind, r.Kind+" events"
				}
			}
			lanes = slices.Concat(own, lanes)
		default:
			lane := summaryLane(r)
			if bounds := boundsLane(r); len(bounds.Facts) > 0 {
				bounds.Subject = &r.Object
				lanes = slices.Concat([]*Lane{bounds}, lanes)
			}
			lanes = append(lanes, lane)
		}
	}
	return lanes
}

// summaryLane is all of an object in one lane.
func summaryLane(r *timeline.Resource) *Lane {
	lane := eventsLane("events/"+r.Kind+"/"+r.Name, r.Events)
	lane.Label, lane.Detail = cmp.Or(r.Name, "unnamed"), cmp.Or(observation.InfoOf(r.Kind).ShortName, r.Kind)
	if observation.IsGeneral(r.Kind) {
		lane.Subject = &r.Object
	}
	lane.Facts = slices.Concat(healthLane(r).Facts, lane.Facts)
	return lane
}

// objectGroups draws the general objects of a paste or a namespace: a few in full, and of many the troubled first.
func objectGroups(t *timeline.Timeline) []*Group {
	const mostLanes = 25
	objects := slices.DeleteFunc(slices.Clone(t.Resources), func(r *timeline.Resource) bool {
		return !observation.IsGeneral(r.Kind) || len(r.Health)+len(r.Events)+len(r.Conditions) == 0
	})
	var groups []*Group
	if len(objects) <= inFull {
		for _, r := range objects {
			group := Object(r)
			group.Title, group.Subject = r.Kind+" "+r.Name, &r.Object
			groups = append(groups, group)
		}
		return groups
	}
	var troubled, calm []*Lane
	for _, r := range objects {
		if lane := summaryLane(r); lane.Troubled() {
			troubled = append(troubled, lane)
		} else if len(lane.Facts) > 0 {
			calm = append(calm, lane)
		}
	}
	lanes := slices.Concat(troubled, calm)
	return []*Group{{Title: "Other objects", Lanes: lanes[:min(len(lanes), mostLanes)]}}
}
