package server

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"podline/internal/analysis/document"
	"podline/internal/app/backend"
	"podline/internal/base/refusal"
	"podline/internal/observation"
	"podline/web/templates"
)

// followAlert sends a link from an alert's template to the page that it means.
// Where that is not quite what the link named, the page says so.
func (s *Server) followAlert(c echo.Context) error {
	ctx, view := s.view(c)
	site := s.site(c)
	subjects, err := parseSubjects(site.Query)
	if err != nil {
		return err
	}
	at, err := parseTime(site.Query, "time", s.Now(), site.Zone)
	if err != nil {
		return err
	}
	asked := subjects[0]
	query := rangeAround(at, s.Now())

	found, err := view.History.Resolve(ctx, asked, at)
	if errors.Is(err, refusal.ErrNotFound) && namesOnlyClusterOtherwise(ctx, view, asked.Cluster) {
		query = append(query, templates.MissingCluster, asked.Cluster)
		asked.Cluster = ""
		found, err = view.History.Resolve(ctx, asked, at)
	}
	if errors.Is(err, refusal.ErrNotFound) && asked.Namespace != "" {
		found, err = view.History.Resolve(ctx, document.Subject{Cluster: asked.Cluster, Namespace: asked.Namespace}, at)
	}
	switch {
	case err != nil:
		return err
	case asked.Kind == observation.PodKind && found.Kind != asked.Kind:
		query = append(query, templates.MissingPod, asked.Name)
	case asked.Kind != "" && found.Kind == "":
		query = append(query, templates.MissingObject, asked.Kind+" "+asked.Name)
	}
	return c.Redirect(http.StatusFound, string(site.Link(found, query...)))
}

// namesOnlyClusterOtherwise reports whether there is just one cluster, under another name.
// Prometheus' label for a cluster is seldom the name of its kubeconfig context.
func namesOnlyClusterOtherwise(ctx context.Context, view *backend.View, cluster string) bool {
	choices, err := view.Overview.Choices(ctx, "")
	return err == nil && cluster != "" && len(choices.Clusters) == 1 && choices.Clusters[0] != cluster
}

// rangeAround returns the query for the time around an alert's, which stays open if it reaches the present.
func rangeAround(at, now time.Time) []string {
	const before, after = 30 * time.Minute, 15 * time.Minute
	if at.IsZero() {
		return nil
	}
	query := []string{"from", at.Add(-before).Format(time.RFC3339)}
	if end := at.Add(after); end.Before(now) {
		query = append(query, "to", end.Format(time.RFC3339))
	}
	return query
}
