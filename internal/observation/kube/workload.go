package kube

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"podline/internal/observation"
)

// RevisionAnnotation numbers the templates of a Deployment and its ReplicaSets.
const RevisionAnnotation = "deployment.kubernetes.io/revision"

// WorkloadOf returns an object's Ref and what is kept of it, or nil if it is not a workload.
// Its containers have Settings only if a Key has fingerprinted it.
func WorkloadOf(object runtime.Object) (observation.Ref, *observation.Workload) {
	switch from := object.(type) {
	case *appsv1.Deployment:
		return RefOf(observation.DeploymentKind, from), deploymentOf(from)
	case *appsv1.ReplicaSet:
		return RefOf(observation.ReplicaSetKind, from), replicaSetOf(from)
	case *appsv1.StatefulSet:
		return RefOf(observation.StatefulSetKind, from), statefulSetOf(from)
	case *appsv1.DaemonSet:
		return RefOf(observation.DaemonSetKind, from), daemonSetOf(from)
	case *batchv1.Job:
		return RefOf(observation.JobKind, from), jobOf(from)
	case *batchv1.CronJob:
		return RefOf(observation.CronJobKind, from), cronJobOf(from)
	}
	return observation.Ref{}, nil
}

// templateIn returns a workload's pod template, or nil for any other object.
func templateIn(object runtime.Object) *corev1.PodTemplateSpec {
	switch from := object.(type) {
	case *appsv1.Deployment:
		return &from.Spec.Template
	case *appsv1.ReplicaSet:
		return &from.Spec.Template
	case *appsv1.StatefulSet:
		return &from.Spec.Template
	case *appsv1.DaemonSet:
		return &from.Spec.Template
	case *batchv1.Job:
		return &from.Spec.Template
	case *batchv1.CronJob:
		return &from.Spec.JobTemplate.Spec.Template
	}
	return nil
}

func workloadOf(meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec) *observation.Workload {
	workload := &observation.Workload{
		Created:  observation.At(instantOf(meta.CreationTimestamp)),
		Owner:    controllerOf(meta),
		Revision: cmp.Or(meta.Annotations[RevisionAnnotation], meta.Annotations[appsv1.DeprecatedTemplateGeneration]),
		Template: TemplateOf(template),
		Hosts:    referencesIn(template.Annotations),
	}
	// A Deployment's ReplicaSets and a CronJob's Jobs would only repeat their owner's.
	if owner := workload.Owner; owner == nil || observation.ClassOf(owner.Kind) != observation.WorkloadClass {
		workload.Release, workload.Write, workload.Labels = releaseOf(meta), writeOf(meta), nilIfEmpty(meta.Labels)
	}
	return workload
}

func deploymentOf(from *appsv1.Deployment) *observation.Workload {
	spec, status := &from.Spec, &from.Status
	workload := workloadOf(&from.ObjectMeta, &spec.Template)
	workload.Replicas, workload.MinReadySeconds, workload.Paused = spec.Replicas, spec.MinReadySeconds, spec.Paused
	workload.Strategy = string(cmp.Or(spec.Strategy.Type, appsv1.RollingUpdateDeploymentStrategyType))
	if rolling := spec.Strategy.RollingUpdate; rolling != nil {
		workload.MaxSurge, workload.MaxUnavailable = amount(rolling.MaxSurge), amount(rolling.MaxUnavailable)
	}
	workload.Counts = countsIfShown(status.ObservedGeneration, observation.Counts{
		Wanted: ptr.Deref(spec.Replicas, 1), Existing: status.Replicas, Updated: status.UpdatedReplicas,
		Ready: status.ReadyReplicas, Available: status.AvailableReplicas,
	})
	for _, c := range status.Conditions {
		addCondition(workload, conditionOf(string(c.Type), c.Status, c.LastTransitionTime, c.Reason, c.Message))
	}
	return workload
}

func replicaSetOf(from *appsv1.ReplicaSet) *observation.Workload {
	spec, status := &from.Spec, &from.Status
	workload := workloadOf(&from.ObjectMeta, &spec.Template)
	workload.Replicas, workload.MinReadySeconds = spec.Replicas, spec.MinReadySeconds
	// Its Deployment counts the same pods. Each of their restarts would store the template twice more.
	if workload.Owner == nil || workload.Owner.Kind != observation.DeploymentKind {
		workload.Counts = countsIfShown(status.ObservedGeneration, observation.Counts{
			Wanted: ptr.Deref(spec.Replicas, 1), Existing: status.Replicas, Updated: status.Replicas,
			Ready: status.ReadyReplicas, Available: status.AvailableReplicas,
		})
	}
	for _, c := range status.Conditions {
		addCondition(workload, conditionOf(string(c.Type), c.Status, c.LastTransitionTime, c.Reason, c.Message))
	}
	return workload
}

func statefulSetOf(from *appsv1.StatefulSet) *observation.Workload {
	spec, status := &from.Spec, &from.Status
	workload := workloadOf(&from.ObjectMeta, &spec.Template)
	workload.Replicas, workload.MinReadySeconds = spec.Replicas, spec.MinReadySeconds
	workload.Revision, workload.CurrentRevision = status.UpdateRevision, status.CurrentRevision
	workload.Strategy = string(cmp.Or(spec.UpdateStrategy.Type, appsv1.RollingUpdateStatefulSetStrategyType))
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		workload.MaxUnavailable, workload.Partition = amount(rolling.MaxUnavailable), ptr.Deref(rolling.Partition, 0)
	}
	if spec.Ordinals != nil {
		workload.FirstOrdinal = spec.Ordinals.Start
	}
	// The API server fills in the policy, so a source without it does not say.
	workload.Ordered = spec.PodManagementPolicy == appsv1.OrderedReadyPodManagement
	for i := range spec.VolumeClaimTemplates {
		workload.ClaimTemplates = append(workload.ClaimTemplates, spec.VolumeClaimTemplates[i].Name)
	}
	workload.Counts = countsIfShown(status.ObservedGeneration, observation.Counts{
		Wanted: ptr.Deref(spec.Replicas, 1), Existing: status.Replicas, Updated: status.UpdatedReplicas,
		Ready: status.ReadyReplicas, Available: availableOf(from),
	})
	for _, c := range status.Conditions {
		addCondition(workload, conditionOf(string(c.Type), c.Status, c.LastTransitionTime, c.Reason, c.Message))
	}
	return workload
}

// availableOf also serves for Kubernetes before 1.22, which counted only a StatefulSet's ready pods.
func availableOf(set *appsv1.StatefulSet) int32 {
	if set.Spec.MinReadySeconds == 0 {
		return max(set.Status.AvailableReplicas, set.Status.ReadyReplicas)
	}
	return set.Status.AvailableReplicas
}

func daemonSetOf(from *appsv1.DaemonSet) *observation.Workload {
	spec, status := &from.Spec, &from.Status
	workload := workloadOf(&from.ObjectMeta, &spec.Template)
	workload.MinReadySeconds = spec.MinReadySeconds
	workload.Strategy = string(cmp.Or(spec.UpdateStrategy.Type, appsv1.RollingUpdateDaemonSetStrategyType))
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil {
		workload.MaxSurge, workload.MaxUnavailable = amount(rolling.MaxSurge), amount(rolling.MaxUnavailable)
	}
	workload.Counts = countsIfShown(status.ObservedGeneration, observation.Counts{
		Wanted: status.DesiredNumberScheduled, Existing: status.CurrentNumberScheduled, Updated: status.UpdatedNumberScheduled,
		Ready: status.NumberReady, Available: status.NumberAvailable,
	})
	for _, c := range status.Conditions {
		addCondition(workload, conditionOf(string(c.Type), c.Status, c.LastTransitionTime, c.Reason, c.Message))
	}
	return workload
}

// jobOf gives no Counts: a Job's pods are meant to end, so none are wanted to stay available.
func jobOf(from *batchv1.Job) *observation.Workload {
	spec := &from.Spec
	workload := workloadOf(&from.ObjectMeta, &spec.Template)
	workload.Replicas, workload.BackoffLimit = spec.Parallelism, spec.BackoffLimit
	workload.DeadlineSeconds, workload.Paused = spec.ActiveDeadlineSeconds, ptr.Deref(spec.Suspend, false)
	if workload.Owner != nil && workload.Owner.Kind == observation.CronJobKind {
		workload.Template, workload.Hosts = nil, nil
	}
	for _, c := range from.Status.Conditions {
		addCondition(workload, conditionOf(string(c.Type), c.Status, c.LastTransitionTime, c.Reason, c.Message))
	}
	return workload
}

func cronJobOf(from *batchv1.CronJob) *observation.Workload {
	job := &from.Spec.JobTemplate.Spec
	workload := workloadOf(&from.ObjectMeta, &job.Template)
	workload.Schedule, workload.Paused = from.Spec.Schedule, ptr.Deref(from.Spec.Suspend, false)
	workload.BackoffLimit, workload.DeadlineSeconds = job.BackoffLimit, job.ActiveDeadlineSeconds
	return workload
}

// countsIfShown returns nil for a status that no controller has written, as in a
// manifest. Its zeros would say that no pod is available.
func countsIfShown(observedGeneration int64, counts observation.Counts) *observation.Counts {
	if observedGeneration == 0 && counts == (observation.Counts{Wanted: counts.Wanted}) {
		return nil
	}
	return &counts
}

// addCondition drops the message of a condition that is well, which changes for no reason worth keeping.
func addCondition(workload *observation.Workload, c observation.Condition) {
	holdsWhenWell := c.Type == string(appsv1.DeploymentAvailable) || c.Type == string(appsv1.DeploymentProgressing)
	if holdsWhenWell && c.Status == string(corev1.ConditionTrue) {
		c.Message = ""
	}
	workload.Conditions = append(workload.Conditions, c)
}

func amount(value *intstr.IntOrString) string {
	if value == nil {
		return ""
	}
	return value.String()
}
