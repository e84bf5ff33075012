package paste

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"podline/internal/importer/manifest"
	"podline/internal/observation"
)

// This file reads the description of a general object. kubectl prints a custom resource field by field, and has
// a layout of its own for each of Kubernetes' kinds.

// generalMarks are the keys that tell a general object's description, with its kind where they tell that too.
var generalMarks = map[string]string{
	"API Version": "", "Last Transition Time": "", "Observed Generation": "",
	"Reference": observation.AutoscalerKind, "Max replicas": observation.AutoscalerKind,
	"Default backend": observation.IngressKind, "Ingress Class": observation.IngressKind, "Rules": observation.IngressKind,
	"Allowed disruptions": observation.BudgetKind, "PodSelector": observation.NetworkPolicyKind,
}

var (
	anyKey         = regexp.MustCompile(`^( *)([A-Za-z][\w ./()-]{0,60}):(?: +(.*))?$`)
	openingKey     = regexp.MustCompile(`^ *(?:Name|API Version|Status|Conditions|Reference|Rules|Last Transition Time):`)
	scalingRow     = regexp.MustCompile(`^ *(?:AbleToScale|ScalingActive|ScalingLimited) +(?:True|False) `)
	describedRoute = regexp.MustCompile(`^ *(?:([^\s/]+) +)?(?:(/\S*) +)?([a-z0-9][a-z0-9-]*):([\w-]+) \((.*)\)$`)
	describedHost  = regexp.MustCompile(`^ *([a-z0-9*][\w.*-]*)$`)
)

// generalKindAt reports whether a general object's description begins at line i, and its kind if a mark tells that.
func (s *scanner) generalKindAt(first int) (kind string, found bool) {
	const farthest = 80 // lines, most of them labels and annotations
	if scalingRow.MatchString(s.lines[first]) {
		return observation.AutoscalerKind, true
	}
	if !openingKey.MatchString(s.lines[first]) {
		return "", false
	}
	for i := first; i < min(first+farthest, len(s.lines)) && s.lines[i] != fence; i++ {
		key, _, _ := strings.Cut(strings.TrimSpace(s.lines[i]), ":")
		if kind, isMark := generalMarks[key]; isMark {
			return kind, true
		}
		if scalingRow.MatchString(s.lines[i]) {
			return observation.AutoscalerKind, true
		}
		if i > first && (key == "Name" || key == "Events" || key == "Containers" || key == "Node" || isPrompt(s.lines[i])) {
			break
		}
	}
	commanded := s.command.verb == "describe" && s.followsCommand(first) && s.command.generalKind != ""
	return "", commanded
}

// endOfGeneralDescription returns the index of its "Events:" line, or else the one after its last.
func (s *scanner) endOfGeneralDescription(first int) int {
	end := first + 1
	for i := first + 1; i < len(s.lines); i++ {
		line := s.lines[i]
		key, _ := describedKey(line)
		isNext := key == "Name" && indentOf(line) <= indentOf(s.lines[first]) && (s.lines[i-1] == "" || s.keyAfter(i) == "Namespace" && s.keyAfter(i+1) == "Labels")
		isProse := s.lines[i-1] == "" && indentOf(line) <= indentOf(s.lines[first]) && !anyKey.MatchString(line)
		switch {
		case line == "":
			continue
		case key == "Events" && indentOf(line) <= indentOf(s.lines[first]):
			return i
		case line == fence || isNext || isProse || isPrompt(line) || indentOf(line) <= indentOf(s.lines[first]) && s.startsTable(i):
			return end
		}
		end = i + 1
	}
	return end
}

func (s *scanner) scanGeneralDescription() bool {
	first := s.next
	kind, found := s.generalKindAt(first)
	if !found {
		return false
	}
	end := s.endOfGeneralDescription(first)
	size := 0
	for _, line := range s.lines[first:end] {
		size += len(line)
	}
	if s.fail(checkDescription(&description{}, size)); s.err != nil {
		return true
	}
	if s.command.verb == "describe" {
		kind = cmp.Or(kind, s.command.generalKind)
	}
	seen := describedObject(s.lines[first:end], kind)
	if !observation.IsGeneral(seen.ref.Kind) { // a kubectl that has no layout for it
		return false
	}
	if key, _ := describedKey(s.line(end)); key == "Events" {
		end++
	}
	s.took("a description of a "+seen.ref.Kind, first, end)
	s.next = end
	seen.events, seen.described = s.eventsOf(&description{}), true
	if seen.ref.Name == "" && s.command.generalKind != "" {
		seen.ref.Name = s.command.name
	}
	if !s.isFile || !seen.saysNothing() {
		s.add(seen)
	}
	return true
}

func describedObject(lines []string, kind string) *sighting {
	var keyed []manifest.Line
	var conditions []any
	for _, line := range lines {
		match, row := anyKey.FindStringSubmatch(line), conditionPattern.FindStringSubmatch(line)
		last := len(keyed) - 1
		inMessage := last >= 0 && keyed[last].Key == "message"
		switch {
		case row != nil:
			conditions = append(conditions, map[string]any{"type": row[1], "status": row[2], "reason": row[5], "message": row[6]})
		case match != nil && (!inMessage || len(match[1]) > 0 || keyed[last].Indent == 0):
			keyed = append(keyed, manifest.Line{Indent: len(match[1]), Key: keyOf(match[2]), Value: match[3]})
		case inMessage && len(keyed[last].Value) < observation.MaxMessage: // its further lines are not indented
			keyed[last].Value += " " + strings.TrimSpace(line)
		}
	}
	value := func(key string) string {
		if i := slices.IndexFunc(keyed, func(l manifest.Line) bool { return l.Key == key }); i >= 0 {
			return known(keyed[i].Value)
		}
		return ""
	}
	var name, namespace string
	if len(keyed) > 0 && keyed[0].Key == "name" {
		name, namespace = firstWord(keyed[0].Value), firstWord(value("namespace"))
	}

	object := objectWith(kind, "metadata.name", name, "metadata.namespace", namespace)
	switch {
	case value("apiVersion") != "" || observation.ClassOf(kind) == observation.UnknownClass || kind == observation.APIServiceKind:
		fields := manifest.Rebuild(keyed)
		object.Object["status"], object.Object["spec"] = fields["status"], fields["spec"]
		if phase := value("status"); phase != "" && fields["status"] == phase { // as in a namespace's
			object.Object["status"] = map[string]any{"phase": phase, "conditions": conditions}
		}
		if metadata, ok := fields["metadata"].(map[string]any); ok {
			object.Object["metadata"] = metadata
			object.SetName(name)
			object.SetNamespace(namespace)
		}
		if value("apiVersion") != "" {
			object.SetAPIVersion(value("apiVersion"))
			object.SetKind(cmp.Or(value("kind"), kind))
		}
	case kind == observation.AutoscalerKind:
		object = autoscalerIn(name, namespace, value("reference"), value("minReplicas"), value("maxReplicas"), desiredIn(keyed), conditions)
	case kind == observation.BudgetKind:
		object = objectWith(kind, "metadata.name", name, "metadata.namespace", namespace,
			"spec.minAvailable", value("minAvailable"), "spec.maxUnavailable", value("maxUnavailable"),
			"status.disruptionsAllowed", value("allowedDisruptions"), "status.currentHealthy", value("current"), "status.expectedPods", value("total"))
	}
	seen := generalSighting(object, describedForm)
	switch {
	case value("apiVersion") != "":
	case kind == observation.BudgetKind && value("selector") != "":
		seen.state.Relations = []observation.Relation{{Verb: observation.Guards, Kind: observation.PodKind, Selector: value("selector")}}
	case kind == observation.IngressKind:
		readDescribedRoutes(seen.state, lines)
	}
	return seen
}

var desiredPods = regexp.MustCompile(`(\d+) desired$`)

func desiredIn(keyed []manifest.Line) string {
	for _, line := range keyed {
		if match := desiredPods.FindStringSubmatch(line.Value); match != nil {
			return match[1]
		}
	}
	return ""
}

// autoscalerIn takes a reference such as Deployment/web.
func autoscalerIn(name, namespace, reference, least, most, desired string, conditions []any) *unstructured.Unstructured {
	kind, target, _ := strings.Cut(reference, "/")
	return objectWith(observation.AutoscalerKind, "metadata.name", name, "metadata.namespace", namespace,
		"spec.scaleTargetRef.kind", kind, "spec.scaleTargetRef.name", target, observation.MinReplicasField, least,
		observation.MaxReplicasField, most, observation.DesiredReplicasField, desired, "status.conditions", conditions)
}

// readDescribedRoutes takes an Ingress's rules. It leaves out the default backend, which kubectl used to make up.
func readDescribedRoutes(state *observation.State, lines []string) {
	var host string
	var missing []string
	for _, line := range lines {
		if match := describedHost.FindStringSubmatch(line); match != nil {
			host = strings.TrimSuffix(match[1], "*")
		}
		match := describedRoute.FindStringSubmatch(line)
		if match == nil || match[3] == "default-http-backend" {
			continue
		}
		state.Relations = append(state.Relations, observation.Relation{
			Verb: observation.RoutesTo, Kind: observation.ServiceKind, Name: match[3], Port: match[4], Via: cmp.Or(strings.TrimSuffix(match[1], "*"), host) + match[2],
		})
		if strings.HasPrefix(match[5], "<error:") && strings.Contains(match[5], "not found") {
			missing = append(missing, match[3])
		}
	}
	if len(missing) > 0 {
		state.Fields = map[string]string{observation.MissingField: strings.Join(missing, ",")}
	}
}
