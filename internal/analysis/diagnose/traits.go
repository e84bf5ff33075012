package diagnose

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/observation"
)

// What a finding's rule says of its place in a chain of causes, for package story.

// IsChange reports whether it blames a change. That does its harm through another finding, which is the nearer cause.
func (f *Finding) IsChange() bool { return ruleOf(f.Code).rank == changeRank }

// IsStuckRollout reports whether it tells of a rollout that does not finish.
func (f *Finding) IsStuckRollout() bool { return f.Code == "rollout-stuck" }

// CanBeCause reports whether anything can follow from it. A dormant rule's info findings can, and then become warnings.
func (f *Finding) CanBeCause() bool { return f.IsFailure() || ruleOf(f.Code).dormant }

// CameAfter reports whether it tells of something that was done only after a time.
func (f *Finding) CameAfter(t time.Time) bool {
	return ruleOf(f.Code).deliberate && f.Extent().From.Sub(t) > slack
}

// Follows reports whether its rule names another's code among its causes.
func (f *Finding) Follows(cause *Finding) bool {
	return slices.Contains(ruleOf(f.Code).follows, cause.Code)
}

// FollowsFromSuspect reports whether it can follow from a finding about one of its suspects.
func (f *Finding) FollowsFromSuspect(cause *Finding) bool {
	isMechanism := cause.CanBeCause() && ruleOf(cause.Code).explains != 0
	return (f.Follows(cause) && !cause.IsChange()) || (isMechanism && slices.Contains(ruleOf(f.Code).follows, anyFailure))
}

// HasOwnCause reports whether it lays the failure at its own pod's door.
func (f *Finding) HasOwnCause() bool {
	saysWhy := messages.IsReason(f.Reason) && !isShareable(f.Reason) && f.Reason != messages.Panic
	return ruleOf(f.Code).ownCause || saysWhy
}

// IsWidespread reports whether its trouble is that of many workloads. It began before each of theirs.
func (f *Finding) IsWidespread() bool {
	isLostNode := f.Subject.Kind == observation.NodeKind && ruleOf(f.Code).explains.has(nodeDown)
	return f.IsFailure() && (f.IsJoint() || isLostNode)
}

// Class is 0 for a failure, and more for what matters less.
func (f *Finding) Class() int {
	switch rule := ruleOf(f.Code); {
	case rule.Note:
		return 4
	case f.Severity == Info && rule.Advice:
		return 3
	case f.Severity == Info:
		return 2
	case rule.Advice:
		return 1
	}
	return 0
}

// FirstIf compares by a condition, putting first the one for which it holds.
func FirstIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// IsJoint reports whether package story makes it from other subjects' episodes, so that no Judge does.
func (f *Finding) IsJoint() bool { return len(ruleOf(f.Code).checks) == 0 && Lookup(f.Code) != nil }

// List joins names as a finding does.
func List(names []string) string { return list(names) }

// Repeats reports whether it begins with the words of another finding about its subject, which then says the same more precisely.
func (f *Finding) Repeats(other *Finding) bool {
	opening, _, _ := strings.Cut(strings.TrimSuffix(f.Headline(), "."), ",")
	return f.Subject == other.Subject && strings.HasPrefix(other.Summary, opening)
}
