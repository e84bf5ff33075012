package truth

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"podline/internal/observation"
)

const (
	namespace = "shop"
	startTime = 4 * time.Second // from a container's start until it is ready
	stopTime  = 2 * time.Second // from a pod's deletion until it is gone
)

var labels = map[string]string{"app": "web"}

// A cluster plays the controllers and the kubelet for one Deployment behind one
// Service, and remembers what really happened.
type cluster struct {
	api    *apiServer
	random *rand.Rand

	deployment *appsv1.Deployment
	replicaSet *appsv1.ReplicaSet // the one that is wanted
	sets       []*appsv1.ReplicaSet
	config     *corev1.ConfigMap
	slice      *discoveryv1.EndpointSlice
	pods       []*pod // all that there ever were
	events     map[string]*corev1.Event

	// recordsWrites is false for a cluster whose objects have lost their managedFields.
	recordsWrites bool

	scales   []scale
	rollouts []time.Time // to revision 2, 3 and so on
	edits    []time.Time
	moments  []moment // one for each second
}

type scale struct {
	at time.Time
	to int32
}

// A moment is how the Service listed each pod, by name.
type moment struct {
	at        time.Time
	listed    map[string]observation.EndpointState
	available int32
}

func (m moment) serving() bool {
	return slices.Contains(slices.Collect(maps.Values(m.listed)), observation.EndpointReady)
}

type pod struct {
	*corev1.Pod
	runs              []run
	restartAt         time.Time
	deletedAt, goneAt time.Time
}

type run struct {
	start, end time.Time
	exitCode   int32
}

func metaOf(name string, owner object) metav1.ObjectMeta {
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID("uid-" + name), Labels: labels, CreationTimestamp: metav1.Now()}
	if owner != nil {
		meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GetObjectKind().GroupVersionKind())}
	}
	return meta
}

func newCluster(random *rand.Rand) *cluster {
	c := &cluster{api: newAPIServer(), random: random, events: map[string]*corev1.Event{}, recordsWrites: random.IntN(2) == 0}
	probe := &corev1.Probe{ProbeHandler: corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"check"}}}, PeriodSeconds: 2}
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: labels},
		Spec:       corev1.PodSpec{RestartPolicy: "Always", Containers: []corev1.Container{{Name: "app", Image: "web:1", ReadinessProbe: probe}}},
	}
	settings := &corev1.ConfigMapEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: "web"}}
	template.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: settings}}
	c.config = &corev1.ConfigMap{ObjectMeta: metaOf("web", nil), Data: map[string]string{"mode": "first"}}
	c.write(c.config)
	c.deployment = &appsv1.Deployment{ObjectMeta: metaOf("web", nil), Spec: appsv1.DeploymentSpec{Replicas: new(int32(1)), Template: template}}
	c.write(c.deployment)
	c.want(c.newReplicaSet())
	c.api.put(&corev1.Service{ObjectMeta: metaOf("web", nil), Spec: corev1.ServiceSpec{Selector: labels}})
	c.slice = &discoveryv1.EndpointSlice{ObjectMeta: metaOf("web-x", nil)}
	c.slice.Labels = map[string]string{discoveryv1.LabelServiceName: "web"}
	c.scale(1)
	return c
}

// play lets time pass. If it is eventful, containers crash and the Deployment is scaled and changed.
func (c *cluster) play(length time.Duration, eventful bool) {
	for range length / time.Second {
		for _, p := range c.pods {
			c.advance(p, eventful)
		}
		replicas := c.random.Int32N(3)
		if eventful && c.random.IntN(90) == 0 && replicas != *c.deployment.Spec.Replicas {
			c.scale(replicas)
		}
		if eventful {
			c.changeByChance()
		}
		c.syncCounts()
		c.syncSlice()
		time.Sleep(time.Second)
	}
}

func (c *cluster) scale(replicas int32) {
	before := int32(len(c.wanted()))
	c.scales = append(c.scales, scale{time.Now(), replicas})
	c.deployment.Spec.Replicas, c.replicaSet.Spec.Replicas = &replicas, &replicas
	c.write(c.deployment)
	c.api.put(c.replicaSet)
	direction := "up"
	if replicas < before {
		direction = "down"
	}
	message := fmt.Sprintf("Scaled %s replica set %s from %d to %d", direction, c.replicaSet.Name, before, replicas)
	c.report(c.deployment, "Normal", "ScalingReplicaSet", message)
	for range replicas - before {
		c.createPod()
	}
	for _, p := range c.wanted()[replicas:] {
		c.deletePod(p)
	}
}

func (c *cluster) wanted() []*pod {
	return slices.DeleteFunc(slices.Clone(c.pods), func(p *pod) bool { return !p.deletedAt.IsZero() })
}

func (c *cluster) deleteDeployment() {
	c.api.remove(c.deployment)
	c.deployment.DeletionTimestamp = new(metav1.Now())
	for _, set := range c.sets {
		c.api.remove(set)
	}
	for _, p := range c.wanted() {
		c.deletePod(p)
	}
}

func (c *cluster) createPod() {
	p := &pod{Pod: &corev1.Pod{ObjectMeta: metaOf(fmt.Sprint(c.replicaSet.Name, "-", len(c.pods)), c.replicaSet), Spec: c.replicaSet.Spec.Template.Spec}}
	p.Spec.NodeName = "node"
	p.Status = corev1.PodStatus{Phase: corev1.PodRunning, ContainerStatuses: []corev1.ContainerStatus{{Name: "app"}}}
	c.pods = append(c.pods, p)
	p.setReady(false)
	c.start(p)
}

func (c *cluster) deletePod(p *pod) {
	const grace = 30
	p.deletedAt = time.Now()
	p.DeletionTimestamp = new(metav1.NewTime(p.deletedAt.Add(grace * time.Second)))
	p.DeletionGracePeriodSeconds = new(int64(grace))
	c.api.put(p.Pod)
	c.report(c.replicaSet, "Normal", "SuccessfulDelete", "Deleted pod: "+p.Name)
	if p.status().State.Running != nil {
		c.report(p.Pod, "Normal", "Killing", "Stopping container app")
	}
}

func (c *cluster) advance(p *pod, mayCrash bool) {
	status := p.status()
	switch {
	case !p.goneAt.IsZero():
	case !p.deletedAt.IsZero():
		if time.Since(p.deletedAt) >= stopTime {
			c.removePod(p)
		}
	case status.State.Running == nil:
		if !time.Now().Before(p.restartAt) {
			status.RestartCount++
			c.start(p)
		}
	case !status.Ready:
		if time.Since(status.State.Running.StartedAt.Time) >= startTime {
			p.setReady(true)
			c.api.put(p.Pod)
		}
	case mayCrash && c.random.IntN(40) == 0:
		c.crash(p)
	}
}

func (c *cluster) start(p *pod) {
	p.runs = append(p.runs, run{start: time.Now()})
	p.status().State = corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
	p.status().Started = new(true)
	c.api.put(p.Pod)
	c.report(p.Pod, "Normal", "Started", "Started container app")
}

func (c *cluster) crash(p *pod) {
	p.exit(1, "Error")
	c.api.put(p.Pod)
	status := p.status()
	status.LastTerminationState = status.State
	status.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	p.restartAt = time.Now().Add(10 * time.Second << c.random.IntN(3))
	c.api.put(p.Pod)
	c.report(p.Pod, "Warning", "BackOff", "Back-off restarting failed container app in pod "+p.Name)
}

func (c *cluster) removePod(p *pod) {
	if p.status().State.Running != nil {
		p.exit(0, "Completed")
	}
	p.goneAt = time.Now()
	c.api.remove(p.Pod)
}

func (p *pod) status() *corev1.ContainerStatus { return &p.Status.ContainerStatuses[0] }

func (p *pod) exit(code int32, reason string) {
	last := &p.runs[len(p.runs)-1]
	last.end, last.exitCode = time.Now(), code
	p.status().State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: reason, StartedAt: metav1.NewTime(last.start), FinishedAt: metav1.Now(),
	}}
	p.status().Started = new(false)
	if p.status().Ready {
		p.setReady(false)
	}
}

func (p *pod) setReady(ready bool) {
	holds := corev1.ConditionFalse
	if ready {
		holds = corev1.ConditionTrue
	}
	p.status().Ready = ready
	p.Status.Conditions = []corev1.PodCondition{
		{Type: corev1.PodReady, Status: holds, LastTransitionTime: metav1.Now()},
		{Type: corev1.ContainersReady, Status: holds, LastTransitionTime: metav1.Now()},
	}
}

// report makes an Event, or counts one more of the same.
func (c *cluster) report(about object, eventType, reason, message string) {
	key := about.GetName() + message
	event := c.events[key]
	if event == nil {
		kind := about.GetObjectKind().GroupVersionKind().Kind
		event = &corev1.Event{
			ObjectMeta:     metaOf(fmt.Sprint("event-", len(c.events)), nil),
			InvolvedObject: corev1.ObjectReference{Kind: kind, Namespace: namespace, Name: about.GetName(), UID: about.GetUID()},
			Type:           eventType, Reason: reason, Message: message, FirstTimestamp: metav1.Now(),
		}
		if kind == observation.PodKind {
			event.InvolvedObject.FieldPath = "spec.containers{app}"
		}
		c.events[key] = event
	}
	event.Count++
	event.LastTimestamp = metav1.Now()
	c.api.put(event)
}

func (c *cluster) syncSlice() {
	listed := map[string]observation.EndpointState{}
	c.slice.Endpoints = nil
	for _, p := range c.pods {
		switch {
		case !p.goneAt.IsZero():
			continue
		case !p.deletedAt.IsZero():
			listed[p.Name] = observation.EndpointTerminating
		case p.status().Ready:
			listed[p.Name] = observation.EndpointReady
		default:
			listed[p.Name] = observation.EndpointNotReady
		}
		isReady := listed[p.Name] == observation.EndpointReady
		c.slice.Endpoints = append(c.slice.Endpoints, discoveryv1.Endpoint{
			Addresses:  []string{"10.0.0.1"},
			Conditions: discoveryv1.EndpointConditions{Ready: &isReady, Terminating: new(!p.deletedAt.IsZero())},
			TargetRef:  &corev1.ObjectReference{Kind: observation.PodKind, Namespace: namespace, Name: p.Name, UID: p.UID},
		})
	}
	if len(c.moments) == 0 || !maps.Equal(listed, c.moments[len(c.moments)-1].listed) {
		c.api.put(c.slice)
	}
	c.moments = append(c.moments, moment{time.Now(), listed, c.deployment.Status.AvailableReplicas})
}
