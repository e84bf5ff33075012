package overview

import (
	"context"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// A Workload is a workload with the pods that it had in a range. A pod without an owner
// is its own workload, and so is a node, a quota, or a Service that has none or several.
type Workload struct {
	Subject document.Subject `json:"subject"`

	Pods  int `json:"pods"`
	Ready int `json:"ready"` // when last seen

	// Wanted is how many pods it wants. It is zero unless the range reaches the present.
	Wanted int `json:"wanted,omitempty"`

	// Deleted is set if it had pods, and all have been deleted.
	Deleted bool `json:"deleted,omitempty"`

	// Succeeded and Failed count a CronJob's Jobs.
	Succeeded int `json:"succeeded,omitempty"`
	Failed    int `json:"failed,omitempty"`
}

// addCoverage adds to the overview its gaps. It returns the filter for the workloads that may be
// listed beside its entries, or nil if none may.
func (v *View) addCoverage(ctx context.Context, o *Overview, q *query) (*stored.WorkloadFilter, error) {
	watched, err := v.readCoverage(ctx, q)
	if err != nil {
		return nil, err
	}
	o.Gaps = watched.gaps(q.scopes.List, q.span())
	o.Thinned = slices.ContainsFunc(q.scopes.Clusters(), func(name string) bool { return q.clock.Clusters[name].ThinnedTo.After(q.From) })
	if q.Code != "" || q.Severity > diagnose.Warning.Rank() {
		return nil, nil // what such a filter leaves out need not be healthy
	}
	f := &stored.WorkloadFilter{Filter: q.Filter}
	f.Watched, f.Snapshots = watched.divide(q.scopes.List, q.span())
	if f.Unready, err = v.store.UnreadyWorkloads(ctx, q.presentScopes()); err != nil {
		return nil, err
	}
	// A workload is not healthy just because a mute or a filter hides its failure.
	if q.hidesFailures() {
		f.Except, err = v.store.TroubledWorkloads(ctx, q.failures())
	}
	return f, err
}

// hidesFailures reports whether a workload that the query selects may have a failure that it does not.
// A search alone hides none: it finds the failures of each workload that it finds.
func (q *query) hidesFailures() bool {
	return len(q.Mutes) > 0 || q.Nodes != nil || !q.Selector.Empty()
}

// addUntroubled adds to the overview the workloads that have no entry.
func (v *View) addUntroubled(ctx context.Context, o *Overview, q *query, f stored.WorkloadFilter) (err error) {
	f.Saying = q.search
	if err := v.listWorkloads(ctx, o, q, f); err != nil || q.search == "" || o.Healthy+o.Unknown > 0 {
		return err
	}
	// What is in no workload's name may be in a pod's, or in its events.
	const mostPods = 1000
	f.Saying = ""
	f.Subjects, err = v.store.Search(ctx, q.search, f.Scopes, mostPods)
	if err != nil || len(f.Subjects) == 0 {
		return err
	}
	// A healthy pod that is found may have a failing twin that is not.
	failing, err := v.store.TroubledWorkloads(ctx, q.failures())
	if err != nil {
		return err
	}
	f.Except = append(f.Except, failing...)
	return v.listWorkloads(ctx, o, q, f)
}

// reachesThePresent reports whether what was last seen of a cluster is what it was like at the end of the range.
func (q *query) reachesThePresent(cluster string) bool {
	return q.To.IsZero() || q.clock.Now(cluster).Sub(q.To) < time.Minute
}

func (q *query) presentScopes() stored.Scopes {
	var present stored.Scopes
	for _, scope := range q.scopes.List {
		if q.reachesThePresent(scope.Cluster) {
			present.IDs = append(present.IDs, scope.ID)
		}
	}
	if len(present.IDs) == len(q.scopes.List) {
		return q.Scopes
	}
	return present
}

func (v *View) listWorkloads(ctx context.Context, o *Overview, q *query, f stored.WorkloadFilter) error {
	healthy, unknown, err := v.store.Workloads(ctx, f, paging.UsualLimit)
	if err != nil {
		return err
	}
	workloads, err := v.workloads(ctx, q, slices.Concat(healthy.First, unknown.First))
	o.Healthy, o.Unknown = healthy.Total, unknown.Total
	for _, id := range healthy.First {
		o.SomeHealthy = append(o.SomeHealthy, workloads[id])
	}
	for _, id := range unknown.First {
		o.SomeUnknown = append(o.SomeUnknown, workloads[id])
	}
	return err
}

// workloads returns the workloads with their pods in the query's range.
func (v *View) workloads(ctx context.Context, q *query, ids []stored.ID) (map[stored.ID]Workload, error) {
	subjects, err := v.store.Subjects(ctx, ids)
	if err != nil {
		return nil, err
	}
	wanted, err := v.store.Wanted(ctx, ids)
	if err != nil {
		return nil, err
	}
	workloads := make(map[stored.ID]Workload, len(subjects))
	for _, s := range subjects {
		w := Workload{Subject: subjectOf(s.Cluster, s.Ref)}
		if q.reachesThePresent(s.Cluster) {
			w.Wanted = wanted[s.ID]
		}
		workloads[s.ID] = w
	}
	tallies, err := v.store.Tallies(ctx, q.Filter, ids)
	for _, tally := range tallies {
		w := workloads[tally.Workload]
		w.Pods, w.Ready, w.Deleted = tally.Pods, tally.Ready, tally.Present == 0
		if w.Subject.Kind == observation.CronJobKind {
			w.Succeeded, w.Failed, w.Deleted = tally.Succeeded, tally.Failed, false
		}
		workloads[tally.Workload] = w
	}
	return workloads, err
}
