package paste

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"podline/internal/importer/manifest"
	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// addObject reports whether what begins at line i was an object.
func (s *scanner) addObject(object manifest.Object, i int) bool {
	if object.Problem != "" {
		s.problems = append(s.problems, Problem{i + 1, object.Problem})
	}
	var seen *sighting
	if object.Value != nil {
		s.paste.key.Fingerprint(object.Value)
		seen = sightingOf(object)
	}
	if seen == nil || seen.ref.Kind == "" {
		s.fail(s.paste.Budget.Spend(1)) // it took as long to read
		return false
	}
	if seen.ref.Kind == observation.UnnamedKind && s.command.generalKind != "" && s.followsCommand(i) {
		seen.ref.Kind, seen.ref.Name = s.command.generalKind, cmp.Or(seen.ref.Name, s.command.name)
	}
	meta := object.Value.(metav1.Object)
	if seen.ref.Name != "" {
		s.paste.Objects++
	}
	s.paste.noteMute(seen.ref, meta)
	if seen.saysNothing() && (s.isFile || object.Kind == observation.UnnamedKind) {
		s.fail(s.paste.Budget.Spend(1))
		return true
	}
	if len(seen.events) > 0 && bytes.Contains(object.JSON, []byte(`"`+initFieldPath)) {
		s.ofInit[seen.events[0]] = true
	}
	s.add(seen)
	if meta.GetUID() == "" && seen.ref.Name != "" {
		s.manifests = append(s.manifests, Manifest{Ref: seen.ref, Line: i + 1, Source: s.sourceBefore(i)})
	}
	return true
}

func sightingOf(object manifest.Object) *sighting {
	meta := object.Value.(metav1.Object)
	seen := &sighting{
		ref:  observation.Ref{Kind: object.Kind, Namespace: meta.GetNamespace(), Name: meta.GetName(), UID: string(meta.GetUID())},
		gone: object.Deleted,
		form: manifestForm,
	}
	seen.version, _ = strconv.ParseUint(meta.GetResourceVersion(), 10, 63) // zero if there is none

	switch from := object.Value.(type) {
	case *unstructured.Unstructured:
		general := generalSighting(from, manifestForm)
		general.gone, general.version = seen.gone, seen.version
		return general
	case *corev1.Event:
		return eventSighting(from)
	case *eventsv1.Event:
		return eventSighting(kube.CoreEvent(from))
	case *corev1.Pod:
		if seen.setPod(from, object); seen.spec == nil && seen.status == nil {
			return nil
		}
	case *corev1.Node:
		seen.node = kube.NodeOf(from)
		for _, c := range from.Status.Conditions {
			seen.heartbeat = latest(seen.heartbeat, observation.Instant(c.LastHeartbeatTime.Time))
		}
	case *corev1.Service:
		seen.service = kube.ServiceOf(from)
		if object.Partial && !from.Spec.PublishNotReadyAddresses {
			seen.service.PublishNotReady = nil
		}
	case *discoveryv1.EndpointSlice:
		seen.setSlice(cmp.Or(from.Labels[discoveryv1.LabelServiceName], observation.MakerName(from.Name)), sliceMembers(from))
	case *corev1.Endpoints: //nolint:staticcheck // old clusters have nothing newer
		seen.setSlice(from.Name, subsetMembers(from.Subsets))
	default:
		if _, seen.state = kube.StateOf(object.Value); seen.state != nil {
			break
		}
		_, seen.workload = kube.WorkloadOf(object.Value)
		if seen.workload == nil {
			return nil
		}
		markPartial(seen.workload.Template, object)
	}
	return seen
}

func eventSighting(from *corev1.Event) *sighting {
	ref, event := kube.EventOf(from)
	if event.Reason == "" {
		return nil
	}
	if !kube.IsRecordedRaw(ref.Kind) && observation.InfoOf(ref.Kind).Class != observation.StateClass && event.Type != corev1.EventTypeWarning {
		return nil // such as the election of a leader
	}
	return &sighting{ref: ref, events: []*observation.Event{event}, clusterWide: ref.Namespace == "" && from.Namespace != ""}
}

const defaultContainerAnnotation = "kubectl.kubernetes.io/default-container"

func (seen *sighting) setPod(pod *corev1.Pod, object manifest.Object) {
	spec, status := kube.PodSpecOf(pod), kube.PodStatusOf(pod)
	markPartial(spec, object)
	seen.defaultContainer = pod.Annotations[defaultContainerAnnotation]
	if start := pod.Status.StartTime; start != nil && spec.Created.IsZero() {
		spec.Created.Latest = observation.Instant(start.Time)
	}
	if len(spec.Containers) > 0 || len(spec.ReadinessGates) > 0 || spec.Labels != nil || spec.Owner != nil ||
		spec.GraceSeconds != nil || spec.RestartPolicy != "" || spec.Node != "" || !spec.Created.IsZero() {
		seen.spec = spec
	}
	if status.Phase != "" || status.Reason != "" || status.Deletion != nil || len(status.Conditions)+len(status.Containers) > 0 {
		seen.status = status
		forgetUnshown(status, object.JSON)
	}
	for i, from := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if from.State.Waiting != nil {
			named := namesIn(from.State.Waiting.Message)
			status.Containers[i].Name = cmp.Or(from.Name, named.container)
			seen.ref = fillRef(seen.ref, named.pod)
		}
	}
}

// markPartial says how much of a spec was shown. The API requires a container's
// name and image, so a manifest without them has been trimmed.
func markPartial(spec *observation.PodSpec, object manifest.Object) {
	if spec == nil {
		return
	}
	spec.Partial = object.Partial || len(spec.Containers) == 0
	for i := range spec.Containers {
		container := &spec.Containers[i]
		container.Partial = object.Partial || container.Name == "" || container.Image == ""
		spec.Partial = spec.Partial || container.Partial
	}
	if spec.Partial && spec.RestartPolicy == string(corev1.RestartPolicyAlways) {
		spec.RestartPolicy = "" // the default, which may not have been shown
	}
}

// shownStatus holds the fields of a container's status whose zero says something.
type shownStatus struct {
	Ready        *bool      `json:"ready"`
	RestartCount *int32     `json:"restartCount"`
	State        shownState `json:"state"`
	LastState    shownState `json:"lastState"`
}

type shownState struct {
	Terminated struct {
		ExitCode *int32 `json:"exitCode"`
	} `json:"terminated"`
}

// forgetUnshown unsets the fields that a trimmed status left out, and decoding made zero.
func forgetUnshown(status *observation.PodStatus, data []byte) {
	var pod struct {
		Status struct {
			Init      []shownStatus `json:"initContainerStatuses"`
			App       []shownStatus `json:"containerStatuses"`
			Ephemeral []shownStatus `json:"ephemeralContainerStatuses"`
		} `json:"status"`
	}
	err := manifest.Unmarshal(data, &pod)
	all := slices.Concat(pod.Status.Init, pod.Status.App, pod.Status.Ephemeral)
	if err != nil || len(all) != len(status.Containers) {
		return
	}
	for i, shown := range all {
		container := &status.Containers[i]
		container.Ready, container.RestartCount = shown.Ready, shown.RestartCount
		if container.Terminated != nil {
			container.Terminated.ExitCode = shown.State.Terminated.ExitCode
		}
		if container.Last != nil {
			container.Last.ExitCode = shown.LastState.Terminated.ExitCode
		}
	}
}

// setSlice makes seen, which is of an EndpointSlice or Endpoints, a sighting of its Service.
func (seen *sighting) setSlice(service string, members []member) {
	if seen.gone {
		members = nil
	}
	*seen = sighting{
		ref:     observation.Ref{Kind: observation.ServiceKind, Namespace: seen.ref.Namespace, Name: service},
		slice:   &slice{name: seen.ref.Name, members: members},
		version: seen.version,
	}
}

func sliceMembers(from *discoveryv1.EndpointSlice) []member {
	var members []member
	for _, endpoint := range from.Endpoints {
		if len(endpoint.Addresses) > 0 {
			members = append(members, memberOf(endpoint.Addresses[0], endpoint.TargetRef, kube.EndpointStateOf(endpoint.Conditions)))
		}
	}
	return members
}

//nolint:staticcheck // old clusters have nothing newer
func subsetMembers(subsets []corev1.EndpointSubset) []member {
	var members []member
	for _, subset := range subsets {
		for _, address := range subset.NotReadyAddresses {
			members = append(members, memberOf(address.IP, address.TargetRef, observation.EndpointNotReady))
		}
		for _, address := range subset.Addresses {
			members = append(members, memberOf(address.IP, address.TargetRef, observation.EndpointReady))
		}
	}
	return members
}

func memberOf(address string, target *corev1.ObjectReference, state observation.EndpointState) member {
	m := member{address: address, state: state}
	if target != nil && target.Kind == observation.PodKind && target.Name != "" {
		m.pod = &observation.Ref{Kind: target.Kind, Namespace: target.Namespace, Name: target.Name, UID: string(target.UID)}
	}
	return m
}

// usedConfigs returns the ConfigMaps and Secrets that some pod or template names.
func usedConfigs(sightings []*sighting) map[observation.ConfigUse]bool {
	used := map[observation.ConfigUse]bool{}
	for _, seen := range sightings {
		spec := seen.spec
		if seen.workload != nil {
			spec = seen.workload.Template
		}
		if spec == nil {
			continue
		}
		for _, config := range spec.Configs {
			used[config] = true
		}
		for _, name := range spec.PullSecrets {
			used[observation.ConfigUse{Kind: observation.SecretKind, Name: name}] = true
		}
	}
	return used
}

func isUnusedConfig(ref observation.Ref, used map[observation.ConfigUse]bool) bool {
	isConfig := ref.Kind == observation.ConfigMapKind || ref.Kind == observation.SecretKind
	return isConfig && !used[observation.ConfigUse{Kind: ref.Kind, Name: ref.Name}]
}
