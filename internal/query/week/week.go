// Package week ranks workloads by the harm that they came to in a range, beside the range before it.
package week

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/base/panics"
	"podline/internal/query/overview"
	"podline/internal/store/stored"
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

// A Reader makes reviews of what one viewer may see.
type Reader struct {
	Overview *overview.View
}

// Read reviews the filter's range, which must have both its ends.
func (r Reader) Read(ctx context.Context, f overview.Filter) (*Review, error) {
	earlier := f
	earlier.From, earlier.To = f.From.Add(-f.To.Sub(f.From)), f.From
	review := &Review{This: Period{Span: timeline.Between(f.From, f.To)}, Before: Period{Span: timeline.Between(earlier.From, earlier.To)}}
	var (
		both         errgroup.Group
		this, before map[stored.ID]*overview.Score
	)
	both.Go(func() error {
		return panics.Catch(func() (err error) {
			before, review.Before.Unwatched, err = r.Overview.Scores(ctx, earlier)
			return err
		})
	})
	this, unwatched, err := r.Overview.Scores(ctx, f)
	if err := cmp.Or(both.Wait(), err); err != nil {
		return nil, err
	}
	ranked := rank(this, before)
	review.This.Unwatched, review.Total = unwatched, len(ranked)
	review.Rows, err = r.rows(ctx, ranked[:min(len(ranked), mostRows)])
	return review, err
}

// A contender is a Row that has yet to be named.
type contender struct {
	workload     stored.ID
	this, before overview.Score
}

func compareScores(a, b *overview.Score) int {
	return cmp.Or(cmp.Compare(a.WithoutEndpoints, b.WithoutEndpoints), cmp.Compare(a.Restarts, b.Restarts), cmp.Compare(a.NearMisses, b.NearMisses))
}

func (c *contender) compare(other *contender) int {
	return cmp.Or(compareScores(&other.this, &c.this), compareScores(&other.before, &c.before))
}

// rank returns the workloads that came to any harm, the worst first.
func rank(this, before map[stored.ID]*overview.Score) []*contender {
	var ranked []*contender
	harm := func(score *overview.Score) (harm overview.Score) {
		if score != nil && compareScores(score, &harm) > 0 {
			return *score
		}
		return harm
	}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(this)), maps.Keys(before))))) {
		if c := (contender{id, harm(this[id]), harm(before[id])}); c != (contender{workload: id}) {
			ranked = append(ranked, &c)
		}
	}
	slices.SortFunc(ranked, func(a, b *contender) int { return cmp.Or(a.compare(b), cmp.Compare(a.workload, b.workload)) })
	return ranked
}

// rows names the contenders, and puts those that are level in the order of their names.
func (r Reader) rows(ctx context.Context, ranked []*contender) ([]Row, error) {
	var ids []stored.ID
	for _, c := range ranked {
		ids = append(ids, c.workload, c.this.Service, c.before.Service)
	}
	names, err := r.Overview.Names(ctx, ids)
	figures := func(s overview.Score) Figures {
		return Figures{WithoutEndpoints: s.WithoutEndpoints, Restarts: s.Restarts, NearMisses: s.NearMisses, Service: names[s.Service], Span: s.Span}
	}
	slices.SortStableFunc(ranked, func(a, b *contender) int {
		x, y := names[a.workload], names[b.workload]
		return cmp.Or(a.compare(b), strings.Compare(x.Namespace, y.Namespace), strings.Compare(x.Name, y.Name), strings.Compare(x.Cluster+x.UID, y.Cluster+y.UID))
	})
	var rows []Row
	for _, c := range ranked {
		rows = append(rows, Row{names[c.workload], figures(c.this), figures(c.before)})
	}
	return rows, err
}
