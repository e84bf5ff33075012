package backend

import (
	"fmt"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/observation"
)

// A cluster records into a fixture as a collector would, at the fixture's time.
type cluster struct {
	*fixture
	t       tester
	version uint64
}

func (f *fixture) cluster(t tester) *cluster { return &cluster{fixture: f, t: t} }

func (c *cluster) now() time.Time { return c.store.Now() }

func (c *cluster) wait(d time.Duration) {
	c.set(c.now().Add(d))
	c.tell()
}

// tell stores observations, and the coverage from the epoch until now.
func (c *cluster) tell(observations ...observation.Observation) {
	c.t.Helper()
	for _, resource := range []observation.Resource{observation.PodsResource, observation.EventsResource, observation.SlicesResource} {
		observations = append(observations, observation.Observation{
			Subject:  observation.Ref{Kind: observation.ClusterKind, Name: "lab"},
			Coverage: &observation.Coverage{Resource: resource, From: epoch, To: c.now()},
		})
	}
	for i := range observations {
		c.version++
		observations[i].Cluster, observations[i].Seen, observations[i].Version = "lab", observation.At(c.now()), c.version
	}
	cursor := &observation.Cursor{Cluster: "lab", Resource: observation.PodsResource, CoveredFrom: epoch, Contact: c.now()}
	must(c.t, c.store.Append(c.t.Context(), observation.Batch{Observations: observations, Cursor: cursor}))
	must(c.t, c.store.Flush(c.t.Context()))
}

func (c *cluster) summarise() { must(c.t, c.Summarise(c.t.Context())) }

type pod struct {
	*cluster
	ref      observation.Ref
	restarts int32
	started  time.Time
	last     *observation.Termination
}

// start starts a pod of a StatefulSet, on node-1.
func (c *cluster) start(namespace, workload string, ordinal int) *pod {
	return c.startUnder(namespace, workload, ordinal, observation.Ref{Kind: observation.StatefulSetKind, Name: workload})
}

func (c *cluster) startUnder(namespace, workload string, ordinal int, owner observation.Ref) *pod {
	name := fmt.Sprintf("%s-%d", workload, ordinal)
	p := &pod{cluster: c, started: c.now(), ref: observation.Ref{Kind: observation.PodKind, Namespace: namespace, Name: name, UID: fmt.Sprint(name, "@", c.version)}}
	c.tell(observation.Observation{Subject: p.ref, PodSpec: &observation.PodSpec{
		Created: observation.At(c.now()), Labels: map[string]string{"app": workload}, Node: "node-1", RestartPolicy: "Always",
		Owner:      &owner,
		Containers: []observation.Container{{Name: "app", Kind: observation.AppContainer}},
	}}, p.status(true))
	return p
}

func (p *pod) status(ready bool) observation.Observation {
	return observation.Observation{Subject: p.ref, PodStatus: &observation.PodStatus{
		Phase:      "Running",
		Conditions: []observation.Condition{{Type: "Ready", Status: map[bool]string{true: "True", false: "False"}[ready], Since: p.now()}},
		Containers: []observation.ContainerStatus{{
			Name: "app", Kind: observation.AppContainer, Ready: &ready, RestartCount: new(p.restarts), Last: p.last,
			Running: &observation.Running{ID: fmt.Sprint(p.restarts), StartedAt: p.started},
		}},
	}}
}

// runOutOfMemory has the container killed and started again.
func (p *pod) runOutOfMemory() { p.tell(p.outOfMemory()) }

func (p *pod) outOfMemory() observation.Observation { return p.restart("OOMKilled", 137) }

// crash has the container exit with a log, and start again.
func (p *pod) crash(log string) {
	p.tell(p.restart("Error", 1))
	p.log(log)
}

func (p *pod) restart(reason string, code int32) observation.Observation {
	p.last = &observation.Termination{ID: fmt.Sprint(p.restarts), StartedAt: p.started, FinishedAt: p.now(), ExitCode: &code, Reason: reason}
	p.restarts++
	p.started = p.now()
	return p.status(true)
}

func (p *pod) warn(reason, message string) {
	at := observation.At(p.now())
	p.tell(observation.Observation{Subject: p.ref, Event: &observation.Event{
		Name: fmt.Sprint(p.ref.Name, ".", p.version), Type: "Warning", Reason: reason, Message: message, First: at, Last: at, Count: 1,
	}})
}

func (p *pod) log(text string) {
	p.tell(observation.Observation{Subject: p.ref, Log: &observation.Log{Container: "app", StartedAt: p.last.StartedAt, Text: text}})
}

func (p *pod) remove() { p.tell(observation.Observation{Subject: p.ref, Gone: &observation.Gone{}}) }

func (p *pod) subject() document.Subject {
	return document.Subject{Kind: observation.PodKind, Namespace: p.ref.Namespace, Name: p.ref.Name}
}

func ref(kind, namespace, name string) observation.Ref {
	return observation.Ref{Kind: kind, Namespace: namespace, Name: name}
}

// scale tells of a StatefulSet that wants some pods and has some.
func (c *cluster) scale(namespace, name string, wanted, available int32) {
	c.tell(observation.Observation{Subject: ref(observation.StatefulSetKind, namespace, name), Workload: &observation.Workload{
		Created: observation.At(epoch), Replicas: &wanted, Template: &observation.PodSpec{Labels: map[string]string{"app": name}},
		Counts: &observation.Counts{Wanted: wanted, Existing: available, Ready: available, Available: available},
	}})
}

// expose makes a Service that selects the workload of its name.
func (c *cluster) expose(namespace, name string) {
	c.tell(observation.Observation{
		Subject: ref(observation.ServiceKind, namespace, name),
		Service: &observation.Service{Created: observation.At(c.now()), Selector: map[string]string{"app": name}},
	})
}

func (p *pod) endpoint(service string, state observation.EndpointState) {
	p.tell(observation.Observation{Subject: p.ref, Endpoint: &observation.Endpoint{Service: service, Slice: service, State: state}})
}
