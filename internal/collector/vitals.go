package collector

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"podline/internal/observation"
	"podline/internal/observation/kube"
	"podline/internal/observation/vitals"
)

// maxVitalsBytes is many times what cAdvisor gives for a full node. It is never held whole.
const maxVitalsBytes = 128 << 20

// A vitalsReader reads the kubelets' resource metrics, wherever the scraper may read their
// probe counters. It has a schedule of its own, since pods without probes have vitals too.
type vitalsReader struct {
	*Collector
	meter    *vitals.Meter // nil if vitals are off
	schedule schedule
	warning  sync.Once
}

func newVitalsReader(c *Collector) *vitalsReader {
	v := &vitalsReader{Collector: c, schedule: schedule{targets: map[string]*target{}}}
	if c.config.Vitals && c.config.Probes.Source != Off {
		v.meter = vitals.NewMeter(c.config.Cluster, func(node, namespace string, until time.Time) {
			v.schedule.add(node, namespace)
			v.schedule.hurry(node, until)
		})
	}
	return v
}

func (v *vitalsReader) notice(observations ...observation.Observation) {
	if v.meter != nil {
		v.meter.Notice(observations...)
	}
}

// probed keeps the latencies in a scrape of probe counters.
func (v *vitalsReader) probed(ctx context.Context, node string, text []byte, at time.Time) error {
	if v.meter == nil {
		return nil
	}
	return v.keep(ctx, v.meter.Latencies(node, text, at))
}

func (v *vitalsReader) run(ctx context.Context) error {
	if v.meter == nil {
		return nil
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		return every(ctx, v.timing.watch, func() error {
			v.schedule.keep(func() map[string]string {
				nodes := v.meter.Nodes()
				v.meter.SetPace(kube.RelaxedScrapeInterval(len(nodes)))
				return nodes
			})
			return nil
		})
	})
	group.Go(func() error {
		// The kubelet itself measures no more often.
		urgent := 2 * v.timing.urgentScrape
		return every(ctx, urgent/20, func() error {
			if source := v.scraper.currentSource(); source != "" {
				for _, node := range v.schedule.start(now(), urgent) {
					group.Go(func() error { return v.read(ctx, source, &node) })
				}
			}
			return nil
		})
	})
	return group.Wait()
}

// read reads one node, which is a copy of the schedule's. A failure leaves a gap in its lines.
func (v *vitalsReader) read(ctx context.Context, source ProbeSource, node *target) error {
	observations, err := v.fetch(ctx, source, node)
	v.schedule.change(node.name, func(scheduled *target) {
		scheduled.running, scheduled.address, scheduled.failures = false, node.address, 0
		if err != nil {
			scheduled.failures = node.failures + 1
		}
	})
	if err != nil && ctx.Err() == nil {
		v.warning.Do(func() {
			v.log.Info("a node's vitals cannot be read; this is said only once", "node", node.name, "error", err)
		})
	}
	return v.keep(ctx, observations)
}

// keep goes straight to the Sink, since the meter must not be told what it has just said.
func (v *vitalsReader) keep(ctx context.Context, observations []observation.Observation) error {
	if len(observations) == 0 {
		return ctx.Err()
	}
	return sinkError(v.config.Sink.Append(ctx, observation.Batch{Observations: observations}))
}

func (v *vitalsReader) fetch(ctx context.Context, source ProbeSource, node *target) ([]observation.Observation, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*v.timing.scrapeTimeout)
	defer cancel()
	if source == Direct && (node.address == "" || node.failures > 0) {
		address, err := v.api.kubeletAddress(ctx, node)
		node.address = cmp.Or(address, node.address)
		if node.address == "" {
			return nil, err
		}
	}
	// Only the large endpoint has throttling. If it fails, the small one is tried next.
	if v.meter.Troubled(node.name, now()) && node.failures == 0 {
		observations, err := v.measure(ctx, source, node, "/metrics/cadvisor")
		if !errors.Is(err, vitals.ErrNoContainers) {
			return observations, err
		}
	}
	observations, err := v.measure(ctx, source, node, "/metrics/resource")
	if errors.Is(err, vitals.ErrNoContainers) {
		return nil, nil // none runs there
	}
	return observations, err
}

func (v *vitalsReader) measure(ctx context.Context, source ProbeSource, node *target, path string) ([]observation.Observation, error) {
	body, err := v.api.openMetrics(ctx, source, node, path)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	return v.meter.Resources(node.name, io.LimitReader(body, maxVitalsBytes), now())
}
