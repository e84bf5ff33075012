package overview

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"podline/internal/analysis/diagnose"
	"podline/internal/base/paging"
	"podline/internal/base/panics"
	"podline/internal/store/stored"
)

// An Overview is what is wrong in a range.
type Overview struct {
	// From and To are the range, which was chosen here if the filter left it open.
	// Now is the time at which what is still open ends.
	From, To, Now time.Time

	// Gaps are the parts of the range that are not known.
	Gaps []Gap

	// Thinned is set if pods that had no trouble have been pruned from the range, so that counts of pods are too low.
	Thinned bool

	// Histogram is of all the pods that the filter selects.
	Histogram Histogram

	// Entries is one page of Total: what is going on before what has ended, then worst first and new above chronic.
	Entries        []Entry
	Total, GoingOn int

	// Healthy counts the workloads that were watched, had pods, did not fail and are not waiting for a ready pod.
	// Unknown counts the others that did not fail. Both are zero when the filter asks for a code, or for critical findings only.
	Healthy, Unknown int

	// SomeHealthy and SomeUnknown are the first of them, by namespace and name.
	SomeHealthy, SomeUnknown []Workload

	// Choices are the clusters and namespaces that the filter could name. They have no Statuses.
	Choices Choices
}

// Read returns a page of the overview, 25 entries by default. It reads only summaries.
func (v *View) Read(ctx context.Context, f Filter, page paging.Range) (*Overview, error) {
	page, err := page.Check(25)
	if err != nil {
		return nil, err
	}
	q, err := v.overviewQuery(ctx, f)
	if err != nil {
		return nil, err
	}

	o := &Overview{From: q.From, To: q.To, Now: q.clock.Now(q.scopes.Clusters()...), Choices: choicesOf(q.visible, f.Cluster)}
	var (
		parts      errgroup.Group
		selected   stored.Filter
		troubles   []stored.Trouble
		untroubled *stored.WorkloadFilter
	)
	start := func(job func() error) { parts.Go(func() error { return panics.Catch(job) }) }
	start(func() (err error) {
		if selected, err = v.forFindings(ctx, q); err != nil {
			return err
		}
		troubles, err = v.store.Troubles(ctx, selected)
		return err
	})
	start(func() (err error) {
		untroubled, err = v.addCoverage(ctx, o, q)
		return err
	})
	if err := parts.Wait(); err != nil {
		return nil, err
	}

	start(func() error { return v.addEntries(ctx, o, q, troubles, page) })
	start(func() (err error) {
		o.Histogram, err = v.histogram(ctx, selected, troubles)
		return err
	})
	if untroubled != nil {
		untroubled.Except = append(untroubled.Except, workloadsOf(troubles)...)
		start(func() error { return v.addUntroubled(ctx, o, q, *untroubled) })
	}
	if err := parts.Wait(); err != nil {
		return nil, err
	}
	return o, nil
}

// overviewQuery fills in what the overview shows where the filter does not say.
func (v *View) overviewQuery(ctx context.Context, f Filter) (*query, error) {
	q, err := v.newQuery(ctx, f)
	if err != nil {
		return nil, err
	}
	if q.Severity == 0 && q.Code == "" {
		q.Severity = diagnose.Warning.Rank()
	}
	return q, v.settleRange(ctx, q)
}

func (v *View) addEntries(ctx context.Context, o *Overview, q *query, troubles []stored.Trouble, page paging.Range) (err error) {
	rows := rowsOf(q, troubles)
	o.Total = len(rows)
	for _, row := range rows {
		if q.goesOn(row.Span) {
			o.GoingOn++
		}
	}
	o.Entries, err = v.entries(ctx, q, paging.Of(rows, page))
	return err
}

const (
	usualRange   = time.Hour
	longestRange = 31 * 24 * time.Hour

	// A cluster that has been silent this long is shown as it last was.
	longSilence = usualRange / 2
)

// Range returns the range that the overview would show for a filter.
func (v *View) Range(ctx context.Context, f Filter) (from, to time.Time, err error) {
	q, err := v.newQuery(ctx, f)
	if err != nil {
		return from, to, err
	}
	err = v.settleRange(ctx, q)
	return q.From, q.To, err
}

// settleRange fills in the bounds that a filter leaves open: the last hour that
// was recorded, or all the trouble in an import.
func (v *View) settleRange(ctx context.Context, q *query) error {
	latest, last := latestCluster(q)
	switch {
	case !q.To.IsZero():
		q.From = cmp.Or(q.From, q.To.Add(-usualRange))
	case !q.From.IsZero():
		q.To = later(last, q.From.Add(time.Minute))
	case !q.clock.Stopped(latest.Name):
		q.From, q.To = last.Add(-usualRange), last
	default:
		all := q.Filter
		all.From = last.Add(-longestRange)
		troubles, err := v.store.Troubles(ctx, all)
		if err != nil {
			return err
		}
		first := latest.ImportedFrom
		for _, trouble := range troubles {
			first = earlier(first, later(trouble.From, all.From))
		}
		q.From, q.To = later(first, latest.PrunedTo), last
		if last.Sub(q.From) < time.Minute {
			q.From = last.Add(-usualRange)
		}
	}
	return nil
}

// latestCluster returns the cluster whose history goes on the longest, and until when.
func latestCluster(q *query) (latest stored.Cluster, last time.Time) {
	for _, name := range q.scopes.Clusters() {
		cluster, end := q.clock.Clusters[name], q.clock.Now(name)
		if !cluster.Contact.IsZero() && end.Sub(cluster.Contact) > longSilence {
			end = cluster.Contact
		}
		if end.After(last) {
			latest, last = cluster, end
		}
	}
	return latest, cmp.Or(last, q.clock.Wall)
}

func workloadsOf(troubles []stored.Trouble) []stored.ID {
	ids := make([]stored.ID, len(troubles))
	for i, trouble := range troubles {
		ids[i] = trouble.Workload
	}
	return ids
}

// LastRecorded returns the present, or where the filter's clusters are imports, the end of the latest.
func (v *View) LastRecorded(ctx context.Context, f Filter) (time.Time, error) {
	q, err := v.newQuery(ctx, f)
	if err != nil {
		return time.Time{}, err
	}
	_, last := latestCluster(q)
	return last, nil
}
