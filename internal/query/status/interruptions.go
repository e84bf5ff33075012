package status

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// An Interruption is a time for which Podline was stopped, or could not watch pods.
type Interruption struct {
	Gap

	// CaughtUp is set if the watch of pods went on from where it was, so that no change to a pod was missed.
	CaughtUp bool `json:"caughtUp,omitempty"`
}

// StopBefore returns the observation that Podline was stopped before now, unless the cluster has never been recorded.
// A process that is killed writes nothing, so the next one tells of it.
func StopBefore(clock stored.Clock, cluster string) (observation.Observation, bool) {
	contact := clock.Clusters[cluster].Contact
	stop := observation.Coverage{Resource: observation.RecorderResource, From: contact, To: clock.Wall, Problem: "Podline was stopped"}
	return observation.Observation{
		Cluster: cluster, Subject: observation.Ref{Kind: observation.ClusterKind}, Seen: observation.At(clock.Wall), Coverage: &stop,
	}, !contact.IsZero() && contact.Before(clock.Wall)
}

// listInterruptions returns the latest, newest first.
func listInterruptions(stretches map[watchKey][]observation.Coverage) []Interruption {
	var told []Gap
	var holes []timeline.Span
	for key, coverage := range stretches {
		if key.resource != observation.PodsResource && key.resource != observation.RecorderResource {
			continue
		}
		for _, stretch := range coverage {
			if stretch.Problem != "" {
				told = append(told, Gap{timeline.Between(stretch.From, stretch.To), stretch.Problem})
			}
		}
		if covered := coveredBy(coverage); len(covered) > 0 {
			holes = append(holes, timeline.Spans{timeline.Since(covered[0].From)}.Without(covered)...)
		}
	}
	missed := timeline.Unite(holes, 0)
	slices.SortFunc(told, func(a, b Gap) int { return cmp.Or(a.To.Compare(b.To), strings.Compare(a.Reason, b.Reason)) })

	var interruptions []Interruption
	for _, span := range slices.Backward(timeline.Extents(told, nil)) {
		if len(interruptions) == mostGaps {
			break
		}
		var reasons []string
		for _, gap := range told {
			if gap.Overlaps(span) && !slices.Contains(reasons, gap.Reason) {
				reasons = append(reasons, gap.Reason)
			}
		}
		caughtUp := len(timeline.Spans{span}.Within(missed)) == 0
		interruptions = append(interruptions, Interruption{Gap{span, strings.Join(reasons, "; ")}, caughtUp})
	}
	return interruptions
}

// A Silence is a recorded cluster whose pods are not heard from now.
type Silence struct {
	Cluster string    `json:"cluster"`
	Since   time.Time `json:"since"`
}

// ReadSilences returns those of the viewer's clusters that are silent, or just the one that is named if it is.
func ReadSilences(ctx context.Context, store Store, viewer access.Viewer, only string) ([]Silence, error) {
	clock, err := store.Clock(ctx)
	if err != nil {
		return nil, err
	}
	visible, err := access.VisibleScopes(ctx, viewer, store)
	if err != nil {
		return nil, err
	}
	var silences []Silence
	for _, cluster := range visible.In(only, "").Clusters() {
		if clock.Clusters[cluster].Contact.IsZero() {
			continue
		}
		stretches, err := readStretches(ctx, store, viewer, cluster)
		if err != nil {
			return nil, err
		}
		if since, silent := silentSince(describeWatches(stretches, clock.Wall)); silent {
			silences = append(silences, Silence{Cluster: cluster, Since: since})
		}
	}
	return silences, nil
}

// silentSince returns the last contact of the watches of pods, if none of them works.
func silentSince(watches []Watch) (since time.Time, silent bool) {
	for _, watch := range watches {
		switch {
		case watch.Resource != observation.PodsResource:
		case watch.Problem == "" && watch.Lag <= stored.ContactLag:
			return time.Time{}, false
		case watch.Contact.After(since):
			since = watch.Contact
		}
	}
	return since, !since.IsZero()
}
