package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
	"podline/internal/timeline"
)

var rolloutWithoutReadiness = &Rule{
	Code:  "rollout-without-readiness",
	Title: "A rollout with nothing to check the new pods",
	Doc: `A rolling update removes an old pod once a new one is available. Without a readiness probe, a startup probe, a readiness gate or {minReadySeconds}, a pod is available as soon as its process starts, which may be long before it listens.

The old pods then leave the Service while the new ones cannot yet answer, and {maxUnavailable: 0} is honoured all the while. A liveness probe plays no part in it.

Podline sees no requests, so it shows the time in which only unchecked pods were serving, not the errors.`,
	workload: func(t *timeline.Timeline, w *timeline.Workload) *Finding {
		if w.Spec != nil && (w.Spec.MinReadySeconds > 0 || w.Spec.Strategy == "Recreate") {
			return nil
		}
		var found *Finding
		for _, rollout := range w.Rollouts {
			if f := blindRollout(t, w, rollout); f != nil {
				if found != nil {
					f.Episodes = timeline.Unite(append(found.Episodes, f.Episodes...), 0)
				}
				found = f
			}
		}
		if found == nil && t.Snapshot {
			return blindManifest(t, w)
		}
		return found
	},
}

const addReadiness = "Add a readiness probe, so that an old pod leaves only once a new one answers."

// unchecked reports whether nothing stands between these containers' start and the pod's readiness.
func unchecked(containers []observation.Container, gates []string) bool {
	return len(containers) > 0 && len(gates) == 0 && !slices.ContainsFunc(containers, func(c observation.Container) bool {
		return c.Partial || c.Readiness != nil || c.Startup != nil
	})
}

// readinessPatch adds a readiness probe to the first container that has something to ask.
func readinessPatch(w *timeline.Workload, containers []observation.Container) *Patch {
	for _, c := range containers {
		if probe := readinessProbeFor(c); probe != nil && c.Kind == observation.AppContainer {
			return patchFor(w.Ref, c, probe)
		}
	}
	return nil
}

func blindRollout(t *timeline.Timeline, w *timeline.Workload, rollout timeline.Rollout) *Finding {
	var first, lastOld *timeline.Pod
	var related []Subject
	left := 0
	for _, p := range w.Pods() {
		isNew := p.Revision == rollout.To && !p.Life.From.Before(rollout.At) && len(servingSpans(p)) > 0
		wasServing := p.Revision == rollout.From && p.Departure != nil && p.Departure.Reason == timeline.RolledOut &&
			servingSpans(p).Overlaps(timeline.Between(rollout.At, p.Departure.At)) && !p.Departure.At.Before(rollout.At.Add(-slack))
		if isNew && first == nil {
			first = p
		}
		if wasServing {
			if left++; lastOld == nil || p.Departure.At.After(lastOld.Departure.At) {
				lastOld = p
			}
		}
		if (isNew || wasServing) && len(related) < maxRelated {
			related = append(related, subjectOf(&p.Object))
		}
	}
	if first == nil || lastOld == nil || !unchecked(specsOf(first), first.ReadinessGates) {
		return nil
	}
	service, joined := first.Services()[0], servingSpans(first)[0].From
	return &Finding{
		Severity: Warning,
		Summary: prose(
			sentence("The rollout took %s out of Service %s before anything had checked the new ones", timeline.Plural(left, "old pod"), service),
			sentence("With no readiness probe a pod counts as available as soon as it starts, so the last old pod was told to stop %s after the first new one began",
				timeline.Duration(max(lastOld.Departure.At.Sub(firstStart(first)), time.Second))),
			"Requests fail from then until the new pods listen.",
		),
		Fix:   addReadiness,
		Patch: readinessPatch(w, specsOf(first)),
		Evidence: []timeline.Evidence{
			{At: rollout.At, Lane: timeline.RolloutsLane, Text: prose("The rollout began.", strings.Join(rollout.Changes, "; "))},
			{At: joined, Pod: first.UID, Lane: timeline.ServiceLane(service), Text: sentence("New pod %s got traffic as soon as it started", first.Name)},
			{At: lastOld.Departure.At, Pod: lastOld.UID, Lane: timeline.ShutdownLane, Text: sentence("The last old pod, %s, was told to stop", lastOld.Name)},
		},
		Episodes: timeline.Spans{timeline.Between(rollout.At, lastOld.Life.End(t.Now))},
		Related:  related,
	}
}

func blindManifest(t *timeline.Timeline, w *timeline.Workload) *Finding {
	rolls := slices.Contains([]string{observation.DeploymentKind, observation.StatefulSetKind, observation.DaemonSetKind}, w.Kind)
	if !rolls || w.Spec == nil || w.Spec.Template == nil {
		return nil
	}
	template := w.Spec.Template
	hasPort := slices.ContainsFunc(template.Containers, func(c observation.Container) bool { return len(c.Ports) > 0 })
	if !hasPort || !unchecked(template.Containers, template.ReadinessGates) {
		return nil
	}
	return &Finding{
		Severity: Info,
		Summary: prose(
			sentence("A rollout of %s would remove its old pods before anything had checked the new ones", w.Name),
			"With no readiness probe a pod counts as available as soon as it starts, whatever the liveness probe finds.",
			when(w.Spec.MaxUnavailable == "0", "So `maxUnavailable: 0` is honoured while no pod is listening."),
		),
		Fix:      addReadiness,
		Patch:    readinessPatch(w, template.Containers),
		Basis:    timeline.Inferred,
		Evidence: []timeline.Evidence{{Text: "Its pods declare a port, and have no readiness probe, startup probe, readiness gate or minReadySeconds."}},
		Episodes: instant(t.Now),
	}
}

func specsOf(p *timeline.Pod) []observation.Container {
	var specs []observation.Container
	for _, c := range p.Containers {
		specs = append(specs, c.Spec)
	}
	return specs
}

func firstStart(p *timeline.Pod) time.Time {
	for _, c := range p.Containers {
		if c.Kind == observation.AppContainer && len(c.Runs) > 0 {
			return c.Runs[0].Extent().From
		}
	}
	return p.Life.From
}
