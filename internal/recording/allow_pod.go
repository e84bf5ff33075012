package recording

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"podline/internal/observation"
)

func allowedPod(from *corev1.Pod) *corev1.Pod {
	pod := &corev1.Pod{
		TypeMeta: typeOf("v1", observation.PodKind), ObjectMeta: allowedMeta(&from.ObjectMeta),
		Spec: allowedPodSpec(&from.Spec), Status: allowedPodStatus(&from.Status),
	}
	pod.Labels = from.Labels
	return pod
}

func allowedPodSpec(from *corev1.PodSpec) corev1.PodSpec {
	return corev1.PodSpec{
		NodeName: from.NodeName, RestartPolicy: from.RestartPolicy, ReadinessGates: from.ReadinessGates,
		TerminationGracePeriodSeconds: from.TerminationGracePeriodSeconds,

		InitContainers: each(from.InitContainers, allowedContainer),
		Containers:     each(from.Containers, allowedContainer),
		EphemeralContainers: each(from.EphemeralContainers, func(c corev1.EphemeralContainer) corev1.EphemeralContainer {
			kept := allowedContainer(corev1.Container(c.EphemeralContainerCommon))
			return corev1.EphemeralContainer{EphemeralContainerCommon: corev1.EphemeralContainerCommon(kept)}
		}),
	}
}

func allowedContainer(from corev1.Container) corev1.Container {
	container := corev1.Container{
		Name: from.Name, Image: from.Image, RestartPolicy: from.RestartPolicy,
		Ports: each(from.Ports, func(p corev1.ContainerPort) corev1.ContainerPort {
			return corev1.ContainerPort{Name: p.Name, ContainerPort: p.ContainerPort}
		}),
		Resources: corev1.ResourceRequirements{
			Requests: allowedResources(from.Resources.Requests), Limits: allowedResources(from.Resources.Limits),
		},
		LivenessProbe:  allowedProbe(from.LivenessProbe),
		ReadinessProbe: allowedProbe(from.ReadinessProbe),
		StartupProbe:   allowedProbe(from.StartupProbe),
	}
	if hooks := from.Lifecycle; hooks != nil {
		container.Lifecycle = &corev1.Lifecycle{PostStart: allowedHook(hooks.PostStart), PreStop: allowedHook(hooks.PreStop)}
	}
	return container
}

func allowedResources(from corev1.ResourceList) corev1.ResourceList {
	kept := corev1.ResourceList{}
	for name, quantity := range from {
		if name == corev1.ResourceCPU || name == corev1.ResourceMemory {
			kept[name] = quantity
		}
	}
	return kept
}

func allowedProbe(from *corev1.Probe) *corev1.Probe {
	if from == nil {
		return nil
	}
	probe := &corev1.Probe{
		InitialDelaySeconds: from.InitialDelaySeconds, PeriodSeconds: from.PeriodSeconds, TimeoutSeconds: from.TimeoutSeconds,
		SuccessThreshold: from.SuccessThreshold, FailureThreshold: from.FailureThreshold,
		TerminationGracePeriodSeconds: from.TerminationGracePeriodSeconds,
	}
	switch {
	case from.HTTPGet != nil:
		path, _, _ := strings.Cut(from.HTTPGet.Path, "?")
		probe.HTTPGet = &corev1.HTTPGetAction{Scheme: from.HTTPGet.Scheme, Port: from.HTTPGet.Port, Path: path}
	case from.TCPSocket != nil:
		probe.TCPSocket = &corev1.TCPSocketAction{Port: from.TCPSocket.Port}
	case from.GRPC != nil:
		probe.GRPC = &corev1.GRPCAction{Port: from.GRPC.Port}
	case from.Exec != nil:
		probe.Exec = &corev1.ExecAction{Command: each(from.Exec.Command, observation.Message)}
	}
	return probe
}

func allowedHook(from *corev1.LifecycleHandler) *corev1.LifecycleHandler {
	if from == nil {
		return nil
	}
	hook := &corev1.LifecycleHandler{Sleep: from.Sleep}
	switch {
	case from.Exec != nil:
		hook.Exec = &corev1.ExecAction{}
	case from.HTTPGet != nil:
		hook.HTTPGet = &corev1.HTTPGetAction{Scheme: from.HTTPGet.Scheme}
	case from.TCPSocket != nil:
		hook.TCPSocket = &corev1.TCPSocketAction{}
	}
	return hook
}

func allowedPodStatus(from *corev1.PodStatus) corev1.PodStatus {
	return corev1.PodStatus{
		Phase: from.Phase, Reason: from.Reason, Message: observation.Message(from.Message), PodIP: from.PodIP,
		Conditions: each(from.Conditions, func(c corev1.PodCondition) corev1.PodCondition {
			return corev1.PodCondition{
				Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime, Reason: c.Reason, Message: observation.Message(c.Message),
			}
		}),
		InitContainerStatuses:      each(from.InitContainerStatuses, allowedContainerStatus),
		ContainerStatuses:          each(from.ContainerStatuses, allowedContainerStatus),
		EphemeralContainerStatuses: each(from.EphemeralContainerStatuses, allowedContainerStatus),
	}
}

func allowedContainerStatus(from corev1.ContainerStatus) corev1.ContainerStatus {
	return corev1.ContainerStatus{
		Name: from.Name, ContainerID: from.ContainerID, Ready: from.Ready, Started: from.Started, RestartCount: from.RestartCount,
		State: allowedState(from.State), LastTerminationState: allowedState(from.LastTerminationState),
	}
}

func allowedState(from corev1.ContainerState) corev1.ContainerState {
	state := corev1.ContainerState{Running: from.Running}
	if waiting := from.Waiting; waiting != nil {
		state.Waiting = &corev1.ContainerStateWaiting{Reason: waiting.Reason, Message: observation.Message(waiting.Message)}
	}
	if end := from.Terminated; end != nil {
		state.Terminated = &corev1.ContainerStateTerminated{
			ContainerID: end.ContainerID, StartedAt: end.StartedAt, FinishedAt: end.FinishedAt,
			ExitCode: end.ExitCode, Reason: end.Reason, Message: observation.Message(end.Message),
		}
	}
	return state
}
