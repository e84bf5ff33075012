package standin

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// stamp is a time as the API gives it, in whole seconds.
func stamp(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }

func metadata(namespace, name, uid string, version uint64, created time.Time) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(uid), ResourceVersion: strconv.FormatUint(version, 10), CreationTimestamp: stamp(created)}
}

func ownedBy(version schema.GroupVersion, kind, name, uid string) []metav1.OwnerReference {
	return []metav1.OwnerReference{{APIVersion: version.String(), Kind: kind, Name: name, UID: types.UID(uid), Controller: new(true)}}
}

// What Podline has to decode and then drops gives a pod its usual size of about 4 KB.
var (
	environment = func() (env []corev1.EnvVar) {
		for i := range 12 {
			env = append(env, corev1.EnvVar{Name: fmt.Sprintf("SETTING_%d", i), Value: fmt.Sprintf("some-value-of-setting-%d", i)})
		}
		return env
	}()
	managedFields = []metav1.ManagedFieldsEntry{managedBy("kube-controller-manager"), managedBy("kubelet")}

	probe = &corev1.Probe{
		ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/healthz", Port: intstr.FromInt32(8080), Scheme: "HTTP"}},
		PeriodSeconds: int32(period.Seconds()), TimeoutSeconds: 1, SuccessThreshold: 1, FailureThreshold: 3,
	}
	requests = corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("128Mi")}
)

func managedBy(manager string) metav1.ManagedFieldsEntry {
	return metav1.ManagedFieldsEntry{
		Manager: manager, Operation: "Update", APIVersion: "v1", FieldsType: "FieldsV1",
		FieldsV1: &metav1.FieldsV1{Raw: []byte("{" + strings.Repeat(`"f:someField":{},`, 70) + `".":{}}`)},
	}
}

func (r *replicaSet) image() string {
	return "registry.example/" + r.name + ":1." + strconv.Itoa(r.revision)
}

func (r *replicaSet) template() corev1.PodTemplateSpec {
	t := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": r.name, "team": r.namespace, "tier": "backend", "pod-template-hash": r.hash}},
		Spec: corev1.PodSpec{
			RestartPolicy: corev1.RestartPolicyAlways, TerminationGracePeriodSeconds: new(int64(30)), ServiceAccountName: "default", SchedulerName: "default-scheduler",
			Containers: []corev1.Container{{
				Name: "app", Image: r.image(), Env: environment, Ports: []corev1.ContainerPort{{ContainerPort: 8080, Protocol: "TCP"}},
				LivenessProbe: probe, ReadinessProbe: probe, Resources: corev1.ResourceRequirements{Requests: requests},
			}},
		},
	}
	if r.rich != nil {
		t.Spec.Containers[0].Env = r.rich.environment
	}
	if r.hasSidecar() {
		t.Spec.Containers = append(t.Spec.Containers, corev1.Container{Name: sidecar, Image: sidecarImage, Resources: corev1.ResourceRequirements{Requests: requests}})
	}
	return t
}

func (r *replicaSet) annotations() map[string]string {
	return map[string]string{"deployment.kubernetes.io/revision": strconv.Itoa(r.revision)}
}

func (r *replicaSet) object() *appsv1.ReplicaSet {
	o := &appsv1.ReplicaSet{
		ObjectMeta: metadata(r.namespace, r.fullName(), r.uid, r.version, r.created),
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(r.replicas), Template: r.template()},
	}
	o.OwnerReferences, o.Annotations = ownedBy(appsv1.SchemeGroupVersion, "Deployment", r.name, r.workload.uid), r.annotations()
	if r.rich != nil {
		o.Status = appsv1.ReplicaSetStatus{Replicas: r.counts.existing, ReadyReplicas: r.counts.ready, AvailableReplicas: r.counts.ready}
	}
	return o
}

func (d *workload) deployment() *appsv1.Deployment {
	o := &appsv1.Deployment{
		ObjectMeta: metadata(d.namespace, d.name, d.uid, d.version, d.created),
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(len(d.pods))), Template: d.current.template(), Strategy: appsv1.DeploymentStrategy{Type: "RollingUpdate"}},
	}
	delete(o.Spec.Template.Labels, "pod-template-hash")
	o.Annotations = d.current.annotations()
	if d.rich != nil {
		o.Generation, o.Status = d.generation+1, d.status()
	}
	if d.isOperated() {
		o.OwnerReferences = ownedBy(cacheKind.GroupVersion(), cacheKind.Kind, d.name, "cache-of-"+d.uid)
	}
	return o
}

func (d *workload) service() *corev1.Service {
	return &corev1.Service{
		ObjectMeta: metadata(d.namespace, d.name, d.serviceUID, 1, d.created),
		Spec: corev1.ServiceSpec{
			Type: corev1.ServiceTypeClusterIP, Selector: map[string]string{"app": d.name},
			Ports: []corev1.ServicePort{{Port: 80, TargetPort: intstr.FromInt32(8080)}},
		},
	}
}

func (s *slice) object() *discoveryv1.EndpointSlice {
	name := s.name + "-" + s.suffix
	o := &discoveryv1.EndpointSlice{ObjectMeta: metadata(s.namespace, name, name, s.version, s.created), AddressType: discoveryv1.AddressTypeIPv4}
	o.Labels, o.Endpoints = map[string]string{discoveryv1.LabelServiceName: s.name}, make([]discoveryv1.Endpoint, len(s.members))
	for i, p := range s.members {
		o.Endpoints[i] = discoveryv1.Endpoint{
			Addresses: []string{p.ip}, NodeName: &p.node.name,
			Conditions: discoveryv1.EndpointConditions{Ready: new(p.serves()), Serving: new(p.serves()), Terminating: new(p.state >= terminating)},
			TargetRef:  &corev1.ObjectReference{Kind: "Pod", Namespace: p.namespace, Name: p.name, UID: types.UID(p.uid)},
		}
	}
	return o
}

func (p *pod) object() *corev1.Pod {
	template := p.template()
	o := &corev1.Pod{ObjectMeta: metadata(p.namespace, p.name, p.uid, p.version, p.created), Spec: template.Spec}
	o.Labels, o.ManagedFields, o.Spec.NodeName = template.Labels, managedFields, p.node.name
	o.OwnerReferences = ownedBy(appsv1.SchemeGroupVersion, "ReplicaSet", p.fullName(), p.replicaSet.uid)
	if p.state >= terminating {
		o.DeletionTimestamp, o.DeletionGracePeriodSeconds = new(stamp(p.deleted.Add(30*time.Second))), new(int64(30))
	}
	o.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{Type: corev1.PodScheduled, Status: "True", LastTransitionTime: stamp(p.created)}}}
	if p.state == scheduled {
		return o
	}
	container := p.containerStatus()
	readiness := corev1.PodCondition{Status: "True", LastTransitionTime: stamp(p.changed)}
	if !container.Ready || p.node.isLost {
		readiness.Status, readiness.Reason, readiness.Message = "False", "ContainersNotReady", "containers with unready status: [app]"
	}
	for _, kind := range []corev1.PodConditionType{corev1.PodReadyToStartContainers, corev1.PodInitialized} {
		o.Status.Conditions = append(o.Status.Conditions, corev1.PodCondition{Type: kind, Status: "True", LastTransitionTime: stamp(p.created)})
	}
	for _, readiness.Type = range []corev1.PodConditionType{corev1.PodReady, corev1.ContainersReady} {
		o.Status.Conditions = append(o.Status.Conditions, readiness)
	}
	if o.Status.ContainerStatuses = []corev1.ContainerStatus{container}; p.state > creating {
		o.Status.Phase, o.Status.PodIP = corev1.PodRunning, p.ip
	}
	if p.hasSidecar() {
		o.Status.ContainerStatuses = append(o.Status.ContainerStatuses, p.sidecarStatus())
	}
	if p.evicted {
		o.Status.Conditions = append(o.Status.Conditions, corev1.PodCondition{
			Type: corev1.DisruptionTarget, Status: "True", Reason: "EvictionByEvictionAPI", Message: "Eviction API: evicting", LastTransitionTime: stamp(p.deleted),
		})
	}
	return o
}

const sidecar, sidecarImage = "proxy", "registry.example/proxy:2.4"

// sidecarStart is when a pod's sidecar began. It never restarts.
func (p *pod) sidecarStart() time.Time { return p.created.Add(3 * time.Second) }

func (p *pod) sidecarStatus() corev1.ContainerStatus {
	c := corev1.ContainerStatus{Name: sidecar, Image: sidecarImage, ContainerID: p.containerID(-2), Started: new(false)}
	switch p.state {
	case creating:
		c.ContainerID, c.State.Waiting = "", &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case removed:
		c.State.Terminated = &corev1.ContainerStateTerminated{
			Reason: "Completed", StartedAt: stamp(p.sidecarStart()), FinishedAt: stamp(p.deleted.Add(5 * time.Second)), ContainerID: c.ContainerID,
		}
	default:
		c.Ready, c.Started, c.State.Running = true, new(true), &corev1.ContainerStateRunning{StartedAt: stamp(p.sidecarStart())}
	}
	return c
}

func (p *pod) containerID(run int32) string {
	return fmt.Sprintf("containerd://%s%020d%08x", p.uid, 0, uint32(run+1)*0x9e3779b1)
}

func (p *pod) containerStatus() corev1.ContainerStatus {
	c := corev1.ContainerStatus{Name: "app", Image: p.image(), RestartCount: p.restarts, ContainerID: p.containerID(p.restarts), Started: new(false)}
	ended := func(run int32, r lastRun) *corev1.ContainerStateTerminated {
		reason := map[bool]string{true: "Completed", false: "Error"}[r.code == 0]
		return &corev1.ContainerStateTerminated{ExitCode: r.code, Reason: reason, StartedAt: stamp(r.started), FinishedAt: stamp(r.ended), ContainerID: p.containerID(run)}
	}
	lastRunNumber := p.restarts - 1
	switch {
	case p.state == creating:
		c.ContainerID, c.State.Waiting = "", &corev1.ContainerStateWaiting{Reason: "ContainerCreating"}
	case p.state == backingOff || p.started.IsZero():
		lastRunNumber = p.restarts
		c.State.Waiting = &corev1.ContainerStateWaiting{
			Reason: "CrashLoopBackOff", Message: "back-off 5m0s restarting failed container=app pod=" + p.name + "_" + p.namespace + "(" + p.uid + ")",
		}
	case p.state == removed:
		c.State.Terminated = ended(p.restarts, lastRun{p.started, p.deleted.Add(5 * time.Second), 0})
	default:
		c.Ready, c.Started, c.State.Running = p.state >= ready, new(true), &corev1.ContainerStateRunning{StartedAt: stamp(p.started)}
	}
	if !p.last.ended.IsZero() {
		c.LastTerminationState.Terminated = ended(lastRunNumber, p.last)
	}
	return c
}

func (p *pod) event(reason string, e *eventCount, now time.Time, version uint64) *corev1.Event {
	name := p.name + "." + strconv.FormatInt(e.first.UnixNano()+int64(len(reason))+int64(reason[0])<<8, 16)
	o := &corev1.Event{
		ObjectMeta:     metadata(p.namespace, name, name, version, e.first),
		InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: p.namespace, Name: p.name, UID: types.UID(p.uid), FieldPath: "spec.containers{app}"},
		Type:           "Normal", Reason: reason, Count: e.count, FirstTimestamp: stamp(e.first), LastTimestamp: stamp(now),
		Source: corev1.EventSource{Component: "kubelet", Host: p.node.name},
	}
	switch reason {
	case "Scheduled":
		o.InvolvedObject.FieldPath, o.Source = "", corev1.EventSource{Component: "default-scheduler"}
		o.Message = "Successfully assigned " + p.namespace + "/" + p.name + " to " + p.node.name
	case "Pulled":
		o.Message = `Container image "` + p.image() + `" already present on machine`
	case "Created":
		o.Message = "Created container: app"
	case "Started":
		o.Message = "Started container app"
	case "Stopping":
		o.Reason, o.Message = "Killing", "Stopping container app"
	case "Killing":
		o.Message = "Container app failed liveness probe, will be restarted"
	case "Unhealthy":
		o.Type, o.Message = "Warning", "Liveness probe failed: HTTP probe failed with statuscode: 503"
	case "Unready":
		o.Type, o.Reason, o.Message = "Warning", "Unhealthy", "Readiness probe failed: HTTP probe failed with statuscode: 503"
	case "BackOff":
		o.Type, o.Message = "Warning", "Back-off restarting failed container app in pod "+p.name+"_"+p.namespace+"("+p.uid+")"
	}
	return o
}
