package vitals

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"podline/internal/observation"
)

var epoch = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)

func after(seconds int) time.Time { return epoch.Add(time.Duration(seconds) * time.Second) }

// A rig is a Meter that knows one pod, with all that it has told.
type rig struct {
	*Meter
	t     testing.TB
	lines map[observation.Measure][]observation.Point
	usage *observation.Usage
}

func newRig(t testing.TB) *rig {
	r := &rig{Meter: NewMeter("lab", func(string, string, time.Time) {}), t: t, lines: map[observation.Measure][]observation.Point{}}
	r.add("web")
	return r
}

func about(pod string, o observation.Observation) observation.Observation {
	o.Subject = observation.Ref{Kind: observation.PodKind, Namespace: "shop", Name: pod, UID: fmt.Sprintf("%36s", pod)}
	return o
}

func (r *rig) add(pod string) {
	app := observation.Container{Name: "app", Liveness: &observation.Probe{TimeoutSeconds: 1}}
	app.Limits.Memory = "100Mi"
	r.Notice(about(pod, observation.Observation{PodSpec: &observation.PodSpec{Node: "node-1", Containers: []observation.Container{app}}}))
	r.start(pod, 0)
}

func (r *rig) start(pod string, at int) {
	status := observation.ContainerStatus{Name: "app", Running: &observation.Running{StartedAt: after(at)}}
	r.Notice(about(pod, observation.Observation{PodStatus: &observation.PodStatus{Containers: []observation.ContainerStatus{status}}}))
}

func (r *rig) fail(at int) {
	count := &observation.ProbeCount{Container: "app", From: epoch, To: after(at), Failures: 1}
	r.Notice(about("web", observation.Observation{ProbeCount: count}))
}

func (r *rig) keep(told []observation.Observation) {
	for _, o := range told {
		if o.Usage != nil {
			r.usage = o.Usage
			continue
		}
		for _, line := range o.Series.Lines {
			r.lines[line.Measure] = append(r.lines[line.Measure], line.Points...)
		}
	}
}

type metrics = map[string]float64

func textOf(pod string, at int, values metrics) string {
	var text strings.Builder
	for name, value := range values {
		fmt.Fprintf(&text, "container_%s{container=\"app\",namespace=\"shop\",pod=%q} %g %d\n", name, pod, value, after(at).UnixMilli())
	}
	return text.String()
}

func using(mebibytes, cpuSeconds float64) metrics {
	return metrics{"memory_working_set_bytes": mebibytes * (1 << 20), "cpu_usage_seconds_total": cpuSeconds}
}

func (r *rig) read(at int, values metrics) { r.readText("node-1", at, textOf("web", at, values)) }

func (r *rig) readText(node string, at int, text string) {
	told, err := r.Resources(node, strings.NewReader(text), after(at))
	if err != nil && !errors.Is(err, ErrNoContainers) {
		r.t.Fatal(err)
	}
	r.keep(told)
}

func (r *rig) want(measure observation.Measure, want ...observation.Point) {
	r.t.Helper()
	if diff := cmp.Diff(want, r.lines[measure]); diff != "" {
		r.t.Errorf("%s (-want +got):\n%s", measure, diff)
	}
}

func first(at int, value int64) observation.Point {
	return observation.Point{At: after(at), Value: value, AfterGap: true}
}

func next(at int, value int64) observation.Point {
	return observation.Point{At: after(at), Value: value}
}

func TestLinesBreakAtRestartsAndAtMissedReadings(t *testing.T) {
	r := newRig(t)
	r.read(10, using(10, 1))
	r.read(10, using(10, 1)) // the kubelet has not measured again
	r.read(20, using(20, 3))
	r.read(30, using(2, 0.1)) // the next run, which the status does not yet tell of
	r.start("web", 28)
	r.readText("node-1", 35, textOf("web", 20, using(20, 3))) // the last run, which is still listed
	r.read(29, using(2, 0.05))                                // too soon after the start for a rate
	r.read(38, using(3, 0.5))
	r.read(638, using(4, 6.5))
	r.want(observation.MemoryMeasure, first(10, 10<<20), next(20, 20<<20), first(29, 2<<20), next(38, 3<<20), first(638, 4<<20))
	r.want(observation.CPUMeasure, first(10, 100), next(20, 200), first(38, 50))
	if !r.usage.StartedAt.Equal(after(28)) || r.usage.PeakBytes != 4<<20 {
		t.Errorf("the second run's usage is %+v", r.usage)
	}
}

func TestACalmContainerIsNotReadAsOftenAsItsTroubledNeighbour(t *testing.T) {
	r := newRig(t)
	for at := 1000; at < 1400; at += 10 {
		r.read(at, using(10, float64(at)))
	}
	if got := len(r.lines[observation.MemoryMeasure]); got != 10 || r.usage.Notable {
		t.Errorf("it has %d readings of 40, and its usage is %+v", got, r.usage)
	}
}

func TestThrottlingIsCountedOnlyWhileProbesFail(t *testing.T) {
	r := newRig(t)
	read := func(at int, periods, throttled float64) {
		values := using(10, float64(at))
		values["cpu_cfs_periods_total"], values["cpu_cfs_throttled_periods_total"] = periods, throttled
		values["pressure_cpu_waiting_seconds_total"] = float64(at) / 4
		r.read(at, values)
	}
	r.fail(1000)
	read(1005, 5000, 4000) // all since its start, which says nothing of now
	r.fail(1010)
	read(1015, 5100, 4090)
	read(1025, 5200, 4090)
	r.want(observation.ThrottledMeasure, first(1015, 90), next(1025, 0))
	r.want(observation.PressureMeasure, first(1015, 25), next(1025, 25))
	want := observation.Throttling{From: after(1005), To: after(1015), Periods: 100, Throttled: 90}
	if r.usage.Throttling != want || !r.Troubled("node-1", after(1025)) || r.Troubled("node-1", after(1200)) {
		t.Errorf("its throttling is %+v", r.usage.Throttling)
	}
}

func (r *rig) answer(at, count int, sum float64) {
	const labels = `container="app",namespace="shop",pod="web",probe_type="Liveness"`
	var text strings.Builder
	for i, edge := range []string{"0.25", "0.5", "1", "2.5", "+Inf"} {
		fmt.Fprintf(&text, "prober_probe_duration_seconds_bucket{%s,le=%q} %d\n", labels, edge, count*min(i/2, 1))
	}
	fmt.Fprintf(&text, "prober_probe_duration_seconds_sum{%s} %g\nprober_probe_duration_seconds_count{%[1]s} %[3]d\n", labels, sum, count)
	r.keep(r.Latencies("node-1", []byte(text.String()), after(at)))
}

func TestLatencySurvivesRestartsOfTheKubeletAndOfPodline(t *testing.T) {
	r := newRig(t)
	r.answer(10, 2, 1.25)
	r.answer(15, 2, 1.25)
	r.answer(20, 4, 3)
	r.answer(30, 1, 0.75)
	r.read(30, using(50, 1))
	r.want("liveness", first(10, 625), next(20, 875), next(30, 750))

	restarted := newRig(t)
	restarted.Notice(about("web", observation.Observation{Usage: r.usage}))
	restarted.answer(40, 2, 1.5)
	restarted.answer(50, 3, 2.25)
	want := observation.Latency{Probe: observation.Liveness, Answers: 6, SlowestMillis: 875, FloorMillis: 500, CeilingMillis: 1000}
	if u := restarted.usage; u.Latency(observation.Liveness) != want || u.PeakBytes != 50<<20 || !u.Notable {
		t.Errorf("its usage is %+v", u)
	}
}

func TestWhatCannotBeTrustedIsLeftOut(t *testing.T) {
	r := newRig(t)
	whole := textOf("web", 10, metrics{"memory_working_set_bytes": 123456})
	r.readText("node-2", 10, whole)
	cutShort, _, _ := strings.Cut(whole, "3456")
	for _, text := range []string{
		cutShort, strings.Replace(whole, "123456", "NaN", 1), strings.Replace(whole, "123456", "-1", 1),
		strings.Replace(whole, `"app"`, `""`, 1), strings.Replace(whole, "}", "", 1), "<html>\n",
	} {
		r.readText("node-1", 10, text)
	}
	r.Notice(about("web", observation.Observation{Gone: &observation.Gone{}}))
	r.readText("node-1", 10, whole)
	if len(r.lines) > 0 || len(r.Nodes()) > 0 {
		t.Errorf("it told %v of %v", r.lines, r.Nodes())
	}
}

func TestALeakIsToldFromAHeapThatLevelsOff(t *testing.T) {
	for name, c := range map[string]struct {
		mebibytes func(minute float64) float64
		leaks     bool
	}{
		"steady growth":          {func(m float64) float64 { return 20 + m/10 }, true},
		"growth with collection": {func(m float64) float64 { return 20 + m/10 + float64(int(m)%5) }, true},
		"growth after a plateau": {func(m float64) float64 { return 20 + max(m-400, 0)/4 }, true},
		"a heap that fills":      {func(m float64) float64 { return min(20+m/6, 90) }, false},
		"a cache that saturates": {func(m float64) float64 { return 90 * m / (m + 60) }, false},
		"a step":                 {func(m float64) float64 { return 20 + 60*min(max(m-560, 0), 1) }, false},
		"a sawtooth":             {func(m float64) float64 { return 20 + 3*float64(int(m)%20) }, false},
	} {
		r := newRig(t)
		for minute := 1; minute < 600; minute++ {
			r.read(60*minute, using(c.mebibytes(float64(minute)), 0))
		}
		growth, grows := GrowthOf(r.usage, 100<<20)
		if leaks := grows && growth.IsLeak(); leaks != c.leaks || r.usage.Notable != c.leaks {
			t.Errorf("%s: a leak is %t, from %v", name, leaks, r.usage.Memory)
		}
	}
}

// BenchmarkResources reads a node of 30 pods, whose scrape has as many other lines as cAdvisor's.
func BenchmarkResources(b *testing.B) {
	r := newRig(b)
	var text strings.Builder
	for i := range 30 {
		pod := fmt.Sprint("web-", i)
		r.add(pod)
		text.WriteString(textOf(pod, 10, using(10, 1)))
		text.WriteString(strings.Join(slices.Repeat([]string{textOf(strings.Repeat("x", 180), 10, metrics{"other": 1})}, 90), ""))
	}
	b.SetBytes(int64(text.Len()))
	for b.Loop() {
		r.readText("node-1", 10, text.String())
	}
}
