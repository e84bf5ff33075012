package messages

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The bars that have no reason of their own in a finding.
const (
	BarControlPlane = "control-plane"
	BarPlacement    = "placement" // a node selector or a node affinity: the scheduler has one wording for both
	BarOther        = "other"
	BarVolume       = "volume"
)

// bars is in the order of the scheduler's filters. It counts each node under the first that fails.
var bars = Table{
	says(BarControlPlane, `taint.*(node-role\.kubernetes\.io/(control-plane|master)|CriticalAddonsOnly)`),
	says("cordoned", `were unschedulable|NodeUnschedulable|node\.kubernetes\.io/unschedulable`),
	says("taint", `taint`),
	says(BarPlacement, `match (Pod's )?node (affinity|selector)|MatchNodeSelector`),
	says("host-port", `free ports|PodFitsHostPorts`),
	says("memory", `Insufficient memory`),
	says("cpu", `Insufficient cpu`),
	says("pod-limit", `Too many pods`),
	says(BarOther, `Insufficient |max volume count|enough free storage`),
	says(BarVolume, `persistent ?volume|volume node affinity|volume zone`),
	says("device", `allocate all claims|resourceclaim`),
	says("topology", `topology spread`),
	says("anti-affinity", `anti-affinity`),
	says(BarOther, `.`),
}

// A Bar is one constraint that ruled nodes out for a pod.
type Bar struct {
	Reason string
	Nodes  int
	Text   string

	// Depth is greater for a later filter. A node that got further is nearer to taking the pod.
	Depth int
}

// IsRoom reports whether the nodes lacked CPU or memory.
func (b Bar) IsRoom() bool { return b.Reason == "cpu" || b.Reason == "memory" }

var nextCount = regexp.MustCompile(`, (\d+ )`)

// SkipsDeletedPod begins the scheduler's last word on a pod that was deleted as it waited.
const SkipsDeletedPod = "skip schedule deleting pod"

// WithoutPreemption cuts a FailedScheduling message before its account of what evicting other pods would do.
func WithoutPreemption(message string) string {
	for _, start := range []string{" preemption:", " no new claims to deallocate", " still not schedulable"} {
		message, _, _ = strings.Cut(message, start)
	}
	return message
}

// IsSchedulers reports whether a FailedScheduling message is the scheduler's count of nodes. Karpenter uses that reason too.
func IsSchedulers(message string) bool { return strings.Contains(message, "nodes are available") }

// IsSystemTaint reports whether a taint's key is one that keeps ordinary pods off a control plane or a system pool.
func IsSystemTaint(key string) bool { return bars.Reason("taint "+key) == BarControlPlane }

// Bars reads a FailedScheduling message.
func Bars(message string) []Bar {
	message = WithoutPreemption(message)
	if _, counts, found := strings.Cut(message, "available: "); found {
		message = counts
	}
	var found []Bar
	for clause := range strings.SplitSeq(nextCount.ReplaceAllString(message, "\n$1"), "\n") {
		clause = strings.TrimRight(clause, ". ")
		depth := slices.IndexFunc(bars, func(row wording) bool { return row.pattern.MatchString(clause) })
		if depth < 0 {
			continue
		}
		count, _, _ := strings.Cut(clause, " ")
		nodes, _ := strconv.Atoi(count) // zero for a bar on all of them
		found = append(found, Bar{Reason: bars[depth].reason, Nodes: nodes, Text: clause, Depth: depth})
	}
	return found
}

var (
	taint        = regexp.MustCompile(`taint \{([^:}]+)`)
	missingClaim = regexp.MustCompile(`persistentvolumeclaim "([^"]+)" (?:not found|is being deleted)`)
)

// Taint returns the key of the taint that a Bar names, or "".
func Taint(text string) string { return firstGroup(taint, text) }

// MissingClaim returns the claim that the scheduler could not find, or "".
func MissingClaim(message string) string { return firstGroup(missingClaim, message) }

var volumeElsewhere = regexp.MustCompile(`volume node affinity|volume zone|PersistentVolume's node affinity`)

// IsVolumeElsewhere reports whether a Bar is about a bound volume that those nodes cannot reach.
func (b Bar) IsVolumeElsewhere() bool { return volumeElsewhere.MatchString(b.Text) }
