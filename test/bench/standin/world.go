// Package standin is a cluster on paper: a seeded simulation of workloads, pods
// and kubelets, and an API server on loopback that serves it. It stands in for a
// cluster that is too large for the lab.
package standin

import (
	"container/heap"
	"math/rand/v2"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
)

// Config is a cluster's size and pace.
type Config struct {
	Seed        uint64
	Pods, Nodes int
	Namespaces  int

	// Largest is how many of the pods are behind one Service. The others are in
	// Deployments of ten, each with a Service.
	Largest int

	// Replaced is the share of the pods that is replaced in a day.
	Replaced float64

	// Looping pods are crash-looping at any time, each for up to LongestLoop, but
	// for one that never stops. They wait Backoff between runs.
	Looping              int
	LongestLoop, Backoff time.Duration

	// NoVitals leaves them out of the recorded past.
	NoVitals bool

	// Rich adds what else a real cluster has: sidecars, controllers' status, references between Services,
	// autoscalers, custom resources, CronJobs, heartbeats, nodes that fail and are replaced, and DNS.
	Rich bool
}

// Scaled returns a cluster of so many pods, with the proportions of one at Kubernetes' limit of 150,000.
func Scaled(pods int) Config {
	return Config{
		Seed: 1, Pods: pods, Nodes: max(pods/30, 1), Namespaces: max(pods/300, 1), Largest: pods / 30,
		Replaced: 0.1, Looping: max(pods/1000, 1), LongestLoop: 24 * time.Hour, Backoff: 5 * time.Minute,
	}
}

// A listener hears what happens in a World.
type listener interface {
	notified(resource observation.Resource, change watch.EventType, object runtime.Object)

	// counted tells what scraping a kubelet all the time would have.
	counted(pod observation.Ref, count observation.ProbeCount)
}

// A World is the cluster. The same Config and start always give the same one.
type World struct {
	mu       sync.Mutex
	config   Config
	random   *rand.Rand
	listener listener // nil while nobody listens

	start, now time.Time
	agenda     agenda
	planned    uint64
	version    uint64
	nodesMade  int

	nodes     []*node          // those that take new pods
	named     map[string]*node // and also those that are being drained
	workloads []*workload
	cronJobs  []*cronJob
}

// New returns a cluster that is up and healthy at the start, and about to have trouble.
func New(config Config, start time.Time) *World {
	w := &World{config: config, random: rand.New(rand.NewPCG(config.Seed, 0)), start: start, now: start, version: 1}
	w.named = map[string]*node{}
	for range config.Nodes {
		w.nodes = append(w.nodes, w.newNode(start.AddDate(0, -1, 0)))
	}
	for left := config.Pods; left > 0; {
		replicas := min(10, left)
		if len(w.workloads) == largest && config.Largest > 0 {
			replicas = config.Largest
		}
		w.addWorkload(replicas)
		left -= replicas
	}
	w.loop(w.workloads[endless].pods[0], start.AddDate(10, 0, 0))
	for range config.Looping - 1 {
		w.after(w.upTo(config.Backoff), w.startLoop)
	}
	w.replaceSome()
	if config.Rich {
		w.enrich()
	}
	return w
}

// The workloads that are always the same.
const (
	endless = iota // its first pod never stops crash-looping
	largest
)

// enrich plans what only a rich World has.
func (w *World) enrich() {
	const day, podsPerCronJob = 24 * time.Hour, 1500
	w.addDNS()
	for range max(w.config.Pods/podsPerCronJob, 1) {
		w.addCronJob()
	}
	for _, d := range w.workloads {
		if d.isAutoscaled() {
			w.every(w.upTo(day/2), day/2, func() { w.autoscale(d) })
		}
	}
	w.every(time.Hour, day, w.replaceNodes)
	w.every(day/2, day, w.loseNode)
	w.after(7*day+day/4, w.breakDNS)
}

// Advance plays everything that happens up to a time.
func (w *World) Advance(to time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for len(w.agenda) > 0 && !w.agenda[0].at.After(to) {
		next := heap.Pop(&w.agenda).(action)
		w.now = next.at
		next.do()
	}
	w.now = to
}

// A Name is an object's.
type Name struct{ Namespace, Name string }

// Endless returns the pod that has been crash-looping from the start.
func (w *World) Endless() Name { return w.pick(endless, 0) }

// Sample returns a pod of any workload, by a number that may be random.
func (w *World) Sample(n int) Name {
	return w.pick(endless+1+n%(len(w.workloads)-1), n/len(w.workloads))
}

// Workload returns the Deployment of the pod that Sample would. Its Service has the same name.
func (w *World) Workload(n int) Name {
	d := w.workloads[endless+1+n%(len(w.workloads)-1)]
	return Name{d.namespace, d.name}
}

// Node returns a node's name, by a number that may be random.
func (w *World) Node(n int) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.nodes[n%len(w.nodes)].name
}

// OfLargest returns a pod behind the largest Service.
func (w *World) OfLargest(n int) Name { return w.pick(largest, n) }

func (w *World) pick(workload, n int) Name {
	w.mu.Lock()
	defer w.mu.Unlock()
	d := w.workloads[workload]
	if d.rolling && workload != endless {
		// The oldest that is listed: the newest may not have been recorded yet.
		members := d.slices[n%len(d.slices)].members
		return Name{d.namespace, members[0].name}
	}
	return Name{d.namespace, d.pods[n%len(d.pods)].name}
}

func (w *World) upTo(d time.Duration) time.Duration {
	return time.Duration(w.random.Int64N(int64(d))).Truncate(time.Millisecond)
}

func (w *World) after(d time.Duration, do func()) {
	w.planned++
	heap.Push(&w.agenda, action{w.now.Add(d), w.planned, do})
}

func (w *World) every(first, period time.Duration, do func()) {
	w.after(first, func() {
		do()
		w.every(period, period, do)
	})
}

// notify gives an object a new version, and builds it only if someone listens.
func (w *World) notify(resource observation.Resource, change watch.EventType, version *uint64, build func() runtime.Object) {
	w.version++
	if *version = w.version; w.listener != nil {
		w.listener.notified(resource, change, build())
	}
}

type action struct {
	at    time.Time
	order uint64
	do    func()
}

type agenda []action

func (a agenda) Len() int      { return len(a) }
func (a agenda) Swap(i, j int) { a[i], a[j] = a[j], a[i] }
func (a *agenda) Push(x any)   { *a = append(*a, x.(action)) }

func (a agenda) Less(i, j int) bool {
	return a[i].at.Before(a[j].at) || (a[i].at.Equal(a[j].at) && a[i].order < a[j].order)
}

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
