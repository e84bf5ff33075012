package answers

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"podline/internal/analysis/document"
)

// The recording is of the lab. Each workload was well, and was then changed as its name says.
func TestEachChangeIsBlamedForWhatItBroke(t *testing.T) {
	doc := explain(t, "recordings", "changes", "recording.jsonl.gz")
	for subject, want := range map[string]string{
		"undo":     "^Revision 2 broke Deployment undo .*until a rollback ended it",
		"ds":       "^Revision 2 broke DaemonSet ds .*Service ds has had no ready endpoint",
		"sts":      "broke StatefulSet sts .*has been rolled back, but waits for its broken pod sts-1",
		"typo":     "^Service typo was edited .*no pod has the labels app=tpyo.*its selector was changed",
		"zero":     "^Container app crashed .*Service zero has had no ready endpoint",
		"recreate": "^Service recreate had no ready endpoint for 61 s",
		"harmless": "^$",
	} {
		var told []string
		for _, story := range doc.Chains() {
			if !story.IsFailure() || !strings.HasPrefix(story.Subject.Name, subject) {
				continue
			}
			for _, step := range slices.Concat([]document.Chain{story}, story.Consequences) {
				told = append(told, step.Summary)
			}
		}
		if text := strings.Join(told, " "); !regexp.MustCompile(want).MatchString(text) {
			t.Errorf("%s is told as %q, want %q", subject, text, want)
		}
	}
}

// While revision 2 was stuck, one of the old pods was deleted. Then came an undo, and a new image.
func TestRolloutsAreTheControllers(t *testing.T) {
	var got []string
	for _, change := range explain(t, "recordings", "changes", "recording.jsonl.gz").Changes {
		if what, ok := strings.CutPrefix(change.Text, "Deployment undo "); ok {
			got = append(got, what)
		}
	}
	want := []string{
		"rolled out revision 2: app env MODE changed",
		"was rolled back, as revision 3: app env MODE changed",
		"rolled out revision 4: app image: lab/subject:1 → lab/subject:2",
	}
	if !slices.Equal(got, want) {
		t.Errorf("its changes are %q, want %q", got, want)
	}
}
