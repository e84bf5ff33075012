package timeline

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/messages"
	"podline/internal/observation"
)

// Departure is how and why a pod left.
type Departure struct {
	// At is when it was told to stop, or finished.
	At     time.Time       `json:"at"`
	Reason DepartureReason `json:"reason"`
	Detail string          `json:"detail,omitempty"`
	Basis  Basis           `json:"basis"`

	// Message is what Kubernetes said of it. Detail may be Podline's own words.
	Message string `json:"message,omitempty"`

	// By is who asked for it: a field manager, or the component that reported an eviction.
	By string `json:"by,omitempty"`

	GraceSeconds *int64           `json:"graceSeconds,omitempty"`
	Replacement  *observation.Ref `json:"replacement,omitempty"`

	// ByKubelet is set when its node ended it, with no request to the API.
	ByKubelet bool `json:"byKubelet,omitempty"`

	// Taint is set when it was evicted for a NoExecute taint on a node that was ready.
	Taint bool `json:"taint,omitempty"`
}

// DepartureReason is why a pod left.
type DepartureReason string

// The reasons for which a pod leaves.
const (
	RolledOut  DepartureReason = "rollout"
	ScaledDown DepartureReason = "scale-down"
	Drained    DepartureReason = "drain"
	Evicted    DepartureReason = "eviction"
	Preempted  DepartureReason = "preemption"
	NodeLoss   DepartureReason = "node-loss"
	ShutDown   DepartureReason = "node-shutdown" // its kubelet stopped it in order, as the machine was going down
	Finished   DepartureReason = "finished"
	Deleted    DepartureReason = "deleted"
)

// disruptions maps what Kubernetes calls a disruption, in a condition, status or event, to a reason.
var disruptions = map[string]DepartureReason{
	"PreemptionByScheduler": Preempted, "PreemptionByKubeScheduler": Preempted, "Preempting": Preempted, "Preempted": Preempted,
	"DeletionByTaintManager": NodeLoss, "DeletionByPodGC": NodeLoss, "NodeLost": NodeLoss,
	"NodeShutdown": ShutDown, "Shutdown": ShutDown,
	"EvictionByEvictionAPI": Evicted, "TerminationByKubelet": Evicted, "Evicted": Evicted,
}

// departure returns what the pod's own record says of its leaving, or nil if it has not.
func (b *podBuilder) departure() *Departure {
	d := b.firstSignOfLeaving()
	// The kubelet's reason is more exact than its DisruptionTarget, which covers several.
	if reason, detail, at := b.disruption(); reason != "" && (d != nil || b.Partial) {
		if d == nil || d.Reason == Finished {
			// Autoscalers report their evictions under the kubelet's reason, but not as warnings.
			onRequest := slices.ContainsFunc(b.Events, func(e Event) bool { return e.Reason == "Evicted" && e.Type == "Normal" })
			d = &Departure{At: earlier(at, cmp.Or(d, &Departure{}).At), ByKubelet: !onRequest}
		}
		d.Reason, d.Detail, d.Message = reason, detail, detail
	}
	if d == nil {
		return nil
	}
	d.Basis = cmp.Or(d.Basis, Observed)
	if b.evictedForTaint(d) {
		d.Reason, d.Taint = Evicted, true
	}
	if d.Reason != Evicted || d.ByKubelet || d.Taint {
		return d
	}
	d.By = b.evictor()
	if b.node != nil && b.node.OutOfService(d.At.Add(clockSlack)) {
		d.Reason, d.Detail = Drained, "Node "+b.Node+" was being drained"+byWhom(d.By)+"."
	} else if d.By != "" {
		d.Detail = "The eviction was asked for by " + d.By + "."
	}
	return d
}

// evictor returns the component that reported asking for the pod's eviction, or "". `kubectl drain` reports nothing.
func (b *podBuilder) evictor() string {
	for _, e := range b.Events {
		if slices.Contains(messages.EvictionRequests, e.Reason) && e.Source != "kubelet" {
			return e.Source
		}
	}
	return ""
}

func (b *podBuilder) firstSignOfLeaving() *Departure {
	var d *Departure
	for _, e := range b.statuses {
		status := e.PodStatus
		switch {
		case status.Deletion != nil && d == nil:
			d = &Departure{At: known(status.Deletion.Requested.Latest, e.Seen.Latest), Reason: Deleted, GraceSeconds: status.Deletion.GraceSeconds}
		case d == nil && (status.Phase == "Succeeded" || status.Phase == "Failed"):
			d = &Departure{At: known(lastExit(status), e.Seen.Latest), Reason: Finished, Detail: cmp.Or(status.Message, status.Phase+".")}
			d.Message = status.Message
		}
	}
	if d == nil && !b.GoneAt.IsZero() {
		d = &Departure{At: b.GoneAt, Reason: Deleted}
		if !b.record.gone(b.UID).Exact() {
			d.At, d.Basis = known(b.unseenStop(), b.GoneAt), Inferred
		}
	}
	return d
}

// evictedForTaint tells an ordinary NoExecute taint from those that mark a lost node.
func (b *podBuilder) evictedForTaint(d *Departure) bool {
	target, _ := b.LastCondition(DisruptionCondition)
	if target.Reason != "DeletionByTaintManager" || b.node == nil {
		return false
	}
	return !b.nodeWasLost(Between(d.At, d.At).Widened(time.Minute, clockSlack))
}

// unseenStop returns when the kubelet reported stopping a pod that left while nobody watched, or zero.
func (b *podBuilder) unseenStop() time.Time {
	gone := b.record.gone(b.UID)
	if gone.Exact() {
		return time.Time{}
	}
	for _, e := range b.Events {
		if cause, _ := e.Kill(); cause == CauseStopped && !e.To.Before(gone.Earliest.Add(-time.Second)) {
			return earlier(e.To, gone.Latest)
		}
	}
	return time.Time{}
}

// goneAt returns when the pod left the API. Where that was not seen as it happened,
// it is taken to have left when its containers had stopped.
func (b *podBuilder) goneAt() time.Time {
	gone := b.record.gone(b.UID)
	if gone.IsZero() {
		return b.goneBeforeListing()
	}
	if gone.Exact() || (b.deletion != nil && len(b.deletion.Finalizers) > 0) {
		return gone.Latest
	}
	stopped := b.unseenStop()
	if !stopped.IsZero() {
		stopped = stopped.Add(b.Grace(nil))
	}
	if n := len(b.statuses); n > 0 && b.deletion != nil {
		stopped = known(lastExit(b.statuses[n-1].PodStatus), stopped)
		stopped = later(stopped, b.deletion.Requested.Latest)
	}
	if stopped.IsZero() {
		return gone.Latest
	}
	return later(gone.Earliest, earlier(stopped, gone.Latest))
}

// goneBeforeListing dates a pod that only its leftover events tell of: a list of the pods did not hold it.
func (b *podBuilder) goneBeforeListing() time.Time {
	if !b.eventsOnly || len(b.Events) == 0 {
		return time.Time{}
	}
	lastEvent := b.Events[len(b.Events)-1].To
	if b.Snapshot {
		if b.watched.lists(podsOf(b.record)) || strings.HasPrefix(b.Events[len(b.Events)-1].Message, messages.SkipsDeletedPod) {
			return lastEvent
		}
		return time.Time{}
	}
	watched := b.watched.proven(podsOf(b.record))
	if len(watched) == 0 || watched.Covers(Between(lastEvent, lastEvent)) || !watched[len(watched)-1].From.After(lastEvent) {
		return time.Time{}
	}
	return lastEvent
}

func lastExit(status *observation.PodStatus) time.Time {
	var last time.Time
	for _, c := range status.Containers {
		if c.Terminated != nil {
			last = later(last, c.Terminated.FinishedAt)
		}
	}
	return last
}

func (b *podBuilder) disruption() (reason DepartureReason, detail string, at time.Time) {
	at = b.now
	if n := len(b.statuses); n > 0 {
		at = b.statuses[n-1].Seen.Latest
	}
	target, targeted := b.LastCondition(DisruptionCondition)
	if targeted = targeted && target.Holds(); targeted {
		at = target.From
	}
	for _, e := range b.Events {
		if reason = disruptions[e.Reason]; reason != "" {
			return reason, e.Message, earlier(at, e.To)
		}
	}
	switch {
	case strings.Contains(b.Message, "node shutdown"):
		return ShutDown, b.Message, at
	case targeted && strings.Contains(target.Message, "node shutdown"):
		return ShutDown, target.Message, at
	case disruptions[b.Reason] != "":
		return disruptions[b.Reason], b.Message, at
	case targeted:
		return disruptions[target.Reason], target.Message, at
	case len(b.Listings) > 0:
		return disruptions[b.Listings[len(b.Listings)-1].Status], "", at
	}
	return "", "", at
}

// explainDepartures adds what only a pod's siblings and owners can tell: why it was deleted, and what replaced it.
func explainDepartures(t *Timeline, owners *owners) {
	for _, w := range t.Workloads {
		var leavers []*Pod
		for _, p := range w.pods {
			if p.Departure != nil {
				leavers = append(leavers, p)
			}
		}
		slices.SortStableFunc(leavers, func(a, b *Pod) int { return a.Departure.At.Compare(b.Departure.At) })
		free := slices.Clone(w.pods)
		for _, p := range leavers {
			if p.Departure.Reason == Deleted {
				w.explainDeletion(p, owners.beside(&p.Object, p.Owner))
			}
			if i := w.replacement(p, free); i >= 0 {
				p.Departure.Replacement = &free[i].Ref
				free = slices.Delete(free, i, i+1)
			}
		}
	}
	// Pods of one name lie together, from the oldest.
	for i := 1; i < len(t.Pods); i++ {
		if p, next := t.Pods[i-1], t.Pods[i]; p.Departure != nil && compareNames(&p.Object, next.Cluster, next.Ref) == 0 {
			p.Departure.Replacement = &next.Ref
		}
	}
}

// controllerLag is how long a controller may take between a change and acting on it.
const controllerLag = 10 * time.Second

func (w *Workload) explainDeletion(p *Pod, parent *owner) {
	d := p.Departure
	justBefore := Between(d.At, d.At).Widened(controllerLag, controllerLag)
	shrank := func(s Scale) bool { return s.To < s.From && justBefore.Overlaps(s.Extent()) }
	scaled := slices.IndexFunc(w.Scales, shrank)
	failed := slices.IndexFunc(w.Jobs, func(j Job) bool { return !j.Succeeded && p.Owner != nil && j.Name == p.Owner.Name })
	switch {
	case w.deletedAround(d.At):
		d.Detail = "Its " + w.Kind + " was deleted."
	case failed >= 0:
		d.Detail = "Its Job failed: " + cmp.Or(w.Jobs[failed].Message, w.Jobs[failed].Reason)
	case scaled >= 0:
		d.Reason, d.By = ScaledDown, w.Scales[scaled].By
		d.Detail = "Its " + w.Kind + " " + w.Scales[scaled].Describe() + "."
	case w.superseded(p, parent):
		d.Reason, d.Basis = RolledOut, Inferred
		for _, rollout := range w.Rollouts {
			if rollout.By != "" && rollout.To != p.Revision && rollout.Reign().Widened(controllerLag+DefaultGrace, 0).Contains(d.At) {
				d.By, d.Detail = rollout.By, "Its "+w.Kind+" rolled out "+rollout.Label()+byWhom(rollout.By)+"."
			}
		}
	case parent != nil && slices.ContainsFunc(parent.scales(), shrank):
		d.Reason = ScaledDown
	}
}

// superseded reports whether the workload had moved on from the pod's revision when the pod was deleted.
func (w *Workload) superseded(p *Pod, parent *owner) bool {
	if parent != nil && w.Spec != nil && parent.Name == p.Revision {
		// A ReplicaSet that shrinks while its Deployment does not is being replaced.
		around := Between(p.Departure.At, p.Departure.At).Widened(controllerLag, controllerLag)
		return slices.ContainsFunc(parent.scales(), func(s Scale) bool { return s.To < s.From && around.Overlaps(s.Extent()) })
	}
	if !w.Replaces(p) {
		return false
	}
	// Some strategies make the new pod only once the old one has gone.
	by := later(p.Departure.At, p.GoneAt).Add(controllerLag)
	return slices.ContainsFunc(w.Rollouts, func(r Rollout) bool {
		return r.From == p.Revision && r.At.After(p.Life.From) && !r.At.After(by)
	})
}

// replacement returns which of the pods, oldest first, was made in place of one that left, or -1.
func (w *Workload) replacement(p *Pod, pods []*Pod) int {
	d := p.Departure
	if d.Reason == ScaledDown || (d.Reason == Finished && p.Phase == "Succeeded") {
		return -1
	}
	window := Between(d.At, later(d.At, p.GoneAt)).Widened(clockSlack, time.Minute)
	if d.Reason == RolledOut {
		// A surge makes the new pod first.
		window.From = later(p.Life.From, d.At.Add(-time.Hour))
		if i := slices.IndexFunc(w.Rollouts, func(r Rollout) bool { return r.At.After(p.Life.From) }); i >= 0 {
			window.From = later(window.From, w.Rollouts[i].At)
		}
	}
	first, _ := slices.BinarySearchFunc(pods, window.From, func(p *Pod, t time.Time) int { return p.Life.From.Compare(t) })
	for i := first; i < len(pods) && window.Contains(pods[i].Life.From); i++ {
		next := pods[i]
		samePlace := w.Kind != observation.DaemonSetKind || next.Node == p.Node
		if next != p && samePlace && (d.Reason != RolledOut || next.Revision != p.Revision) {
			return i
		}
	}
	return -1
}

// deletedAround reports whether the workload was deleted at about the time that one of its pods was.
func (w *Workload) deletedAround(t time.Time) bool {
	// With foreground deletion the workload goes last, once its pods have stopped.
	around := Between(t, t).Widened(time.Minute+controllerLag, DefaultGrace+controllerLag)
	return !w.GoneAt.IsZero() && around.Overlaps(spanOf(w.gone))
}
