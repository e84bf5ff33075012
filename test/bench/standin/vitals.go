package standin

import (
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"time"

	"podline/internal/observation"
	"podline/internal/observation/kube"
	"podline/internal/observation/vitals"
)

// A temperament is how one pod's vitals vary: with the time of day, and at random from one reading to the next.
type temperament uint64

func (p *pod) temperament() temperament { return temperament(crc32.ChecksumIEEE([]byte(p.uid))) }

// noise returns a number from -1 to 1 that is fixed for a pod and a salt.
func (t temperament) noise(salt int64) float64 {
	x := (uint64(t)<<32 ^ uint64(salt)) * 0x9e3779b97f4a7c15
	x = (x ^ x>>31) * 0xbf58476d1ce4e5b9
	return float64(int64(x^x>>29)) / math.MaxInt64
}

const radiansPerSecond = 2 * math.Pi / 86400

// memory is 100 to 500 MiB, with 8% by day and 4% at random.
func (t temperament) memory(at int64) float64 {
	return (300 + 200*t.noise(0)) * (1 << 20) * (1 + 0.08*math.Sin(float64(at)*radiansPerSecond) + 0.04*t.noise(at))
}

// usualCores is 5m to 400m, and most often little.
func (t temperament) usualCores() float64 { return 0.045 * math.Pow(9, t.noise(1)) }

// cpuSeconds is what has been used since 1970, at a rate that swings by half with the day and by up to a quarter at random.
func (t temperament) cpuSeconds(at int64, every time.Duration) float64 {
	byDay := -0.5 * math.Cos(float64(at)*radiansPerSecond) / radiansPerSecond
	return t.usualCores() * (float64(at) + byDay + 0.125*every.Seconds()*t.noise(-at))
}

// measure tells what reading the pod's latest run all the time would have. It thins the lines as the store does, which is quicker here.
func (w *World) measure(p *pod) {
	r, recording := w.listener.(*recorder)
	if !recording || w.config.NoVitals || p.started.IsZero() || p.state == backingOff {
		return
	}
	r.measure(p, "app", p.started, observation.Liveness, observation.Readiness)
}

// measureAll is measure for the sidecar too, whose one run lasts as long as the pod.
func (w *World) measureAll(p *pod) {
	w.measure(p)
	if r, recording := w.listener.(*recorder); recording && !w.config.NoVitals && p.hasSidecar() && p.state > creating {
		r.measure(p, sidecar, p.sidecarStart())
	}
}

func (r *recorder) measure(p *pod, container string, started time.Time, probes ...observation.ProbeKind) {
	const closely, closelyFor = 12 * time.Second, 3 * time.Minute
	w, t, from := r.world, p.temperament(), started
	if from.Before(w.start) {
		from = w.start
	}
	measures := []observation.Measure{observation.MemoryMeasure, observation.CPUMeasure, "liveness", "readiness"}[:2+len(probes)]
	chunks := make([]vitals.Chunk, len(measures))
	for at, every := from, closely; !at.After(w.now); at = at.Add(every) {
		if at.Sub(started) > closelyFor || started.Before(w.start) {
			every = kube.RelaxedScrapeInterval(len(w.nodes))
		}
		second := at.Unix()
		millicores := 1000 * (t.cpuSeconds(second, every) - t.cpuSeconds(second-int64(every.Seconds()), every)) / every.Seconds()
		for i, value := range []float64{t.memory(second), millicores, 5 + 3*t.noise(second+1), 5 + 3*t.noise(second+2)}[:len(chunks)] {
			chunks[i].Measure = measures[i]
			chunks[i].Add(observation.Point{At: time.Unix(second, 0), Value: int64(value), AfterGap: at.Equal(from)})
		}
	}
	series := &observation.Series{Container: container, Thinned: true}
	for _, chunk := range chunks {
		series.Lines = append(series.Lines, observation.Line{Measure: chunk.Measure, Points: chunk.Points})
	}
	memory := chunks[0].Points
	usage := &observation.Usage{
		Container: container, StartedAt: started.Truncate(time.Second), To: observation.Instant(w.now),
		PeakBytes: memory[0].Value, Memory: memory[max(len(memory)-8, 0):],
	}
	for _, kind := range probes {
		answers := int64(w.now.Sub(from) / period)
		usage.Latencies = append(usage.Latencies, observation.Latency{Probe: kind, Answers: answers, SlowestMillis: 8, CeilingMillis: 25})
	}
	r.measured(observation.Ref{Kind: observation.PodKind, Namespace: p.namespace, Name: p.name, UID: p.uid}, series, usage)
}

// writeResources writes a node's /metrics/resource or, padded to the 23 KB a pod that the lab's has, its /metrics/cadvisor.
func (w *World) writeResources(out io.Writer, n *node, cadvisor bool) {
	for p := range n.pods {
		if p.state < running || p.state > ready {
			continue
		}
		p.writeResources(out, "app", p.started.Unix(), w.now.Unix(), cadvisor)
		if p.hasSidecar() {
			p.writeResources(out, sidecar, p.sidecarStart().Unix(), w.now.Unix(), cadvisor)
		}
	}
}

func (p *pod) writeResources(out io.Writer, container string, started, at int64, cadvisor bool) {
	t, labels := p.temperament(), fmt.Sprintf(`container=%q,namespace=%q,pod=%q`, container, p.namespace, p.name)
	write := func(metric string, value float64) { fmt.Fprintf(out, "%s{%s} %g %d\n", metric, labels, value, at*1000) }
	others := 5
	if cadvisor {
		others = 85
		labels += fmt.Sprintf(`,id="/kubepods/burstable/pod%s/%064x",image="registry.example/app:1"`, p.uid, uint64(t))
		write("container_cpu_cfs_periods_total", float64(10*(at-started)))
		write("container_cpu_cfs_throttled_periods_total", float64((at-started)/5))
	}
	write("container_cpu_usage_seconds_total", t.cpuSeconds(at, 10*time.Second)-t.cpuSeconds(started-10, 0))
	write("container_memory_working_set_bytes", t.memory(at))
	write("container_start_time_seconds", float64(started))
	for range others {
		write("container_metric_that_is_skipped", 0)
	}
}
