package manifest

import (
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	"podline/internal/observation"
)

// This file reads objects that have no compiled type, and finds the kind of a whole object that does not say.

// general returns no object for JSON that only looks like one, such as a kubeconfig or a list.
func general(fields map[string]any, meta metav1.TypeMeta) Object {
	object := &unstructured.Unstructured{Object: fields}
	_, hasStatus := fields["status"].(map[string]any)
	if object.GetName() == "" && object.GetGenerateName() == "" && !hasStatus && observation.ClassOf(meta.Kind) != observation.StateClass {
		return Object{}
	}
	object.SetAPIVersion(meta.APIVersion)
	object.SetKind(meta.Kind)
	return Object{Value: object, Kind: meta.Kind}
}

func fieldsIn(data []byte) map[string]any {
	var fields map[string]any
	if utiljson.Unmarshal(data, &fields) != nil {
		return nil
	}
	return fields
}

// marks are fields that tell a kind, the most particular first.
var marks = []struct{ kind, paths string }{
	{observation.PodKind, "spec.containers"},
	{"Event", "involvedObject"},
	{observation.NodeKind, "status.nodeInfo"},
	{observation.CronJobKind, "spec.jobTemplate spec.schedule"},
	{observation.JobKind, "spec.template spec.backoffLimit"},
	{observation.DaemonSetKind, "spec.template status.desiredNumberScheduled"},
	{observation.StatefulSetKind, "spec.template spec.podManagementPolicy"},
	{observation.DeploymentKind, "spec.template spec.strategy.type spec.progressDeadlineSeconds"},
	{observation.ReplicaSetKind, "spec.template spec.selector.matchLabels.pod-template-hash"},
	{observation.ServiceKind, "spec.sessionAffinity"},
	{"Endpoints", "subsets"},
	{"EndpointSlice", "addressType"},
	{observation.VolumeKind, "spec.persistentVolumeReclaimPolicy"},
	{observation.ClaimKind, "spec.accessModes spec.resources"},
	{observation.StorageClassKind, "provisioner"},
	{observation.QuotaKind, "spec.hard"},
	{observation.AutoscalerKind, "spec.scaleTargetRef spec.maxReplicas"},
	{observation.BudgetKind, "status.disruptionsAllowed"},
	{observation.IngressKind, "spec.rules status.loadBalancer"},
}

// kindOfWhole returns the kind of an object that came from an API server without one. It is empty for anything less.
func kindOfWhole(fields map[string]any) string {
	lacks := func(path string) bool {
		_, found, _ := unstructured.NestedFieldNoCopy(fields, strings.Split(path, ".")...)
		return !found
	}
	if lacks("metadata.name") || lacks("metadata.uid") && lacks("metadata.resourceVersion") {
		return ""
	}
	for _, mark := range marks {
		if !slices.ContainsFunc(strings.Fields(mark.paths), lacks) {
			return mark.kind
		}
	}
	if !lacks("status.containerStatuses") || !lacks("spec.template") {
		return "" // it has been trimmed
	}
	return observation.UnnamedKind
}

var (
	// typedKeys are in the fragments of Kubernetes' own kinds, and hardly in a custom resource's status.
	typedKeys = []string{
		"containers", "containerStatuses", "initContainerStatuses", "containerID", "podIP", "hostIP", "qosClass", "lastProbeTime",
		"restartCount", "exitCode", "nodeInfo", "lastHeartbeatTime", "involvedObject", "selector", "template",
	}
	typedConditions = regexp.MustCompile(`^(?:Initialized|ContainersReady|Pod[A-Z]\w+|DisruptionTarget|\w+Pressure|NetworkUnavailable|ReplicaFailure|FailureTarget)$`)
	typedReasons    = regexp.MustCompile(`^(?:Containers\w+|Pod(?:Completed|Failed)|ReadinessGates\w+|Kubelet\w+|MinimumReplicas\w+|NewReplicaSet\w+|` +
		`ReplicaSetUpdated|ProgressDeadlineExceeded|BackoffLimitExceeded|DeadlineExceeded|CompletionsReached)$`)
)

// isOfGeneralKind reports whether a fragment has conditions, and nothing to show that they are a pod's, a node's or a workload's.
func isOfGeneralKind(entries []entry) bool {
	var hasStatus, hasType, saysMore bool
	for _, e := range entries {
		value := ""
		if len(e.value) > 0 {
			value = unquote(e.value[0])
		}
		switch {
		case slices.Contains(typedKeys, e.key), e.key == "type" && typedConditions.MatchString(value), e.key == "reason" && typedReasons.MatchString(value):
			return false
		case e.key == "status":
			hasStatus = hasStatus || value == "True" || value == "False" || value == "Unknown"
		case e.key == "type":
			hasType = true
			saysMore = saysMore || !slices.Contains(jobConditions, value) && value != "Ready" && !strings.Contains(value, "/")
		case e.key == "reason" || e.key == "observedGeneration":
			saysMore = true
		}
	}
	return hasStatus && hasType && saysMore
}

// salvageGeneral reads an object of a general kind that is cut up, or has lost its indentation.
func salvageGeneral(lines []string, entries []entry, kind string) Object {
	var fields map[string]any
	whole := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return IsElision(strings.TrimSpace(line)) })
	if utilyaml.Unmarshal([]byte(strings.Join(whole, "\n")), &fields) != nil || !isNested(fields) {
		var rebuilt []Line
		for _, e := range entries {
			if e.key != "" {
				rebuilt = append(rebuilt, Line{Indent: e.indent, Item: e.item, Key: e.key, Value: textOf(e.value)})
			}
		}
		fields = Rebuild(rebuilt)
	}
	apiVersion, _ := fields["apiVersion"].(string)
	object := general(fields, metav1.TypeMeta{APIVersion: apiVersion, Kind: kind})
	object.Partial = true
	return object
}

func isNested(fields map[string]any) bool {
	_, hasMetadata := fields["metadata"].(map[string]any)
	_, hasStatus := fields["status"].(map[string]any)
	return hasMetadata || hasStatus
}

// A Line is one key of an object that is not valid YAML, or that kubectl has described.
type Line struct {
	Indent     int
	Item       bool // it has a dash
	Key, Value string
}

var conditionKeys = []string{
	"type", "status", "reason", "message", "severity", "observedGeneration",
	"lastTransitionTime", "lastUpdateTime", "lastProbeTime", "lastHeartbeatTime",
}

// Rebuild makes an object of lines. It keeps every condition, and of any other list what the first items say.
func Rebuild(lines []Line) map[string]any {
	type level struct {
		indent int
		fields map[string]any
		// holder has the list of conditions, of which fields is the last.
		holder  map[string]any
		lastKey string
	}
	lines = indented(lines)
	root := map[string]any{}
	open := []*level{{indent: -1, fields: root}}
	for _, line := range lines {
		for line.Indent <= open[len(open)-1].indent {
			open = open[:len(open)-1]
		}
		top := open[len(open)-1]
		if top.holder != nil {
			// A description has no dashes, but its keys are in order.
			isNext := top.fields[line.Key] != nil || top.fields["type"] != nil && top.fields["status"] != nil && line.Key < top.lastKey && top.lastKey == "type"
			if top.fields == nil || line.Item || isNext {
				conditions, _ := top.holder["conditions"].([]any)
				top.fields = map[string]any{}
				top.holder["conditions"] = append(conditions, top.fields)
			}
			top.lastKey = line.Key
		}
		inner, isMap := top.fields[line.Key].(map[string]any)
		switch {
		case line.Key == "conditions":
			open = append(open, &level{indent: line.Indent, holder: top.fields})
		case line.Value == "" && len(open) < MaxDepth:
			if !isMap {
				inner = map[string]any{}
				top.fields[line.Key] = inner
			}
			open = append(open, &level{indent: line.Indent, fields: inner})
		case top.fields[line.Key] == nil:
			top.fields[line.Key] = scalarOf(line.Value)
		}
	}
	if root["conditions"] != nil {
		root["status"] = map[string]any{"conditions": root["conditions"], "phase": root["phase"], "message": root["message"]}
	}
	return root
}

func scalarOf(text string) any {
	if text == "true" || text == "false" {
		return text == "true"
	}
	return text
}

// indented gives lines that have lost their indentation, or their beginning, the one that their keys imply.
func indented(lines []Line) []Line {
	if len(lines) > 0 && slices.Contains(conditionKeys, lines[0].Key) && lines[0].Value != "" {
		lines = slices.Concat([]Line{{Indent: lines[0].Indent, Key: "conditions"}}, lines)
	}
	at := slices.IndexFunc(lines, func(l Line) bool {
		return l.Value == "" && (l.Key == "conditions" || l.Key == "status" || l.Key == "metadata")
	})
	if at < 0 || at+1 == len(lines) || lines[at+1].Indent > lines[at].Indent && (!lines[at+1].Item || lines[0].Indent < lines[at].Indent) {
		return lines
	}
	lines = slices.Clone(lines)
	var inSection, inConditions bool
	for i := range lines {
		line := &lines[i]
		inConditions = inConditions && slices.Contains(conditionKeys, line.Key) && (line.Value != "" || line.Key != "status")
		switch {
		case inConditions:
			line.Indent = 2
		case line.Value == "" && slices.Contains([]string{"metadata", "spec", "status"}, line.Key):
			line.Indent, inSection = 0, true
		case inSection:
			line.Indent = 1
		default:
			line.Indent = 0
		}
		inConditions = inConditions || line.Key == "conditions"
	}
	return lines
}
