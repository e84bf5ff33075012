package verify

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"podline/internal/observation/kube"
)

// progress is how far a rollout has come, by its controller's own account.
type progress struct {
	// revision is the one that is wanted. It is empty until the controller has seen the latest edit.
	revision string

	wanted int32
	text   string
	done   bool

	// final is set for a Job, which leaves nothing to watch when it is done.
	final bool

	// failure is why the controller has given up, if it has.
	failure string
}

// progressOf counts a rollout as done when `kubectl rollout status` would.
func progressOf(object runtime.Object) progress {
	var p progress
	var generation, observed int64
	switch o := object.(type) {
	case *appsv1.Deployment:
		p, generation, observed = ofDeployment(o), o.Generation, o.Status.ObservedGeneration
	case *appsv1.StatefulSet:
		p, generation, observed = ofStatefulSet(o), o.Generation, o.Status.ObservedGeneration
	case *appsv1.DaemonSet:
		p, generation, observed = ofDaemonSet(o), o.Generation, o.Status.ObservedGeneration
	case *batchv1.Job:
		p = ofJob(o)
	}
	if observed < generation {
		return progress{text: "its controller has not seen the change yet"}
	}
	return p
}

func counted(revision string, wanted, updated, available, existing int32) progress {
	p := progress{revision: revision, wanted: wanted, done: updated >= wanted && existing <= updated && available >= wanted}
	p.text = fmt.Sprintf("%d of %d pods updated, %d available", updated, wanted, available)
	if existing > updated {
		p.text += fmt.Sprintf(", %d old", existing-updated)
	}
	return p
}

func ofDeployment(d *appsv1.Deployment) progress {
	status := d.Status
	p := counted(d.Annotations[kube.RevisionAnnotation], ptr.Deref(d.Spec.Replicas, 1),
		status.UpdatedReplicas, status.AvailableReplicas, status.Replicas)
	if d.Spec.Paused && !p.done {
		p.text += ", paused"
	}
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded" && !p.done {
			p.failure = "it passed its progress deadline"
		}
	}
	return p
}

func ofStatefulSet(s *appsv1.StatefulSet) progress {
	status, wanted := s.Status, ptr.Deref(s.Spec.Replicas, 1)
	p := counted(status.UpdateRevision, wanted, status.UpdatedReplicas, status.AvailableReplicas, status.Replicas)
	if rolling := s.Spec.UpdateStrategy.RollingUpdate; rolling != nil && ptr.Deref(rolling.Partition, 0) > 0 {
		p.done = status.UpdatedReplicas >= wanted-*rolling.Partition && status.AvailableReplicas >= wanted
	}
	return p
}

func ofDaemonSet(d *appsv1.DaemonSet) progress {
	status := d.Status
	return counted(d.Annotations[appsv1.DeprecatedTemplateGeneration], status.DesiredNumberScheduled,
		status.UpdatedNumberScheduled, status.NumberAvailable, status.CurrentNumberScheduled)
}

func ofJob(j *batchv1.Job) progress {
	p := progress{revision: string(j.UID), wanted: 1, final: true}
	p.text = fmt.Sprintf("%d running, %d succeeded, %d failed", j.Status.Active, j.Status.Succeeded, j.Status.Failed)
	for _, c := range j.Status.Conditions {
		switch {
		case c.Status != corev1.ConditionTrue:
		case c.Type == batchv1.JobComplete:
			p.done = true
		case c.Type == batchv1.JobFailed:
			p.failure = "the Job failed (" + c.Reason + ")"
		}
	}
	return p
}
