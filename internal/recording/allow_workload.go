package recording

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podline/internal/observation"
)

func allowedTemplate(from *corev1.PodTemplateSpec) corev1.PodTemplateSpec {
	return corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: from.Labels}, Spec: allowedPodSpec(&from.Spec)}
}

func allowedDeployment(from *appsv1.Deployment) *appsv1.Deployment {
	return &appsv1.Deployment{
		TypeMeta: typeOf("apps/v1", observation.DeploymentKind), ObjectMeta: allowedMeta(&from.ObjectMeta),
		Spec: appsv1.DeploymentSpec{
			Replicas: from.Spec.Replicas, MinReadySeconds: from.Spec.MinReadySeconds,
			Strategy: from.Spec.Strategy, Template: allowedTemplate(&from.Spec.Template),
		},
	}
}

func allowedReplicaSet(from *appsv1.ReplicaSet) *appsv1.ReplicaSet {
	return &appsv1.ReplicaSet{
		TypeMeta: typeOf("apps/v1", observation.ReplicaSetKind), ObjectMeta: allowedMeta(&from.ObjectMeta),
		Spec: appsv1.ReplicaSetSpec{
			Replicas: from.Spec.Replicas, MinReadySeconds: from.Spec.MinReadySeconds, Template: allowedTemplate(&from.Spec.Template),
		},
	}
}

func allowedStatefulSet(from *appsv1.StatefulSet) *appsv1.StatefulSet {
	return &appsv1.StatefulSet{
		TypeMeta: typeOf("apps/v1", observation.StatefulSetKind), ObjectMeta: allowedMeta(&from.ObjectMeta),
		Spec: appsv1.StatefulSetSpec{
			Replicas: from.Spec.Replicas, MinReadySeconds: from.Spec.MinReadySeconds,
			UpdateStrategy: from.Spec.UpdateStrategy, Template: allowedTemplate(&from.Spec.Template),
		},
		Status: appsv1.StatefulSetStatus{UpdateRevision: from.Status.UpdateRevision},
	}
}

func allowedDaemonSet(from *appsv1.DaemonSet) *appsv1.DaemonSet {
	return &appsv1.DaemonSet{
		TypeMeta: typeOf("apps/v1", observation.DaemonSetKind), ObjectMeta: allowedMeta(&from.ObjectMeta),
		Spec: appsv1.DaemonSetSpec{
			MinReadySeconds: from.Spec.MinReadySeconds, UpdateStrategy: from.Spec.UpdateStrategy, Template: allowedTemplate(&from.Spec.Template),
		},
	}
}

func allowedJobSpec(from *batchv1.JobSpec) batchv1.JobSpec {
	return batchv1.JobSpec{Parallelism: from.Parallelism, BackoffLimit: from.BackoffLimit, Template: allowedTemplate(&from.Template)}
}

func allowedJob(from *batchv1.Job) *batchv1.Job {
	return &batchv1.Job{
		TypeMeta: typeOf("batch/v1", observation.JobKind), ObjectMeta: allowedMeta(&from.ObjectMeta),
		Spec: allowedJobSpec(&from.Spec),
		Status: batchv1.JobStatus{Conditions: each(from.Status.Conditions, func(c batchv1.JobCondition) batchv1.JobCondition {
			return batchv1.JobCondition{
				Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime, Reason: c.Reason, Message: observation.Message(c.Message),
			}
		})},
	}
}

func allowedCronJob(from *batchv1.CronJob) *batchv1.CronJob {
	return &batchv1.CronJob{
		TypeMeta: typeOf("batch/v1", observation.CronJobKind), ObjectMeta: allowedMeta(&from.ObjectMeta),
		Spec: batchv1.CronJobSpec{
			Schedule: from.Spec.Schedule, JobTemplate: batchv1.JobTemplateSpec{Spec: allowedJobSpec(&from.Spec.JobTemplate.Spec)},
		},
	}
}
