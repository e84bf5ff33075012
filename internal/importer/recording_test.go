package importer

import (
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/observation"
)

func podLine(clock, kind, name, version, extra string) string {
	return `{"time":"2026-03-03T` + clock + `Z","type":"` + kind + `",` + extra + `"object":{"apiVersion":"v1","kind":"Pod","metadata":{"name":"` + name +
		`","uid":"` + name + `","resourceVersion":"` + version + `","creationTimestamp":"2026-03-03T09:00:00Z"},"status":{"reason":"v` + version + `"}}}` + "\n"
}

var shortRecording = podLine("10:00:00", "ADDED", "a", "1", "") +
	`{"time":"2026-03-03T10:00:01Z","type":"FROM_A_LATER_VERSION","object":7}` + "\n" +
	podLine("10:00:30", "MODIFIED", "a", "2", "")

func clock(text string) time.Time {
	t, _ := time.Parse(time.RFC3339, "2026-03-03T"+text+"Z")
	return t // zero for ""
}

func ofKind(observations []observation.Observation, kind observation.Kind) []observation.Observation {
	return slices.DeleteFunc(slices.Clone(observations), func(o observation.Observation) bool { return o.Kind() != kind })
}

func TestRecordingWithoutMarks(t *testing.T) {
	observations, report := mustRead(t, shortRecording, Options{})
	statuses := ofKind(observations, observation.KindPodStatus)
	if len(statuses) != 2 || !statuses[0].Seen.Earliest.IsZero() || !statuses[1].Seen.Exact() {
		t.Errorf("want a first list and then a change, got %+v", statuses)
	}
	covered := ofKind(observations, observation.KindCoverage)
	if len(covered) != 5 || !covered[0].Coverage.From.Equal(clock("10:00:00")) || !covered[0].Coverage.To.Equal(report.Now) || !report.Now.Equal(clock("10:00:30")) {
		t.Errorf("now is %v, and the coverage %+v", report.Now, covered)
	}
}

func TestRecordingWithAnOutage(t *testing.T) {
	const since = `"since":"2026-03-03T10:01:00Z",`
	text := `{"time":"2026-03-03T10:00:00Z","type":"CLUSTER","name":"prod"}` + "\n" +
		podLine("10:00:00", "ADDED", "a", "1", "") + podLine("10:00:00", "ADDED", "b", "2", "") +
		`{"time":"2026-03-03T10:01:00Z","type":"COVERAGE","coverage":{"resource":"pods","from":"2026-03-03T10:00:00Z","to":"2026-03-03T10:01:00Z"}}` + "\n" +
		`{"time":"2026-03-03T10:09:00Z","type":"LIST","resource":"pods"}` + "\n" +
		podLine("10:09:00", "ADDED", "a", "7", since) +
		`{"time":"2026-03-03T10:09:00Z",` + since + `"type":"LISTED","resource":"pods"}` + "\n"
	observations, _ := mustRead(t, text, Options{})

	outage := observation.Moment{Earliest: clock("10:01:00"), Latest: clock("10:09:00")}
	if replayed := ofKind(observations, observation.KindPodStatus)[2]; replayed.Seen != outage || replayed.Cluster != "prod" {
		t.Errorf("the replayed change is %+v", replayed)
	}
	if gone := ofKind(observations, observation.KindGone); len(gone) != 1 || gone[0].Subject.Name != "b" || gone[0].Seen != outage {
		t.Errorf("want b to vanish in the outage, got %+v", gone)
	}
	if covered := ofKind(observations, observation.KindCoverage); len(covered) != 1 {
		t.Errorf("want only the coverage that it states, got %+v", covered)
	}
	if renamed, _ := mustRead(t, text, Options{Cluster: "mine"}); renamed[0].Cluster != "mine" {
		t.Errorf("the cluster is %s", renamed[0].Cluster)
	}
}

func TestMalformedCountersAreAGap(t *testing.T) {
	observations, _ := mustRead(t, `{"time":"2026-03-03T10:00:00Z","type":"PROBES","node":"n","text":"prober_probe_total{"}`, Options{})
	if first := observations[0]; first.Subject.Name != "n" || first.Coverage == nil || first.Coverage.Problem == "" {
		t.Errorf("got %+v", first)
	}
}

func TestBadRecordingsNameTheLine(t *testing.T) {
	const at = `{"time":"2026-03-03T10:01:00Z",`
	for line, want := range map[string]string{
		at + `"type":"ADDED","obj`: "cut short",
		at + `"type":"ADDED"}`:     `needs an "object"`,
		at + `"type":"PROBES"}`:    `needs a "node"`,
		at + `"type":"COVERAGE"}`:  `needs a "coverage"`,
		`{"type":"ADDED"}`:         `needs a "time"`,

		at + `"type":"ADDED","object":{"kind":"Pod","spec":3}}`: "malformed object",
		at + `"type":"ADDED","object":{"kind":"Pod"}}`:          "no name",
		strings.Repeat("x", MaxRecordingLine+1):                 "limit",
	} {
		_, _, err := readText(t, shortRecording+line, Options{})
		wantError(t, want, err, "input: line 4: ", want)
	}

	whole := contents(t, cases+"recording.jsonl.gz")
	_, _, err := readText(t, whole[:len(whole)/2], Options{})
	wantError(t, "half a gzip file", err, "input: line ", "cut short")
}
