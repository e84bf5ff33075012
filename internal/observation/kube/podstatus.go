package kube

import (
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podline/internal/observation"
)

// PodStatusOf returns what is kept of a pod's status.
func PodStatusOf(pod *corev1.Pod) *observation.PodStatus {
	from := &pod.Status
	status := &observation.PodStatus{
		Phase:    string(from.Phase),
		Reason:   from.Reason,
		Message:  observation.Message(from.Message),
		IP:       from.PodIP,
		Deletion: deletionOf(&pod.ObjectMeta),
	}
	if len(from.Conditions) > 0 {
		status.Conditions = make([]observation.Condition, len(from.Conditions))
	}
	for i := range from.Conditions {
		c := &from.Conditions[i]
		status.Conditions[i] = conditionOf(string(c.Type), c.Status, c.LastTransitionTime, c.Reason, c.Message)
	}
	for i := range from.InitContainerStatuses {
		container := &from.InitContainerStatuses[i]
		status.Containers = append(status.Containers, ContainerStatusOf(container, initKindByName(pod, container.Name)))
	}
	for i := range from.ContainerStatuses {
		container := ContainerStatusOf(&from.ContainerStatuses[i], observation.AppContainer)
		container.MemoryLimit = unappliedMemoryLimit(pod, &from.ContainerStatuses[i])
		status.Containers = append(status.Containers, container)
	}
	for i := range from.EphemeralContainerStatuses {
		status.Containers = append(status.Containers, ContainerStatusOf(&from.EphemeralContainerStatuses[i], observation.EphemeralContainer))
	}
	return status
}

// unappliedMemoryLimit returns the limit that a container runs under if its spec has another, and otherwise "".
func unappliedMemoryLimit(pod *corev1.Pod, status *corev1.ContainerStatus) string {
	if status.Resources == nil {
		return ""
	}
	inForce, isLimited := status.Resources.Limits[corev1.ResourceMemory]
	for i := range pod.Spec.Containers {
		container := &pod.Spec.Containers[i]
		if isLimited && container.Name == status.Name && !inForce.Equal(container.Resources.Limits[corev1.ResourceMemory]) {
			return inForce.String()
		}
	}
	return ""
}

func initKindByName(pod *corev1.Pod, name string) observation.ContainerKind {
	for i := range pod.Spec.InitContainers {
		if container := &pod.Spec.InitContainers[i]; container.Name == name {
			return initKind(container)
		}
	}
	return observation.InitContainer
}

func deletionOf(meta *metav1.ObjectMeta) *observation.Deletion {
	if meta.DeletionTimestamp == nil {
		return nil
	}
	requested := meta.DeletionTimestamp.Time
	if grace := meta.DeletionGracePeriodSeconds; grace != nil {
		requested = requested.Add(-time.Duration(*grace) * time.Second)
	}
	deletion := &observation.Deletion{Requested: observation.At(requested), GraceSeconds: meta.DeletionGracePeriodSeconds}
	deletion.Finalizers = append(deletion.Finalizers, meta.Finalizers...)
	return deletion
}

func conditionOf(kind string, status corev1.ConditionStatus, since metav1.Time, reason, message string) observation.Condition {
	return observation.Condition{
		Type: kind, Status: string(status), Since: instantOf(since), Reason: reason, Message: observation.Message(message),
	}
}

// ContainerStatusOf returns what is kept of a container's status.
func ContainerStatusOf(from *corev1.ContainerStatus, kind observation.ContainerKind) observation.ContainerStatus {
	status := observation.ContainerStatus{
		Name:         from.Name,
		Kind:         kind,
		Ready:        new(from.Ready),
		Started:      from.Started,
		RestartCount: new(from.RestartCount),
		Last:         terminationOf(from.LastTerminationState.Terminated, ""),
	}
	switch state := &from.State; {
	case state.Terminated != nil:
		status.Terminated = terminationOf(state.Terminated, from.ContainerID)
	case state.Running != nil:
		status.Running = &observation.Running{ID: observation.ShortID(from.ContainerID), StartedAt: instantOf(state.Running.StartedAt)}
	case state.Waiting != nil:
		status.Waiting = WaitingOf(state.Waiting.Reason, state.Waiting.Message)
	}
	return status
}

func terminationOf(from *corev1.ContainerStateTerminated, containerID string) *observation.Termination {
	if from == nil {
		return nil
	}
	if from.ContainerID != "" {
		containerID = from.ContainerID
	}
	return &observation.Termination{
		ID:         observation.ShortID(containerID),
		StartedAt:  instantOf(from.StartedAt),
		FinishedAt: instantOf(from.FinishedAt),
		ExitCode:   new(from.ExitCode),
		Reason:     from.Reason,
		Message:    observation.Message(from.Message),
	}
}

// WaitingOf returns a waiting state, reducing a message such as "back-off 5m0s
// restarting failed container=…" to its delay.
func WaitingOf(reason, message string) *observation.Waiting {
	words := strings.SplitN(message, " ", 3)
	if reason == "CrashLoopBackOff" && len(words) == 3 {
		if delay, err := time.ParseDuration(words[1]); err == nil {
			return &observation.Waiting{Reason: reason, BackoffSeconds: int32(delay / time.Second)}
		}
	}
	return &observation.Waiting{Reason: reason, Message: observation.Message(message)}
}
