package standin

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
)

type state int

const (
	scheduled state = iota
	creating
	running
	lapsed // it was ready
	ready
	backingOff
	terminating
	removed
)

const period = 10 * time.Second // of both probes

type pod struct {
	*replicaSet
	slice     *slice
	node      *node
	name, uid string
	ip        string
	version   uint64

	state                     state
	created, started, changed time.Time // changed is when it last became ready or unready
	deleted                   time.Time
	restarts                  int32
	last                      lastRun

	looping bool
	evicted bool
	counted counts // what it adds to its ReplicaSet's status
	events  map[string]*eventCount

	// The kubelet's counters. While steadySince is set, both probes pass once a period on top.
	liveness, readiness totals
	steadySince         time.Time
	lapsedSince         time.Time // likewise, but the readiness probe fails
}

type lastRun struct {
	started, ended time.Time
	code           int32
}

type totals struct{ successes, failures int64 }

type eventCount struct {
	first       time.Time
	count, told int32
}

func (w *World) newPod(d *workload, replica int) *pod {
	n := w.random.Uint32()
	p := &pod{
		replicaSet: d.current, slice: d.slices[replica/sliceSize], node: w.nodes[w.random.IntN(len(w.nodes))],
		name: d.current.fullName() + "-" + w.suffix(5), uid: w.uid(), ip: fmt.Sprintf("127.%d.%d.%d", 1+n>>16&127, n>>8&255, n&255),
		created: w.now, changed: w.now, version: 1,
	}
	p.node.pods[p] = true
	return p
}

func (w *World) become(p *pod, s state) {
	change := watch.Modified
	switch s {
	case scheduled:
		change = watch.Added
	case removed:
		change = watch.Deleted
	case running:
		p.started = w.now
	case creating, lapsed, ready, backingOff, terminating:
	}
	// A pod that is terminating stays as ready as it was, until its container has stopped.
	wasReady := p.state == ready || (p.state == terminating && !p.started.IsZero())
	if (s == ready) != wasReady && s != terminating {
		p.changed = w.now
	}
	p.state = s
	w.notify(observation.PodsResource, change, &p.version, func() runtime.Object { return p.object() })
	w.recount(p)
}

// tellPod tells of a change that leaves a pod's state as it is.
func (w *World) tellPod(p *pod) {
	w.notify(observation.PodsResource, watch.Modified, &p.version, func() runtime.Object { return p.object() })
	w.recount(p)
}

// serves reports whether the pod counts as ready.
func (p *pod) serves() bool { return p.state == ready && !p.node.isLost }

// occur counts an occurrence of an event, and tells of it unless the kubelet drops it.
func (w *World) occur(p *pod, reason string, dropped bool) {
	if p.events == nil {
		p.events = map[string]*eventCount{}
	}
	if p.events[reason] == nil {
		p.events[reason] = &eventCount{first: w.now}
	}
	e := p.events[reason]
	if e.count++; dropped {
		return
	}
	change := watch.Modified
	if e.told++; e.told == 1 {
		change = watch.Added
	}
	var version uint64
	w.notify(observation.EventsResource, change, &version, func() runtime.Object { return p.event(reason, e, w.now, version) })
}

func (w *World) create(p *pod, whenReady func()) {
	w.become(p, scheduled)
	w.occur(p, "Scheduled", false)
	w.after(time.Second, func() { w.become(p, creating) })
	w.after(3*time.Second, func() {
		for _, reason := range []string{"Pulled", "Created", "Started"} {
			w.occur(p, reason, false)
		}
		p.events = nil // to save memory, as a kubelet's cache forgets too
		w.become(p, running)
		w.list(p)
	})
	w.after(8*time.Second, func() {
		p.steadySince = w.now
		w.become(p, ready)
		w.list(p)
		whenReady()
	})
}

func (w *World) remove(p *pod) {
	w.measureAll(p)
	w.settle(p)
	if p.deleted = w.now; p.state == backingOff {
		p.started = time.Time{}
	}
	w.become(p, terminating)
	w.occur(p, "Stopping", false)
	w.list(p)
	w.after(6*time.Second, func() {
		delete(p.node.pods, p)
		w.become(p, removed)
		w.list(p)
	})
}

// passed returns how many probes of each kind have passed since the pod became steady.
func (p *pod) passed(now time.Time) int64 {
	if p.steadySince.IsZero() {
		return 0
	}
	return int64(now.Sub(p.steadySince) / period)
}

// settle ends a stretch in which both probes passed.
func (w *World) settle(p *pod) {
	if n := p.passed(w.now); n > 0 {
		w.count(p, observation.Liveness, p.steadySince, totals{successes: n})
		w.count(p, observation.Readiness, p.steadySince, totals{successes: n})
	}
	p.steadySince = time.Time{}
}

func (w *World) count(p *pod, kind observation.ProbeKind, from time.Time, rise totals) {
	t := &p.liveness
	if kind == observation.Readiness {
		t = &p.readiness
	}
	t.successes, t.failures = t.successes+rise.successes, t.failures+rise.failures
	if w.listener != nil {
		w.listener.counted(observation.Ref{Kind: observation.PodKind, Namespace: p.namespace, Name: p.name, UID: p.uid}, observation.ProbeCount{
			Container: "app", Probe: kind, From: observation.Instant(from), To: observation.Instant(w.now),
			Successes: rise.successes, Failures: rise.failures, TotalSuccesses: t.successes, TotalFailures: t.failures,
		})
	}
}

func (w *World) startLoop() {
	d, replica := w.anyPod()
	if p := d.pods[replica]; p.serves() && !p.looping && !d.isDNS() {
		w.loop(p, w.now.Add(w.upTo(w.config.LongestLoop)))
	} else {
		w.after(time.Second, w.startLoop)
	}
}

// loop has a ready pod fail its liveness probe, run after run, until a time. Then
// another takes over.
func (w *World) loop(p *pod, until time.Time) {
	w.settle(p)
	if p.looping = w.now.Before(until); !p.looping {
		p.steadySince = w.now
		w.startLoop()
		return
	}
	// Once its burst is spent, the kubelet tells one event in five minutes.
	dropped := func(turn int32) bool { return p.restarts > 2 && p.restarts%4 != turn }
	began := w.now
	fail := func(last bool) {
		w.count(p, observation.Liveness, w.now.Add(-5*time.Second), totals{failures: 1})
		w.occur(p, "Unhealthy", p.restarts > 2 && (!last || dropped(0)))
	}
	w.play(p, []step{
		{period, func() { fail(false) }},
		{period, func() { fail(false) }},
		{period, func() {
			fail(true)
			w.count(p, observation.Readiness, began, totals{successes: 3})
			w.occur(p, "Killing", dropped(1))
		}},
		{time.Second, func() { w.stop(p, 143, dropped(2)) }},
		{w.config.Backoff, func() {
			p.restarts++
			w.occur(p, "Started", dropped(3))
			w.become(p, running)
		}},
		{time.Second, func() {
			w.become(p, ready)
			w.list(p)
			w.loop(p, until)
		}},
	})
}

type step struct {
	after time.Duration
	do    func()
}

// play takes a looping pod through steps, unless it is deleted first.
func (w *World) play(p *pod, steps []step) {
	if len(steps) == 0 {
		return
	}
	w.after(steps[0].after, func() {
		if p.state >= terminating {
			w.startLoop()
			return
		}
		steps[0].do()
		w.play(p, steps[1:])
	})
}

func (w *World) stop(p *pod, code int32, dropped bool) {
	w.measure(p)
	p.last = lastRun{p.started, w.now, code}
	w.become(p, backingOff)
	w.list(p)
	w.occur(p, "BackOff", dropped)
}

// Crash has a pod that is ready exit and come back at once, in six notifications.
// It is any pod if name is zero. Crash reports whether the pod was ready.
func (w *World) Crash(name Name) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	d, replica := w.anyPod()
	p := d.pods[replica]
	if name != (Name{}) {
		p = w.find(name)
	}
	if p == nil || !p.serves() || p.looping {
		return false
	}
	w.stop(p, 1, false)
	p.restarts++
	w.become(p, running)
	w.become(p, ready)
	w.list(p)
	return true
}

// Nag sends one more BackOff event about the pod that never stops crash-looping.
func (w *World) Nag() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.occur(w.workloads[endless].pods[0], "BackOff", false)
}

func (w *World) find(name Name) *pod {
	for _, d := range w.workloads {
		for _, p := range d.pods {
			if d.namespace != name.Namespace {
				break
			}
			if p.name == name.Name {
				return p
			}
		}
	}
	return nil
}
