// Package week ranks workloads by the harm that they came to in a range, beside the range before it.
package week

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/base/paging"
	"podline/internal/query/overview"
)

const mostRows = 100

// A Review is the ranking.
type Review struct {
	This, Before Period

	// Rows are the worst of Total workloads, in order.
	Rows  []Row
	Total int
}

// A Period is one of the two ranges.
type Period struct {
	timeline.Span

	// Unwatched is how much of it is not known.
	Unwatched time.Duration
}

// IsKnown reports whether any of it was watched.
func (p Period) IsKnown() bool { return p.Unwatched < p.To.Sub(p.From) }

// A Row is one workload in both ranges.
type Row struct {
	Workload     document.Subject
	This, Before Figures
}

// Figures are one workload's in one range.
type Figures struct {
	WithoutEndpoints     time.Duration
	Restarts, NearMisses int64

	// Service is one that was without endpoints, and Span holds all that was counted.
	Service document.Subject
	Span    timeline.Span
}

func (f Figures) compare(other Figures) int {
	return cmp.Or(cmp.Compare(f.WithoutEndpoints, other.WithoutEndpoints), cmp.Compare(f.Restarts, other.Restarts),
		cmp.Compare(f.NearMisses, other.NearMisses))
}

// A Reader makes reviews of what one viewer may see.
type Reader struct {
	Overview *overview.View
}

// Read reviews the filter's range, which must have both its ends.
func (r Reader) Read(ctx context.Context, f overview.Filter) (*Review, error) {
	earlier := f
	earlier.From, earlier.To = f.From.Add(-f.To.Sub(f.From)), f.From
	review := &Review{}
	this, err := r.figures(ctx, f, &review.This)
	if err != nil {
		return nil, err
	}
	before, err := r.figures(ctx, earlier, &review.Before)
	if err != nil {
		return nil, err
	}
	for workload, figures := range this {
		review.Rows = append(review.Rows, Row{workload, figures, before[workload]})
		delete(before, workload)
	}
	for workload, figures := range before {
		review.Rows = append(review.Rows, Row{Workload: workload, Before: figures})
	}
	slices.SortFunc(review.Rows, func(a, b Row) int {
		return cmp.Or(b.This.compare(a.This), b.Before.compare(a.Before), strings.Compare(a.Name(), b.Name()),
			strings.Compare(a.Workload.Cluster+a.Workload.UID, b.Workload.Cluster+b.Workload.UID))
	})
	review.Total = len(review.Rows)
	review.Rows = review.Rows[:min(review.Total, mostRows)]
	return review, nil
}

// figures leaves out the workloads that came to no harm.
func (r Reader) figures(ctx context.Context, f overview.Filter, period *Period) (map[document.Subject]Figures, error) {
	whole, err := r.Overview.Read(ctx, f, paging.Range{Limit: 1})
	if err != nil {
		return nil, err
	}
	period.Span = timeline.Between(f.From, f.To)
	period.Unwatched = timeline.Extents(whole.Gaps, nil).Within(timeline.Spans{period.Span}).Length(f.To)
	scores, err := r.Overview.Scores(ctx, f)
	if err != nil {
		return nil, err
	}
	all := map[document.Subject]Figures{}
	for _, score := range scores {
		figures := Figures{WithoutEndpoints: score.WithoutEndpoints, Restarts: score.Restarts, NearMisses: score.NearMisses}
		if figures != (Figures{}) {
			figures.Service, figures.Span = score.Service, score.Span
			all[score.Workload] = figures
		}
	}
	return all, nil
}
