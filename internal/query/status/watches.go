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

// A Watch is the coverage of one resource, in one namespace or all.
type Watch struct {
	Resource  observation.Resource `json:"resource"`
	Namespace string               `json:"namespace,omitempty"`

	// Since is the start of its first coverage, and Contact the end of its last.
	// Lag is from then to now; a quiet watch proves contact about once a minute.
	Since   time.Time     `json:"since,omitzero"`
	Contact time.Time     `json:"contact,omitzero"`
	Lag     time.Duration `json:"-"`

	// Problem says why it covers nothing now, such as a missing permission.
	Problem string `json:"problem,omitempty"`

	// Gaps are the latest of GapCount holes in its coverage, newest first.
	Gaps     []Gap `json:"gaps,omitempty"`
	GapCount int   `json:"gapCount"`
}

// A Gap is a hole in a watch's coverage. It has a Reason if the watch gave one.
type Gap struct {
	timeline.Span
	Reason string `json:"reason,omitempty"`
}

const mostGaps = 20

type watchKey struct {
	resource  observation.Resource
	namespace string
}

func readStretches(ctx context.Context, store Store, viewer access.Viewer, cluster string) (map[watchKey][]observation.Coverage, error) {
	holders, err := store.AllWatches(ctx, cluster)
	if err != nil {
		return nil, err
	}
	// A watch of all namespaces covers the viewer's too.
	holders = slices.DeleteFunc(holders, func(s stored.Subject) bool {
		return s.Namespace != "" && !access.SeesNamespace(ctx, viewer, cluster, s.Namespace)
	})
	stretches := map[watchKey][]observation.Coverage{}
	err = store.Observations(ctx, holders, func(_ stored.ID, o observation.Observation) {
		if o.Coverage != nil {
			k := watchKey{o.Coverage.Resource, o.Subject.Namespace}
			stretches[k] = append(stretches[k], *o.Coverage)
		}
	})
	return stretches, err
}

func describeWatches(stretches map[watchKey][]observation.Coverage, now time.Time) []Watch {
	watches := []Watch{}
	for k, coverage := range stretches {
		if k.resource != observation.RecorderResource {
			watches = append(watches, describeWatch(Watch{Resource: k.resource, Namespace: k.namespace}, coverage, now))
		}
	}
	slices.SortFunc(watches, func(a, b Watch) int {
		return cmp.Or(strings.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Resource, b.Resource))
	})
	return watches
}

func coveredBy(stretches []observation.Coverage) timeline.Spans {
	var spans []timeline.Span
	for _, s := range stretches {
		if s.Problem == "" {
			spans = append(spans, timeline.Between(s.From, s.To))
		}
	}
	return timeline.Unite(spans, time.Second)
}

func describeWatch(w Watch, stretches []observation.Coverage, now time.Time) Watch {
	covered := coveredBy(stretches)
	if len(covered) > 0 {
		w.Since = covered[0].From
		w.Contact = covered[len(covered)-1].To
		w.Lag = max(now.Sub(w.Contact), 0)
		w.GapCount = len(covered) - 1
	}
	w.Problem = problemDuring(stretches, timeline.Since(w.Contact))
	for i := len(covered) - 1; i > 0 && len(w.Gaps) < mostGaps; i-- {
		hole := timeline.Between(covered[i-1].To, covered[i].From)
		w.Gaps = append(w.Gaps, Gap{hole, problemDuring(stretches, hole)})
	}
	return w
}

// problemDuring returns the last reason that a watch gave for a hole.
func problemDuring(stretches []observation.Coverage, hole timeline.Span) string {
	var latest observation.Coverage
	for _, s := range stretches {
		inHole := s.To.After(hole.From) && hole.Overlaps(timeline.Between(s.From, s.To))
		if s.Problem != "" && inHole && s.To.After(latest.To) {
			latest = s
		}
	}
	return latest.Problem
}
