package collector

import (
	"context"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/collector/discovery"
	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// This file watches the general kinds, which a cluster may lack, or gain at any time.

// mostOwnerKinds bounds the watches that owner references can start, since whoever makes a pod chooses those.
const mostOwnerKinds = 50

// A finder starts the watches of general kinds as the cluster turns out to serve them.
type finder struct {
	*Collector
	wake    chan struct{}
	settled chan struct{} // closed after its first look

	// What an earlier run stored, by kind.
	owning map[string]bool
	groups map[string]string

	mu     sync.Mutex
	wanted map[string]bool // by KIND.GROUP; true until it is found
	owners int
}

func newFinder(c *Collector) *finder {
	f := &finder{Collector: c, wake: make(chan struct{}, 1), settled: make(chan struct{}), wanted: map[string]bool{}}
	f.owning, f.groups = map[string]bool{}, map[string]string{}
	for _, name := range slices.Concat(defaultKinds(), c.config.Watch) {
		f.wanted[name] = true
	}
	return f
}

func defaultKinds() []string {
	var names []string
	for _, info := range observation.Kinds {
		if info.General {
			names = append(names, info.Name+"."+info.Group)
		}
	}
	return names
}

// notice asks for the kind that owns an object.
func (f *finder) notice(object runtime.Object) {
	if meta, ok := object.(metav1.Object); ok {
		if name := generalOwner(meta); name != "" {
			f.wantOwner(name)
		}
	}
}

// generalOwner returns the KIND.GROUP of an object's controller, if that is of a general kind.
func generalOwner(object metav1.Object) string {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || !observation.IsGeneral(observation.KindIn(owner.APIVersion, owner.Kind)) {
		return ""
	}
	group, _, named := strings.Cut(owner.APIVersion, "/")
	if !named {
		return ""
	}
	return owner.Kind + "." + group
}

// restore asks for the kinds that owned something in an earlier run, since a resumed watch does not show that again.
func (f *finder) restore(o observation.Observation) {
	var kind string
	switch {
	case o.PodSpec != nil && o.PodSpec.Owner != nil:
		kind = o.PodSpec.Owner.Kind
		f.owning[kind] = true
	case o.Workload != nil && o.Workload.Owner != nil:
		kind = o.Workload.Owner.Kind
		f.owning[kind] = true
	case o.State != nil && o.State.Group != "":
		kind = o.Subject.Kind
		f.groups[kind] = o.State.Group
	}
	if f.owning[kind] && f.groups[kind] != "" {
		name, _, _ := strings.Cut(kind, ".")
		f.wantOwner(name + "." + f.groups[kind])
	}
}

func (f *finder) wantOwner(name string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if _, known := f.wanted[name]; known || f.owners == mostOwnerKinds {
		return
	}
	f.wanted[name] = true
	f.owners++
	select {
	case f.wake <- struct{}{}:
	default:
	}
}

func (f *finder) missing() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	var names []string
	for name, isMissing := range f.wanted {
		if isMissing {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// run starts watchers in group. It also tells the states that the Tracker has held back.
func (f *finder) run(ctx context.Context, group *errgroup.Group) error {
	f.look(ctx, group)
	close(f.settled)
	for _, name := range f.missing() {
		if slices.Contains(f.config.Watch, name) {
			f.log.Warn("found no such kind to watch; it will be watched once the cluster serves it", "kind", name)
		}
	}
	ticker := time.NewTicker(f.timing.refusedRetry)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
			defer cancel()
			return f.tellDue(grace, now().AddDate(0, 0, 1))
		case <-f.wake:
		case <-ticker.C:
		}
		f.look(ctx, group)
		if err := f.tellDue(ctx, now()); err != nil {
			return err
		}
	}
}

func (f *finder) tellDue(ctx context.Context, at time.Time) error {
	if due := f.tracker.Due(at); len(due) > 0 {
		return f.append(ctx, observation.Batch{Observations: due})
	}
	return nil
}

// look leaves what it cannot find, for whatever reason, to the next time.
func (f *finder) look(ctx context.Context, group *errgroup.Group) {
	patient, cancel := context.WithTimeout(ctx, f.timing.overdue)
	defer cancel()
	for name, r := range f.api.find(patient, f.missing()) {
		f.mu.Lock()
		f.wanted[name] = false
		f.mu.Unlock()
		if !r.General {
			continue // it has a watch of its own, or is a Secret
		}
		for _, w := range f.addWatchers(r) {
			group.Go(func() error { return w.run(ctx) })
		}
	}
}

// find returns the resources of those names, each KIND.GROUP, that the cluster serves.
func (a *api) find(ctx context.Context, names []string) map[string]resource {
	found := map[string]resource{}
	groups := map[string][]discovery.Kind{}
	for _, name := range names {
		word, group, _ := strings.Cut(name, ".")
		if _, asked := groups[group]; !asked {
			groups[group], _ = discovery.InGroup(ctx, a.clients.Load().rest, group)
		}
		if i := slices.IndexFunc(groups[group], func(k discovery.Kind) bool { return k.IsCalled(word) }); i >= 0 {
			found[name] = resourceOf(groups[group][i])
		}
	}
	return found
}

func resourceOf(served discovery.Kind) resource {
	kind := schema.GroupVersionKind{Group: served.Group, Version: served.Version, Kind: served.Kind}
	info := observation.InfoOf(observation.KindIn(kind.GroupVersion().String(), kind.Kind))
	if !info.General {
		return resource{Converter: &kube.Converter{KindInfo: info}}
	}
	if info.Resource == "" {
		info.Resource = observation.Resource(schema.GroupResource{Group: served.Group, Resource: served.Name}.String())
	}
	info.Group, info.Namespaced = served.Group, served.Namespaced
	return resource{Converter: &kube.Converter{KindInfo: info}, served: kind, plural: served.Name}
}

// findAgain follows a kind to another version, once the one that was watched is no longer served.
func (w *watcher) findAgain(ctx context.Context) {
	name := w.resource.served.Kind + "." + w.resource.Group
	if r, ok := w.api.find(ctx, []string{name})[name]; ok {
		w.resource.served = r.served
	}
}

// A generalDecoder reads a watch in JSON, with no compiled type.
type generalDecoder struct {
	body    io.Closer
	decoder *json.Decoder
}

func (d generalDecoder) Close() { _ = d.body.Close() }

func (d generalDecoder) Decode() (watch.EventType, runtime.Object, error) {
	var event metav1.WatchEvent
	if err := d.decoder.Decode(&event); err != nil {
		return "", nil, err
	}
	change := watch.EventType(event.Type)
	if change == watch.Error {
		status := &metav1.Status{}
		return change, status, json.Unmarshal(event.Object.Raw, status)
	}
	object := &unstructured.Unstructured{}
	return change, object, utiljson.Unmarshal(event.Object.Raw, &object.Object)
}
