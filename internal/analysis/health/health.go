// Package health reads from an object's status whether it works. It knows the
// conventions of the API and the English words of conditions and phases, and no kind.
package health

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"podline/internal/observation"
)

// A Level is how an object stands.
type Level string

// The levels.
const (
	Silent   Level = ""        // it has no status
	Unclear  Level = "unclear" // its status follows no convention
	Well     Level = "well"
	Mixed    Level = "mixed"   // a part has failed, which the whole may or may not mind
	Working  Level = "working" // it is on its way
	NotReady Level = "not-ready"
	Failed   Level = "failed"
)

// A Reading is what a status says.
type Reading struct {
	Level Level `json:"level"`
	// Sign is the part of the status that says so, as in "Ready=False (UpgradeFailed)".
	Sign string `json:"sign,omitempty"`
	// Message is the object's own account of it.
	Message string `json:"message,omitempty"`
	// Since is zero where the status does not say.
	Since time.Time `json:"-"`
}

// Of reads a state.
func Of(state *observation.State) Reading {
	var signs []Reading
	isReady := saysReady(state)
	for _, c := range state.Conditions {
		signs = append(signs, ofCondition(c, isReady))
	}
	for _, path := range slices.Sorted(maps.Keys(state.Fields)) {
		signs = append(signs, ofField(state, path, isReady))
	}
	if len(signs) == 0 {
		return Reading{}
	}
	worst := slices.MaxFunc(signs, func(a, b Reading) int { return cmp.Compare(a.Level.rank(), b.Level.rank()) })
	if worst.Level == Failed || worst.Level == NotReady {
		return mostTelling(signs, worst)
	}
	if i := slices.IndexFunc(signs, func(sign Reading) bool { return strings.HasPrefix(sign.Sign, "Ready=") && sign.Level == worst.Level }); i >= 0 {
		return signs[i]
	}
	return worst
}

func (l Level) rank() int {
	return slices.Index([]Level{Silent, Unclear, Well, Mixed, Working, NotReady, Failed}, l)
}

// mostTelling prefers the longest account of a failure. A summary such as Ready often says only that it will try again.
func mostTelling(signs []Reading, worst Reading) Reading {
	telling := worst
	for _, sign := range signs {
		if sign.Level == worst.Level && len(sign.Message) > len(telling.Message) {
			telling = sign
		}
	}
	for _, sign := range signs {
		if sign.Level == Failed || sign.Level == NotReady {
			telling.Message = cmp.Or(telling.Message, sign.Message)
			telling.Since = cmp.Or(telling.Since, sign.Since)
		}
	}
	return telling
}

// saysReady reports whether the condition that sums up the others is true. Then only outright failure counts against it.
func saysReady(state *observation.State) bool {
	return slices.ContainsFunc(state.Conditions, func(c observation.Condition) bool { return c.Type == "Ready" && c.Status == "True" })
}

// OfCondition reads one condition by itself.
func OfCondition(c observation.Condition) Level { return levelOfCondition(c, false) }

func ofCondition(c observation.Condition, isReady bool) Reading {
	sign := c.Type + "=" + c.Status
	if c.Reason != "" {
		sign += " (" + c.Reason + ")"
	}
	return Reading{Level: levelOfCondition(c, isReady), Sign: sign, Message: c.Message, Since: c.Since}
}

func levelOfCondition(c observation.Condition, isReady bool) Level {
	name := wordsOf(c.Type[strings.LastIndexAny(c.Type, " /")+1:])
	reason := wordsOf(c.Reason)
	isTrue := c.Status == "True"
	switch {
	case name.sayFailure() || name.sayUnwell():
		return levelOfComplaint(c)
	case c.Status == "False" && reason.sayFailure():
		return Failed
	case isTrue && name.endWith(endWords) && reason.sayFailure():
		return Failed
	case isTrue && name.endWith(goodWords):
		return Well
	case isReady:
		return Unclear
	case isTrue && name.endWith(busyConditions):
		return Working
	case isTrue || !name.endWith(vitalWords):
		return Unclear
	case reason.have(restWords):
		return Well
	case c.Status != "False" || reason.sayProgress():
		return Working
	case name.endWith(endWords): // it has yet to finish
		return Working
	}
	return NotReady
}

// levelOfComplaint is for a condition such as Degraded, which is true when something is wrong.
func levelOfComplaint(c observation.Condition) Level {
	switch c.Status {
	case "True":
		return Failed
	case "False":
		return Well
	}
	return Unclear
}

func ofField(state *observation.State, path string, isReady bool) Reading {
	value := state.Fields[path]
	switch path {
	case observation.DeletionField:
		since, _ := time.Parse(time.RFC3339, value) // zero if it is malformed
		return Reading{Level: Working, Sign: strings.TrimSuffix("being deleted, and waiting for "+state.Fields[observation.FinalizersField], ", and waiting for "), Since: since}
	case observation.BehindField:
		return Reading{Level: Working, Sign: "a status that is still that of generation " + value}
	case observation.UnreadField:
		return Reading{Level: Unclear}
	}
	name, isStatus := strings.CutPrefix(path, observation.StatusPrefix)
	if !isStatus {
		return Reading{}
	}
	parent := path[:strings.LastIndex(path, ".")+1]
	key := wordsOf(path[len(parent):])
	reading := Reading{Level: Unclear, Sign: name + " " + value, Message: accountIn(state, parent)}
	switch {
	case strings.Contains(path, "[]"):
		if slices.ContainsFunc(strings.Split(value, ","), func(phase string) bool { return wordsOf(phase).sayFailure() }) {
			reading.Level = Mixed
		}
	case isReady && !wordsOf(name).have(healthKeys):
	case key.have(errorKeys) || strings.HasSuffix(parent, ".error."):
		reading.Level, reading.Sign, reading.Message = Failed, "an error in its status", cmp.Or(reading.Message, value)
	case key.have(accountKeys):
	case value == "true":
		reading.Level = Well
	case value == "false":
		reading.Level = Working
	default:
		reading.Level = levelOfPhase(wordsOf(value))
	}
	// What a part is busy with, or rests from, does not speak for the whole.
	if parent != observation.StatusPrefix && reading.Level == Working && !wordsOf(name).have(healthKeys) {
		reading.Level = Unclear
	}
	return reading
}

func levelOfPhase(phase words) Level {
	switch {
	case phase.sayFailure() || phase.have(alarmWords):
		return Failed
	case phase.sayUnwell() || phase.have(cautionWords):
		return NotReady
	case phase.have(restWords):
		return Well
	case phase.sayProgress():
		return Working
	case phase.have(goodWords) || phase.have(goodPhases):
		return Well
	}
	return Unclear
}

// accountIn returns the text that stands beside a phase, or else at the top of the status.
func accountIn(state *observation.State, parent string) string {
	keys := []string{"errorMessage", "failureMessage", "errorDescription", "error", "error.message", "message", "phaseReason", "reason"}
	for _, place := range []string{parent, observation.StatusPrefix} {
		for _, key := range keys {
			if text := state.Fields[place+key]; text != "" {
				return text
			}
		}
	}
	return ""
}
