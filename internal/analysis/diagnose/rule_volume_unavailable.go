package diagnose

import (
	"slices"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "volume-unavailable",
	Title: "A volume is not available",
	Doc: `A pod starts only once each of its claims is bound to a volume, and each volume is attached to its node and mounted. More nodes do not help a pod that waits for a claim.

A claim binds to a free volume of the same storage class that is large enough and has its access modes and labels. If there is none, the class's provisioner makes one. {kubectl describe} does not show what a pending claim asks for; {kubectl get pvc -o yaml} does.

A short wait, as while a volume is made or moves between nodes, is {info}.`,

	Reasons:  []string{"claim-missing", "storage-class", "volume-taken", "access-mode", "capacity", "selector", "multi-attach", "mount"},
	rank:     placementRank,
	explains: notUp,
	follows:  []string{"quota-full"},
	dormant:  true,
	checks: []check{
		on(findUnboundClaim), on(findUnmountedVolume),
		reads(Storage, func(p pod) bool { return len(p.refusedByScheduler().spans) > 0 }),
	},
})

func findUnboundClaim(p pod) *Finding {
	b := p.refusedByScheduler()
	nearest, _ := nearestBar(messages.Bars(b.message))
	blamesVolume := nearest.Reason == messages.BarVolume
	if len(b.spans) == 0 && p.Status == "Pending" && p.Node == "" {
		b.spans = []timeline.Span{p.ongoing(p.Life.From)} // a table shows no more
	}
	if len(b.spans) == 0 || (b.message != "" && !blamesVolume) {
		return nil
	}
	trouble, found := p.unboundClaim(b)
	if !found && !blamesVolume {
		return nil
	}
	if !found && nearest.IsVolumeElsewhere() {
		trouble.why, trouble.fix = "its volume is tied to a zone or node where it cannot run", volumeElsewhereFix
	}
	b.certain, b.evidence = trouble.reason != "", append(b.evidence, trouble.evidence...)
	f := b.finding(p, trouble.fix, sentence("%s, because %s", b.couldNotStart(p), trouble.why), trouble.more)
	f.Reason = trouble.reason
	if trouble.reason == "claim-missing" {
		for _, quota := range p.judge.beside(&p.Object).ofKind(observation.QuotaKind) {
			f.suspects = append(f.suspects, SubjectOf(&quota.Object))
		}
	}
	return f
}

// unboundClaim explains the first of the pod's claims that was not bound, and reports whether there was one.
func (p pod) unboundClaim(b blockage) (claimTrouble, bool) {
	if name := messages.MissingClaim(b.message); name != "" {
		return claimTrouble{
			reason: "claim-missing", why: "its claim " + name + " does not exist",
			fix: "Create PersistentVolumeClaim " + name + ", or correct the name in the pod's template. " +
				"A new claim is empty, so if this one held data, look for its volume or a backup first.",
		}, true
	}
	at, near := b.at(p), p.judge.beside(&p.Object)
	for _, claim := range near.ofKind(observation.ClaimKind) {
		// A table does not show a pod's volumes, but a StatefulSet names each claim after its pod.
		isOwn := slices.Contains(p.Claims, claim.Name) || (p.Partial && strings.HasSuffix(claim.Name, "-"+p.Name))
		state := claim.Versions().At(at)
		if isOwn && (state == nil || state.Fields[observation.PhaseField] != "Bound") {
			return explainClaim(p.scene, claim, at), true
		}
	}
	return claimTrouble{
		why: "a volume that it claims" + inBrackets(p.Claims) + " is not available", more: reporting("The scheduler", messages.WithoutPreemption(b.message)),
		fix: "Look at its claims with " + command(p.Namespace, "describe pvc") + ".",
	}, false
}

func findUnmountedVolume(p pod) *Finding {
	events := pick.Where(p.eventsFor("FailedAttachVolume", "FailedMount", "FailedMapVolume"), func(e timeline.Event) bool {
		return !p.reachedContainersAfter(e)
	})
	// A ConfigMap or Secret that is not there is the container's configuration, even as a volume.
	if slices.ContainsFunc(events, func(e timeline.Event) bool { return messages.Setup.Reason(e.Message) != "" }) {
		return nil
	}
	var b blockage
	b.addEvents(p, events)
	if len(b.spans) == 0 {
		return nil
	}
	reason, source := messages.Volume.Reason(b.message), "The kubelet"
	why, fix := "a volume does not mount", "Look at the storage driver's pod on "+p.nodeName()+", and at what the message names."
	if attaching := withReason(events, "FailedAttachVolume"); len(attaching) > 0 {
		b.message, source = last(attaching).Message, "The attach controller"
		reason = when(messages.Volume.Reason(b.message) == "multi-attach", "multi-attach")
		why, fix = "a volume does not attach to "+p.nodeName(), "Look at the storage driver's controller, and at `kubectl get volumeattachments`."
	}
	if meaning := messages.MeaningOf(b.message).Reason; slices.Contains([]string{messages.Forbidden, messages.Credentials, messages.DNS, messages.DiskFull}, meaning) {
		fix = prose(messages.Fix(meaning), fix)
	}
	if strings.Contains(b.message, "hostPath type check failed") {
		fix = "Make that path on " + p.nodeName() + ", or correct the `path` or `type` of the hostPath volume."
	}
	if reason == "multi-attach" {
		why = "its volume is still attached to another node"
		fix = "A ReadWriteOnce volume serves one node at a time. Let the pod that holds it go first: " +
			"in a Deployment with one replica, `strategy: Recreate` does that, at the cost of a pause in each rollout."
	}
	f := b.finding(p, fix, sentence("%s, because %s", b.couldNotStart(p), why), reporting(source, gist(b.message)))
	f.Reason = reason
	return f
}
