package overview

import (
	"context"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/base/paging"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
)

// A Finding is what lists show of one. Its subject's document has the rest.
type Finding struct {
	ID       string            `json:"id"`
	Code     string            `json:"code"`
	Reason   string            `json:"reason,omitempty"`
	CausedBy string            `json:"causedBy,omitempty"`
	Story    string            `json:"story,omitempty"`
	Severity diagnose.Severity `json:"severity"`
	Subject  diagnose.Subject  `json:"subject"`
	Workload *observation.Ref  `json:"workload,omitempty"`
	Summary  string            `json:"summary"`
	Fix      string            `json:"fix"`
	Basis    timeline.Basis    `json:"basis"`
	timeline.Span

	headline string
}

// Headline returns the first sentence of the summary.
func (f Finding) Headline() string { return f.headline }

func brief(e *story.Episode) Finding {
	return Finding{
		ID: e.ID, Code: e.Code, Reason: e.Reason, CausedBy: e.CausedBy, Story: e.Story, Severity: e.Severity, Subject: e.Subject, Workload: e.Workload,
		Summary: e.Summary, Fix: e.Fix, Basis: e.Basis, Span: e.Span(), headline: e.Headline(),
	}
}

// Findings returns a page of the findings that a filter selects, the worst and then the latest first.
// Each speaks for its latest episode in the range.
func (v *View) Findings(ctx context.Context, f Filter, page paging.Range) (*paging.List[Finding], error) {
	page, err := page.Check(paging.UsualLimit)
	if err != nil {
		return nil, err
	}
	q, err := v.newQuery(ctx, f)
	if err != nil {
		return nil, err
	}
	selected, err := v.forFindings(ctx, q)
	if err != nil {
		return nil, err
	}
	keys, total, err := v.store.LatestEpisodes(ctx, selected, page.Offset, page.Limit)
	if err != nil {
		return nil, err
	}
	worded, err := v.episodes(ctx, q, keys)
	list := &paging.List[Finding]{Items: []Finding{}, Total: total}
	for _, key := range keys {
		if e := worded[key]; e != nil {
			list.Items = append(list.Items, brief(e))
		} else {
			list.Total--
		}
	}
	return list, err
}

// episodes reads some episodes and all that they follow from, as far as the viewer may see them, by their keys.
func (v *View) episodes(ctx context.Context, q *query, keys []string) (map[string]*story.Episode, error) {
	reader := episodes.Reader{Source: v.store, Clock: q.clock, Depth: stored.WithWords}
	found, err := reader.Read(ctx, stored.EpisodeSet{Keys: keys})
	if err != nil {
		return nil, err
	}
	found, err = reader.WithCauses(ctx, found)
	found = episodes.Visible(ctx, v.viewer, found)
	byKey := make(map[string]*story.Episode, len(found))
	for _, e := range found {
		byKey[e.Key] = e
	}
	return byKey, err
}
