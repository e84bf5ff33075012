package health

import (
	"strings"
	"testing"

	"podline/internal/observation"
)

// stateOf reads conditions as TYPE=STATUS/REASON, and fields of the status as PATH:VALUE.
func stateOf(text string) *observation.State {
	state := &observation.State{Fields: map[string]string{}}
	for part := range strings.FieldsSeq(text) {
		if path, value, isField := strings.Cut(part, ":"); isField {
			state.Fields[observation.StatusPrefix+path] = value
			continue
		}
		name, rest, _ := strings.Cut(part, "=")
		status, reason, _ := strings.Cut(rest, "/")
		state.Conditions = append(state.Conditions, observation.Condition{Type: name, Status: status, Reason: reason})
	}
	return state
}

func TestOf(t *testing.T) {
	for want, statuses := range map[Level][]string{
		Silent:  {""},
		Unclear: {"state:Sideways", "Leader=False", "message:hello"},
		Well: {
			"Ready=True", "Available=True Degraded=False Progressing=False/AsExpected", "NoErrors=True Ready=True", "phase:Running",
			"health:HEALTH_OK", "Ready=True CacheAvailable=False/NotConfigured", "Ready=False/Suspended", "phase:Paused", "ready:true",
			"Succeeded=True/NoFailures",
		},
		Mixed:    {"Ready=True members[].phase:Failed,Running"},
		Working:  {"Ready=False/Creating", "Ready=Unknown", "phase:Provisioning", "Ready=True observedGeneration:3", "Complete=False"},
		NotReady: {"Ready=False", "Available=False/NoReplicas", "phase:NotReady", "health:HEALTH_WARN"},
		Failed: {
			"Ready=False/OIDCFailed", "Ready=True Stalled=True", "Synced=False/ReconcileError Ready=False/Creating", "phase:Degraded",
			"Progressing=False/ProgressDeadlineExceeded", "Complete=True/JobFailed", "errorMessage:no", "Ready=True health:red", "job.state:FAILED",
		},
	} {
		for _, status := range statuses {
			if got := Of(stateOf(status)); got.Level != want {
				t.Errorf("%q is %+v, want %q", status, got, want)
			}
		}
	}
}
