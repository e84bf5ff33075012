package standin

import (
	"time"

	"podline/internal/observation"
)

// DNS is the name of the cluster's DNS: both its Deployment and its Service.
var DNS = Name{"kube-system", "kube-dns"}

func (d *workload) isDNS() bool { return d.name == DNS.Name }

func (w *World) addDNS() {
	const replicas = 2
	d := &workload{namespace: DNS.Namespace, name: DNS.Name, uid: w.uid(), serviceUID: w.uid(), created: w.start.AddDate(0, -1, 0), version: 1, number: 1}
	d.rich = w.newRichness(0)
	d.rich.environment = environment
	w.populate(d, replicas)
	w.workloads = append(w.workloads, d)
}

// Dependents is how many workloads fail with DNS: 2,000 in a cluster of 150,000 pods.
func (c Config) Dependents() int { return max(c.Pods/75, 3) }

// OutageSpreads is how long after DNS fails the last of its Dependents turns unready.
const OutageSpreads = 3 * period

// BreakDNS has every replica of a rich World's DNS crash, and stay down for five minutes.
// All pods of its Dependents fail their readiness probes, and nothing that they say names DNS.
func (w *World) BreakDNS() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.breakDNS()
}

func (w *World) breakDNS() {
	const down = 5 * time.Minute
	for _, p := range w.workloads[len(w.workloads)-1].pods {
		w.stop(p, 1, false)
		w.after(down, func() {
			if p.state == backingOff {
				p.restarts++
				w.become(p, running)
				w.become(p, ready)
				w.list(p)
			}
		})
	}
	others := w.workloads[largest+1 : len(w.workloads)-1]
	for _, i := range w.random.Perm(len(others))[:w.config.Dependents()] {
		for _, p := range others[i].pods {
			w.after(w.upTo(period), func() { w.lapse(p, down) })
		}
	}
}

// lapse has a ready pod fail its readiness probe for a while.
func (w *World) lapse(p *pod, length time.Duration) {
	const threshold = 3
	if p.state != ready || p.looping || p.steadySince.IsZero() {
		return
	}
	began := w.now
	w.settle(p)
	p.lapsedSince, p.looping = began, true // so that nothing else befalls it
	for failed := range threshold {
		w.after(time.Duration(failed)*period, func() {
			if p.state != ready {
				return
			}
			if w.occur(p, "Unready", false); failed == threshold-1 {
				w.become(p, lapsed)
				w.list(p)
			}
		})
	}
	w.after(length, func() {
		if p.lapsedSince, p.looping = (time.Time{}), false; p.state != lapsed {
			return
		}
		w.count(p, observation.Liveness, began, totals{successes: int64(length / period)})
		w.count(p, observation.Readiness, began, totals{failures: int64(length / period)})
		p.steadySince, p.events = w.now, nil
		w.become(p, ready)
		w.list(p)
	})
}
