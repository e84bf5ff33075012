package backend

import (
	"context"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"podline/internal/analysis/diagnose"
	"podline/internal/store/stored"
)

// mostSeries keeps a storm in the cluster from becoming one in Prometheus.
const mostSeries = 500

var (
	openDesc = prometheus.NewDesc("podline_findings_open", "Findings that hold now and are not muted.",
		[]string{"cluster", "namespace", "workload", "code", "severity"}, nil)
	omittedDesc = prometheus.NewDesc("podline_findings_open_omitted", "Open findings beyond the cap on the series of podline_findings_open.", nil, nil)
)

// OpenFindings returns the gauge of the findings that hold. Without names, it tells of no namespace or workload.
func (b *Backend) OpenFindings(withNames bool, isHidden func(cluster string) bool) prometheus.Collector {
	return openFindings{b, withNames, isHidden}
}

type openFindings struct {
	*Backend
	withNames bool
	isHidden  func(cluster string) bool
}

func (openFindings) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- openDesc
	descriptions <- omittedDesc
}

// Collect gives nothing while the database cannot be read, rather than fail the metrics that say so.
func (g openFindings) Collect(metrics chan<- prometheus.Metric) {
	counts, err := g.counts(context.Background())
	if err != nil {
		return
	}
	omitted := 0
	for i, c := range counts {
		if i >= mostSeries {
			omitted += c.Count
			continue
		}
		severity := diagnose.SeverityOf(c.Severity)
		metrics <- prometheus.MustNewConstMetric(openDesc, prometheus.GaugeValue, float64(c.Count),
			c.Cluster, c.Namespace, c.Workload, c.Code, string(severity))
	}
	metrics <- prometheus.MustNewConstMetric(omittedDesc, prometheus.GaugeValue, float64(omitted))
}

// counts returns the worst first. What was open at the end of an import is not open now.
func (g openFindings) counts(ctx context.Context) ([]stored.OpenCount, error) {
	clock, err := g.store.Clock(ctx)
	if err != nil {
		return nil, err
	}
	counts, err := g.store.OpenCounts(ctx, stored.Filter{Scopes: stored.Scopes{All: true}, Mutes: g.options.Mutes})
	counts = slices.DeleteFunc(counts, func(c stored.OpenCount) bool { return clock.Stopped(c.Cluster) || g.isHidden(c.Cluster) })
	if g.withNames {
		return counts, err
	}
	var sums []stored.OpenCount
	for _, c := range counts {
		isAlike := func(sum stored.OpenCount) bool {
			return sum.Cluster == c.Cluster && sum.Code == c.Code && sum.Severity == c.Severity
		}
		if i := slices.IndexFunc(sums, isAlike); i >= 0 {
			sums[i].Count += c.Count
		} else {
			c.Namespace, c.Workload = "", ""
			sums = append(sums, c)
		}
	}
	return sums, err
}
