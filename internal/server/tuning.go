package server

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/labstack/echo/v4"

	"podline/internal/analysis/tuning"
	"podline/internal/base/refusal"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/web/templates"
)

func (s *Server) getTuning(c echo.Context) error {
	query := c.QueryParams()
	if len(query["workload"]) != 1 || query.Get("workload") == "" {
		return invalid("workload", "name one workload, such as workload=deploy/checkout")
	}
	named := url.Values{"cluster": query["cluster"], "namespace": query["namespace"], "workload": query["workload"]}
	request, err := s.parseRequest(c, named)
	if err != nil {
		return err
	}
	ctx, view := s.view(c)
	report, err := view.History.Tune(ctx, request.Subjects[0], query["set"])
	if err != nil {
		return err
	}
	return c.JSON(http.StatusOK, report)
}

// tuningPanel returns nil for a page that is not a workload's. A setting that cannot be used is noted, and left out with the rest.
func (s *Server) tuningPanel(c echo.Context, site *templates.Site, page *history.Page) (*templates.Tuning, error) {
	subject := page.Subjects[0]
	// A ReplicaSet, or a CronJob's Job, is tuned through its owner.
	if observation.ClassOf(subject.Kind) != observation.WorkloadClass || page.Snapshot || page.WorkloadOf(subject) == nil {
		return nil, nil
	}
	changes := formSettings(c.QueryParams())
	panel := &templates.Tuning{Asked: len(changes) > 0 || site.Query.Has(templates.TuneParam)}
	isWhole := page.From.IsZero() && page.To.IsZero() && len(page.Pods) == page.Total
	if !isWhole && !panel.Asked {
		return panel, nil // it would take more than the page has read
	}
	tune := func(changes []string) (*tuning.Report, error) {
		if isWhole {
			return tuning.Of(page.Document, page.Total, changes)
		}
		ctx, view := s.view(c)
		return view.History.Tune(ctx, subject, changes)
	}
	var err error
	panel.Report, err = tune(changes)
	if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Field == "set" {
		site.Problems["set"] = asSentence(refused.Message)
		panel.Report, err = tune(nil)
	}
	return panel, err
}

// formSettings returns what the panel's fields hold. Each is named as its setting is, and a probe whose fields are all empty is removed.
func formSettings(query url.Values) []string {
	var changes []string
	filled := map[string]bool{}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !templates.IsSetting(name) {
			continue
		}
		probe, _, _ := strings.Cut(name, ".")
		value := strings.TrimSpace(query.Get(name))
		if filled[probe] = filled[probe] || value != ""; value != "" {
			changes = append(changes, name+"="+value)
		}
	}
	for _, probe := range slices.Sorted(maps.Keys(filled)) {
		if !filled[probe] {
			changes = append(changes, probe+"=none")
		}
	}
	return append(changes, query["set"]...)
}
