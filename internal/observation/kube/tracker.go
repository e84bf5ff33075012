package kube

import (
	"cmp"
	"hash/maphash"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	eventsv1 "k8s.io/api/events/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/base/slab"
	"podline/internal/observation"
	"podline/internal/observation/codec"
)

// A Tracker turns one cluster's notifications and scrapes into observations of
// what changed. It keeps hashes of objects, never the objects, and is safe for
// concurrent use.
type Tracker struct {
	cluster string
	key     Key

	mu       sync.Mutex
	began    int64  // the first arrival, in Unix milliseconds like every time kept here
	position uint64 // stands in for a missing resource version
	objects  map[observation.Resource]*trackedObjects
	mirrors  map[string]string // a static pod's UID at the kubelet -> its UID in the API
	slices   map[sliceKey]*trackedSlice
	kubelets map[string]*kubelet
	configs  configs
	paces    map[objectKey]*pace
	groups   map[objectKey]string // of general objects, whose kinds may have namesakes
	coder    codec.Coder

	names    slab.Names // of namespaces and nodes
	counters slab.Slab[counter]

	// Each list starts an epoch; what was not touched since then has vanished.
	epoch uint32
	lists map[listKey]uint32
}

// trackedObject is what spotting a change of one object needs. There is one for
// every live pod, so it is kept small.
type trackedObject struct {
	uid, name string
	podProbes
	namespace slab.Name
	epoch     uint32
	version   uint64
	state     digest // of the spec, for a pod
	status    digest
}

type trackedObjects = slab.Map[objectKey, trackedObject]

// NewTracker returns a Tracker that knows nothing yet of the named cluster. It has a random Key.
func NewTracker(cluster string) *Tracker {
	tracker := &Tracker{
		cluster:  cluster,
		key:      NewKey(),
		objects:  map[observation.Resource]*trackedObjects{},
		mirrors:  map[string]string{},
		slices:   map[sliceKey]*trackedSlice{},
		kubelets: map[string]*kubelet{},
		paces:    map[objectKey]*pace{},
		groups:   map[objectKey]string{},
		lists:    map[listKey]uint32{},
		configs: configs{
			templates: map[digest]int{}, namedBy: map[objectKey][]digest{}, held: map[observation.Ref]heldState{},
		},
	}
	return tracker
}

// UseKey replaces the Key with the one that made the stored fingerprints. Call it before anything else.
func (t *Tracker) UseKey(key Key) { t.key = key }

// Changed returns what is new in an object that was added or modified. One of
// a general kind must be unstructured. Events are
// not remembered: their Key makes a repeat harmless. The object is left with
// the annotations of Key.Fingerprint.
func (t *Tracker) Changed(object runtime.Object, seen observation.Moment) []observation.Observation {
	return t.notified(object, seen, false)
}

// Deleted returns what is new in an object's last state, and its end. An Event
// that is deleted has only expired, and gives nothing.
func (t *Tracker) Deleted(object runtime.Object, seen observation.Moment) []observation.Observation {
	return t.notified(object, seen, true)
}

func (t *Tracker) notified(object runtime.Object, seen observation.Moment, deleted bool) []observation.Observation {
	meta, ok := object.(metav1.Object)
	if !ok {
		return nil
	}
	t.key.Fingerprint(object)
	t.mu.Lock()
	defer t.mu.Unlock()
	base := t.observed(seen)
	base.Version = t.versionOf(meta)

	switch from := object.(type) {
	case *eventsv1.Event:
		return t.eventObservations(base, CoreEvent(from), deleted)
	case *corev1.Event:
		return t.eventObservations(base, from, deleted)
	case *discoveryv1.EndpointSlice:
		service := from.Labels[discoveryv1.LabelServiceName]
		return t.sliceChanged(base, sliceKey{from.Namespace, from.Name}, service, sliceMembers(from), deleted)
	case *corev1.Endpoints: //nolint:staticcheck // old clusters and old dumps have nothing newer
		return t.sliceChanged(base, sliceKey{from.Namespace, from.Name}, from.Name, legacyMembers(from.Subsets), deleted)
	case *unstructured.Unstructured:
		return t.objectChanged(base, from, deleted)
	case *corev1.Pod:
		base.Subject = RefOf(observation.PodKind, &from.ObjectMeta)
		return t.withEnd(t.podChanges(base, from), base, deleted)
	}

	state := converted(base, object)
	if state.Kind() == observation.KindInvalid || t.holdBack(&state, deleted) {
		return nil
	}
	base.Subject = state.Subject
	var changes []observation.Observation
	if t.remember(t.track(base.Subject), &state) {
		changes = append(changes, state)
		if state.Workload != nil && !deleted {
			changes = append(changes, t.nameConfigs(&state)...)
		}
	}
	return t.withEnd(changes, base, deleted)
}

// podChanges returns whichever is new of a pod's spec and status.
func (t *Tracker) podChanges(base observation.Observation, pod *corev1.Pod) []observation.Observation {
	spec, status := base, base
	spec.PodSpec, status.PodStatus = PodSpecOf(pod), PodStatusOf(pod)

	var changes []observation.Observation
	tracked := t.track(base.Subject)
	if t.remember(tracked, &spec) {
		changes = append(make([]observation.Observation, 0, 2), spec)
	}
	if t.remember(tracked, &status) {
		changes = append(changes, status)
	}
	return changes
}

// withEnd adds the subject's end to its changes, if it was deleted.
func (t *Tracker) withEnd(changes []observation.Observation, base observation.Observation, deleted bool) []observation.Observation {
	if !deleted {
		return changes
	}
	t.forget(base.Subject)
	base.Gone = &observation.Gone{}
	return append(changes, base)
}

// observed returns an observation that lacks its subject and body.
func (t *Tracker) observed(seen observation.Moment) observation.Observation {
	seen = observation.Moment{Earliest: observation.Instant(seen.Earliest), Latest: observation.Instant(seen.Latest)}
	t.began = cmp.Or(t.began, millis(seen.Latest))
	return observation.Observation{Cluster: t.cluster, Seen: seen}
}

func (t *Tracker) versionOf(meta metav1.Object) uint64 {
	t.position++
	if version, err := strconv.ParseUint(meta.GetResourceVersion(), 10, 63); err == nil {
		return version
	}
	return t.position
}

// eventObservations keeps every Warning, and the other Events of what is followed.
func (t *Tracker) eventObservations(o observation.Observation, event *corev1.Event, deleted bool) []observation.Observation {
	subject := involved(event)
	isFollowed := IsRecordedRaw(subject.Kind) || observation.IsGeneral(subject.Kind) && t.follows(subject)
	isWarning := event.Type == corev1.EventTypeWarning && subject.Kind != "" && subject.Kind != observation.ClusterKind
	if deleted || !isFollowed && !isWarning {
		return nil
	}
	o.Subject, o.Event = EventOf(event)
	return []observation.Observation{o}
}

// converted returns the observation of an object other than a pod. The result has no body if its kind is not followed.
func converted(o observation.Observation, object runtime.Object) observation.Observation {
	switch from := object.(type) {
	case *corev1.Node:
		o.Subject, o.Node = RefOf(observation.NodeKind, &from.ObjectMeta), NodeOf(from)
	case *corev1.Service:
		o.Subject, o.Service = RefOf(observation.ServiceKind, &from.ObjectMeta), ServiceOf(from)
	default:
		o.Subject, o.Workload = WorkloadOf(object)
		if o.Workload == nil {
			o.Subject, o.State = StateOf(object)
		}
	}
	return o
}

// remember takes o as its subject's latest state, and reports whether it is a change.
func (t *Tracker) remember(object *trackedObject, o *observation.Observation) bool {
	object.version, object.epoch = max(object.version, o.Version), t.epoch
	last := &object.state
	if o.PodStatus != nil {
		last = &object.status
	}
	sum := t.digestOf(o)
	if o.State != nil && isMetadataOnly(o.Subject.Kind) {
		sum += digest(o.Version) // nothing else shows an edit
	}
	if sum == *last {
		return false
	}
	*last = sum
	if o.State != nil && o.State.Group != "" {
		t.groups[keyOf(o.Subject)] = o.State.Group
	}
	if o.PodSpec != nil {
		t.followProbes(object, o)
	}
	return true
}

// digestOf leaves out the last write, which also changes with the fields that are not kept.
func (t *Tracker) digestOf(o *observation.Observation) digest {
	if write := o.LastWrite(); write != nil {
		kept := *write
		*write = observation.Write{}
		defer func() { *write = kept }()
	}
	return digest(t.coder.Digest(o))
}

func isMetadataOnly(kind string) bool {
	row := ConverterNamed(kind)
	return row != nil && row.MetadataOnly
}

func (t *Tracker) objectsOf(resource observation.Resource) *trackedObjects {
	if t.objects[resource] == nil {
		t.objects[resource] = &trackedObjects{}
	}
	return t.objects[resource]
}

// tracked returns nil for a subject that it does not know.
func (t *Tracker) tracked(subject observation.Ref) *trackedObject {
	if objects := t.objects[ListOf(subject.Kind)]; objects != nil {
		return objects.Get(keyOf(subject))
	}
	return nil
}

func (t *Tracker) track(subject observation.Ref) *trackedObject {
	object := t.tracked(subject)
	if object == nil {
		object = t.objectsOf(ListOf(subject.Kind)).Add(keyOf(subject))
		object.uid, object.name = subject.UID, subject.Name
		t.names.Set(&object.namespace, subject.Namespace)
	}
	return object
}

func (t *Tracker) refOf(kind string, o *trackedObject) observation.Ref {
	return observation.Ref{Kind: kind, Namespace: t.names.Text(o.namespace), Name: o.name, UID: o.uid}
}

func (t *Tracker) forget(subject observation.Ref) {
	if subject.Kind == observation.NodeKind {
		delete(t.kubelets, subject.Name)
	}
	object, key := t.tracked(subject), keyOf(subject)
	if object == nil {
		return
	}
	delete(t.mirrors, object.mirrorUID)
	t.counters.Clear(&object.counters)
	t.names.Set(&object.namespace, "")
	t.names.Set(&object.node, "")
	t.configs.unname(key)
	delete(t.paces, key)
	delete(t.groups, key)
	t.objectsOf(ListOf(subject.Kind)).Delete(key)
}

// An objectKey is a hash of a UID. Among 200,000 live objects, two share one in a billion clusters.
type objectKey digest

// keyOf falls back on the name for a manifest, which has no UID.
func keyOf(subject observation.Ref) objectKey {
	if subject.UID == "" {
		return objectKey(digestOf(subject.Kind, subject.Namespace, subject.Name))
	}
	return objectKey(maphash.String(digestSeed, subject.UID))
}

// Restore takes a stored observation as already told, so that a restarted
// collector goes on where it stopped. Give it the latest of each series.
func (t *Tracker) Restore(o observation.Observation) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case o.Endpoint != nil:
		t.restoreEndpoint(&o)
	case o.Coverage != nil:
		t.restoreCoverage(o.Subject.Name, o.Coverage)
	case o.Subject.Kind == observation.ClusterKind, o.Event != nil, o.Log != nil, o.Usage != nil:
	case o.ProbeCount != nil:
		t.restoreCount(t.track(o.Subject), o.ProbeCount)
	case o.Gone != nil:
		t.forget(o.Subject)
	default:
		t.remember(t.track(o.Subject), &o)
		if o.Workload != nil {
			t.nameConfigs(&o)
		}
	}
}
