package overview

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/base/paging"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
)

// A Pod is a row of the pod list.
type Pod struct {
	document.Subject
	Workload *document.Subject `json:"workload,omitempty"`
	Node     string            `json:"node,omitempty"`

	// From is when it was made. To is when it finished or left, or when an import ends.
	From    time.Time `json:"from,omitzero"`
	To      time.Time `json:"to,omitzero"`
	Deleted bool      `json:"deleted,omitempty"`

	Status   string `json:"status,omitempty"`
	Ready    bool   `json:"ready"`
	Restarts int    `json:"restarts"`

	// Verdict is how it was in the range, whatever is muted or filtered out.
	Verdict document.State `json:"verdict"`

	// Lead is its finding in the range that explains the most.
	Lead *Finding `json:"finding,omitempty"`
}

// Pods returns a page of the pods that a filter selects: those that have had the
// worst trouble first, and then the latest.
func (v *View) Pods(ctx context.Context, f Filter, page paging.Range) (*paging.List[Pod], error) {
	page, err := page.Check(paging.UsualLimit)
	if err != nil {
		return nil, err
	}
	q, err := v.newQuery(ctx, f)
	if err != nil {
		return nil, err
	}
	selected, err := v.forPods(ctx, q)
	if err != nil {
		return nil, err
	}
	rows, total, err := v.store.Pods(ctx, selected, page.Offset, page.Limit)
	if err != nil {
		return nil, err
	}
	pods, err := v.describePods(ctx, q, rows)
	cutShort := total == stored.MostCounted || len(selected.Subjects) == stored.MostCounted
	return &paging.List[Pod]{Items: pods, Total: total, AtLeast: cutShort}, err
}

// forPods returns the query's filter for pods, searched if there is a search.
func (v *View) forPods(ctx context.Context, q *query) (stored.Filter, error) {
	f, search := q.Filter, q.search
	if f.Status != "" || search != "" {
		statuses, err := v.statuses(ctx, q.Scopes)
		if err != nil {
			return f, err
		}
		// A status may be typed in any case, and as the search.
		for _, status := range statuses {
			if strings.EqualFold(status, f.Status) {
				f.Status = status
			} else if f.Status == "" && strings.EqualFold(status, search) {
				f.Status, search = status, ""
			}
		}
	}
	var err error
	if search != "" {
		f.Subjects, err = v.store.Search(ctx, search, q.Scopes, stored.MostCounted)
	}
	return f, err
}

func (v *View) describePods(ctx context.Context, q *query, rows []stored.Pod) ([]Pod, error) {
	var ids, named []stored.ID
	for _, row := range rows {
		ids = append(ids, row.ID)
		named = append(named, row.ID, row.Workload, row.Node)
	}
	subjects, err := v.subjects(ctx, named)
	if err != nil {
		return nil, err
	}
	leads, err := v.leads(ctx, q, ids)
	if err != nil {
		return nil, err
	}
	verdicts, err := v.verdicts(ctx, q, ids)
	if err != nil {
		return nil, err
	}
	watched, err := v.readCoverage(ctx, q)
	if err != nil {
		return nil, err
	}
	pods := []Pod{}
	for _, row := range rows {
		subject, workload := subjects[row.ID], subjects[row.Workload]
		pod := Pod{
			Subject: subjectOf(subject.Cluster, subject.Ref), Node: subjects[row.Node].Name, From: row.From, To: row.To, Deleted: row.Deleted,
			Status: row.Status, Ready: row.Ready, Restarts: row.Restarts, Verdict: document.Unknown, Lead: leads[row.ID],
		}
		if row.Workload != row.ID {
			pod.Workload = new(subjectOf(workload.Cluster, workload.Ref))
		}
		if state, isDecided := verdicts[row.ID]; isDecided {
			pod.Verdict = state
		} else if watched.vouchesFor(subject, row, q) {
			pod.Verdict = document.Healthy
		}
		pods = append(pods, pod)
	}
	return pods, nil
}

// vouchesFor reports whether enough was seen of a pod in the query's range to call it healthy.
func (c *coverage) vouchesFor(subject stored.Subject, pod stored.Pod, q *query) bool {
	span := q.span()
	if !pod.To.IsZero() && span.Contains(pod.To) {
		span.To, span.Open = pod.To, false
	}
	if !c.recorded[subject.Cluster] {
		return pod.Ready || pod.Phase == "Succeeded"
	}
	isMeantToRun := pod.To.IsZero() && pod.Status != "Terminating"
	if isMeantToRun && !pod.Ready && q.reachesThePresent(subject.Cluster) {
		return false
	}
	now := c.clock.Now(subject.Cluster)
	known := c.known(c.watchOf(subject.Cluster, subject.Namespace))
	if pod.Phase == "" || !c.knowsEnd(subject.Cluster, subject.Namespace, span) {
		return false
	}
	life := timeline.Spans{timeline.Between(later(pod.From, cmp.Or(span.From, known[0].From)), earlier(span.End(now), now))}
	return !document.MissedTooMuch(life.Length(now), life.Without(known).Length(now))
}

// verdicts returns those that the pods' own episodes decide, whatever is muted or filtered out.
func (v *View) verdicts(ctx context.Context, q *query, pods []stored.ID) (map[stored.ID]document.State, error) {
	rows, err := v.store.EpisodesOf(ctx, stored.Filter{From: q.From, To: q.To, Scopes: q.Scopes}, pods)
	verdicts := map[stored.ID]document.State{}
	for _, row := range rows {
		switch e := episodes.Outline(row); {
		case e.IsFailure():
			verdicts[row.Subject] = document.Failing
		case e.IsUndecided():
			verdicts[row.Subject] = cmp.Or(verdicts[row.Subject], document.Unknown)
		}
	}
	return verdicts, err
}

// leads returns the leading finding of each of the pods that has one.
func (v *View) leads(ctx context.Context, q *query, pods []stored.ID) (map[stored.ID]*Finding, error) {
	rows, err := v.store.EpisodesOf(ctx, q.Filter, pods)
	if err != nil {
		return nil, err
	}
	byPod := map[stored.ID][]*story.Episode{}
	for _, row := range rows {
		byPod[row.Subject] = append(byPod[row.Subject], episodes.Outline(row))
	}
	keys := map[stored.ID]string{}
	for pod, outlines := range byPod {
		keys[pod] = story.Order(story.Speakers(outlines))[0].Key
	}
	worded, err := v.episodes(ctx, q, slices.Collect(maps.Values(keys)))
	leads := map[stored.ID]*Finding{}
	for pod, key := range keys {
		if e := worded[key]; e != nil {
			leads[pod] = new(brief(e))
		}
	}
	return leads, err
}
