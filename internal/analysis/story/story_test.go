package story_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/test/script"
)

// TestNeeds runs scripts that want:
//
//	want story ROOT AFFECTED...    a story has just these workloads, and there are no others than those wanted
//	want fix WORDS                 the first story's fix holds the words
//	want SEVERITY CODE WORDS       there is such a finding, whose summary holds the words
func TestNeeds(t *testing.T) {
	for _, s := range script.Load(t, "testdata/needs.txt") {
		t.Run(s.Name, func(t *testing.T) {
			doc := document.Derive(s.Observations, s.Now)
			stories := doc.Stories
			var got, want []string
			for _, story := range stories {
				names := []string{story.Subject.Name}
				for _, affected := range story.Affected {
					names = append(names, affected.Name)
				}
				got = append(got, strings.Join(names, " "))
			}
			for _, line := range s.Wants {
				words := strings.Join(line[1:], " ")
				isWanted := func(f diagnose.Finding) bool {
					return string(f.Severity) == line[0] && f.Code == line[1] && strings.Contains(f.Summary, strings.Join(line[2:], " "))
				}
				switch {
				case line[0] == "story":
					want = append(want, words)
				case line[0] == "fix" && !strings.Contains(stories[0].Fix, words):
					t.Errorf("the fix is %q", stories[0].Fix)
				case line[0] != "fix" && !slices.ContainsFunc(doc.Findings, isWanted):
					t.Errorf("no finding is %q among %+v", line, doc.Findings)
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

func TestASharedOnsetGoesOnceMostOfItHasACause(t *testing.T) {
	began := script.Start
	episode := func(name, code string, after time.Duration, clues diagnose.Clues) *story.Episode {
		subject := diagnose.Subject{Cluster: "c", Ref: observation.Ref{Kind: observation.PodKind, Namespace: "shop", Name: name, UID: name}}
		return &story.Episode{Key: name, Rated: diagnose.Warning, Finding: diagnose.Finding{
			ID: name, Code: code, Severity: diagnose.Warning, Subject: subject, Clues: clues, Episodes: timeline.Spans{timeline.Since(began.Add(after))},
		}}
	}
	// In this cluster something fails every half minute, so three at once are usual.
	var episodes []*story.Episode
	for i := range 60 {
		after := time.Duration(i-30) * 30 * time.Second
		episodes = append(episodes, episode(fmt.Sprint("usual-", i), "app-crash", after, diagnose.Clues{Onset: began.Add(after)}))
	}
	for i := range 40 {
		episodes = append(episodes, episode(fmt.Sprint("client-", i), "readiness-lost", 0, diagnose.Clues{Onset: began, Needs: []string{diagnose.ClusterDNS}}))
	}
	now, isShared := began.Add(20*time.Minute), func(e *story.Episode) bool { return e.Code == diagnose.SharedOnsetCode }
	if episodes = story.Link(episodes, now, nil); !slices.ContainsFunc(episodes, isShared) {
		t.Fatal("forty at once are no shared onset")
	}
	dns := episode("dns", diagnose.OutageCode, -time.Second, diagnose.Clues{Provides: []string{diagnose.ClusterDNS}})
	if slices.ContainsFunc(story.Link(append(episodes, dns), now, nil), isShared) {
		t.Error("the shared onset outlasts the finding of its cause")
	}
}
