package paste

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"podline/internal/observation"
)

// kindMarks gives the keys that only one kind's description has, most particular first.
var kindMarks = []struct {
	kind string
	keys []string
}{
	{observation.CronJobKind, []string{"Schedule", "Concurrency Policy"}},
	{observation.JobKind, []string{"Parallelism", "Completions", "Pods Statuses", "Backoff Limit"}},
	{observation.DeploymentKind, []string{"StrategyType", "RollingUpdateStrategy", "NewReplicaSet", "MinReadySeconds"}},
	{observation.DaemonSetKind, []string{"Desired Number of Nodes Scheduled"}},
	{observation.StatefulSetKind, []string{"Update Strategy", "Volume Claims"}},
	{observation.ReplicaSetKind, []string{"Pods Status"}},
	{observation.QuotaKind, []string{quotaKey}},
	{observation.StorageClassKind, []string{"IsDefaultClass", "VolumeBindingMode"}},
	{observation.VolumeKind, []string{"Reclaim Policy"}},
	{observation.ClaimKind, []string{"StorageClass", "Used By"}},
	{observation.NodeKind, []string{"Roles", "Taints", "Unschedulable", "System Info"}},
	{observation.ServiceKind, []string{"Endpoints", "TargetPort", "Session Affinity", "Subsets", "NotReadyAddresses", "AddressType"}},
}

func (d *description) isOfOtherKind() bool {
	return d.fields.has("API Version", "Reference", "Rules")
}

// kind returns "" for text that merely has some of a description's keys.
func (d *description) kind(commanded string, events []*observation.Event) string {
	for _, mark := range kindMarks {
		if d.fields.has(mark.keys...) && len(d.fields)+len(d.members) > 1 {
			return mark.kind
		}
	}
	switch {
	case d.isOfOtherKind():
		return ""
	case slices.ContainsFunc(d.conditions, func(c conditionRow) bool { return c.ofNode }):
		return observation.NodeKind
	case d.inTemplate:
		return cmp.Or(commanded, observation.DeploymentKind)
	case d.showsPod():
		return observation.PodKind
	case d.fields.has("Selector") && d.fields.has("Name", "Type", "Port"):
		return cmp.Or(commanded, observation.ServiceKind)
	case commanded == observation.ServiceKind && d.fields.has("Selector"), commanded == observation.PodKind && d.fields.has("Labels"):
		return commanded
	case d.fields.has("Name") && len(events) > 0:
		return cmp.Or(commanded, subjectKind(events[0]))
	}
	return ""
}

func (d *description) sighting(commanded string, events []*observation.Event, now time.Time) *sighting {
	kind := d.kind(commanded, events)
	if kind == "" {
		return nil
	}
	seen := &sighting{
		ref:    observation.Ref{Kind: kind, Namespace: d.fields.word("Namespace"), Name: d.fields.word("Name")},
		events: events, described: true, form: describedForm,
	}
	if named, one := commonSubject(kind, events); one && agree(seen.ref.Name, named.Name) {
		seen.ref = fillRef(seen.ref, named)
	}

	switch observation.ClassOf(kind) {
	case observation.PodClass:
		seen.spec, seen.status = d.podSpec(), d.podStatus(now)
		seen.defaultContainer = d.fields.annotation("Annotations", defaultContainerAnnotation)
	case observation.NodeClass:
		seen.node = d.node()
		for _, row := range d.conditions {
			seen.heartbeat = latest(seen.heartbeat, row.heartbeat)
		}
	case observation.ServiceClass:
		d.setService(seen)
	case observation.StateClass, observation.UnknownClass:
		seen.state, seen.users = d.state(kind), strings.Fields(d.fields.text("Used By"))
	default:
		seen.workload, seen.counts = d.workload(kind), d.counts()
	}
	return seen
}

func zoneIn(labels map[string]string) string {
	return cmp.Or(labels[corev1.LabelTopologyZone], labels[corev1.LabelFailureDomainBetaZone])
}

func (d *description) node() *observation.Node {
	labels := labelsIn(d.fields.text("Labels"))
	node := &observation.Node{
		Conditions:     d.conditionList(),
		Unschedulable:  d.fields.word("Unschedulable") == "true",
		Zone:           zoneIn(labels),
		BootID:         d.fields.word("Boot ID"),
		KubeletVersion: d.fields.word("Kubelet Version"),
		Labels:         labels,
		Allocatable:    d.fields.resources("Allocatable"),
		Requested:      d.fields.resources("Allocated resources"),
	}
	for taint := range strings.FieldsSeq(d.fields.text("Taints")) {
		if keyAndValue, effect, ok := strings.Cut(taint, ":"); ok {
			key, _, _ := strings.Cut(keyAndValue, "=")
			node.Taints = append(node.Taints, key+":"+effect)
		}
	}
	return node
}

func (d *description) setService(seen *sighting) {
	if d.fields.has("Endpoints", "Subsets", "Addresses", "NotReadyAddresses") {
		seen.slice = &slice{members: d.members}
	}
	if d.fields.has("AddressType") {
		seen.setSlice(cmp.Or(labelsIn(d.fields.text("Labels"))["kubernetes.io/service-name"], observation.MakerName(seen.ref.Name)), d.members)
		return
	}
	if !d.fields.has("Selector", "Type") {
		return
	}
	seen.service = &observation.Service{
		Type:      d.fields.word("Type"),
		Headless:  d.fields.word("IP") == corev1.ClusterIPNone,
		ClusterIP: addressIn(d.fields.word("IP")),
		Selector:  labelsIn(d.fields.text("Selector")),
	}
	for _, match := range describedTarget.FindAllStringSubmatch(d.fields.text("TargetPort"), -1) {
		seen.service.TargetPorts = append(seen.service.TargetPorts, match[1])
	}
	ports := describedPort.FindAllStringSubmatch(d.fields.text("Port"), -1)
	for i, match := range ports {
		port := observation.ServicePort{Name: known(match[1]), Number: orZero(number(match[2])), Protocol: protocol(match[3])}
		if len(seen.service.TargetPorts) == len(ports) {
			port.Target = seen.service.TargetPorts[i]
		}
		seen.service.Ports = append(seen.service.Ports, port)
	}
}

var (
	describedPort = regexp.MustCompile(`(?:([^\s/]+) +)?(\d+)/([A-Z]+)`)

	// Some versions of kubectl print a port's name as "%!d(string=http)".
	describedTarget = regexp.MustCompile(`([\w-]+)\)?/[A-Z]+`)
)
