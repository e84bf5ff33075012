package diagnose

import (
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"podline/internal/observation"
)

type fields = map[string]any

// patch returns the patch that sets fields of the container in its pod's workload.
func (c container) patch(change fields) *Patch {
	target := c.pod.Ref
	if c.pod.Workload != nil {
		target = *c.pod.Workload
	}
	return patchFor(target, c.Spec, change)
}

func patchFor(target observation.Ref, c observation.Container, change fields) *Patch {
	if c.Name == "" {
		return nil // a strategic merge goes by the container's name
	}
	change["name"] = c.Name
	containers := "containers"
	if c.Kind == observation.SidecarContainer {
		containers = "initContainers"
	}
	body := fields{"spec": fields{containers: []fields{change}}}
	if target.Kind != observation.PodKind {
		body = fields{"spec": fields{"template": body}}
	}
	if target.Kind == observation.CronJobKind {
		body = fields{"spec": fields{"jobTemplate": body}}
	}
	text, err := yaml.Marshal(body)
	if err != nil {
		panic(err) // maps of strings and numbers always encode
	}
	patch := &Patch{YAML: string(text)}
	switch target.Kind {
	case observation.DeploymentKind, observation.StatefulSetKind, observation.DaemonSetKind, observation.CronJobKind:
		patch.Command = kubectl(target.Namespace, "patch %s %s --patch-file patch.yaml", strings.ToLower(target.Kind), shellWord(target.Name, "NAME"))
	}
	return patch
}

// sameCheck returns a probe's handler as Kubernetes writes it, asking the given port, or nil if it is not known.
func sameCheck(probe *observation.Probe, port string) fields {
	var portValue any = port
	if number, err := strconv.Atoi(port); err == nil {
		portValue = number
	}
	switch probe.Handler {
	case observation.HTTPHandler:
		return fields{"httpGet": fields{"path": probe.Path, "port": portValue}}
	case observation.HTTPSHandler:
		return fields{"httpGet": fields{"path": probe.Path, "port": portValue, "scheme": "HTTPS"}}
	case observation.TCPHandler:
		return fields{"tcpSocket": fields{"port": portValue}}
	case observation.GRPCHandler:
		return fields{"grpc": fields{"port": portValue}}
	case observation.ExecHandler:
		return fields{"exec": fields{"command": probe.Command}}
	}
	return nil
}

// readinessProbeFor returns a readiness probe that asks what the liveness probe
// does or, failing that, the first declared port. It is nil if there is neither.
func readinessProbeFor(c observation.Container) fields {
	var check fields
	if c.Liveness != nil {
		check = sameCheck(c.Liveness, c.Liveness.Port)
	}
	if check == nil && len(c.Ports) > 0 {
		check = fields{"tcpSocket": fields{"port": c.Ports[0].Number}}
	}
	if check == nil {
		return nil
	}
	return fields{"readinessProbe": check}
}
