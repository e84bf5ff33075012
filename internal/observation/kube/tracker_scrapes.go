package kube

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"time"

	"podline/internal/base/slab"
	"podline/internal/observation"
)

// kubelet is what the Tracker knows of one node's scrapes.
type kubelet struct {
	scraped     int64 // the last good scrape
	started     int64 // the process's start, as of that scrape
	failed      int64 // the last bad scrape
	coveredFrom int64

	problem      string
	problemSince int64
}

// An interval is the time between two good scrapes of a node.
type interval struct {
	previous int64 // zero before the first
	from, to int64 // from is later than previous if the kubelet started in between
	reset    bool  // the kubelet restarted, and its counters with it
	started  int64 // the kubelet's start, or zero
}

// Scraped returns how a node's probe counters moved since its last scrape, and
// then its Coverage. Series of pods that the Tracker does not know are dropped.
// A malformed scrape changes no counter and ends the Coverage.
func (t *Tracker) Scraped(node string, text []byte, at time.Time) ([]observation.Observation, error) {
	reading, err := parseScrape(text)

	t.mu.Lock()
	defer t.mu.Unlock()
	base, source := t.observed(observation.At(at)), t.kubelet(node)
	if err == nil && reading.started == 0 && source.started != 0 {
		// That metric comes last. Taking the absent series for resets would count them twice.
		err = errors.New("cut short before " + ProcessStartMetric)
	}
	if err != nil {
		source.failed = millis(at)
		return nil, fmt.Errorf("malformed probe counters from node %s: %w", node, err)
	}
	if millis(at) <= source.scraped {
		return nil, nil // a repeat, or a clock that was set back
	}
	span := source.advance(reading.started, millis(at), RelaxedScrapeInterval(len(t.kubelets)))

	var changes []observation.Observation
	for _, key := range reading.keys() {
		uid := cmp.Or(t.mirrors[key.podUID], key.podUID)
		pod := t.objectsOf(observation.PodsResource).Get(keyOf(observation.Ref{UID: uid}))
		if pod == nil || t.names.Text(pod.node) != node { // one kubelet cannot report on another's pods
			continue
		}
		if count := t.count(pod, key, reading.totals[key], span); count != nil {
			o := base
			o.Subject, o.ProbeCount = t.refOf(observation.PodKind, pod), count
			changes = append(changes, o)
		}
	}
	return append(changes, probeCoverage(base, node, source.coveredFrom, "")), nil
}

// ScrapeFailed ends a node's Coverage, and returns one that says why there is
// none since.
func (t *Tracker) ScrapeFailed(node, problem string, at time.Time) []observation.Observation {
	t.mu.Lock()
	defer t.mu.Unlock()
	source := t.kubelet(node)
	switch problem = observation.Message(problem); source.problem {
	case problem:
	case "":
		source.problemSince = cmp.Or(source.scraped, millis(at))
	default:
		source.problemSince = millis(at)
	}
	source.problem, source.failed = problem, millis(at)
	return []observation.Observation{probeCoverage(t.observed(observation.At(at)), node, source.problemSince, problem)}
}

// ProbedNodes returns the nodes that are worth scraping, each with the namespace
// of one of its pods that has a probe. It forgets the scrapes of all others,
// since without the right to watch nodes their removal goes unseen.
func (t *Tracker) ProbedNodes() map[string]string {
	t.mu.Lock()
	defer t.mu.Unlock()
	namespaces := map[slab.Name]slab.Name{}
	for _, pod := range t.objectsOf(observation.PodsResource).All {
		namespaces[pod.node] = pod.namespace
	}
	nodes := t.names.Texts(namespaces)
	maps.DeleteFunc(t.kubelets, func(node string, _ *kubelet) bool {
		_, probed := nodes[node]
		return !probed
	})
	return nodes
}

func (t *Tracker) kubelet(node string) *kubelet {
	if t.kubelets[node] == nil {
		t.kubelets[node] = &kubelet{}
	}
	return t.kubelets[node]
}

// advance notes a good scrape, and returns the interval that it closes.
func (k *kubelet) advance(started, at int64, relaxed time.Duration) interval {
	span := interval{previous: k.scraped, from: k.scraped, to: at, started: started}
	startedWithin := k.scraped != 0 && k.scraped < started && started < at
	span.reset = started != k.started
	if k.started == 0 { // not stored, so unknown after a Restore
		span.reset = startedWithin
	}

	switch {
	case span.reset && startedWithin:
		span.from, k.coveredFrom = started, started
	case span.reset, k.failed >= k.scraped, at-k.scraped > 2*relaxed.Milliseconds():
		k.coveredFrom = at
	}
	k.scraped, k.started, k.problem = at, started, ""
	return span
}

func probeCoverage(o observation.Observation, node string, from int64, problem string) observation.Observation {
	o.Subject = observation.Ref{Kind: observation.NodeKind, Name: node}
	o.Coverage = &observation.Coverage{Resource: observation.ProbesResource, From: fromMillis(from), To: o.Seen.Latest, Problem: problem}
	return o
}

func (t *Tracker) restoreCoverage(node string, coverage *observation.Coverage) {
	from, to := millis(coverage.From), millis(coverage.To)
	if coverage.Problem == "" && (t.began == 0 || from < t.began) {
		t.began = from
	}
	if coverage.Resource != observation.ProbesResource || node == "" {
		return
	}
	switch source := t.kubelet(node); {
	case coverage.Problem != "":
		source.failed = max(source.failed, to)
	case to > source.scraped:
		source.coveredFrom, source.scraped = from, to
	}
}

func fromMillis(ms int64) time.Time {
	if ms == 0 {
		return time.Time{}
	}
	return time.UnixMilli(ms).UTC()
}
