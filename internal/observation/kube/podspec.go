package kube

import (
	"cmp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"podline/internal/observation"
)

const restartedAtAnnotation = "kubectl.kubernetes.io/restartedAt"

// PodSpecOf returns what is kept of a pod's metadata and spec.
func PodSpecOf(pod *corev1.Pod) *observation.PodSpec {
	spec := specOf(pod.Name, pod.Labels, &pod.Spec)
	spec.Created = observation.At(instantOf(pod.CreationTimestamp))
	spec.Owner = controllerOf(&pod.ObjectMeta)
	spec.MirrorUID = pod.Annotations[corev1.MirrorPodAnnotationKey]
	return spec
}

// TemplateOf returns what is kept of a workload's pod template.
func TemplateOf(template *corev1.PodTemplateSpec) *observation.PodSpec {
	spec := specOf("", template.Labels, &template.Spec)
	spec.RestartedAt = template.Annotations[restartedAtAnnotation]
	for i := range spec.Containers {
		container := &spec.Containers[i]
		container.Settings = fingerprintsIn(template.Annotations, container.Name+"/")
	}
	return spec
}

func specOf(name string, labels map[string]string, from *corev1.PodSpec) *observation.PodSpec {
	spec := &observation.PodSpec{
		Labels:        nilIfEmpty(labels),
		Node:          from.NodeName,
		RestartPolicy: string(cmp.Or(from.RestartPolicy, corev1.RestartPolicyAlways)),
		GraceSeconds:  from.TerminationGracePeriodSeconds,

		ServiceAccount:  from.ServiceAccountName,
		DeadlineSeconds: from.ActiveDeadlineSeconds,
		Volumes:         volumesOf(name, from),
		Configs:         configsOf(from),
		Placement:       placementOf(from),
		Priority:        ptr.Deref(from.Priority, 0),
	}
	if from.SchedulerName != corev1.DefaultSchedulerName {
		spec.Scheduler = from.SchedulerName
	}
	if from.Resources != nil {
		spec.Requests, spec.Limits = resourcesOf(from.Resources.Requests), resourcesOf(from.Resources.Limits)
	}
	for _, gate := range from.SchedulingGates {
		spec.SchedulingGates = append(spec.SchedulingGates, gate.Name)
	}
	for _, claim := range from.ResourceClaims {
		if claim.ResourceClaimName != nil {
			spec.DeviceClaims = append(spec.DeviceClaims, *claim.ResourceClaimName)
		} else if claim.ResourceClaimTemplateName != nil {
			spec.DeviceTemplates = append(spec.DeviceTemplates, *claim.ResourceClaimTemplateName)
		}
	}
	for _, secret := range from.ImagePullSecrets {
		spec.PullSecrets = append(spec.PullSecrets, secret.Name)
	}
	for _, gate := range from.ReadinessGates {
		spec.ReadinessGates = append(spec.ReadinessGates, string(gate.ConditionType))
	}
	for i := range from.InitContainers {
		container := &from.InitContainers[i]
		spec.Containers = append(spec.Containers, containerOf(container, initKind(container)))
	}
	for i := range from.Containers {
		spec.Containers = append(spec.Containers, containerOf(&from.Containers[i], observation.AppContainer))
	}
	for i := range from.EphemeralContainers {
		container := (*corev1.Container)(&from.EphemeralContainers[i].EphemeralContainerCommon)
		spec.Containers = append(spec.Containers, containerOf(container, observation.EphemeralContainer))
	}
	return spec
}

func initKind(container *corev1.Container) observation.ContainerKind {
	if policy := container.RestartPolicy; policy != nil && *policy == corev1.ContainerRestartPolicyAlways {
		return observation.SidecarContainer
	}
	return observation.InitContainer
}

func containerOf(from *corev1.Container, kind observation.ContainerKind) observation.Container {
	container := observation.Container{
		Name:      from.Name,
		Kind:      kind,
		Image:     from.Image,
		Requests:  resourcesOf(from.Resources.Requests),
		Limits:    resourcesOf(from.Resources.Limits),
		Liveness:  probeOf(from.LivenessProbe),
		Readiness: probeOf(from.ReadinessProbe),
		Startup:   probeOf(from.StartupProbe),
	}
	for _, port := range from.Ports {
		container.Ports = append(container.Ports, observation.Port{
			Name: port.Name, Number: port.ContainerPort, Protocol: protocolOf(port.Protocol), HostPort: port.HostPort,
		})
	}
	for _, rule := range from.RestartPolicyRules {
		container.RestartRules = append(container.RestartRules, restartRuleOf(rule))
	}
	if from.RestartPolicy != nil {
		container.RestartPolicy = string(*from.RestartPolicy)
	}
	if from.Lifecycle != nil {
		container.PostStart = hookOf(from.Lifecycle.PostStart)
		container.PreStop = hookOf(from.Lifecycle.PreStop)
	}
	return container
}

func protocolOf(protocol corev1.Protocol) string {
	if protocol == corev1.ProtocolTCP {
		return ""
	}
	return string(protocol)
}

func restartRuleOf(from corev1.ContainerRestartRule) observation.RestartRule {
	rule := observation.RestartRule{Action: string(from.Action)}
	if codes := from.ExitCodes; codes != nil {
		rule.Operator, rule.ExitCodes = string(codes.Operator), append(rule.ExitCodes, codes.Values...)
	}
	return rule
}

func resourcesOf(list corev1.ResourceList) observation.Resources {
	var resources observation.Resources
	if cpu, ok := list[corev1.ResourceCPU]; ok {
		resources.CPU = cpu.String()
	}
	if memory, ok := list[corev1.ResourceMemory]; ok {
		resources.Memory = memory.String()
	}
	return resources
}

// probeOf returns a probe's settings with the defaults filled in, or nil for nil.
func probeOf(from *corev1.Probe) *observation.Probe {
	if from == nil {
		return nil
	}
	probe := &observation.Probe{
		InitialDelaySeconds: from.InitialDelaySeconds,
		PeriodSeconds:       cmp.Or(from.PeriodSeconds, 10),
		TimeoutSeconds:      cmp.Or(from.TimeoutSeconds, 1),
		SuccessThreshold:    cmp.Or(from.SuccessThreshold, 1),
		FailureThreshold:    cmp.Or(from.FailureThreshold, 3),
		GraceSeconds:        from.TerminationGracePeriodSeconds,
	}
	switch {
	case from.HTTPGet != nil:
		get := from.HTTPGet
		path, _, hasQuery := strings.Cut(get.Path, "?")
		probe.Handler, probe.Host, probe.Port, probe.Path = httpHandler(get), get.Host, get.Port.String(), cmp.Or(path, "/")
		probe.Inexact = hasQuery || len(get.HTTPHeaders) > 0
	case from.TCPSocket != nil:
		probe.Handler, probe.Host, probe.Port = observation.TCPHandler, from.TCPSocket.Host, from.TCPSocket.Port.String()
	case from.GRPC != nil:
		probe.Handler, probe.Port = observation.GRPCHandler, strconv.Itoa(int(from.GRPC.Port))
		probe.Inexact = ptr.Deref(from.GRPC.Service, "") != ""
	case from.Exec != nil:
		probe.Handler = observation.ExecHandler
		probe.SetCommand(from.Exec.Command)
	}
	return probe
}

func httpHandler(get *corev1.HTTPGetAction) observation.Handler {
	if get.Scheme == corev1.URISchemeHTTPS {
		return observation.HTTPSHandler
	}
	return observation.HTTPHandler
}

func hookOf(from *corev1.LifecycleHandler) *observation.Hook {
	switch {
	case from == nil:
		return nil
	case from.Sleep != nil:
		return &observation.Hook{Handler: observation.SleepHandler, SleepSeconds: from.Sleep.Seconds}
	case from.Exec != nil:
		return &observation.Hook{Handler: observation.ExecHandler}
	case from.HTTPGet != nil:
		return &observation.Hook{Handler: httpHandler(from.HTTPGet)}
	case from.TCPSocket != nil:
		return &observation.Hook{Handler: observation.TCPHandler}
	}
	return &observation.Hook{}
}
