package timeline_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"podline/internal/analysis/timeline"
	"podline/test/script"
)

func spanText(s timeline.Span) string {
	if s.Open {
		return fmt.Sprint(s.From.Sub(script.Start), "-")
	}
	return fmt.Sprint(s.From.Sub(script.Start), "-", s.To.Sub(script.Start))
}

func each[T any](items []T, text func(T) string) []string {
	var texts []string
	for _, item := range items {
		texts = append(texts, strings.Fields(text(item))...)
	}
	return texts
}

// tell returns one aspect of a timeline's oldest pod, in the words of a script's "want".
func tell(t *testing.T, built *timeline.Timeline, aspect string) []string {
	p := slices.MinFunc(built.Pods, func(a, b *timeline.Pod) int { return a.Life.From.Compare(b.Life.From) })
	c := p.Containers[0]
	switch aspect {
	case "runs":
		return each(c.Runs, func(r timeline.Run) string {
			if r.Open {
				return "open"
			}
			if len(r.Evidence) == 0 {
				t.Errorf("%s has a cause and no evidence", r.Name())
			}
			return strings.TrimPrefix(fmt.Sprintf("%d*%s/%s", r.Count, r.Cause, r.Basis), "0*")
		})
	case "backoffs":
		return each(c.Backoffs, func(b timeline.Backoff) string { return spanText(b.Span) })
	case "next":
		return []string{c.Backoffs[len(c.Backoffs)-1].NextStart.Sub(script.Start).String()}
	case "endpoints":
		return each(p.Endpoints, func(e timeline.Endpoint) string { return string(e.State) + ":" + spanText(e.Span) })
	case "gaps":
		return slices.Compact(each(built.Gaps, func(g timeline.Gap) string { return spanText(g.Span) }))
	case "failures":
		var total int64
		for _, span := range c.Probes {
			if span.Result == timeline.ProbeFailure {
				total += span.Count
			}
		}
		return []string{fmt.Sprint(total)}
	case "errors":
		return each(timeline.Extents(c.Probes, func(s timeline.ProbeSpan) bool { return s.Result == timeline.ProbeError }), spanText)
	case "rhythm":
		return strings.Fields(c.Rhythm)
	case "left":
		if p.Departure.Replacement != nil {
			return []string{string(p.Departure.Reason), p.Departure.Replacement.Name}
		}
		return []string{string(p.Departure.Reason)}
	}
	t.Fatalf("cannot tell %q", aspect)
	return nil
}

func TestScripts(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		for _, s := range script.Load(t, path) {
			t.Run(s.Name, func(t *testing.T) {
				if len(s.Wants) == 0 {
					t.Fatal("the script wants nothing")
				}
				built := timeline.Build(s.Observations, s.Now)
				for _, want := range s.Wants {
					if got := tell(t, built, want[0]); !slices.Equal(got, want[1:]) {
						t.Errorf("%s are %q, want %q", want[0], got, want[1:])
					}
				}
			})
		}
	}
}
