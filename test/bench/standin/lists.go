package standin

import (
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/observation"
)

// A builder makes an object as it is when called. The World must be locked.
type builder func() runtime.Object

// objects returns everything of one resource, in one namespace or with "" in all. Events have all expired.
func (w *World) objects(resource observation.Resource, namespace string) []builder {
	var all []builder
	var here string // the namespace of what is added
	add := func(wanted observation.Resource, build builder) {
		if resource == wanted && (namespace == "" || namespace == here) {
			all = append(all, build)
		}
	}
	for _, n := range w.allNodes() {
		add(observation.NodesResource, func() runtime.Object { return n.object() })
	}
	for _, c := range w.cronJobs {
		here = c.namespace
		add(observation.CronJobsResource, func() runtime.Object { return c.object() })
		for _, j := range c.jobs {
			add(observation.JobsResource, func() runtime.Object { return j.object() })
			add(observation.PodsResource, func() runtime.Object { return j.pod() })
		}
	}
	for _, d := range w.workloads {
		here = d.namespace
		add(observation.DeploymentsResource, func() runtime.Object { return d.deployment() })
		add(observation.ServicesResource, func() runtime.Object { return d.service() })
		if d.isAutoscaled() {
			add(autoscalers, func() runtime.Object { return d.autoscaler(w.now) })
		}
		if d.isOperated() {
			add(caches, func() runtime.Object { return d.cache() })
		}
		for _, r := range []*replicaSet{d.current, d.previous} {
			if r != nil {
				add(observation.ReplicaSetsResource, func() runtime.Object { return r.object() })
			}
		}
		for _, s := range d.slices {
			add(observation.SlicesResource, func() runtime.Object { return s.object() })
		}
		if resource == observation.PodsResource {
			for _, p := range d.allPods() {
				add(resource, func() runtime.Object { return p.object() })
			}
		}
	}
	return all
}

// allPods includes those that are not yet listed, and those on their way out.
func (d *workload) allPods() []*pod {
	pods := slices.DeleteFunc(slices.Clone(d.pods), func(p *pod) bool { return p.state > creating })
	for _, s := range d.slices {
		pods = append(pods, s.members...)
	}
	return pods
}

// writeCounters writes what a kubelet serves at /metrics/probes.
func (w *World) writeCounters(out io.Writer, n *node) {
	var durations []byte
	fmt.Fprint(out, "# HELP prober_probe_total [BETA] Cumulative number of probes by result.\n# TYPE prober_probe_total counter\n")
	for p := range n.pods {
		for kind, t := range map[string]totals{"Liveness": p.liveness, "Readiness": p.readiness} {
			labels := fmt.Sprintf(`container="app",namespace=%q,pod=%q`, p.namespace, p.name)
			t.successes += p.passed(w.now)
			switch lapsed := int64(w.now.Sub(p.lapsedSince) / period); {
			case p.lapsedSince.IsZero():
			case kind == "Liveness":
				t.successes += lapsed
			default:
				t.failures += lapsed
			}
			for result, total := range map[string]int64{"successful": t.successes, "failed": t.failures} {
				if total > 0 {
					fmt.Fprintf(out, "prober_probe_total{%s,pod_uid=%q,probe_type=%q,result=%q} %d\n", labels, p.uid, kind, result, total)
				}
			}
			ending := fmt.Sprintf("\"} %d\n", t.successes)
			beginning := fmt.Sprintf(`prober_probe_duration_seconds_bucket{%s,probe_type=%q,le="`, labels, kind)
			for _, bound := range []string{"0.005", "0.01", "0.025", "0.05", "0.1", "0.25", "0.5", "1", "2.5", "5", "10", "+Inf"} {
				durations = append(append(append(durations, beginning...), bound...), ending...)
			}
			labels += fmt.Sprintf(",probe_type=%q", kind)
			durations = fmt.Appendf(durations, "prober_probe_duration_seconds_sum{%s} %g\n", labels, 0.004*float64(t.successes))
			durations = fmt.Appendf(durations, "prober_probe_duration_seconds_count{%s} %d\n", labels, t.successes)
		}
	}
	fmt.Fprintf(out, "# TYPE prober_probe_duration_seconds histogram\n%s", durations)
}
