package health

import (
	"regexp"
	"slices"
	"strings"
)

// words are the parts of a name such as ProgressDeadlineExceeded or HEALTH_OK, in lower case.
type words []string

var word = regexp.MustCompile(`[A-Z]?[a-z]+|[A-Z]+`)

// acronymEnd is where an acronym meets the next word, as in OIDCFailed.
var acronymEnd = regexp.MustCompile(`([A-Z])([A-Z][a-z])`)

func wordsOf(name string) words {
	found := word.FindAllString(acronymEnd.ReplaceAllString(name, "$1 $2"), -1)
	for i := range found {
		found[i] = strings.ToLower(found[i])
	}
	return found
}

type vocabulary map[string]bool

func vocabularyOf(text string) vocabulary {
	v := vocabulary{}
	for each := range strings.FieldsSeq(text) {
		v[each] = true
	}
	return v
}

var (
	failureWords = vocabularyOf(`fail failed failing failure failures err error errors errored erroring degraded stalled invalid
		rejected denied refused forbidden unauthorized aborted exceeded timeout timedout broken faulted fatal crash crashed backoff
		unrecoverable terminal misconfigured lost infeasible`)
	unwellWords = vocabularyOf(`unhealthy unavailable unready unreachable unschedulable disconnected offline noncompliant conflicted remaining`)
	// vitalWords end the names of conditions that must be true for the object to work.
	vitalWords = vocabularyOf(`ready available healthy health synced synchronized valid accepted admitted programmed reconciled
		established refs compliant succeeded successful complete completed deployed installed applied connected`)
	goodWords = vocabularyOf(`ready available healthy health synced synchronized valid accepted admitted programmed reconciled
		established refs compliant succeeded successful success complete completed deployed installed applied connected
		running active bound provisioned created configured approved`)
	goodPhases = vocabularyOf(`ok green online up done finished enabled normal stable passed initialized issued published current latest exists`)
	endWords   = vocabularyOf(`complete completed finished`)
	// restWords are for what was stopped on purpose.
	restWords      = vocabularyOf(`paused suspended hibernated hibernating stopped disabled idle standby`)
	busyConditions = vocabularyOf(`reconciling issuing`)
	progressWords  = vocabularyOf(`progress progressing pending creating provisioning initializing initialising starting waiting
		reconciling updating upgrading installing deploying deleting terminating scaling restarting restoring issuing syncing
		processing preparing configuring building pausing resuming stopping queued rolling`)
	alarmWords   = vocabularyOf(`red critical`)
	cautionWords = vocabularyOf(`warn warning down expired`)
	negations    = vocabularyOf(`no not non without zero`)

	// These are of the names of fields.
	healthKeys  = vocabularyOf(`health`)
	errorKeys   = vocabularyOf(`error failure`)
	accountKeys = vocabularyOf(`message reason`)
)

// have reports whether one of the words is in the vocabulary, and is not negated.
func (w words) have(v vocabulary) bool {
	i := slices.IndexFunc(w, func(each string) bool { return v[each] })
	return i >= 0 && !w[:i].areNegated()
}

func (w words) areNegated() bool {
	return slices.ContainsFunc(w, func(each string) bool { return negations[each] })
}

func (w words) endWith(v vocabulary) bool { return len(w) > 0 && v[w[len(w)-1]] }

func (w words) sayFailure() bool { return w.have(failureWords) }

// sayUnwell is true of Unhealthy, and of NotReady.
func (w words) sayUnwell() bool {
	n := len(w)
	return w.have(unwellWords) || n > 1 && negations[w[n-2]] && vitalWords[w[n-1]]
}

func (w words) sayProgress() bool { return w.have(progressWords) }

// IsWord reports whether a word, in lower case, is one by which a status is read.
func IsWord(word string) bool {
	all := []vocabulary{
		failureWords, unwellWords, goodWords, goodPhases, endWords, restWords, progressWords, alarmWords, cautionWords, negations,
	}
	return slices.ContainsFunc(all, func(v vocabulary) bool { return v[word] })
}

// Split returns the words of a name such as ProgressDeadlineExceeded, in lower case.
func Split(name string) []string { return wordsOf(name) }
