package diagnose

import (
	"cmp"
	"slices"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
)

var _ = register(&Rule{
	Code:  "oom-killed",
	Title: "Out of memory",
	Doc: `The container runtime reported OOMKilled: the kernel killed a process because the container reached its memory limit, or the node ran out.

Exit code 137 alone does not mean this. It is any SIGKILL, including the one that ends a probe kill after the grace period.

Where the kernel kills a child and the first process lives on, the run is marked OOMKilled whatever its exit code. The runtime sometimes misses the kill altogether, so a SIGKILL that Kubernetes did not send, in a container with a memory limit, is reported as a likely one.

With vitals, Podline tells steady growth, which a higher limit only postpones, from a sudden allocation. The kubelet measures memory every 10 to 20 seconds, so nobody sees how much a sudden one wanted. Without vitals, runs that all end at about the same age point to a leak.`,

	Reasons:  []string{"growth", "sudden", "at-start", "child"},
	rank:     endingRank,
	explains: runEnded | notUp | probeFailing,
	ownCause: true,
	checks:   []check{on(findOutOfMemory)},
})

func findOutOfMemory(c container) *Finding {
	f := cmp.Or(c.killedForMemory(), c.startedOutOfMemory(), c.listedOutOfMemory())
	if f == nil {
		return nil
	}
	limit := c.memoryLimit()
	switch {
	case limit != "":
		headline := f.Headline()
		whose, why := either(c.Spec.Limits.Memory != "", "its", "its pod's"), when(f.Reason == "growth", ", because its use keeps growing")
		f.Summary = sentence("%s, at %s limit of %s%s", clause(headline), whose, limit, why) + f.Summary[len(headline):]
	case !c.Spec.Partial:
		f.Summary = prose(f.Summary, "It has no memory limit, so the node ran out.")
		f.Fix, f.suspects = "Give it a memory request of what it uses, so that the scheduler leaves room for it.", c.pod.onItsNode()
	}
	if asked := c.Spec.Limits.Memory; asked != limit && asked != "" {
		f.Fix = sentence("Its limit has since been set to %s. See whether that is enough", asked)
		if pending, _ := c.pod.LastCondition("PodResizePending"); pending.Holds() && pending.Open {
			f.Fix = sentence("A resize to %s is pending%s, so the old limit still holds. Make room on %s, or move the pod to a node that has it",
				asked, when(pending.Reason != "", " ("+pending.Reason+")"), c.pod.nodeName())
			f.Evidence = append(f.Evidence, c.pod.evidence(timeline.ReadyLane, pending.From, prose("PodResizePending is True.", pending.Message)))
		}
	}
	f.Fix = cmp.Or(f.Fix, memoryFixes[f.Reason])
	return f
}

var memoryFixes = map[string]string{
	"growth": "Find what grows: compare two heap profiles taken some time apart. A higher limit only postpones the kill.",
	"sudden": "Find what it was asked to do just then, such as a large request or query, and bound that. " +
		"Raise the limit only if that work is meant to fit.",
	"at-start": "Raise the memory limit: the program cannot even start within it.",
	"child":    "Find which of its processes grows, and bound how many run at once or raise the limit.",
	"":         "Compare its memory use with its limit in your metrics, then raise the limit or find what grows.",
}

// memoryLimit returns the limit that was in force when it last ran out, or else now.
func (c container) memoryLimit() string {
	var inForce string
	for _, run := range slices.Backward(c.Runs) {
		if ranOutOfMemory(run) {
			inForce = run.MemoryLimit
			break
		}
	}
	return cmp.Or(inForce, c.Spec.Limits.Memory, c.pod.Spec().Limits.Memory)
}

func ranOutOfMemory(r timeline.Run) bool {
	return r.Cause == timeline.CauseOOM || r.Cause == timeline.CauseSignal || r.LostAProcess()
}

func (c container) killedForMemory() *Finding {
	runs := pick.Where(c.Runs, ranOutOfMemory)
	if len(runs) == 0 {
		return nil
	}
	f := &Finding{Summary: sentence("%s ran out of memory %s", c.title(), c.howOften(runs)), Evidence: c.citeRuns(runs)}
	f.Episodes, f.Severity = c.loop(runs)
	how := c.howMemoryRanOut(runs)
	onlySignals := !slices.ContainsFunc(runs, func(r timeline.Run) bool { return r.Cause != timeline.CauseSignal })
	switch {
	case onlySignals && (how.reason == "growth" || c.wasAtItsLimit(last(runs))):
		f.Basis, f.Reason = timeline.Inferred, when(how.reason == "growth", how.reason)
		f.Summary = prose(
			sentence("%s took a SIGKILL %s with its memory nearly full, so it most likely ran out", c.title(), c.howOften(runs)),
			when(f.Reason != "", how.summary))
	case onlySignals:
		f.Basis = timeline.Inferred
		f.Summary = prose(sentence("%s took a SIGKILL from outside %s, most likely for running out of memory", c.title(), c.howOften(runs)),
			"Kubernetes did not send it, and the runtime sometimes misses an OOM kill.")
	case last(runs).LostAProcess():
		f.Reason = "child"
		f.Summary = prose(sentence("A process in %s ran out of memory %s", c.lowerTitle(), timeline.Times(len(runs))),
			"The kernel killed that process, and the first one lived on without it.")
	case !slices.ContainsFunc(runs, outlivedItsStart):
		f.Reason = "at-start"
	default:
		f.Reason, f.Summary, f.Evidence = how.reason, prose(f.Summary, how.summary), append(f.Evidence, how.evidence...)
	}
	return f
}

// outlivedItsStart reports whether a run may have got as far as doing its work.
func outlivedItsStart(r timeline.Run) bool {
	age, dated := r.Lasted()
	return !dated || age > launch
}

// startedOutOfMemory finds a limit so low that the runtime's own first process is killed.
func (c container) startedOutOfMemory() *Finding {
	tooLow := func(e timeline.Event) bool { return messages.OutOfMemoryAtStart(e.Message) }
	b := blockage{certain: true}
	b.addRuns(c, pick.Where(c.Runs, func(r timeline.Run) bool { return r.NeverStarted() && messages.OutOfMemoryAtStart(r.Message) }))
	b.addEvents(c.pod, pick.Where(withReason(c.events, "Failed"), tooLow))
	// The sandbox lives within the sum of the containers' limits.
	if c.Container == last(c.pod.containers).Container {
		b.addEvents(c.pod, pick.Where(c.pod.sandboxFailures(), tooLow))
	}
	if len(b.spans) == 0 {
		return nil
	}
	f := b.finding(c.pod, "", sentence("%s runs out of memory before its program begins", c.title()), saying("The runtime", gist(b.message)))
	f.Reason = "at-start"
	return f
}

func (c container) listedOutOfMemory() *Finding {
	row, listed := c.pod.listedAs("OOMKilled")
	if !listed || len(c.pod.containers) != 1 {
		return nil
	}
	return &Finding{
		Severity: Warning,
		Summary:  sentence("%s ran out of memory", c.title()),
		Evidence: []timeline.Evidence{c.pod.citeListing(row)},
		Episodes: timeline.Spans{c.pod.ongoing(row.At)},
	}
}
