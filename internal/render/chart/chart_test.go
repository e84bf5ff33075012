package chart_test

import (
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/render/chart"
	"podline/test/script"
)

func draw(t *testing.T, text string, width int) ([]*chart.Group, chart.Frame) {
	s := script.Run(t, text)
	d := document.Derive(s.Observations, s.Now)
	return chart.Document(d), chart.Frame{Clock: chart.ClockOf(&d.Timeline, time.UTC), From: script.Start, To: s.Now, Width: width}
}

func TestMarksAreBoundedByTheWidthAndLoseNoKill(t *testing.T) {
	for _, restarts := range []int{30, 150, 5000} {
		groups, frame := draw(t, script.CrashLoop(restarts), 600)
		kills := 0
		for _, group := range groups {
			for _, lane := range group.Lanes {
				marks := chart.Layout(lane, frame)
				if len(marks) > frame.Width/2 {
					t.Errorf("%d restarts make %d marks in %s", restarts, len(marks), lane.Label)
				}
				for _, m := range marks {
					if m.X < 0 || m.X+m.Width > float64(frame.Width) {
						t.Errorf("%+v lies outside the frame", m)
					}
					if m.Fact.State == chart.Killed {
						kills += m.Count
					}
				}
			}
		}
		if kills != restarts {
			t.Errorf("%d of %d kills are drawn", kills, restarts)
		}
	}
}

func TestOneFailureInAWeekStaysVisible(t *testing.T) {
	groups, frame := draw(t, `counters
container app liveness=8080
0s start
80h probes liveness since=0s ok=28800
80h10s probes liveness since=80h fail=1
168h probes liveness since=80h10s ok=31679`, 1000)
	marks := chart.Layout(groups[0].Lanes[1], frame)
	if top := marks[len(marks)-1]; top.Fact.State != chart.Failed || top.Width < 3 {
		t.Errorf("the top mark is %+v, want a failure wide enough to see", top)
	}
}

func TestAGapHatchesOnlyItsOwnTime(t *testing.T) {
	groups, frame := draw(t, "0s start\n1m cut\n3m heal\n4m now", 400)
	marks := chart.Layout(groups[0].Lanes[0], frame)
	if top := marks[len(marks)-1]; top.Fact.State != chart.Gap || top.X != 100 || top.Width != 200 {
		t.Errorf("the top mark is %+v, want a gap over the middle half", top)
	}
}

func TestEveryRowIsFoundByItsKey(t *testing.T) {
	groups, frame := draw(t, script.CrashLoop(4), 1000)
	rows, _ := chart.FirstRows(groups, frame.Window(), math.MaxInt)
	for _, row := range rows {
		key, _ := chart.ParseKey(row.Key().String())
		if found, _ := chart.Find(groups, key, frame.Now); found.Fact != row.Fact || row.Describe(frame.Clock) == "" {
			t.Errorf("%s finds %q, want %q", key, found.Describe(frame.Clock), row.Describe(frame.Clock))
		}
	}
}

func TestAnyStartOfTheTableAgreesWithTheWhole(t *testing.T) {
	groups, frame := draw(t, script.CrashLoop(20), 1000)
	window := timeline.Between(frame.From.Add(5*time.Minute), frame.To)
	whole, total := chart.FirstRows(groups, window, math.MaxInt)
	inOrder := slices.IsSortedFunc(whole, func(a, b chart.Row) int { return a.From.Compare(b.From) })
	if total < 100 || total != len(whole) || !inOrder {
		t.Fatalf("the table has %d rows of %d; in order: %t", len(whole), total, inOrder)
	}
	for place, row := range whole {
		if first, counted := chart.FirstRows(groups, window, place); !slices.Equal(first, whole[:place]) || counted != total {
			t.Errorf("the first %d rows differ, or %d are counted", place, counted)
		}
		if got := chart.PlaceOf(row.Fact, groups, window); got != place {
			t.Errorf("row %d is said to be at %d", place, got)
		}
	}
	if got := chart.PlaceOf(&groups[0].Lanes[0].Facts[0], groups, window); got != -1 {
		t.Errorf("a run before the window is at %d", got)
	}
}

func TestTicksFollowTheZonesClock(t *testing.T) {
	labels := func(zone, from string, length time.Duration) ([]string, string) {
		location, err := time.LoadLocation(zone)
		if err != nil {
			t.Fatal(err)
		}
		start, _ := time.Parse(time.RFC3339, from)
		frame := chart.Frame{Clock: chart.Clock{Zone: location}, From: start, To: start.Add(length), Width: 500}
		var texts []string
		for _, tick := range chart.Ticks(frame) {
			texts = append(texts, tick.Label)
		}
		return texts, frame.ZoneLabel()
	}
	for _, c := range []struct {
		zone, from string
		length     time.Duration
		want       []string
		label      string
	}{
		{"Europe/Madrid", "2026-10-24T22:30:00Z", 4 * time.Hour, []string{"01:00", "02:00", "02:00", "03:00"}, "25 Oct 2026 · CEST → CET"},
		{"Europe/Madrid", "2026-03-28T22:30:00Z", 4 * time.Hour, []string{"29 Mar", "01:00", "03:00", "04:00"}, "28 Mar – 29 Mar 2026 · CET → CEST"},
		{"Asia/Kathmandu", "2026-03-01T03:45:00Z", 3 * time.Hour, []string{"10:00", "11:00", "12:00"}, "1 Mar 2026 · +0545"},
	} {
		if got, label := labels(c.zone, c.from, c.length); !slices.Equal(got, c.want) || label != c.label {
			t.Errorf("%s from %s has %q under %q, want %q under %q", c.zone, c.from, got, label, c.want, c.label)
		}
	}
}

func TestAProbeIsToldWithTheTimeItAllows(t *testing.T) {
	probe := &observation.Probe{Handler: observation.HTTPHandler, Port: "80", Path: "/up", PeriodSeconds: 10, TimeoutSeconds: 1,
		FailureThreshold: 3}
	if got, want := chart.DescribeProbe(observation.Liveness,
		probe), "HTTP :80/up every 10 s, with 1 s to answer; killed after 20 to 30 s of failures."; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAShutdownShowsItsPreStopPause(t *testing.T) {
	groups, frame := draw(t, "container app prestop=5\n0s start\n80s delete\n88s exit 0\n100s gone", 2000)
	i := slices.IndexFunc(groups[1].Lanes, func(l *chart.Lane) bool { return l.Label == "shutdown" })
	marks := chart.Layout(groups[1].Lanes[i], frame)
	if len(marks) != 2 || marks[0].Width != 400 || marks[1].Width != 100 || marks[1].Label != "preStop" {
		t.Errorf("the marks are %+v, want 20 s of terminating under 5 s of preStop", marks)
	}
}

func TestAPodIsDrawnAsUnreadyOnlyWhereThatIsShown(t *testing.T) {
	s := script.Run(t, "snapshot\npod export-1 job=export policy=Never\n0s start\n60s condition Ready False\n90s now")
	d := document.Derive(s.Observations, s.Now)
	// A paste shows only the last change of a condition.
	d.Pods[0].Conditions = []timeline.Condition{{Type: timeline.ReadyCondition, Status: "False", Span: timeline.Since(script.Start.Add(time.Minute))}}
	lengths := map[chart.State]time.Duration{}
	for _, lane := range chart.Lanes(chart.Pods(&d.Timeline, d.Pods)) {
		for _, fact := range lane.Facts {
			lengths[fact.State] += fact.Length(s.Now)
		}
	}
	if lengths[chart.Running] != time.Minute || lengths[chart.Unready] != 30*time.Second {
		t.Errorf("it is drawn as %v, want a minute running and then 30 s not ready", lengths)
	}
}

func TestAJobsPodsFoldOnlyIfTheyFinished(t *testing.T) {
	for end, want := range map[string]int{"exit 0\n%[1]dm phase Succeeded": 1, "delete\n%[1]dm exit 143\n%[1]dm gone": 5} {
		var text string
		for i := range 5 {
			text += fmt.Sprintf("pod export-%[1]d job=export policy=Never\n%[1]dm start\n%[1]dm ready\n", i) + fmt.Sprintf("%[1]dm "+end+"\n", i+1)
		}
		s := script.Run(t, text)
		d := document.Derive(s.Observations, s.Now)
		groups := chart.Pods(&d.Timeline, d.Pods)
		chart.Fold(groups, chart.Frame{From: script.Start, To: s.Now})
		if got := len(groups[0].Lanes); got != want {
			t.Errorf("pods that end with %q take %d lanes, want %d", end, got, want)
		}
	}
}
