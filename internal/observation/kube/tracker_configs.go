package kube

import (
	"bytes"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/observation"
	"podline/internal/observation/codec"
)

// configs decides which ConfigMaps and Secrets are told: those that a template names.
// One that has been told is followed until it is deleted, so that its history has no hole.
type configs struct {
	templates map[digest]int         // how many name each, by configKey
	namedBy   map[objectKey][]digest // what each workload's template names

	// held has the latest state of all the others, since a ConfigMap is usually made
	// before the workload that names it. Keys are without UIDs.
	held map[observation.Ref]heldState
}

// A heldState is kept in its stored form, which is the smallest.
type heldState struct {
	body  []byte
	epoch uint32
}

func configKey(ref observation.Ref) digest { return digestOf(ref.Kind, ref.Namespace, ref.Name) }

func heldHeader(cluster string, name observation.Ref) codec.Header {
	return codec.Header{Cluster: cluster, Subject: name, Kind: observation.KindState}
}

// Found is Changed for an object that was listed just before its watch resumes. It
// leaves what the Tracker already follows to the watch's replay.
func (t *Tracker) Found(object runtime.Object, seen observation.Moment) []observation.Observation {
	t.mu.Lock()
	followed := t.follows(RefOf(ConverterOf(object).Name, object.(metav1.Object)))
	t.mu.Unlock()
	if followed {
		return nil
	}
	return t.Changed(object, seen)
}

func (t *Tracker) follows(subject observation.Ref) bool {
	return t.tracked(subject) != nil
}

// holdBack reports whether an observation is of a ConfigMap or Secret that is not to be told yet.
func (t *Tracker) holdBack(o *observation.Observation, deleted bool) bool {
	if o.State == nil || !ConverterNamed(o.Subject.Kind).OnlyIfNamed {
		return false
	}
	if t.configs.templates[configKey(o.Subject)] > 0 || t.follows(o.Subject) {
		return false
	}
	name := o.Subject.ByName()
	if deleted {
		delete(t.configs.held, name)
	} else {
		t.configs.held[name] = heldState{body: bytes.Clone(t.coder.Encode(heldHeader(t.cluster, name), o)), epoch: t.epoch}
	}
	return true
}

// nameConfigs notes what a workload's template names, and returns the held states of those.
func (t *Tracker) nameConfigs(workload *observation.Observation) []observation.Observation {
	key := keyOf(workload.Subject)
	t.configs.unname(key)
	if workload.Workload.Template == nil {
		return nil
	}
	var released []observation.Observation
	for _, use := range workload.Workload.Template.Configs {
		name := observation.Ref{Kind: use.Kind, Namespace: workload.Subject.Namespace, Name: use.Name}
		t.configs.templates[configKey(name)]++
		t.configs.namedBy[key] = append(t.configs.namedBy[key], configKey(name))

		held, isHeld := t.configs.held[name]
		if !isHeld {
			continue
		}
		delete(t.configs.held, name)
		o, _ := t.coder.Decode(heldHeader(t.cluster, name), held.body) // holdBack encoded it
		object := t.track(o.Subject)
		t.remember(object, &o)
		object.epoch = held.epoch // a list under way may not hold it
		released = append(released, o)
	}
	return released
}

func (c *configs) unname(workload objectKey) {
	for _, key := range c.namedBy[workload] {
		c.templates[key]--
		if c.templates[key] == 0 {
			delete(c.templates, key)
		}
	}
	delete(c.namedBy, workload)
}

// dropVanished forgets the held states that a list no longer had.
func (c *configs) dropVanished(list listKey, began uint32) {
	kind := kindOf(list.resource)
	maps.DeleteFunc(c.held, func(name observation.Ref, held heldState) bool {
		return name.Kind == kind && held.epoch < began && list.holds(name.Namespace)
	})
}
