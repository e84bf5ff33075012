package vitals

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"podline/internal/observation"
)

// A name is how the kubelet's metrics name a container. Only cAdvisor gives an
// instance, and may list one that has ended beside its successor.
type name struct{ namespace, pod, container, instance string }

// A value is a sample's number, with its time in Unix milliseconds. The time is zero if there was no sample.
type value struct {
	number float64
	at     int64
}

// A reading is what one scrape says of one container.
type reading struct {
	name
	started, memory, cpu         value
	periods, throttled, pressure value
	probes                       [3]histogram // in the order of observation.ProbeKinds
}

// A histogram is one probe's durations since its pod began. The edges are in seconds.
type histogram struct {
	sum, count float64

	// floor is the highest edge that no answer was within, and edge the first that the most were within.
	floor, edge, withinEdge float64
}

// readings holds a scrape's containers in the order that it names them.
type readings struct {
	list   []*reading
	byName map[name]*reading
}

func (r *readings) of(s sample) *reading {
	key := name{string(s.label("namespace")), string(s.label("pod")), string(s.label("container")), string(s.label("id"))}
	if r.byName[key] == nil {
		r.byName[key] = &reading{name: key}
		r.list = append(r.list, r.byName[key])
	}
	return r.byName[key]
}

// ErrNoContainers means that the metrics name no container, as cAdvisor's do not under cri-dockerd.
var ErrNoContainers = errors.New("the metrics name no container")

// Resources reads a node's /metrics/resource or /metrics/cadvisor, and returns what is new in it.
func (m *Meter) Resources(node string, text io.Reader, at time.Time) ([]observation.Observation, error) {
	found := readings{byName: map[name]*reading{}}
	into := func(field func(*reading) *value) func(sample) {
		return func(s sample) {
			if s.millis <= 0 {
				s.millis = at.UnixMilli()
			}
			*field(found.of(s)) = value{s.value, s.millis}
		}
	}
	err := eachSample(text, map[string]func(sample){
		"container_start_time_seconds":                 into(func(r *reading) *value { return &r.started }),
		"container_memory_working_set_bytes":           into(func(r *reading) *value { return &r.memory }),
		"container_cpu_usage_seconds_total":            into(func(r *reading) *value { return &r.cpu }),
		"container_cpu_cfs_periods_total":              into(func(r *reading) *value { return &r.periods }),
		"container_cpu_cfs_throttled_periods_total":    into(func(r *reading) *value { return &r.throttled }),
		"container_pressure_cpu_waiting_seconds_total": into(func(r *reading) *value { return &r.pressure }),
	})
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(found.list, func(r *reading) bool { return r.container != "" && r.pod != "" }) {
		return nil, ErrNoContainers
	}
	return m.take(node, found.list, at, (*container).takeResources), nil
}

// Latencies reads the durations in a node's /metrics/probes, and returns what is new in them.
func (m *Meter) Latencies(node string, text []byte, at time.Time) []observation.Observation {
	found := readings{byName: map[name]*reading{}}
	// A histogram's dozen lines lie together, so it is looked up once.
	var (
		lastLabels []byte
		last       *histogram
	)
	into := func(take func(*histogram, sample)) func(sample) {
		return func(s sample) {
			labels, _, _ := bytes.Cut(s.labels, []byte(`,le="`))
			if last == nil || !bytes.Equal(labels, lastLabels) {
				kind := slices.Index(observation.ProbeKinds, observation.ProbeKind(strings.ToLower(string(s.label("probe_type")))))
				if kind < 0 {
					return
				}
				lastLabels, last = append(lastLabels[:0], labels...), &found.of(s).probes[kind]
			}
			take(last, s)
		}
	}
	// The counters in the same text have been parsed strictly, so an error here is a line that is too long to matter.
	_ = eachSample(bytes.NewReader(text), map[string]func(sample){
		"prober_probe_duration_seconds_sum":    into(func(h *histogram, s sample) { h.sum = s.value }),
		"prober_probe_duration_seconds_count":  into(func(h *histogram, s sample) { h.count = s.value }),
		"prober_probe_duration_seconds_bucket": into((*histogram).takeBucket),
	})
	return m.take(node, found.list, at, (*container).takeLatencies)
}

// takeBucket is given the buckets from the lowest.
func (h *histogram) takeBucket(s sample) {
	if s.value > 0 && s.value <= h.withinEdge {
		return
	}
	edge, err := strconv.ParseFloat(string(s.label("le")), 64)
	switch {
	case err != nil:
	case s.value == 0:
		h.floor = edge
	default:
		h.edge, h.withinEdge = edge, s.value
	}
}

type taker func(c *container, r *reading, p pace) []observation.Line

// take gives each reading to its container, and returns the lines and usage of those that had something new.
func (m *Meter) take(node string, found []*reading, at time.Time, take taker) []observation.Observation {
	var (
		observations []observation.Observation
		until        second
		namespace    string
	)
	m.mu.Lock()
	for _, r := range found {
		p := m.pods.Get(m.key(r.namespace, r.pod))
		if p == nil || m.names.Text(p.node) != node { // one kubelet cannot report on another's pods
			continue
		}
		c := m.container(p, r.container)
		if c == nil || c.started == 0 {
			continue
		}
		lines := take(c, r, pace{now: secondOf(at), calm: second(m.calm / time.Second), closely: c.closeUntil > secondOf(at)})
		if len(lines) == 0 {
			continue
		}
		subject := observation.Ref{Kind: observation.PodKind, Namespace: r.namespace, Name: r.pod, UID: p.uid}
		series := observation.Observation{Cluster: m.cluster, Subject: subject, Seen: observation.At(at)}
		usage := series
		series.Series, usage.Usage = &observation.Series{Container: r.container, Lines: lines}, c.usage(r.container, at)
		observations = append(observations, series, usage)
		if c.closeUntil > until {
			until, namespace = c.closeUntil, r.namespace
		}
	}
	m.mu.Unlock()
	if until > secondOf(at) {
		m.hurry(node, namespace, until.time())
	}
	return observations
}
