package overview

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/base/paging"
	"podline/internal/store/stored"
)

// An Outline is what the index says of the part of a story that a filter selects.
type Outline struct {
	ID       string
	Severity diagnose.Severity
	Span     timeline.Span

	// Workloads are all that it has reached.
	Workloads []stored.ID

	pattern string
	place   [4]int     // in the overview
	earlier []*Outline // that are folded into its row
}

// outlinesOf groups troubles by story. Those that have yet to be linked are left out.
func outlinesOf(troubles []stored.Trouble) []*Outline {
	var outlines []*Outline
	byID := make(map[string]*Outline, len(troubles))
	for _, t := range troubles {
		if t.Story == "" {
			continue
		}
		span := spanOf(t)
		o := byID[t.Story]
		if o == nil {
			o = &Outline{ID: t.Story, Span: span, pattern: t.Pattern}
			byID[t.Story], outlines = o, append(outlines, o)
		}
		o.Span, o.Workloads = story.Hull(o.Span, span), append(o.Workloads, t.Workload)
		o.Severity = diagnose.SeverityOf(max(o.Severity.Rank(), t.Severity))
	}
	return outlines
}

func spanOf(t stored.Trouble) timeline.Span {
	if t.Open {
		return timeline.Since(t.From)
	}
	return timeline.Between(t.From, t.To)
}

// rowsOf returns the overview's rows, in its order.
func rowsOf(q *query, troubles []stored.Trouble) []*Outline {
	rows := foldRecurring(outlinesOf(troubles))

	// Nothing here changes while trouble goes on, so rows stay put on a live page.
	for _, o := range rows {
		o.place = [...]int{zeroIf(q.goesOn(o.Span)), -o.Severity.Rank(), zeroIf(!o.Span.From.Before(q.From)), -min(len(o.Workloads), widespread)}
	}
	slices.SortFunc(rows, func(a, b *Outline) int {
		if order := slices.Compare(a.place[:], b.place[:]); order != 0 {
			return order
		}
		return latestFirst(a, b)
	})
	return rows
}

func zeroIf(holds bool) int {
	if holds {
		return 0
	}
	return 1
}

func latestFirst(a, b *Outline) int {
	if order := b.Span.From.Compare(a.Span.From); order != 0 {
		return order
	}
	return strings.Compare(a.ID, b.ID)
}

const (
	// widespread is the number of workloads from which one story's reach no longer puts it above another.
	widespread = 3

	// recurring is how many times a story must have happened to fold into one row.
	recurring = 3
)

// goesOn reports whether something had not ended by the end of the query's range.
func (q *query) goesOn(span timeline.Span) bool {
	return span.Open || (!q.To.IsZero() && document.HoldsAt(span, q.To))
}

// foldRecurring leaves the latest of the stories that keep recurring, with those that have ended folded into it.
func foldRecurring(outlines []*Outline) []*Outline {
	alike := map[string][]*Outline{}
	for _, o := range outlines {
		alike[o.pattern] = append(alike[o.pattern], o)
	}
	rows := outlines[:0]
	for pattern, stories := range alike {
		if pattern == "" || len(stories) < recurring {
			rows = append(rows, stories...)
			continue
		}
		slices.SortFunc(stories, func(a, b *Outline) int { return cmp.Or(diagnose.FirstIf(a.Span.Open, b.Span.Open), latestFirst(a, b)) })
		for i, o := range stories {
			if i == 0 || o.Span.Open {
				rows = append(rows, o)
			} else {
				stories[0].earlier = append(stories[0].earlier, o)
			}
		}
	}
	return rows
}

// Outlines returns every story that a filter selects, without folding any.
func (v *View) Outlines(ctx context.Context, f Filter) ([]*Outline, error) {
	q, err := v.newQuery(ctx, f)
	if err != nil {
		return nil, err
	}
	troubles, err := v.store.Troubles(ctx, q.Filter)
	return outlinesOf(troubles), err
}

// Entries returns the details of some of a filter's Outlines. One that has gone meanwhile is left out.
func (v *View) Entries(ctx context.Context, f Filter, outlines []*Outline) ([]Entry, error) {
	q, err := v.newQuery(ctx, f)
	if err != nil {
		return nil, err
	}
	return v.entries(ctx, q, outlines)
}

// A Row is a story as the overview lists it.
type Row struct {
	story.Story

	// Earlier are the IDs of the stories of the same trouble that are folded into it, the latest first.
	Earlier []string `json:"earlier,omitempty"`
}

// Stories returns a page of the overview's rows.
func (v *View) Stories(ctx context.Context, f Filter, page paging.Range) (*paging.List[Row], error) {
	page, err := page.Check(paging.UsualLimit)
	if err != nil {
		return nil, err
	}
	q, err := v.overviewQuery(ctx, f)
	if err != nil {
		return nil, err
	}
	selected, err := v.forFindings(ctx, q)
	if err != nil {
		return nil, err
	}
	troubles, err := v.store.Troubles(ctx, selected)
	if err != nil {
		return nil, err
	}
	rows := rowsOf(q, troubles)
	entries, err := v.entries(ctx, q, paging.Of(rows, page))
	list := &paging.List[Row]{Items: []Row{}, Total: len(rows)}
	for _, e := range entries {
		list.Items = append(list.Items, e.Row)
	}
	return list, err
}
