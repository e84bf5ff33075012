package summary

import (
	"cmp"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"podline/internal/analysis/timeline"
)

// restarted returns the runs that another followed, or is about to.
func restarted(c *timeline.Container) []timeline.Run {
	n := len(c.Runs)
	if n == 0 {
		return nil
	}
	backedOff := len(c.Backoffs) > 0 && c.Backoffs[len(c.Backoffs)-1].Open
	if c.Runs[n-1].Open || !backedOff {
		n--
	}
	return c.Runs[:n]
}

func newRestartCounter() *prometheus.CounterVec {
	counter := prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "podline_restarts_total", Help: "Container restarts since Podline started, by why the run ended.",
	}, []string{"cause"})
	for _, cause := range []timeline.Cause{
		timeline.CauseLiveness, timeline.CauseStartup, timeline.CauseOOM, timeline.CauseExit, timeline.CauseStopped,
		timeline.CauseSandbox, timeline.CauseHook, timeline.CauseNode, timeline.CauseUnknown,
	} {
		counter.WithLabelValues(string(cause))
	}
	return counter
}

// causeDelay is how long the events and counters that explain a run may trail its end.
const causeDelay = 30 * time.Second

// countRestarts counts for /metrics each container's restarts since the last that was counted.
func (b *batch) countRestarts(d *draft, p *timeline.Pod, counted map[string]time.Time) {
	if b.clock.Stopped(d.Cluster) {
		return
	}
	started := b.started.Truncate(time.Second)
	for _, c := range p.Containers {
		for _, run := range restarted(c) {
			end := run.Extent().To
			if end.Before(started) || !end.After(counted[c.Name]) {
				continue
			}
			// A counter cannot be corrected, so a cause that may yet change has to wait.
			cause := cmp.Or(run.Cause, timeline.CauseUnknown)
			mayChange := cause == timeline.CauseUnknown || cause == timeline.CauseExit
			if mayChange && end.Add(causeDelay).After(b.clock.Wall) {
				d.Again = end.Add(causeDelay)
				break
			}
			if d.causes == nil {
				d.causes, d.Pod.Counted = map[timeline.Cause]int{}, map[string]time.Time{}
			}
			d.causes[cause] += run.Times()
			d.Pod.Counted[c.Name] = end
		}
	}
}
