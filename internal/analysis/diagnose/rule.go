// Package diagnose reads timelines and says what is wrong, why, and what to do.
//
// It is pure. Each rule_CODE.go holds one rule, with its help page. A Judge applies
// them and gives each subject's episodes, which package story then links.
package diagnose

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/base/pick"
)

// Version changes whenever a rule or the timeline does, so that stored summaries are rebuilt.
const Version = 6

// A Rule makes the findings of one code.
type Rule struct {
	Code  string
	Title string

	// Doc is its help page: paragraphs, with code in braces, since a raw string cannot hold backticks.
	Doc string

	// Reasons lists the words with which it narrows its code.
	Reasons []string

	// Note keeps its findings off the overview. They never lead a page.
	Note bool

	// Advice marks a rule about a weakness rather than a failure. Its findings come last.
	Advice bool

	// SpansWorkloads marks a rule whose findings tell many workloads' trouble as one.
	SpansWorkloads bool

	// ReadsLogs marks a rule that says more where logs are captured.
	ReadsLogs bool

	// rank is the stage that it is about, and place its index in Rules.
	rank  rank
	place int

	// explains are the symptoms that its findings account for. One that none accounts for is unexplained.
	explains symptoms

	// follows holds the codes that its findings can follow from, on their own subject or on a suspect.
	follows []string

	// dormant marks a rule whose info findings can be a cause. They then become warnings.
	dormant bool

	// deliberate marks what someone did. The API server dates it, so no earlier failure follows from it.
	deliberate bool

	// fromOutside marks a failure that no change to a workload can have caused.
	fromOutside bool

	// noise marks a note about probe failures that are harmless.
	noise bool

	// ofObject marks a rule that tells what a general object holds.
	ofObject bool
	// ownCause marks a failure that lies in its pod alone, so that it shares no onset with others.
	ownCause bool
	// dependent marks a failure of a pod that may be for want of something outside it: a Service, DNS or a sound node.
	dependent bool

	checks []check
}

// anyFailure, in a rule's follows, accepts whatever failed on one of a finding's suspects.
const anyFailure = "*"

// withMeanings returns a rule's own reasons, followed by those that any message can have.
func withMeanings(own ...string) []string {
	return append(own, pick.Where(messages.Reasons(), func(reason string) bool { return !slices.Contains(own, reason) })...)
}

// A rank is a stage on the way from a change to a Service's traffic. Trouble at one stage can cause trouble at a later one.
type rank int

// The ranks. Among the rules of one, a cause comes before the rules that follow it.
const (
	changeRank rank = iota
	sharedRank
	nodeRank
	namespaceRank
	removalRank
	placementRank
	setupRank
	jobRank
	probeSettingsRank // the probe is wrong
	probeRank         // the program does not answer it
	endingRank        // the program ends
	killRank          // the kubelet ends it
	initRank
	readinessRank
	workloadRank
	serviceRank
	aroundRank    // what scales, guards or leads to a workload
	conditionRank // an object says so itself
	unknownRank   // the input cannot decide
	unexplainedRank
	shutdownRank
	noteRank
)

// Rules holds every rule, with causes before their effects.
var Rules []*Rule

var rulesByCode = map[string]*Rule{}

// register adds a rule to Rules. Each rule's file calls it.
func register(rule *Rule) *Rule { //nolint:unparam // the result lets a declaration call it
	Rules, rulesByCode[rule.Code] = append(Rules, rule), rule
	slices.SortFunc(Rules, func(a, b *Rule) int {
		if a.rank != b.rank {
			return cmp.Compare(a.rank, b.rank)
		}
		return cmp.Or(cmp.Compare(a.depth(), b.depth()), strings.Compare(a.Code, b.Code))
	})
	for i, each := range Rules {
		each.place = i
	}
	return rule
}

// depth returns the length of the longest chain of causes that leads to the rule within its rank.
func (r *Rule) depth() int {
	depth := 0
	for _, code := range r.follows {
		if cause := rulesByCode[code]; cause != nil && cause != r && cause.rank == r.rank {
			depth = max(depth, cause.depth()+1)
		}
	}
	return depth
}

// Lookup returns the rule for a code, or nil.
func Lookup(code string) *Rule { return rulesByCode[code] }

// unknownRule stands for the rule of a code that only a later Podline has.
var unknownRule = &Rule{rank: unknownRank, place: math.MaxInt32}

func ruleOf(code string) *Rule { return cmp.Or(Lookup(code), unknownRule) }

// ByPrecedence orders codes. Of two findings that are not linked, the first explains more.
func ByPrecedence(a, b string) int {
	if a == b { // as for most that are compared, which are replicas'
		return 0
	}
	return cmp.Compare(ruleOf(a).place, ruleOf(b).place)
}

// Codes returns every rule's code, in alphabetical order.
func Codes() []string { return slices.Sorted(maps.Keys(rulesByCode)) }
