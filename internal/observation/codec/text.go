package codec

import (
	"slices"
	"strings"
)

// The low bits of a string's tag say what its other bits are.
const (
	literal  = iota // the length of the bytes that follow
	word            // an index into words
	repeated        // an index into the body's earlier strings
	opening         // an index into openings; a literal follows with the rest
	formBits = 2
)

// remembered bounds the earlier strings, and so the search through them.
const remembered = 32

func text[T ~string](c *Coder, s *T) {
	switch {
	case c.reading:
		*s = T(c.readText())
	case *s == "":
		c.data = append(c.data, literal)
	default:
		c.writeText(string(*s))
	}
}

// textAfter codes a string that is likely to begin with prefix.
func textAfter(c *Coder, prefix string, s *string) {
	rest, found := strings.CutPrefix(*s, prefix)
	boolean(c, &found)
	text(c, &rest)
	if c.reading {
		*s = rest
		if found {
			*s = prefix + rest
		}
	}
}

func (c *Coder) writeText(s string) {
	if s == "" || c.plain {
		c.writeTag(literal, len(s))
		c.data = append(c.data, s...)
		return
	}
	if i, ok := wordIndex[s]; ok && (i < releasedWords || c.inLater) {
		c.writeTag(word, i)
		return
	}
	if i := slices.Index(c.earlier, s); i >= 0 {
		c.writeTag(repeated, i)
		return
	}
	c.remember(s)
	if i := openingOf(s); i >= 0 {
		c.writeTag(opening, i)
		s = s[len(openings[i]):]
	}
	c.writeTag(literal, len(s))
	c.data = append(c.data, s...)
}

// openingOf returns the index of the opening that a string has, or -1. Most have none, as their first letter shows.
func openingOf(s string) int {
	for i, opening := range openings {
		if opening[0] == s[0] && strings.HasPrefix(s, opening) {
			return i
		}
	}
	return -1
}

func (c *Coder) writeTag(form, n int) { c.writeNumber(uint64(n<<formBits | form)) }

func (c *Coder) readText() string {
	form, n := c.readTag()
	switch {
	case form == literal && n == 0:
		return ""
	case form == word:
		return c.pick(words, n)
	case form == repeated:
		return c.pick(c.earlier, n)
	}
	var start string
	if form == opening {
		start = c.pick(openings, n)
		_, n = c.readTag()
	}
	if n > uint64(len(c.data)) {
		c.fail()
		return ""
	}
	s := c.join(start, c.data[:n])
	c.data = c.data[n:]
	c.remember(s)
	return s
}

// join shares the string of the body before, if it had the same.
func (c *Coder) join(start string, rest []byte) string {
	if len(start)+len(rest) == 0 {
		return ""
	}
	for _, s := range c.before {
		if len(s) == len(start)+len(rest) && s[len(start):] == string(rest) && s[:len(start)] == start {
			return s
		}
	}
	return start + string(rest)
}

func (c *Coder) readTag() (form, n uint64) {
	tag := c.readNumber()
	return tag & (1<<formBits - 1), tag >> formBits
}

func (c *Coder) pick(from []string, i uint64) string {
	if i >= uint64(len(from)) {
		c.fail()
		return ""
	}
	return from[i]
}

func (c *Coder) remember(s string) {
	if s != "" && len(c.earlier) < remembered {
		c.earlier = append(c.earlier, s)
	}
}

var wordIndex = func() map[string]int {
	index := make(map[string]int, len(words))
	for i, w := range words {
		index[w] = i
	}
	return index
}()

// releasedWords is how many words the first part of a body may use.
const releasedWords = 112

// words and openings are stored by position: only ever add to their ends.
// The first 32 of each take one byte.
var words = []string{
	"True", "False", "Ready", "ContainersReady", "Initialized", "PodScheduled", "PodReadyToStartContainers",
	"Running", "Pending", "app", "ready", "not-ready", "ContainersNotReady", "CrashLoopBackOff", "Error",
	"Completed", "Normal", "Warning", "kubelet", "Unhealthy", "Killing", "BackOff", "Pulled", "Created",
	"Started", "liveness", "readiness", "http", "Always", "ReplicaSet", "ContainerCreating", "absent",

	"Unknown", "Succeeded", "Failed", "terminating", "startup", "init", "sidecar", "ephemeral", "https", "tcp",
	"grpc", "exec", "sleep", "OnFailure", "Never", "Pod", "Node", "Deployment", "StatefulSet", "DaemonSet", "Job",
	"CronJob", "Scheduled", "Pulling", "default-scheduler", "OOMKilled", "PodCompleted", "PodFailed",
	"PodInitializing", "ContainersNotInitialized", "DisruptionTarget", "ImagePullBackOff", "ErrImagePull",
	"FailedScheduling", "Unschedulable", "SuccessfulCreate", "SuccessfulDelete", "ScalingReplicaSet",
	"replicaset-controller", "deployment-controller", "statefulset-controller", "daemonset-controller",
	"job-controller", "cronjob-controller", "RollingUpdate", "25%", "ClusterIP", "Complete",
	"MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable", "KubeletReady",
	"KubeletHasSufficientMemory", "KubeletHasNoDiskPressure", "KubeletHasSufficientPID",
	"pod-template-hash", "controller-revision-hash", "pod-template-generation", "controller-uid", "job-name",
	"app.kubernetes.io/name", "app.kubernetes.io/instance", "app.kubernetes.io/component",
	"app.kubernetes.io/version", "app.kubernetes.io/part-of", "app.kubernetes.io/managed-by", "helm.sh/chart",
	"batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name", "statefulset.kubernetes.io/pod-name",
	"apps.kubernetes.io/pod-index", "/healthz", "/readyz", "8080", "Container created", "Container started",
	"probes", "direct", "proxy",

	"default", "ConfigMap", "Secret", "configMap", "secret", "emptyDir", "projected", "hostPath",
	"persistentVolumeClaim", "downwardAPI", "UDP", "command", "kubernetes.io/os", "linux",
	"kubernetes.io/arch", "kubernetes.io/hostname", "topology.kubernetes.io/zone", "topology.kubernetes.io/region",
	"node.kubernetes.io/not-ready:NoExecute", "node.kubernetes.io/unreachable:NoExecute",
	"node.kubernetes.io/disk-pressure:NoSchedule", "node.kubernetes.io/memory-pressure:NoSchedule",
	"node.kubernetes.io/pid-pressure:NoSchedule", "node.kubernetes.io/unschedulable:NoSchedule",
	"node.kubernetes.io/network-unavailable:NoSchedule",
}

// Where one opening begins another, the longer comes first.
var openings = []string{
	"Liveness probe failed: HTTP probe failed with statuscode: ",
	"Readiness probe failed: HTTP probe failed with statuscode: ",
	"Startup probe failed: HTTP probe failed with statuscode: ",
	`Liveness probe failed: Get "http://`,
	`Readiness probe failed: Get "http://`,
	`Startup probe failed: Get "http://`,
	"Liveness probe failed: ",
	"Readiness probe failed: ",
	"Startup probe failed: ",
	"containers with unready status: [",
	"containers with incomplete status: [",
	"Back-off restarting failed container",
	"Successfully assigned ",
	`Successfully pulled image "`,
	`Pulling image "`,
	`Container image "`,
	"Created container",
	"Started container",
	"Stopping container ",
	"Container ",
	"Created pod: ",
	"Deleted pod: ",
	"Scaled up replica set ",
	"Scaled down replica set ",
}
