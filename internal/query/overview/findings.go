package overview

import (
	"context"
	"slices"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/base/paging"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/chains"
	"podline/internal/summary/onsets"
)

// A Finding is what lists show of one. Its subject's document has the rest.
type Finding struct {
	ID       string            `json:"id"`
	Code     string            `json:"code"`
	Reason   string            `json:"reason,omitempty"`
	CausedBy string            `json:"causedBy,omitempty"`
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

func brief(f *diagnose.Finding, span timeline.Span) Finding {
	return Finding{
		ID: f.ID, Code: f.Code, Reason: f.Reason, CausedBy: f.CausedBy, Severity: f.Severity, Subject: f.Subject, Workload: f.Workload,
		Summary: f.Summary, Fix: f.Fix, Basis: f.Basis, Span: span, headline: f.Headline(),
	}
}

// Findings returns a page of the findings that a filter selects: the shared onsets,
// and then the rest, the worst and then the latest first.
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
	bursts, err := v.sharedOnsets(ctx, q, selected)
	if err != nil {
		return nil, err
	}
	shared := onsets.Findings(bursts)
	slices.Reverse(shared)
	list := &paging.List[Finding]{Items: []Finding{}, Total: len(shared)}
	for _, finding := range paging.Of(shared, page) {
		list.Items = append(list.Items, brief(&finding, finding.Extent()))
	}
	if q.spansWorkloads() {
		return list, nil
	}

	extents, total, err := v.store.Extents(ctx, selected, max(page.Offset-len(shared), 0), page.Limit-len(list.Items))
	if err != nil {
		return nil, err
	}
	list.Total += total
	findings, err := v.findings(ctx, q, extents)
	for _, extent := range extents {
		if finding := findings[extent.Finding]; finding != nil {
			list.Items = append(list.Items, brief(finding, chains.SpanOf(extent.Period)))
		}
	}
	return list, err
}

// findings reads the episodes' findings and all that they follow from, as far as the viewer may see them.
func (v *View) findings(ctx context.Context, q *query, episodes []stored.Episode) (chains.Index, error) {
	ids := make([]string, len(episodes))
	for i, e := range episodes {
		ids[i] = e.Finding
	}
	reader := chains.Reader{Source: v.store, Clock: q.clock, Brief: true}
	findings, err := reader.ByID(ctx, ids)
	if err != nil {
		return nil, err
	}
	findings, err = reader.WithCauses(ctx, findings)
	return chains.IndexOf(chains.Visible(ctx, v.viewer, findings)), err
}
