package story_test

import (
	"slices"
	"strings"
	"testing"

	"podline/internal/analysis/document"
	"podline/test/script"
)

// TestNeeds runs scripts that want:
//
//	want story ROOT AFFECTED...    a story has just these workloads, and there are no others than those wanted
//	want fix WORDS                 the first story's fix holds the words
func TestNeeds(t *testing.T) {
	for _, s := range script.Load(t, "testdata/needs.txt") {
		t.Run(s.Name, func(t *testing.T) {
			stories := document.Derive(s.Observations, s.Now).Stories
			var got, want []string
			for _, story := range stories {
				names := []string{story.Subject.Name}
				for _, affected := range story.Affected {
					names = append(names, affected.Name)
				}
				got = append(got, strings.Join(names, " "))
			}
			for _, line := range s.Wants {
				if words := strings.Join(line[1:], " "); line[0] == "story" {
					want = append(want, words)
				} else if !strings.Contains(stories[0].Fix, words) {
					t.Errorf("the fix is %q", stories[0].Fix)
				}
			}
			if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("the stories are %q, want %q", got, want)
			}
		})
	}
}

func TestEachFailureOfAnObjectKeepsItsOwnWords(t *testing.T) {
	s := script.Load(t, "testdata/objects.txt")[0]
	var got []string
	for _, story := range document.Derive(s.Observations, s.Now).Stories {
		got = append(got, story.Summary)
	}
	want := []string{
		"Database main was failing for 2 min, with phase Error: “password authentication failed”.",
		"Database main was failing for 3 min, with phase Error: “no room left”.",
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		t.Errorf("the stories say %q", got)
	}
}
