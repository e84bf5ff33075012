package kube

// This file is the table of the API's fields that the converters read. A watch decodes
// no others, and a recording holds no others.
//
// A path names fields as JSON does, and passes through lists. One that ends at a struct
// keeps all of it, and one that ends in ".{}" keeps only that it is there. What follows a
// map is one of its keys, or with a final "*" the start of some.

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
)

// under returns paths as they are named from the parent of a field.
func under(field string, paths ...string) []string {
	longer := make([]string, len(paths))
	for i, path := range paths {
		longer[i] = field + "." + path
	}
	return longer
}

func fields(paths ...string) []string { return paths }

// What most kinds have.
var (
	identityPaths  = under("metadata", "name", "namespace", "uid", "resourceVersion", "creationTimestamp")
	conditionPaths = under("status.conditions", "type", "status", "lastTransitionTime", "reason", "message")
	resourcePaths  = under("resources", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")
)

// A container's spec.
var (
	probePaths = fields(
		"initialDelaySeconds", "periodSeconds", "timeoutSeconds", "successThreshold", "failureThreshold",
		"terminationGracePeriodSeconds", "tcpSocket", "grpc", "exec.command",
		"httpGet.scheme", "httpGet.host", "httpGet.port", "httpGet.path", "httpGet.httpHeaders.name",
	)
	hookPaths = fields("sleep", "exec.{}", "httpGet.scheme", "tcpSocket.{}")

	containerPaths = slices.Concat(
		fields("name", "image", "restartPolicy", "restartPolicyRules"),
		under("ports", "name", "containerPort", "protocol", "hostPort"),
		resourcePaths,
		under("livenessProbe", probePaths...),
		under("readinessProbe", probePaths...),
		under("startupProbe", probePaths...),
		under("lifecycle.postStart", hookPaths...),
		under("lifecycle.preStop", hookPaths...),
		under("env.valueFrom", "configMapKeyRef.name", "secretKeyRef.name"),
		under("envFrom", "configMapRef.name", "secretRef.name"),
	)
	privateContainerPaths = fields("command", "args", "env", "envFrom", "volumeMounts")
)

// A pod's spec, and a template.
var (
	volumePaths = slices.Concat(
		fields("name", "persistentVolumeClaim.claimName", "configMap.name", "secret.secretName"),
		under("projected.sources", "configMap.name", "secret.name"),
		presenceOf(volumeTypes),
	)
	podSpecPaths = slices.Concat(
		fields("nodeName", "restartPolicy", "terminationGracePeriodSeconds", "activeDeadlineSeconds", "readinessGates"),
		fields("serviceAccountName", "imagePullSecrets", "schedulerName", "schedulingGates", "nodeSelector"),
		fields("priority", "resourceClaims"),
		fields("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"),
		under("affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution", "labelSelector", "topologyKey"),
		under("topologySpreadConstraints", "labelSelector", "topologyKey", "whenUnsatisfiable"),
		under("tolerations", "key", "effect", "tolerationSeconds"),
		resourcePaths,
		under("volumes", volumePaths...),
		under("initContainers", containerPaths...),
		under("containers", containerPaths...),
		under("ephemeralContainers", containerPaths...),
	)
	templatePaths = slices.Concat(
		under("metadata", "labels", "annotations."+restartedAtAnnotation, "annotations."+fingerprintPrefix+"*", "annotations."+hostsAnnotation),
		under("spec", podSpecPaths...),
	)
	privateTemplatePaths = slices.Concat(
		fields("spec.volumes"),
		under("spec.initContainers", privateContainerPaths...),
		under("spec.containers", privateContainerPaths...),
	)
)

func presenceOf(structs []string) (paths []string) {
	for _, name := range structs {
		paths = append(paths, name+".{}")
	}
	return paths
}

// A pod.
var (
	containerStatePaths = slices.Concat(
		fields("running", "waiting.reason", "waiting.message"),
		under("terminated", "containerID", "startedAt", "finishedAt", "exitCode", "reason", "message"),
	)
	containerStatusPaths = slices.Concat(
		fields("name", "containerID", "ready", "started", "restartCount", "resources.limits.memory"),
		under("state", containerStatePaths...),
		under("lastState", containerStatePaths...),
	)
	podPaths = slices.Concat(
		under("metadata", "labels", "ownerReferences", "annotations."+corev1.MirrorPodAnnotationKey),
		under("metadata", "deletionTimestamp", "deletionGracePeriodSeconds", "finalizers"),
		under("spec", podSpecPaths...),
		under("status", "phase", "reason", "message", "podIP"),
		conditionPaths,
		under("status.initContainerStatuses", containerStatusPaths...),
		under("status.containerStatuses", containerStatusPaths...),
		under("status.ephemeralContainerStatuses", containerStatusPaths...),
	)
)

// Events, slices, Services and nodes.
var (
	eventPaths = fields(
		"involvedObject", "type", "reason", "message", "source.component", "reportingComponent",
		"firstTimestamp", "lastTimestamp", "count", "eventTime", "series",
	)
	slicePaths = slices.Concat(
		fields("metadata.labels."+discoveryv1.LabelServiceName, "addressType"),
		under("endpoints", "addresses", "conditions", "targetRef"),
	)
	servicePaths = slices.Concat(
		fields("metadata.ownerReferences", "metadata.annotations."+hostsAnnotation),
		originPaths,
		under("spec", "type", "clusterIP", "selector", "publishNotReadyAddresses"),
		under("spec.ports", "name", "port", "targetPort", "protocol"),
	)
	nodePaths = slices.Concat(
		fields("metadata.labels", "spec.unschedulable", "spec.taints.key", "spec.taints.effect"),
		under("status", "nodeInfo.bootID", "nodeInfo.kubeletVersion", "allocatable.cpu", "allocatable.memory"),
		conditionPaths,
	)
)

// Workloads, besides their templates.
var (
	workloadPaths = under("metadata",
		"labels", "ownerReferences", "annotations."+RevisionAnnotation, "annotations."+appsv1.DeprecatedTemplateGeneration)

	replicaSetPaths = slices.Concat(
		under("spec", "replicas", "minReadySeconds"),
		under("status", "observedGeneration", "replicas", "readyReplicas", "availableReplicas"),
		conditionPaths,
	)
	deploymentPaths  = slices.Concat(replicaSetPaths, fields("spec.strategy", "spec.paused", "status.updatedReplicas"))
	statefulSetPaths = slices.Concat(
		replicaSetPaths,
		under("spec", "updateStrategy", "podManagementPolicy", "ordinals", "volumeClaimTemplates.metadata.name"),
		under("status", "updatedReplicas", "updateRevision", "currentRevision"),
	)
	daemonSetPaths = slices.Concat(
		under("spec", "minReadySeconds", "updateStrategy"),
		under("status", "observedGeneration", "desiredNumberScheduled", "currentNumberScheduled"),
		under("status", "updatedNumberScheduled", "numberReady", "numberAvailable"),
		conditionPaths,
	)
	jobPaths     = slices.Concat(under("spec", "parallelism", "backoffLimit", "activeDeadlineSeconds", "suspend"), conditionPaths)
	cronJobPaths = under("spec", "schedule", "suspend", "jobTemplate.spec.backoffLimit", "jobTemplate.spec.activeDeadlineSeconds")
)
