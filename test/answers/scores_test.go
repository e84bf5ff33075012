// Package answers checks Podline's answers against what really happened.
package answers

import (
	"os/exec"
	"strings"
	"testing"

	"podline/test/harness"
)

func TestScores(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3, which runs test/score")
	}
	for _, args := range []string{
		"recording recordings/cases", "recording recordings/cases --events-only",
		"recording recordings/ordinary", "recording recordings/ordinary --events-only",
		"recording recordings/faults", "recording recordings/faults --events-only",
		"pastes pastes", "pastes pastes-field", "pastes edge-cases", "pastes controllers", "pastes pastes-wild", "pastes chart-cases",
		"pastes ../internal/importer/testdata/pastes",
	} {
		t.Run(args, func(t *testing.T) {
			score := exec.Command("python3", append([]string{"score", harness.Binary(t)}, strings.Fields(args)...)...)
			score.Dir = harness.Root("test")
			output, err := score.CombinedOutput()
			if t.Logf("%s", output); err != nil {
				t.Error(err)
			}
		})
	}
}
