package diagnose

import (
	"slices"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "rollout-without-readiness",
	Title: "A rollout with nothing to check the new pods",
	Doc: `A rolling update removes an old pod once a new one is available. Without a readiness probe, a startup probe, a readiness gate or {minReadySeconds}, a pod is available as soon as its process starts, which may be long before it listens.

The old pods then leave the Service while the new ones cannot yet answer, and {maxUnavailable: 0} is honoured all the while. A liveness probe plays no part in it.

Podline sees no requests, so it shows the time in which only unchecked pods were serving, not the errors. In manifests it is {info}, unless the workload asks for {maxUnavailable: 0} and a Service would send it clients.`,

	rank:     readinessRank,
	explains: trafficLost,
	checks:   []check{onMany(findRolloutWithoutReadiness), reads(PodHistories, workload.rollsUnchecked)},
})

func findRolloutWithoutReadiness(w workload) []*Finding {
	var reports []*Finding
	for _, rollout := range w.Rollouts {
		if f := w.blindRollout(rollout); f != nil {
			reports = append(reports, f)
		}
	}
	if len(reports) > 0 {
		return reports
	}
	if f := w.blindManifest(); f != nil {
		return []*Finding{f}
	}
	return nil
}

// waitsForNewPods reports whether a workload in this state has something besides probes that holds a rollout back.
func waitsForNewPods(spec *observation.Workload) bool {
	return spec != nil && (spec.MinReadySeconds > 0 || spec.Strategy == observation.Recreate || spec.Strategy == observation.OnDelete)
}

const addReadiness = "Add a readiness probe, so that an old pod leaves only once a new one answers."

// injectedImage marks a container that a mesh's webhook fills in, probes and all.
const injectedImage = "auto"

// unchecked reports whether nothing stands between these containers' start and the pod's readiness.
func unchecked(containers []observation.Container, gates []string) bool {
	return len(containers) > 0 && len(gates) == 0 && !slices.ContainsFunc(containers, func(c observation.Container) bool {
		probed := c.Readiness != nil || c.Startup != nil
		// A mesh proxy's own probe checks nothing of the app.
		return c.Partial || c.Image == injectedImage || (probed && !messages.IsMeshContainer(c.Name))
	})
}

func (w workload) rollsUnchecked() bool {
	return len(w.Rollouts) > 0 && slices.ContainsFunc(w.Pods(), func(p *timeline.Pod) bool { return unchecked(specsOf(p), p.ReadinessGates) })
}

// readinessPatch adds a readiness probe to the first of the app's containers that has something to ask.
func (w workload) readinessPatch(containers []observation.Container) *Patch {
	if template := w.template(); template != nil {
		containers = template.Containers
	}
	if !unchecked(containers, nil) {
		return nil // it has one by now
	}
	for _, c := range containers {
		change := withReadiness(c)
		if change != nil && c.Kind == observation.AppContainer && !messages.IsMeshContainer(c.Name) {
			return patchFor(w.Ref, c, change)
		}
	}
	return nil
}

func (w workload) blindRollout(rollout timeline.Rollout) *Finding {
	if waitsForNewPods(w.Versions().At(rollout.At.Add(slack))) {
		return nil
	}
	var first, lastOld *timeline.Pod
	var related []Subject
	left := 0
	for _, p := range w.PodsOf(rollout) {
		isNew := p.Revision == rollout.To && !p.Life.From.Before(rollout.At) && len(servingSpans(p)) > 0
		wasServing := p.Revision == rollout.From && p.Departure != nil && p.Departure.Reason == timeline.RolledOut &&
			servingSpans(p).Overlaps(timeline.Between(rollout.At, p.Departure.At)) && !p.Departure.At.Before(rollout.At.Add(-slack))
		if isNew && first == nil {
			first = p
		}
		if wasServing {
			left++
			if lastOld == nil || p.Departure.At.After(lastOld.Departure.At) {
				lastOld = p
			}
		}
		if (isNew || wasServing) && len(related) < maxRelated {
			related = append(related, SubjectOf(&p.Object))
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
			sentence("With no readiness probe a pod counts as available as soon as it starts, "+
				"so the last old pod was told to stop %s after the first new one began",
				timeline.Duration(max(lastOld.Departure.At.Sub(firstStart(first)), time.Second))),
			"Requests fail from then until the new pods listen.",
		),
		Fix:   addReadiness,
		Patch: w.readinessPatch(specsOf(first)),
		Evidence: []timeline.Evidence{
			{At: rollout.At, Lane: timeline.RolloutsLane, Text: rolloutBegan(rollout.Changes)},
			{At: joined, Pod: first.UID, Lane: timeline.ServiceLane(service),
				Text: sentence("New pod %s got traffic as soon as it started", first.Name)},
			{At: lastOld.Departure.At, Pod: lastOld.UID, Lane: timeline.ShutdownLane,
				Text: sentence("The last old pod, %s, was told to stop", lastOld.Name)},
		},
		Episodes: timeline.Spans{timeline.Between(rollout.At, lastOld.Life.End(w.now))},
		Related:  related,
	}
}

// blindManifest speaks of a workload whose rollouts nobody can have watched.
func (w workload) blindManifest() *Finding {
	rolls := slices.Contains([]string{observation.DeploymentKind, observation.StatefulSetKind, observation.DaemonSetKind}, w.Kind)
	if !rolls || w.template() == nil || waitsForNewPods(w.Spec) || !w.reader.hidesBeginnings() {
		return nil
	}
	template := w.Spec.Template
	hasPort := slices.ContainsFunc(template.Containers, func(c observation.Container) bool { return len(c.Ports) > 0 })
	if !hasPort || !unchecked(template.Containers, template.ReadinessGates) {
		return nil
	}
	severity := Info
	if w.isManifest() && w.Spec.MaxUnavailable == "0" && slices.ContainsFunc(w.services(), isForClients) {
		severity = Warning
	}
	return &Finding{
		Severity: severity,
		Summary: prose(
			sentence("A rollout of %s would remove its old pods before anything had checked the new ones", w.Name),
			"With no readiness probe a pod counts as available as soon as it starts, whatever the liveness probe finds.",
			when(w.Spec.MaxUnavailable == "0", "So `maxUnavailable: 0` is honoured while no pod is listening."),
		),
		Fix:   addReadiness,
		Patch: w.readinessPatch(template.Containers),
		Basis: timeline.Inferred,
		Evidence: []timeline.Evidence{{Text: "Its pods declare a port, and have no readiness probe, " +
			"startup probe, readiness gate or minReadySeconds."}},
		Episodes: instant(w.now),
	}
}

// isForClients reports whether a Service has a port that is for more than scrapes and probes.
func isForClients(s *timeline.Service) bool {
	return s.Spec != nil && (len(s.Spec.Ports) == 0 || slices.ContainsFunc(s.Spec.Ports, func(p observation.ServicePort) bool {
		return !port{name: p.Name + p.Target}.isAuxiliary()
	}))
}

func firstStart(p *timeline.Pod) time.Time {
	for _, c := range p.Containers {
		if c.Kind == observation.AppContainer && len(c.Runs) > 0 {
			return c.Runs[0].Extent().From
		}
	}
	return p.Life.From
}
