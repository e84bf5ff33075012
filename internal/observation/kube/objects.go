package kube

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"

	"podline/internal/observation"
)

// NodeOf returns what is kept of a node.
func NodeOf(from *corev1.Node) *observation.Node {
	node := &observation.Node{
		Unschedulable:  from.Spec.Unschedulable,
		Zone:           cmp.Or(from.Labels[corev1.LabelTopologyZone], from.Labels[corev1.LabelFailureDomainBetaZone]),
		BootID:         from.Status.NodeInfo.BootID,
		KubeletVersion: from.Status.NodeInfo.KubeletVersion,
		Labels:         nilIfEmpty(from.Labels),
		Allocatable:    resourcesOf(from.Status.Allocatable),
	}
	for _, c := range from.Status.Conditions {
		node.Conditions = append(node.Conditions, conditionOf(string(c.Type), c.Status, c.LastTransitionTime, c.Reason, c.Message))
	}
	for _, taint := range from.Spec.Taints {
		node.Taints = append(node.Taints, taint.Key+":"+string(taint.Effect))
	}
	return node
}

// ServiceOf returns what is kept of a Service.
func ServiceOf(from *corev1.Service) *observation.Service {
	service := &observation.Service{
		Created:         observation.At(instantOf(from.CreationTimestamp)),
		Type:            string(cmp.Or(from.Spec.Type, corev1.ServiceTypeClusterIP)),
		Headless:        from.Spec.ClusterIP == corev1.ClusterIPNone,
		Selector:        nilIfEmpty(from.Spec.Selector),
		PublishNotReady: new(from.Spec.PublishNotReadyAddresses),
		Release:         releaseOf(from),
		Write:           writeOf(from),
		Owner:           controllerOf(&from.ObjectMeta),
		Host:            from.Annotations[hostsAnnotation],
	}
	if !service.Headless {
		service.ClusterIP = from.Spec.ClusterIP
	}
	for _, port := range from.Spec.Ports {
		target := port.TargetPort
		if target.IntVal == 0 && target.StrVal == "" {
			target.IntVal = port.Port
		}
		service.TargetPorts = append(service.TargetPorts, target.String())
		service.Ports = append(service.Ports, observation.ServicePort{
			Name: port.Name, Number: port.Port, Target: target.String(), Protocol: protocolOf(port.Protocol),
		})
	}
	return service
}
