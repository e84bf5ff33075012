package timeline

import (
	"cmp"
	"reflect"
	"slices"
	"time"

	"podline/internal/observation"
)

// podBuilder derives one pod from its record, a lane at a time.
type podBuilder struct {
	*Pod
	record   *record
	statuses []entry
	node     *Node // nil if not known
	watched  *coverage
	now      time.Time
}

func buildPod(r *record, pasts Pasts, owners *owners, watched *coverage, t *Timeline) *Pod {
	b := &podBuilder{
		Pod:      &Pod{Object: watched.newObject(r)},
		record:   r,
		statuses: r.of(observation.KindPodStatus),
		watched:  watched,
	}
	b.now = b.KnownUntil(t.Now)
	b.eventsOnly = len(b.statuses) == 0 && len(r.of(observation.KindPodSpec)) == 0
	b.takeSpec(owners)
	b.node = t.Node(b.Pod)
	b.takeLastState()
	b.addUnlistedContainers()
	b.attributeEvents()
	b.GoneAt = b.goneAt()
	b.Life = spanTo(b.firstSign(), known(b.GoneAt, forever))
	b.Conditions = buildConditions(b.statuses, func(e entry) []observation.Condition { return e.PodStatus.Conditions }, b.Life)
	b.Departure = b.departure()
	b.Endpoints = b.endpoints()
	b.ProbeSource, b.ProbeProblem = watched.probeSource(b.Pod)

	for _, c := range b.Containers {
		c.events = b.eventsOf(c)
		b.buildRuns(c)
		b.attachUsage(c)
		b.attachLimits(c)
		b.buildReadiness(c)
		b.buildProbes(c)
	}
	b.Throttling = b.throttling()
	for _, c := range b.Containers {
		b.judgeRuns(c)
		b.inferProbes(c)
		b.attachLogs(c)
		c.Rhythm = rhythm(c.Runs)
	}
	if past, isLong := pasts[b.UID]; isLong {
		b.takePast(past)
	}
	b.Status, b.Vitals = b.statusWord(), b.vitals()
	return b.Pod
}

func (b *podBuilder) takeSpec(owners *owners) {
	spec := observation.PodSpec{Partial: true}
	for _, e := range b.record.of(observation.KindPodSpec) {
		spec = overlay(spec, *e.PodSpec)
	}
	b.Owner, b.Node, b.Labels = spec.Owner, spec.Node, spec.Labels
	b.CreatedAt = known(spec.Created.Earliest, spec.Created.Latest)

	var template *observation.PodSpec
	b.Workload, template = owners.topmost(b.Pod, spec.Partial)
	if spec.Partial && template != nil && !slices.ContainsFunc(spec.Containers, isWhole) {
		spec = overlay(*template, spec)
	}
	b.spec, b.Partial = &spec, spec.Partial
	b.RestartPolicy, b.GraceSeconds, b.ReadinessGates = spec.RestartPolicy, spec.GraceSeconds, spec.ReadinessGates
	b.Controller = owners.between(b.Pod)
	b.Revision, b.controller = revisionOf(b.Pod), controllerOf(b.Pod)
	for _, volume := range spec.Volumes {
		if volume.Type == "persistentVolumeClaim" && volume.Source != "" {
			b.Claims = append(b.Claims, volume.Source)
		}
	}

	b.Containers = make([]*Container, len(spec.Containers))
	for i, c := range spec.Containers {
		b.Containers[i] = &Container{Name: c.Name, Kind: cmp.Or(c.Kind, observation.AppContainer), Spec: c}
	}
}

func isWhole(c observation.Container) bool { return !c.Partial }

// overlay returns the newer spec, with what it does not show taken from the older.
func overlay(older, newer observation.PodSpec) observation.PodSpec {
	if !newer.Partial {
		return newer
	}
	newer.Partial = older.Partial
	newer.Created = cmp.Or(newer.Created, older.Created)
	newer.Owner = cmp.Or(newer.Owner, older.Owner)
	newer.Node = cmp.Or(newer.Node, older.Node)
	newer.RestartPolicy = cmp.Or(newer.RestartPolicy, older.RestartPolicy)
	newer.GraceSeconds = cmp.Or(newer.GraceSeconds, older.GraceSeconds)
	newer.ServiceAccount = cmp.Or(newer.ServiceAccount, older.ServiceAccount)
	newer.Limits, newer.Requests = cmp.Or(newer.Limits, older.Limits), cmp.Or(newer.Requests, older.Requests)
	if newer.Volumes == nil {
		newer.Volumes = older.Volumes
	}
	if reflect.ValueOf(newer.Placement).IsZero() {
		newer.Placement = older.Placement
	}
	if newer.Labels == nil {
		newer.Labels = older.Labels
	}
	if newer.ReadinessGates == nil {
		newer.ReadinessGates = older.ReadinessGates
	}
	if len(older.Containers) > 0 && !slices.ContainsFunc(newer.Containers, isWhole) {
		newer.Containers = older.Containers
	}
	return newer
}

func (b *podBuilder) takeLastState() {
	for _, e := range b.statuses {
		status := e.PodStatus
		b.Phase, b.IP = cmp.Or(status.Phase, b.Phase), cmp.Or(status.IP, b.IP)
		b.deletion = cmp.Or(status.Deletion, b.deletion)
		if status.Listing != nil {
			b.Listings = append(b.Listings, Listing{At: e.Seen.Latest, Listing: *status.Listing})
		}
		if status.Listing == nil || status.Reason != "" {
			b.Reason, b.Message = status.Reason, status.Message
		}
	}
}

// addUnlistedContainers adds the containers that only a status or an event tells of.
func (b *podBuilder) addUnlistedContainers() {
	for _, e := range b.statuses {
		for _, status := range e.PodStatus.Containers {
			b.ensureContainer(status.Name, status.Kind)
		}
	}
	if !b.Partial {
		return
	}
	for _, e := range b.Events {
		if e.Container != "" {
			b.ensureContainer(e.Container, observation.AppContainer)
		}
	}
	logs := b.record.of(observation.KindLog)
	if len(b.Containers) == 0 && len(logs) > 0 {
		b.ensureContainer(logs[0].Log.Container, observation.AppContainer)
	}
	if len(b.Containers) == 0 && (len(b.Listings) > 0 || slices.ContainsFunc(b.Events, Event.aboutContainer)) {
		b.ensureContainer("", observation.AppContainer)
	}
}

func (b *podBuilder) ensureContainer(name string, kind observation.ContainerKind) {
	if b.Container(name) != nil || (name == "" && len(b.Containers) == 1) {
		return
	}
	if nameless := b.Container(""); nameless != nil && len(b.Containers) == 1 {
		nameless.Name, nameless.Spec.Name = name, name
		return
	}
	kind = cmp.Or(kind, observation.AppContainer)
	b.Containers = append(b.Containers, &Container{Name: name, Kind: kind, Spec: observation.Container{Partial: true, Name: name, Kind: kind}})
}

// statusOf returns a container's part of a pod status, or nil.
func (b *podBuilder) statusOf(c *Container, e entry) *observation.ContainerStatus {
	statuses := e.PodStatus.Containers
	for i := range statuses {
		if statuses[i].Name == c.Name || (statuses[i].Name == "" && len(b.Containers) == 1) {
			return &statuses[i]
		}
	}
	return nil
}

// firstSign returns when the pod was created or, failing that, the earliest time that it is known to have existed.
func (b *podBuilder) firstSign() time.Time {
	first := b.CreatedAt
	for _, e := range b.Events {
		first = earlier(first, e.From)
	}
	if !b.CreatedAt.IsZero() && !b.Partial {
		return b.CreatedAt
	}
	for _, e := range b.record.entries {
		first = earlier(first, e.Seen.Latest)
	}
	for _, e := range b.statuses {
		for _, condition := range e.PodStatus.Conditions {
			first = earlier(first, condition.Since)
		}
		for _, c := range e.PodStatus.Containers {
			if c.Running != nil {
				first = earlier(first, c.Running.StartedAt)
			}
			for _, ended := range []*observation.Termination{c.Terminated, c.Last} {
				if ended != nil {
					first = earlier(first, startOf(ended))
				}
			}
		}
	}
	return known(first, b.now)
}

// statusWord sums the pod's last state up as kubectl's STATUS column does.
func (b *podBuilder) statusWord() string {
	switch {
	case !b.GoneAt.IsZero():
		return "Deleted"
	case len(b.statuses) == 0:
		return ""
	}
	last := b.statuses[len(b.statuses)-1].PodStatus
	switch {
	case last.Listing != nil:
		return last.Listing.Status
	case last.Deletion != nil:
		return "Terminating"
	case last.Reason != "":
		return last.Reason
	case last.Phase == "Succeeded":
		return "Completed"
	case slices.ContainsFunc(last.Conditions, func(c observation.Condition) bool { return c.Reason == GatedStatus }):
		return GatedStatus
	}
	stillRuns := slices.ContainsFunc(last.Containers, func(c observation.ContainerStatus) bool {
		return c.Running != nil && cmp.Or(c.Kind, observation.AppContainer) == observation.AppContainer
	})
	word := last.Phase
	for _, c := range last.Containers {
		prefix := ""
		if c.Kind == observation.InitContainer {
			prefix = "Init:"
		}
		switch {
		case c.Waiting != nil && c.Waiting.Reason != "":
			return prefix + c.Waiting.Reason
		case c.Terminated == nil || c.Kind == observation.EphemeralContainer:
		case c.Terminated.Reason == "Completed" && prefix == "" && stillRuns:
			word = PartlyDoneStatus // unless another has failed
		case c.Terminated.Reason != "Completed" || prefix == "":
			return prefix + cmp.Or(c.Terminated.Reason, "Error")
		}
	}
	return word
}
