package paste

import (
	"cmp"
	"regexp"
	"strings"

	"podline/internal/analysis/messages"
	"podline/internal/observation"
)

// This file holds what is read out of the text of Kubernetes' messages.

const label = `[a-z0-9](?:[a-z0-9.-]*[a-z0-9])?`

// A naming is a form of message that names things. The pattern is only tried
// on a message that contains the cue.
type naming struct {
	cue     string
	pattern *regexp.Regexp
}

func namingOf(cue, pattern string) naming {
	return naming{cue, regexp.MustCompile(strings.ReplaceAll(pattern, "NAME", label))}
}

var namings = []naming{
	namingOf("_", `(?:[Pp]od[ =]"?|for "?)(?P<pod>NAME)_(?P<namespace>NAME)\((?P<uid>[0-9a-f-]{32,36})?`),
	namingOf("assigned ", `^Successfully assigned +(?:(?P<namespace>NAME)/)?(?P<pod>NAME)(?: to (?P<node>NAME))?`),
	namingOf("deletion", `deletion (?:of )?Pod (?P<namespace>NAME)/(?P<pod>NAME)`),
	namingOf("ontainer", `^(?:Created|Started|Stopping) container:? (?P<container>NAME)$`),
	namingOf("ontainer", `^(?:Init c|C)ontainer (?P<container>NAME) (?:failed \w+ probe|definition changed)`),
	namingOf("restarting failed", `restarting failed container[ =](?P<container>NAME) (?:in )?pod`),
	namingOf(`r "`, `(?:for Container|"StartContainer" for|\)" container) "(?P<container>NAME)"`),
	namingOf("Killing", `^Killing container with id [\w-]+://(?P<container>[a-z0-9-]{1,63}):`),
}

// names are what a message says of where it happened.
type names struct {
	pod             observation.Ref
	container, node string
}

func namesIn(message string) names {
	found := names{pod: observation.Ref{Kind: observation.PodKind}}
	parts := map[string]*string{
		"pod": &found.pod.Name, "namespace": &found.pod.Namespace, "uid": &found.pod.UID,
		"container": &found.container, "node": &found.node,
	}
	for _, n := range namings {
		if !strings.Contains(message, n.cue) {
			continue
		}
		for i, value := range n.pattern.FindStringSubmatch(message) {
			if part := parts[n.pattern.SubexpNames()[i]]; part != nil {
				*part = cmp.Or(*part, value)
			}
		}
	}
	return found
}

var kindsBySource = map[string]string{
	"deployment-controller":  observation.DeploymentKind,
	"replicaset-controller":  observation.ReplicaSetKind,
	"statefulset-controller": observation.StatefulSetKind,
	"daemonset-controller":   observation.DaemonSetKind,
	"job-controller":         observation.JobKind,
	"cronjob-controller":     observation.CronJobKind,
	"service-controller":     observation.ServiceKind,

	"horizontal-pod-autoscaler":   observation.AutoscalerKind,
	"endpoint-controller":         observation.ServiceKind,
	"endpoint-slice-controller":   observation.ServiceKind,
	"persistentvolume-controller": observation.ClaimKind,
	"kube-proxy":                  observation.NodeKind,
}

var kindsByReason = map[string]string{
	"BackoffLimitExceeded": observation.JobKind,
	"ScalingReplicaSet":    observation.DeploymentKind,

	"ProvisioningFailed": observation.ClaimKind, "ProvisioningSucceeded": observation.ClaimKind, "Provisioning": observation.ClaimKind,
	"ExternalProvisioning": observation.ClaimKind, "FailedBinding": observation.ClaimKind, "WaitForFirstConsumer": observation.ClaimKind,

	"Starting": observation.NodeKind, "NodeAllocatableEnforced": observation.NodeKind, "SystemOOM": observation.NodeKind,
	"OOMKilling": observation.NodeKind, "EvictionThresholdMet": observation.NodeKind, "ImageGCFailed": observation.NodeKind,
	"FreeDiskSpaceFailed": observation.NodeKind, "InvalidDiskCapacity": observation.NodeKind,
}

var (
	nodeMessage = regexp.MustCompile(`^Node (` + label + `) (?:status is now|event:|has been rebooted)`)
	madeMessage = regexp.MustCompile(`^(?:(?:Created|Deleted) pod: |Scaled \w+ replica set |[Cc]reate Pod |Created job |` +
		`(?:\(combined from similar events\): )?Error creating: pods ")([a-z0-9][a-z0-9.-]*)`)
)

// An event is a pod's if it has such a source or reason. One from any other controller is about that controller's own kind.
var (
	speaksOfPods = regexp.MustCompile(`kubelet|schedul|attach|node|taint|autoscal|evict|^(?:karpenter|multus|volcano)`)
	podReason    = regexp.MustCompile(`^(?:Scheduled|Pull(?:ing|ed)|Started|Preempt\w+|Nominated|Evicted|AddedInterface)$|Pod`)
)

// subjectKind returns the kind of object that an event must be about.
func subjectKind(event *observation.Event) string {
	if nodeMessage.MatchString(event.Message) {
		return observation.NodeKind
	}
	switch kind := cmp.Or(kindsBySource[event.Source], kindsByReason[event.Reason]); {
	case kind != "":
		return kind
	case strings.HasPrefix(event.Message, "Job "):
		return observation.JobKind
	case strings.Contains(event.Message, " in StatefulSet "):
		return observation.StatefulSetKind
	case event.Reason == "FailedCreate":
		return observation.ReplicaSetKind // by far the likeliest of the controllers that say it
	case strings.HasPrefix(event.Reason, "FailedGet") && strings.HasSuffix(event.Reason, "Metric"):
		return observation.AutoscalerKind
	case (event.Source != "" || event.Type == "Warning" && namesIn(event.Message).pod.Name == "") && !speaksOfPods.MatchString(event.Source) && messages.WarningOf(event.Reason) == messages.Unclaimed && !podReason.MatchString(event.Reason):
		return observation.UnnamedKind
	}
	return observation.PodKind
}

// subjectIn returns as much of an event's subject as its message gives away.
func subjectIn(kind string, event *observation.Event) observation.Ref {
	ref := observation.Ref{Kind: kind}
	if kind == observation.PodKind {
		return namesIn(event.Message).pod
	}
	if match := nodeMessage.FindStringSubmatch(event.Message); match != nil {
		ref.Name = match[1]
	} else if match := madeMessage.FindStringSubmatch(event.Message); match != nil {
		ref.Name = observation.MakerName(match[1])
	}
	return ref
}

var probedAddress = regexp.MustCompile(`(?://|tcp |service ")(\d+\.\d+\.\d+\.\d+|\[[0-9a-f:]+\]):\d`)

// addressProbed returns the pod's address if the event is about a probe of it, or "".
func addressProbed(event *observation.Event) string {
	if event.Reason != "Unhealthy" {
		return ""
	}
	match := probedAddress.FindStringSubmatch(event.Message)
	if match == nil || strings.HasPrefix(match[1], "127.") || match[1] == "[::1]" || match[1] == "0.0.0.0" {
		return ""
	}
	return addressIn(strings.Trim(match[1], "[]"))
}

// messageLead matches what people put before a message: a bullet, a quote, or what is left of its row.
var messageLead = regexp.MustCompile(`^(?:.{0,80}? kubelet(?:, \S+)? +|[ "'*-]*(?:(?:Normal|Warning):? +\w+:? +)?)`)

// knownMessages are those that tell their own reason.
var knownMessages = []struct {
	eventType, reason string
	pattern           *regexp.Regexp
}{
	{"Warning", "Unhealthy", regexp.MustCompile(`^(?:Liveness|Readiness|Startup) probe (?:failed|errored[a-z ]*):`)},
	{"Normal", "Killing", regexp.MustCompile(`^(?:Container \S+ failed \w+ probe, will be|Killing container with id )`)},
	{"Warning", "BackOff", regexp.MustCompile(`^Back-off restarting failed container`)},
	{"Normal", "BackOff", regexp.MustCompile(`^Back-off pulling image "`)},
	{"Warning", "Failed", regexp.MustCompile(`^Failed to pull image "`)},
	{"Warning", "FailedMount", regexp.MustCompile(`^(?:MountVolume\.\w+ failed for|Unable to (?:attach or )?mount volumes)`)},
	{"Warning", "FailedScheduling", regexp.MustCompile(`^0/\d+ nodes are available`)},
	{"Normal", "SandboxChanged", regexp.MustCompile(`^Pod sandbox changed, it will be`)},
	{"Warning", "Evicted", regexp.MustCompile(`^The node was low on resource: `)},
	{"Warning", "FailedAttachVolume", regexp.MustCompile(`^(?:Multi-Attach error for volume|AttachVolume\.Attach failed for) `)},
	{"Warning", "FailedScheduling", regexp.MustCompile(`^pod has unbound (?:immediate )?PersistentVolumeClaims`)},
	{"Warning", "ProvisioningFailed", regexp.MustCompile(`^(?:storageclass\.storage\.k8s\.io ".*" not found|[Ff]ailed to provision volume )`)},
	{"Warning", "FailedCreatePodSandBox", regexp.MustCompile(`^Failed (?:to )?create pod sandbox: `)},
	{"Warning", "FailedCreate", regexp.MustCompile(`^(?:Error creating: |[Cc]reate Pod \S+ in StatefulSet \S+ failed)`)},
	{"Warning", "FailedKillPod", regexp.MustCompile(`^error killing pod: `)},
	{"Warning", "Failed", regexp.MustCompile(`^Error: (?:(?:secret|configmap) ".*" not found|couldn't find key |container has runAsNonRoot)`)},
	{"Warning", "Failed", regexp.MustCompile(`^Error: failed to (?:create containerd task|start container)`)},
	{"Warning", "DeadlineExceeded", regexp.MustCompile(`^Job was active longer than specified deadline`)},
	{"Warning", "BackoffLimitExceeded", regexp.MustCompile(`^Job has reached the specified backoff limit`)},
}

var warningReason = regexp.MustCompile(`Failed|^Err|Exceeded$|^(?:Unhealthy|Evicted|NodeNotReady|ProbeWarning|OOMKilling|SystemOOM)$`)

// typeOfReason returns the type of an event whose row does not show it.
func typeOfReason(reason, message string) string {
	if warningReason.MatchString(reason) || strings.HasPrefix(message, "Back-off restarting") {
		return "Warning"
	}
	return ""
}

// generatedSuffix is what Kubernetes adds to a name: five characters, with no vowels.
var generatedSuffix = regexp.MustCompile(`-[b-df-hj-np-tv-z0-9]{5}$`)

func isGenerated(name string) bool { return generatedSuffix.MatchString(name) }
