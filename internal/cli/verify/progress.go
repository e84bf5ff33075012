package verify

import (
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// progress is how far a rollout has come, by its controller's own account.
type progress struct {
	// template stands for what is being rolled out. It is empty until the controller has seen the latest edit.
	template string

	// revision is the controller's name for that, if it has given one yet.
	revision string

	text string
	done bool

	// idle is why the revision gets no pods, if it gets none.
	idle string

	// held is "paused" or "suspended" while the controller is told to wait.
	held string

	// isManual is set if the pods of an older revision stay until someone deletes them.
	isManual bool

	// final is set for a Job, which leaves nothing to watch when it is done.
	final bool

	// failure is why the controller has given up, if it has.
	failure string

	// isRemoved is set for a Job that is gone, and ended if its end is known.
	isRemoved bool
	ended     time.Time
}

// progressOf counts a rollout as done when `kubectl rollout status` would.
func progressOf(object runtime.Object) progress {
	var p progress
	var observed int64
	var template *corev1.PodTemplateSpec
	switch o := object.(type) {
	case *appsv1.Deployment:
		p, observed, template = ofDeployment(o), o.Status.ObservedGeneration, &o.Spec.Template
	case *appsv1.StatefulSet:
		p, observed, template = ofStatefulSet(o), o.Status.ObservedGeneration, &o.Spec.Template
	case *appsv1.DaemonSet:
		p, observed, template = ofDaemonSet(o), o.Status.ObservedGeneration, &o.Spec.Template
	case *batchv1.Job:
		return ofJob(o)
	}
	if meta, ok := object.(metav1.Object); !ok || observed < meta.GetGeneration() {
		return progress{text: "its controller has not seen the change yet"}
	}
	p.template = template.String()
	return p
}

func counted(revision string, wanted, updated, available, existing int32) progress {
	p := progress{revision: revision, done: updated >= wanted && existing <= updated && available >= wanted}
	p.text = fmt.Sprintf("%d of %d pods updated, %d available", updated, wanted, available)
	if existing > updated {
		p.text += fmt.Sprintf(", %d old", existing-updated)
	}
	if wanted == 0 {
		p.idle = "wants no pods"
	}
	return p
}

func ofDeployment(d *appsv1.Deployment) progress {
	status := d.Status
	p := counted(d.Annotations[kube.RevisionAnnotation], ptr.Deref(d.Spec.Replicas, 1),
		status.UpdatedReplicas, status.AvailableReplicas, status.Replicas)
	// While it is paused, or Recreate waits for the old pods to go, the annotation is still the old revision's.
	if status.UpdatedReplicas == 0 {
		p.revision = ""
	}
	if d.Spec.Paused && !p.done {
		p.held, p.text = "paused", p.text+", paused"
	}
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded" && !p.done {
			p.failure = "it passed its progress deadline"
		}
	}
	return p
}

func ofStatefulSet(s *appsv1.StatefulSet) progress {
	status, wanted, strategy := s.Status, ptr.Deref(s.Spec.Replicas, 1), s.Spec.UpdateStrategy
	p := counted(status.UpdateRevision, wanted, status.UpdatedReplicas, status.AvailableReplicas, status.Replicas)
	p.isManual = strategy.Type == appsv1.OnDeleteStatefulSetStrategyType && status.UpdatedReplicas < min(wanted, status.Replicas)
	if partition := ptr.Deref(ptr.Deref(strategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0); partition > 0 {
		p.done = status.UpdatedReplicas >= wanted-partition && status.AvailableReplicas >= wanted
		p.text += fmt.Sprintf(", partition %d", partition)
		if status.UpdatedReplicas == 0 && wanted > 0 {
			p.idle = fmt.Sprintf("keeps all its pods on the old revision, by its partition of %d", partition)
		}
	}
	return p
}

func ofDaemonSet(d *appsv1.DaemonSet) progress {
	status := d.Status
	p := counted(d.Annotations[appsv1.DeprecatedTemplateGeneration], status.DesiredNumberScheduled,
		status.UpdatedNumberScheduled, status.NumberAvailable, status.CurrentNumberScheduled)
	p.isManual = d.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType && status.UpdatedNumberScheduled < status.CurrentNumberScheduled
	return p
}

// ofJob takes a Job's UID for its template, since a queue may edit that while the Job is suspended.
func ofJob(j *batchv1.Job) progress {
	p := progress{template: string(j.UID), revision: string(j.UID), final: true}
	p.text = fmt.Sprintf("%d running, %d succeeded, %d failed", j.Status.Active, j.Status.Succeeded, j.Status.Failed)
	for _, c := range j.Status.Conditions {
		p.noteCondition(string(c.Type), string(c.Status), c.Reason)
	}
	if ptr.Deref(j.Spec.Suspend, false) && !p.done {
		p.held, p.text = "suspended", p.text+", suspended"
	}
	return p
}

// noteCondition reports whether a Job's condition is its end.
func (p *progress) noteCondition(kind, status, reason string) bool {
	switch {
	case status != string(corev1.ConditionTrue):
		return false
	case kind == string(batchv1.JobComplete):
		p.done = true
	case kind == string(batchv1.JobFailed):
		p.failure = "the Job failed (" + reason + ")"
	default:
		return false
	}
	return true
}

// jobFailures are the reasons of the event with which the controller gives a Job up.
var jobFailures = []string{
	batchv1.JobReasonBackoffLimitExceeded, batchv1.JobReasonDeadlineExceeded, batchv1.JobReasonPodFailurePolicy,
	batchv1.JobReasonMaxFailedIndexesExceeded, batchv1.JobReasonFailedIndexes,
}

// ofRemovedJob reads how the latest Job of a name ended: from its watch or, if it was gone before that began, from its events.
func ofRemovedJob(job observation.Ref, observations []observation.Observation) progress {
	byUID := map[string]*progress{}
	var latest progress
	var latestAt time.Time
	for _, o := range observations {
		if o.Subject.ByName() != job.ByName() || (o.Workload == nil && o.Event == nil) {
			continue
		}
		uid, at := o.Subject.UID, o.Seen.Latest
		if byUID[uid] == nil {
			byUID[uid] = &progress{template: uid, revision: uid}
		}
		p, hasEnded := byUID[uid], false
		switch {
		case o.Workload != nil:
			hasEnded = slices.ContainsFunc(o.Workload.Conditions, func(c observation.Condition) bool { return p.noteCondition(c.Type, c.Status, c.Reason) })
		case o.Event.Reason == "Completed":
			at, hasEnded = o.Event.Last.Latest, p.noteCondition(string(batchv1.JobComplete), "True", "")
		case slices.Contains(jobFailures, o.Event.Reason):
			at, hasEnded = o.Event.Last.Latest, p.noteCondition(string(batchv1.JobFailed), "True", o.Event.Reason)
		default:
			at = o.Event.Last.Latest
		}
		if hasEnded {
			p.ended = at
		}
		if !at.Before(latestAt) || uid == latest.template {
			latest, latestAt = *p, at
		}
	}
	latest.isRemoved, latest.final = true, true
	return latest
}
