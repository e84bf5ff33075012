package messages

import (
	"regexp"
	"slices"
	"strings"
)

// PullWaits are the reasons with which a container waits for its image.
var PullWaits = []string{
	"ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull",
	"ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed",
}

var aboutImage = regexp.MustCompile(`(?i)pull(ing)? image|inspect image|image pull|default image tag|pull policy of Never|` +
	strings.Join(PullWaits, "|"))

// AboutImage reports whether a Failed or BackOff event is about getting an image.
func AboutImage(message string) bool { return aboutImage.MatchString(message) }

// Pull tells why an image cannot be pulled.
var Pull = Table{
	says("rate-limit", `toomanyrequests|429 Too Many|pull rate limit|pull QPS exceeded`),
	says("platform", `no match for platform|no matching manifest|no image found in (manifest list|image index) for`),
	says("dns", `no such host|server misbehaving|failure in name resolution|lookup \S+( on \S+)?: `),
	says("unauthorized", `unauthorized|authoriz|authentication required|access denied|denied: |403 Forbidden|no basic auth`),
	says("not-found", `not found|NotFound|manifest unknown|name unknown|invalid reference format|`+
		`InvalidImageName|not present with pull policy`),
	says("network", `i/o timeout|connection (refused|reset|timed out)|no route to host|network is unreachable|`+
		`handshake timeout|deadline exceeded|Client\.Timeout|x509:|HTTP response to HTTPS client`),
}

// Setup tells why the kubelet cannot make a container's configuration or mount it.
var Setup = Table{
	says("key-missing", `couldn't find key|references non-existent (config|secret) key`),
	says("secret-missing", `secrets? "[^"]*" not found`),
	says("configmap-missing", `configmaps? "[^"]*" not found`),
	says("run-as-root", `runAsNonRoot|breaks non-root policy`),
}

var (
	missingObject = regexp.MustCompile(`(?i)(?:secret|configmap)s? "([^"]*)" not found|in (?:Secret|ConfigMap) (?:[^/\s]+/)?(\S+)`)
	missingKey    = regexp.MustCompile(`couldn't find key (\S+)|non-existent \w+ key: (\S+)`)
)

// MissingConfig returns the ConfigMap or Secret, and the key, that a Setup message names.
func MissingConfig(message string) (name, key string) {
	return firstGroup(missingObject, message), firstGroup(missingKey, message)
}

// Start tells why the runtime could not run a container's program.
var Start = Table{
	says("architecture", `exec format error`),
	says("not-found", `executable file .*not found|exec:? .*no such file or directory|no command specified`),
	says("permission", `exec:? .*(permission denied|is a directory|operation not permitted)`),
}

var program = regexp.MustCompile("exec: \\\\*\"([^\"\\\\]+)|executable file `([^`]+)`|exec (/\\S+):")

// Program returns the program that a Start message names, or "".
func Program(message string) string { return firstGroup(program, message) }

var initOutOfMemory = regexp.MustCompile(`(?i)was OOM-killed|possibly OOM-killed|memory limit too low`)

// OutOfMemoryAtStart reports whether the runtime's own first process was killed for its memory.
func OutOfMemoryAtStart(message string) bool { return initOutOfMemory.MatchString(message) }

// Sandbox tells why a pod's sandbox cannot be made.
var Sandbox = Table{
	says("network", `network|\bcni\b|ip address|ipam|plugin type=`),
	says("runtime", `runtime|containerd|crio|runc|shim|sandbox image|reserve sandbox name|cgroup`),
}

var addressing = regexp.MustCompile(`(?i)\bips?\b|ipam|addresses`)

// OutOfAddresses reports whether a sandbox failed at getting its IP address.
func OutOfAddresses(message string) bool { return addressing.MatchString(message) }

// Volume tells why a volume does not attach or mount.
var Volume = Table{
	says("multi-attach", `Multi-Attach error|already (exclusively )?attached|already used by pod|VolumeInUse`),
	says("mount", `Mount(Volume|Device)|MapVolume|Unable to (attach or )?mount|mount failed`),
}

// Eviction tells why the kubelet evicted a pod.
var Eviction = Table{
	says("own-limit", `exceeds the (total )?limit|exceeded its local ephemeral storage limit`),
	says("node-pressure", `node was low on resource|node had condition`),
}

// rejections are the reasons with which the kubelet's admission fails a pod, besides OutOfRESOURCE.
var rejections = []string{
	"NodeAffinity", "NodeName", "NodePorts", "TaintToleration", "MatchNodeSelector", "UnexpectedAdmissionError",
	"TopologyAffinityError", "SMTAlignmentError", "SysctlForbidden", "AppArmor", "InvalidNodeInfo", "UnknownReason",
	"PodOSNotSupported", "PodOSSelectorNodeLabelDoesNotMatch", "InitContainerRestartPolicyForbidden",
	"SupplementalGroupsPolicyNotSupported", "VolumeAttachmentLimitExceeded", "PodLevelResourcesNotSupported", "PodFeatureUnsupported",
}

// IsRejection reports whether a pod's or an event's reason says that the kubelet refused the pod.
func IsRejection(reason string) bool {
	return strings.HasPrefix(reason, "OutOf") || slices.Contains(rejections, reason)
}

// NotReady tells why a node's Ready condition is not True, from its reason and message.
var NotReady = Table{
	says("no-heartbeat", `NodeStatusUnknown|NodeStatusNeverUpdated|stopped posting`),
	says("runtime-down", `runtime is down|PLEG is not healthy|runtime not ready|runtime status check`),
	says("network", `network (is )?not ready|NetworkPluginNotReady|cni `),
}

// IsShuttingDown reports whether a node's Ready condition tells of an orderly shutdown.
func IsShuttingDown(message string) bool { return strings.Contains(message, "node is shutting down") }

// Pressures maps each of a node's conditions of pressure to what it is short of.
var Pressures = map[string]string{"MemoryPressure": "memory", "DiskPressure": "disk space", "PIDPressure": "process ids"}

// PressureEvents maps the events that begin a pressure, and those that end it, to its condition.
var PressureEvents = struct{ Begin, End map[string]string }{
	Begin: map[string]string{
		"NodeHasInsufficientMemory": "MemoryPressure", "NodeHasDiskPressure": "DiskPressure", "NodeHasInsufficientPID": "PIDPressure",
	},
	End: map[string]string{
		"NodeHasSufficientMemory": "MemoryPressure", "NodeHasNoDiskPressure": "DiskPressure", "NodeHasSufficientPID": "PIDPressure",
	},
}

// meshProxies are the containers that service meshes inject.
var meshProxies = []string{
	"istio-proxy", "istio-init", "istio-validation", "linkerd-proxy", "linkerd-init", "linkerd-network-validator",
	"kuma-sidecar", "kuma-init", "consul-dataplane", "envoy-sidecar", "daprd",
}

// IsMeshContainer reports whether a container of this name is a mesh's and not the app's.
func IsMeshContainer(name string) bool { return slices.Contains(meshProxies, name) }
