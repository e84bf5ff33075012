package history

import (
	"context"

	"podline/internal/analysis/document"
	"podline/internal/analysis/tuning"
	"podline/internal/base/paging"
)

// Tune reports on a workload's probes from all that is kept of its pods, and replays them under some changed settings.
func (v *View) Tune(ctx context.Context, workload document.Subject, changes []string) (*tuning.Report, error) {
	query := Query{Newest: true, Paging: paging.Range{Limit: tuning.MostPods}}
	query.Subjects = []document.Subject{workload}
	page, err := v.Load(ctx, query)
	if err != nil {
		return nil, err
	}
	return tuning.Of(page.Document, page.Total, changes)
}
