package story

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/base/pick"
)

// slowClient is how long a program may carry on without something that it needs: it may hold connections, or cache names. A judgement.
const slowClient = 5 * time.Minute

// providers returns the episodes of what the episode's pod needs. No message says that it lacked those, so the times must fit closely.
func (l *linker) providers(e *Episode) []*Episode {
	var causes []*Episode
	for _, need := range e.Clues.Needs {
		causes = append(causes, pick.Where(l.providing[address{e.Subject.Cluster, need}], func(cause *Episode) bool {
			if cause.Owner() == e.Owner() || l.isMutual(e, cause) {
				return false
			}
			if e.Clues.Undated || cause.Clues.Undated {
				return cause.Ongoing() == e.Ongoing()
			}
			isReported := strings.HasPrefix(need, diagnose.NetworkOf("")) && !e.IsJoint() // the kubelet has blamed the network
			return isReported || e.Clues.FromStart || e.Span().From.Sub(cause.Span().From) <= slowClient
		})...)
	}
	return causes
}

// isMutual reports whether a provider that failed after an episode began needs that episode's workload, and so is its effect.
func (l *linker) isMutual(e, provider *Episode) bool {
	if !provider.Span().From.After(e.Span().From) {
		return false
	}
	isOurs := func(need string) bool {
		return slices.ContainsFunc(l.providing[address{e.Subject.Cluster, need}], func(other *Episode) bool { return other.Owner() == e.Owner() })
	}
	return slices.ContainsFunc(provider.Clues.Suspects, func(pod diagnose.Subject) bool {
		return slices.ContainsFunc(l.about[pod.Object()], func(behind *Episode) bool { return slices.ContainsFunc(behind.Clues.Needs, isOurs) })
	})
}
