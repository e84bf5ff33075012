package redact

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/resource"

	"podline/internal/analysis/diagnose"
	"podline/internal/observation"
)

// A treatment rewrites one text.
type treatment func(*redactor, string) string

var timeType = reflect.TypeFor[time.Time]()

// treatments is the allow-list: each field of text that is kept in some form, as TYPE.FIELD.
var treatments = byField(
	group{(*redactor).name, `
		Observation.Cluster Ref.Namespace Ref.Name Subject.Cluster Subject.Namespace Subject.Name
		PodSpec.Node PodSpec.ServiceAccount PodSpec.Scheduler PodSpec.PullSecrets Volume.Name Volume.Source ConfigUse.Name
		Container.Name Container.Image ContainerStatus.Name Probe.Host Node.Zone Workload.ClaimTemplates
		Relation.Namespace Relation.Name Release.Name Release.Namespace PodSpec.DeviceClaims PodSpec.DeviceTemplates
		Event.Container Endpoint.Service Endpoint.Slice ProbeCount.Container Log.Container Usage.Container Series.Container`},
	group{(*redactor).label, `
		Ref.UID Subject.UID PodSpec.MirrorUID Running.ID Termination.ID Node.BootID Event.Name Service.Host Workload.Hosts State.Hosts
		PodSpec.Labels Workload.Labels Node.Labels State.Labels Service.Selector Node.Taints PodSpec.ReadinessGates PodSpec.SchedulingGates Deletion.Finalizers
		Placement.NodeSelector Placement.NodeAffinity Placement.AntiAffinity Placement.Spread Placement.Tolerations
		PodStatus.IP Service.ClusterIP Endpoint.Address Log.Address Port.Name Probe.Port Probe.Path Probe.Command
		Relation.Selector Relation.Port Relation.Via State.Group Service.TargetPorts ServicePort.Name ServicePort.Target Workload.Revision Workload.CurrentRevision`},
	group{(*redactor).term, `
		Ref.Kind Subject.Kind ConfigUse.Kind Volume.Type Container.Kind ContainerStatus.Kind Container.Settings
		PodSpec.RestartPolicy Container.RestartPolicy RestartRule.Action RestartRule.Operator Port.Protocol ServicePort.Protocol
		Probe.Handler Hook.Handler ProbeCount.Probe Latency.Probe Line.Measure PodStatus.Phase PodStatus.Reason
		Condition.Status Condition.Reason Waiting.Reason Termination.Reason Listing.Status Event.Type Event.Reason Event.Source
		Endpoint.State Service.Type Workload.Strategy Workload.MaxSurge Workload.MaxUnavailable Workload.Schedule
		Relation.Verb Relation.Kind Coverage.Resource Coverage.Source Release.Tool Log.Ports Log.LocalPorts Write.By Write.ScaledBy`},
	group{(*redactor).message, `PodStatus.Message Condition.Message Waiting.Message Termination.Message Event.Message Coverage.Problem`},
	group{(*redactor).nothing, `Log.Text`},
	group{(*redactor).reason, `Log.Reason`},
	group{(*redactor).conditionType, `Condition.Type`},
	group{(*redactor).quantity, `Resources.CPU Resources.Memory ContainerStatus.MemoryLimit`},
	group{(*redactor).version, `Node.KubeletVersion`},
	group{(*redactor).timestamp, `PodSpec.RestartedAt`},
)

type group struct {
	treat  treatment
	fields string
}

func byField(groups ...group) map[string]treatment {
	table := map[string]treatment{}
	for _, g := range groups {
		for field := range strings.FieldsSeq(g.fields) {
			table[field] = g.treat
		}
	}
	return table
}

// finish rewrites the fields whose treatment depends on another's value.
func (r *redactor) finish(original, rewritten any) {
	if r.learning {
		return
	}
	switch to := rewritten.(type) {
	case *observation.Termination:
		if isProgramsOwn(original.(observation.Termination)) {
			to.Message = ""
		}
	case *observation.State:
		to.Fields = r.stateFields(original.(observation.State).Fields)
	}
}

func (r *redactor) stateFields(from map[string]string) map[string]string {
	to := make(map[string]string, len(from))
	for _, path := range slices.Sorted(maps.Keys(from)) {
		treat := (*redactor).term
		switch {
		case strings.HasPrefix(path, observation.HardPrefix), strings.HasPrefix(path, observation.UsedPrefix), strings.HasSuffix(path, ".storage"):
			treat = (*redactor).quantity
		case strings.HasSuffix(strings.ToLower(path), "name"), path == observation.ClaimNamespaceField, path == observation.VolumeSelectorField:
			treat = (*redactor).label
		case path == observation.MissingField:
			treat = (*redactor).label
		case path == observation.DeletionField:
			treat = (*redactor).timestamp
		case strings.Contains(from[path], " "):
			treat = (*redactor).message
		}
		to[r.term(path)] = treat(r, from[path])
	}
	return to
}

func (r *redactor) quantity(text string) string {
	if _, err := resource.ParseQuantity(text); err != nil {
		return ""
	}
	return text
}

// version leaves out a vendor's suffix.
func (*redactor) version(text string) string { return release.FindString(text) }

func (*redactor) timestamp(text string) string {
	if _, err := time.Parse(time.RFC3339, text); err != nil {
		return ""
	}
	return text
}

// isProgramsOwn reports whether a run wrote its own message. The runtime writes that of one that it could not start or find.
func isProgramsOwn(ended observation.Termination) bool {
	return !slices.Contains([]string{"StartError", "ContainerCannotRun", "ContainerStatusUnknown"}, ended.Reason)
}

func (*redactor) nothing(string) string { return "" }

// reason keeps one of Podline's own words.
func (*redactor) reason(text string) string {
	if slices.ContainsFunc(diagnose.Rules, func(rule *diagnose.Rule) bool { return slices.Contains(rule.Reasons, text) }) {
		return text
	}
	return ""
}
