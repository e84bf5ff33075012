package overview

import (
	"context"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/store/stored"
)

// An Outline is an entry of the overview without its details, which cost more to read.
type Outline struct {
	// Root is the workload that it began with, or zero for a shared onset. Workloads are all that it has reached.
	Root      stored.ID
	Workloads []stored.ID

	Severity diagnose.Severity
	Span     timeline.Span

	// Entry reads the rest. It returns nil if the story has gone meanwhile.
	Entry func() (*Entry, error)
}

// Outlines returns every story that a filter selects, in the overview's order. The filter must have a range.
func (v *View) Outlines(ctx context.Context, f Filter) ([]Outline, error) {
	q, err := v.newQuery(ctx, f)
	if err != nil {
		return nil, err
	}
	troubles, err := v.store.Troubles(ctx, q.Filter)
	if err != nil {
		return nil, err
	}
	stories, err := v.stories(ctx, q, q.Filter, troubles)
	outlines := make([]Outline, len(stories))
	for i, s := range stories {
		outlines[i] = Outline{
			Root: s.root, Workloads: distinct(append(workloadsOf(s.troubles), s.members()...)), Severity: severityOf(s.severity), Span: s.span,
			Entry: func() (*Entry, error) {
				entries, err := v.entries(ctx, q, q.Filter, []*story{s})
				if len(entries) == 0 {
					return nil, err
				}
				return &entries[0], nil
			},
		}
	}
	return outlines, err
}
