package standin

import (
	"fmt"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
)

// A cronJob runs every hour, and always succeeds.
type cronJob struct {
	namespace, name, uid string
	created              time.Time
	version              uint64
	jobs                 []*job // the last three, as Kubernetes keeps
}

type job struct {
	*cronJob
	name, uid, podName, podUID, node string
	began, started, ended            time.Time
	version, podVersion              uint64
}

func (w *World) addCronJob() {
	n := len(w.cronJobs)
	c := &cronJob{namespace: fmt.Sprintf("team-%d", n%w.config.Namespaces), name: fmt.Sprintf("report-%d", n), uid: w.uid(), created: w.start.Add(-time.Minute), version: 1}
	w.cronJobs = append(w.cronJobs, c)
	w.every(w.upTo(time.Hour), time.Hour, func() { w.runJob(c) })
}

func (w *World) runJob(c *cronJob) {
	const history = 3
	j := &job{cronJob: c, name: fmt.Sprintf("%s-%d", c.name, w.now.Unix()/60), uid: w.uid(), podUID: w.uid(), began: w.now}
	j.podName, j.node = j.name+"-"+w.suffix(5), w.nodes[w.random.IntN(len(w.nodes))].name
	c.jobs = append(c.jobs, j)
	w.tellJob(watch.Added, j)
	w.after(3*time.Second, func() {
		j.started = w.now
		w.tellJob(watch.Modified, j)
	})
	w.after(20*time.Second+w.upTo(time.Minute), func() {
		j.ended = w.now
		w.tellJob(watch.Modified, j)
		if oldest := c.jobs[0]; len(c.jobs) > history {
			c.jobs = c.jobs[1:]
			w.tellJob(watch.Deleted, oldest)
		}
	})
}

func (w *World) tellJob(change watch.EventType, j *job) {
	w.notify(observation.JobsResource, change, &j.version, func() runtime.Object { return j.object() })
	w.notify(observation.PodsResource, change, &j.podVersion, func() runtime.Object { return j.pod() })
	w.notify(observation.CronJobsResource, watch.Modified, &j.cronJob.version, func() runtime.Object { return j.cronJob.object() })
}

func (c *cronJob) jobSpec() batchv1.JobSpec {
	return batchv1.JobSpec{Completions: new(int32(1)), Parallelism: new(int32(1)), BackoffLimit: new(int32(6)), Template: corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		RestartPolicy: corev1.RestartPolicyNever, TerminationGracePeriodSeconds: new(int64(30)),
		Containers: []corev1.Container{{Name: "report", Image: "registry.example/report:3", Env: environment, Resources: corev1.ResourceRequirements{Requests: requests}}},
	}}}
}

func (c *cronJob) object() *batchv1.CronJob {
	o := &batchv1.CronJob{ObjectMeta: metadata(c.namespace, c.name, c.uid, c.version, c.created)}
	o.Spec = batchv1.CronJobSpec{Schedule: "@hourly", JobTemplate: batchv1.JobTemplateSpec{Spec: c.jobSpec()}}
	for _, j := range c.jobs {
		if o.Status.LastScheduleTime = new(stamp(j.began)); j.ended.IsZero() {
			o.Status.Active = append(o.Status.Active, corev1.ObjectReference{Kind: "Job", Name: j.name})
		} else {
			o.Status.LastSuccessfulTime = new(stamp(j.ended))
		}
	}
	return o
}

func (j *job) object() *batchv1.Job {
	o := &batchv1.Job{ObjectMeta: metadata(j.namespace, j.name, j.uid, j.version, j.began), Spec: j.jobSpec()}
	o.OwnerReferences = ownedBy(batchv1.SchemeGroupVersion, "CronJob", j.cronJob.name, j.cronJob.uid)
	if o.Status = (batchv1.JobStatus{StartTime: new(stamp(j.began)), Active: 1}); !j.ended.IsZero() {
		o.Status.Active, o.Status.Succeeded, o.Status.CompletionTime = 0, 1, new(stamp(j.ended))
		o.Status.Conditions = []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: "True", LastTransitionTime: stamp(j.ended)}}
	}
	return o
}

func (j *job) pod() *corev1.Pod {
	o := &corev1.Pod{ObjectMeta: metadata(j.namespace, j.podName, j.podUID, j.podVersion, j.began), Spec: j.jobSpec().Template.Spec}
	o.Labels, o.ManagedFields, o.Spec.NodeName = map[string]string{"job-name": j.name}, managedFields, j.node
	o.OwnerReferences = ownedBy(batchv1.SchemeGroupVersion, "Job", j.name, j.uid)
	c := corev1.ContainerStatus{Name: "report", Image: o.Spec.Containers[0].Image, ContainerID: "containerd://" + j.podUID}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: "False", LastTransitionTime: stamp(j.began)}
	switch {
	case j.started.IsZero():
		o.Status.Phase, c.ContainerID, c.State.Waiting = corev1.PodPending, "", &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case j.ended.IsZero():
		o.Status.Phase, c.Ready, c.State.Running = corev1.PodRunning, true, &corev1.ContainerStateRunning{StartedAt: stamp(j.started)}
		ready.Status, ready.LastTransitionTime = "True", stamp(j.started)
	default:
		o.Status.Phase, ready.Reason, ready.LastTransitionTime = corev1.PodSucceeded, "PodCompleted", stamp(j.ended)
		c.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed", StartedAt: stamp(j.started), FinishedAt: stamp(j.ended), ContainerID: c.ContainerID}
	}
	o.Status.ContainerStatuses = []corev1.ContainerStatus{c}
	o.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodScheduled, Status: "True", LastTransitionTime: stamp(j.began)}, ready}
	return o
}
