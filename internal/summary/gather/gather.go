// Package gather reads from a store the observations that it takes to judge or draw some subjects.
package gather

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// An Index knows which subjects there are, and how they are related.
type Index interface {
	Subjects(ctx context.Context, ids []stored.ID) ([]stored.Subject, error)
	Find(ctx context.Context, objects []stored.Object) ([]stored.Subject, error)
	Named(ctx context.Context, cluster string, ref observation.Ref) ([]stored.Subject, error)
	OfKinds(ctx context.Context, cluster string, namespaces, kinds []string) ([]stored.Subject, error)
	Objects(ctx context.Context, scopes []stored.ID) ([]stored.Subject, error)
	Strays(ctx context.Context, pods []stored.ID) ([]stored.Subject, error)
	Makers(ctx context.Context, cluster string, namespaces, names []string) ([]stored.Subject, error)
	Revisions(ctx context.Context, owners []stored.ID, limit int) ([]stored.Subject, error)
	CreatedAround(ctx context.Context, owners []stored.ID, at time.Time, within time.Duration, limit int) ([]stored.Subject, error)
	PresentPods(ctx context.Context, cluster string, limit int) ([]stored.Subject, error)
	PresentOfKinds(ctx context.Context, cluster string, kinds []string, limit int) ([]stored.Subject, error)
	Members(ctx context.Context, group stored.Group) ([]stored.Member, error)
	Memberships(ctx context.Context, pods []stored.ID) ([]stored.Membership, error)
	Pods(ctx context.Context, f stored.Filter, offset, limit int) ([]stored.Pod, int, error)
}

// A Source is an Index with the subjects' observations.
type Source interface {
	Index
	Sizes(ctx context.Context, subjects []stored.ID, most int) (map[stored.ID]int, error)
	Observations(ctx context.Context, subjects []stored.Subject, visit stored.Visitor) error
	Recent(ctx context.Context, subject stored.Subject, by time.Time, limit int, withEvents bool, visit stored.Visitor) error
	Pasts(ctx context.Context, pods []stored.ID, within stored.Period) ([]stored.Past, error)
	ObservationsSince(ctx context.Context, pod stored.Subject, since time.Time, visit stored.Visitor) error
	Outlines(ctx context.Context, pods []stored.Subject, visit stored.Visitor) error
	Endpoints(ctx context.Context, pods []stored.Subject, visit stored.Visitor) error
	LatestStates(ctx context.Context, nodes []stored.Subject, visit stored.Visitor) error
}

// A Gatherer collects the observations of one derivation. It reads a subject
// again only to read more of it. After an error it does nothing, and Err returns that.
type Gatherer struct {
	ctx    context.Context
	source Source
	err    error

	records map[stored.ID]*Record

	observations []observation.Observation

	// pasts is nil unless long histories are read in pieces.
	pasts       timeline.Pasts
	pastsWithin stored.Period

	// named holds the claims, ConfigMaps and Secrets that the subjects read whole refer to.
	named map[stored.Object]bool

	// fetched holds the inputs that have been gathered for a whole namespace or cluster.
	fetched map[place]diagnose.Inputs

	onlyDraws bool

	// aside is set while it reads what is to be marked Aside.
	aside bool

	watched  map[place]bool                // the namespaces whose coverage has been read, if they have any
	services map[stored.ID][]stored.ID     // by pod
	podsOf   map[stored.ID][]stored.Member // by object
}

// A place is a namespace, or a whole cluster if it has none.
type place struct{ cluster, namespace string }

// New returns a Gatherer that holds nothing.
func New(ctx context.Context, source Source) *Gatherer {
	return &Gatherer{
		ctx: ctx, source: source,
		records: map[stored.ID]*Record{}, named: map[stored.Object]bool{}, fetched: map[place]diagnose.Inputs{},
		watched: map[place]bool{}, services: map[stored.ID][]stored.ID{}, podsOf: map[stored.ID][]stored.Member{},
	}
}

// Fresh returns a Gatherer that holds no observations, and need not look up again the pods that this one has.
func (g *Gatherer) Fresh() *Gatherer {
	fresh := New(g.ctx, g.source)
	fresh.podsOf = g.podsOf
	return fresh
}

// Err returns the first error that it met.
func (g *Gatherer) Err() error { return g.err }

func (g *Gatherer) check(err error) { g.err = cmp.Or(g.err, err) }

// list unwraps the result of a query for subjects.
func (g *Gatherer) list(subjects []stored.Subject, err error) []stored.Subject {
	g.check(err)
	return subjects
}

// Len returns how many observations it holds.
func (g *Gatherer) Len() int { return len(g.observations) }

// Record returns what has been read of a subject, or nil.
func (g *Gatherer) Record(id stored.ID) *Record { return g.records[id] }

// Timeline builds the timeline of what it holds.
func (g *Gatherer) Timeline(now time.Time) *timeline.Timeline {
	return timeline.BuildWith(g.observations, timeline.Options{Pasts: g.pasts, Uncounted: g.onlyDraws && !g.hasWholeService()}, now)
}

func (g *Gatherer) hasWholeService() bool {
	for _, record := range g.records {
		if record.Kind == observation.ServiceKind && record.Depth == Whole {
			return true
		}
	}
	return false
}

// Subjects looks up subjects by their IDs, among which there may be zeros and repeats.
func (g *Gatherer) Subjects(ids []stored.ID) []stored.Subject {
	var (
		subjects []stored.Subject
		unknown  []stored.ID
	)
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		switch record := g.records[id]; {
		case record != nil:
			subjects = append(subjects, record.Subject)
		case id != 0:
			unknown = append(unknown, id)
		}
	}
	return append(subjects, g.list(g.source.Subjects(g.ctx, unknown))...)
}

// Sorted returns the observations of the records that keep selects, without repeats,
// in an order that does not depend on the database that they are in.
func (g *Gatherer) Sorted(keep func(*Record) bool) []observation.Observation {
	kept := map[stored.Object]bool{}
	for _, record := range g.records {
		kept[record.Object().Identity()] = keep(record)
	}
	order := make([]keyed, 0, g.Len())
	for i := range g.observations {
		o := &g.observations[i]
		if kept[stored.Object{Cluster: o.Cluster, Ref: o.Subject}.Identity()] {
			order = append(order, keyed{o.Key(), o})
		}
	}
	slices.SortStableFunc(order, compareKeyed)
	order = slices.CompactFunc(order, func(a, b keyed) bool { return compareKeyed(a, b) == 0 })
	sorted := make([]observation.Observation, len(order))
	for i, o := range order {
		sorted[i] = *o.Observation
	}
	return sorted
}

type keyed struct {
	key observation.Key
	*observation.Observation
}

func compareKeyed(a, b keyed) int {
	return cmp.Or(
		strings.Compare(a.Cluster, b.Cluster),
		strings.Compare(a.Subject.Namespace, b.Subject.Namespace),
		strings.Compare(a.Subject.Kind, b.Subject.Kind),
		strings.Compare(a.Subject.Name, b.Subject.Name),
		strings.Compare(a.Subject.UID, b.Subject.UID),
		cmp.Compare(a.key.Kind, b.key.Kind),
		cmp.Compare(a.key.Series, b.key.Series),
		cmp.Compare(a.key.Sequence, b.key.Sequence),
	)
}
