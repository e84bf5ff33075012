package diagnose

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"podline/internal/analysis/messages"
	"podline/internal/analysis/replay"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

type fields = map[string]any

// patchedKinds are those whose schema is known. The value says whether `kubectl patch` can change their pods.
var patchedKinds = map[string]bool{
	observation.DeploymentKind: true, observation.StatefulSetKind: true, observation.DaemonSetKind: true, observation.CronJobKind: true,
	observation.PodKind: false, observation.JobKind: false, observation.ReplicaSetKind: false,
}

// asWritten returns the container as its workload's template has it, and false if that
// is not known whole. A pod's own spec may have been rewritten by a mesh, or be out of date.
func (c container) asWritten() (observation.Container, bool) {
	containers := specsOf(c.pod.Pod)
	if w := c.pod.world.Workload(c.pod.Pod); w != nil {
		outOfDate := c.pod.Revision != "" && len(w.Revisions) > 0 && last(w.Revisions).Name != c.pod.Revision
		if w.Spec != nil && w.Spec.Template != nil {
			containers = w.Spec.Template.Containers
		} else if outOfDate {
			return observation.Container{}, false
		}
	}
	i := slices.IndexFunc(containers, func(written observation.Container) bool { return written.Name == c.Name })
	if i < 0 || containers[i].Partial || messages.IsMeshContainer(c.Name) {
		return observation.Container{}, false
	}
	return containers[i], true
}

// patch returns the patch that sets fields of the container in its pod's workload, or nil
// if there is no safe one. The change is made from the container as it is written now, and is nil if that needs none.
func (c container) patch(change func(written observation.Container) fields) *Patch {
	written, known := c.asWritten()
	if !known {
		return nil
	}
	target, changed := *cmp.Or(c.pod.Workload, &c.pod.Ref), change(written)
	// Replicas get the same patch, and its YAML takes longer than the rest of a finding.
	key, made := fmt.Sprintf("%q %q %q %#v", target, written.Name, written.Kind, changed), c.pod.judge.patches
	if made[key] == nil {
		made[key] = patchFor(target, written, changed)
	}
	return made[key]
}

func patchFor(target observation.Ref, c observation.Container, change fields) *Patch {
	// A strategic merge goes by the container's name.
	if change == nil || c.Name == "" {
		return nil
	}
	spec := fields{}
	addContainer(spec, c, change)
	return patchOf(target, spec)
}

func addContainer(spec fields, c observation.Container, change fields) {
	change["name"] = c.Name
	list := either(c.Kind == observation.SidecarContainer, "initContainers", "containers")
	others, _ := spec[list].([]fields)
	spec[list] = append(others, change)
}

// patchOf returns the patch that merges fields into a pod's spec, or its template's.
func patchOf(target observation.Ref, spec fields) *Patch {
	inPlace, known := patchedKinds[target.Kind]
	if !known {
		return nil
	}
	body := fields{"spec": spec}
	if target.Kind != observation.PodKind {
		body = fields{"spec": fields{"template": body}}
	}
	if target.Kind == observation.CronJobKind {
		body = fields{"spec": fields{"jobTemplate": body}}
	}
	text, err := yaml.Marshal(body)
	if err != nil {
		return nil // a command holds control characters, which YAML cannot
	}
	patch := &Patch{YAML: string(text)}
	if inPlace {
		kind, name := strings.ToLower(target.Kind), shellWord(target.Name, "NAME")
		patch.Command = kubectl(target.Namespace, "patch %s %s --patch-file patch.yaml", kind, name)
	}
	return patch
}

// ProbePatch returns the one patch that gives a workload's containers other probe settings, or nil if there
// is no safe one. The settings are by container. A probe that is new asks what the liveness probe does.
func ProbePatch(w *timeline.Workload, settings map[string]replay.Probes) *Patch {
	if w.Spec == nil || w.Spec.Template == nil {
		return nil
	}
	spec := fields{}
	for _, written := range w.Spec.Template.Containers {
		if settings[written.Name] == nil {
			continue
		}
		change := probeChanges(written, settings[written.Name])
		if len(change) == 0 || written.Partial {
			return nil
		}
		addContainer(spec, written, change)
	}
	if len(spec) == 0 {
		return nil
	}
	return patchOf(w.Ref, spec)
}

// probeChanges returns nil if a probe would have to be copied, and cannot be.
func probeChanges(written observation.Container, wanted replay.Probes) fields {
	change := fields{}
	for kind, probe := range wanted {
		was, set := written.Probe(kind), fields{}
		if was == nil {
			was, set = &observation.Probe{}, copyOf(written.Liveness)
		}
		if set == nil {
			return nil
		}
		for _, setting := range replay.Settings {
			if value := *setting.Of(probe); value != *setting.Of(was) {
				set[setting.Name] = value
			}
		}
		if len(set) > 0 {
			change[string(kind)+"Probe"] = set
		}
	}
	return change
}

// copyOf returns a probe that asks what the given one does, as Kubernetes writes it, or nil if it cannot be copied.
func copyOf(probe *observation.Probe) fields {
	if probe == nil || probe.Inexact || meshProbe.matches(":"+probe.Port+probe.Path) {
		return nil
	}
	handler := fields{"port": portValue(probe.Port)}
	if probe.Host != "" {
		handler["host"] = probe.Host
	}
	switch probe.Handler {
	case observation.HTTPSHandler:
		handler["scheme"], handler["path"] = "HTTPS", probe.Path
	case observation.HTTPHandler:
		handler["path"] = probe.Path
	case observation.ExecHandler:
		handler = fields{"command": probe.Command}
	}
	name := handlerNames[probe.Handler]
	if name == "" {
		return nil
	}
	copied := fields{name: handler}
	if probe.TimeoutSeconds > 1 {
		copied["timeoutSeconds"] = probe.TimeoutSeconds
	}
	return copied
}

var handlerNames = map[observation.Handler]string{
	observation.HTTPHandler: "httpGet", observation.HTTPSHandler: "httpGet",
	observation.TCPHandler: "tcpSocket", observation.GRPCHandler: "grpc", observation.ExecHandler: "exec",
}

func portValue(port string) any {
	if number, err := strconv.Atoi(port); err == nil {
		return number
	}
	return port
}

// withReadiness returns the change that adds a readiness probe. It asks what the liveness
// probe does or, failing that, the first declared TCP port. It is nil if there is neither.
func withReadiness(c observation.Container) fields {
	if c.Readiness != nil {
		return nil
	}
	if probe := copyOf(c.Liveness); probe != nil {
		return fields{"readinessProbe": probe}
	}
	if ports := tcpPorts(c); len(ports) > 0 {
		return fields{"readinessProbe": fields{"tcpSocket": fields{"port": ports[0].Number}}}
	}
	return nil
}

func tcpPorts(c observation.Container) []observation.Port {
	return pick.Where(c.Ports, func(port observation.Port) bool { return port.Protocol == "" })
}

func specsOf(p *timeline.Pod) []observation.Container {
	var specs []observation.Container
	for _, c := range p.Containers {
		specs = append(specs, c.Spec)
	}
	return specs
}
