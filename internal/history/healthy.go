package history

import (
	"context"

	"podline/internal/diagnose"
	"podline/internal/store"
)

// Healthy returns a page of the workloads that Overview.Healthy counts, by namespace and name.
func (v *View) Healthy(ctx context.Context, f Filter, paging Paging) (*List[Workload], error) {
	paging, err := paging.check(usualPage)
	if err != nil {
		return nil, err
	}
	s, _, troubles, err := v.troubles(ctx, f)
	if err != nil {
		return nil, err
	}
	return v.healthy(ctx, s, troubles, paging)
}

func (v *View) healthy(ctx context.Context, s *sieve, troubles []store.Trouble, paging Paging) (*List[Workload], error) {
	list := &List[Workload]{Items: []Workload{}}
	healthy, ok, err := v.healthyFilter(ctx, s)
	if err != nil || !ok {
		return list, err
	}
	ids, total, err := v.store.Workloads(ctx, healthy, workloadsOf(troubles), paging.Offset, paging.Limit)
	if list.Total = total; err != nil {
		return nil, err
	}
	workloads, err := v.workloads(ctx, healthy, ids)
	for _, id := range ids {
		list.Items = append(list.Items, workloads[id])
	}
	return list, err
}

// healthyFilter returns the filter for workloads with nothing to show, and false
// if the findings that it leaves out might be anything.
func (v *View) healthyFilter(ctx context.Context, s *sieve) (store.Filter, bool, error) {
	f := s.Filter
	if f.Code != "" || f.Severity > diagnose.Warning.Rank() {
		return f, false, nil
	}
	if s.search == "" {
		return f, true, nil
	}
	const mostPodsFound = 1000 // beyond which it is their workloads' names that match
	var err error
	if f.Subjects, err = v.store.Search(ctx, s.search, store.Anything, f.Scopes, mostPodsFound); err != nil {
		return f, false, err
	}
	if len(f.Subjects) == mostPodsFound {
		workloads, err := v.store.Search(ctx, s.search, store.Workload, f.Scopes, mostTroubledFound)
		f.Subjects = append(f.Subjects, workloads...)
		return f, true, err
	}
	return f, true, nil
}
