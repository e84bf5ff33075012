package collector

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// Bounds on a survey.
const (
	requestsAtOnce = 16
	mostByName     = 24 // objects that are asked for one by one
)

// Survey reads once what bears on a workload, Service or namespace, which is all of that namespace
// with its nodes and volumes, and that of any Service which it needs and lacks. For a node it reads the node, the pods on it and their budgets.
// An object of a general kind needs the Kind that Find gave.
func (c *Collector) Survey(ctx context.Context, about observation.Ref, kind Kind) (*Snapshot, error) {
	s := &survey{Collector: c, about: about, kind: kind.resource, seen: observation.Moment{Latest: now()}}
	plans := []func() []listing{s.ofNamespace, s.aroundPods, func() []listing { return s.ofGeneralKinds(ctx) }}
	switch {
	case about.Kind == observation.NodeKind:
		plans = []func() []listing{s.ofNode, s.eventsOfTroubledPods, s.twinsOfTroubledPods, func() []listing { return s.ofBudgets(ctx) }}
	case about.Namespace == "":
		plans = []func() []listing{s.ofLoneObject, s.ofNamedServices}
	}
	for _, plan := range plans {
		if err := s.read(ctx, plan()); err != nil {
			return nil, err
		}
	}
	if about.Namespace != "" {
		if err := s.readNeeds(ctx); err != nil {
			return nil, err
		}
	}
	for _, event := range s.events {
		s.result.Observations = append(s.result.Observations, s.tracker.Changed(event, s.seen)...)
	}
	slices.Sort(s.result.Problems)
	s.result.Problems = slices.Compact(s.result.Problems)
	return &s.result, nil
}

// A listing is one list to ask for.
type listing struct {
	resource  resource
	namespace string
	with      fields.Set
}

type survey struct {
	*Collector
	about observation.Ref
	kind  resource // of the subject, if that is general
	seen  observation.Moment

	mu     sync.Mutex
	result Snapshot
	owners []string         // as KIND.GROUP
	events []runtime.Object // of general objects, which are kept only once those are known
}

// read makes the lists side by side. A missing permission costs only its list, unless that is the subject's or the pods'.
func (s *survey) read(ctx context.Context, listings []listing) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(requestsAtOnce)
	for _, l := range listings {
		group.Go(func() error {
			r := l.resource
			_, err := s.api.list(ctx, r, l.namespace, l.with.AsSelector().String(), s.add)
			isOwn := l.namespace == "" || s.about.Namespace == "" || l.namespace == s.about.Namespace
			isEssential := isOwn && (r.Name == s.about.Kind || (r.Name == observation.PodKind && l.namespace != ""))
			s.mu.Lock()
			defer s.mu.Unlock()
			switch {
			case err == nil && len(l.with) == 0:
				s.noteListed(l)
			case r.General && !isEssential: // it is read only where it can be
			case apierrors.IsForbidden(err) && !isEssential:
				s.result.Problems = append(s.result.Problems, missingPermission("list", r, l.namespace))
			case err != nil && !apierrors.IsNotFound(err):
				return fmt.Errorf("listing %s: %w", r.Resource, err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *survey) add(page []runtime.Object) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, object := range page {
		if name := generalOwner(object.(metav1.Object)); name != "" && !slices.Contains(s.owners, name) {
			s.owners = append(s.owners, name)
		}
		if event, ok := object.(*corev1.Event); ok && !kube.IsRecordedRaw(observation.KindIn(event.InvolvedObject.APIVersion, event.InvolvedObject.Kind)) {
			s.events = append(s.events, event)
			continue
		}
		s.result.Observations = append(s.result.Observations, s.tracker.Changed(object, s.seen)...)
	}
	return nil
}

// noteListed tells the rules that an object which a whole list did not hold does not exist.
func (s *survey) noteListed(l listing) {
	s.result.Observations = append(s.result.Observations, observation.Observation{
		Cluster: s.config.Cluster, Subject: observation.Ref{Kind: observation.ClusterKind, Namespace: l.namespace},
		Seen: s.seen, Version: uint64(len(s.result.Observations) + 1),
		State: &observation.State{Fields: map[string]string{observation.ListedPrefix + string(l.resource.Resource): observation.ListedAll}},
	})
}

func (s *survey) ofNamespace() []listing { return s.ofWhole(s.about.Namespace) }

func (s *survey) ofWhole(namespace string) []listing {
	var listings []listing
	for _, r := range resourcesFor(s.config) {
		if r.Namespaced && !r.OnlyIfNamed {
			listings = append(listings, listing{resource: r, namespace: namespace})
		}
	}
	return listings
}

// aroundPods lists the nodes and volumes that the namespace's pods have, or could have.
func (s *survey) aroundPods() []listing {
	nodes, hasClaims := map[string]bool{}, false
	for _, o := range s.result.Observations {
		if o.PodSpec != nil {
			nodes[o.PodSpec.Node] = true
		}
		hasClaims = hasClaims || o.Subject.Kind == observation.ClaimKind
	}
	var listings []listing
	if hasClaims {
		listings = append(listings, listing{resource: resourceNamed(observation.VolumesResource)}, listing{resource: resourceNamed(observation.StorageClassesResource)})
	}
	if someUnscheduled := nodes[""]; someUnscheduled || len(nodes) > mostByName {
		return append(listings, listing{resource: resourceNamed(observation.NodesResource)})
	}
	for _, node := range slices.Sorted(maps.Keys(nodes)) {
		listings = append(listings, listing{resource: resourceNamed(observation.NodesResource), with: named(node)})
	}
	return listings
}

func (s *survey) ofNode() []listing {
	return []listing{
		{resource: resourceNamed(observation.NodesResource), with: named(s.about.Name)},
		{resource: resourceNamed(observation.EventsResource), with: about(observation.NodeKind, s.about.Name)},
		{resource: resourceNamed(observation.PodsResource), with: fields.Set{"spec.nodeName": s.about.Name}},
	}
}

// eventsOfTroubledPods spares a list of every event in the cluster.
func (s *survey) eventsOfTroubledPods() []listing {
	var listings []listing
	for pod := range s.troubledPods() {
		listings = append(listings, listing{resourceNamed(observation.EventsResource), pod.Namespace, about(observation.PodKind, pod.Name)})
	}
	return listings
}

// AddLogs adds to a snapshot the last lines of some pods' runs that ended badly.
// It leaves out a log that cannot be had before ctx ends, as from a node that is down.
func (c *Collector) AddLogs(ctx context.Context, snapshot *Snapshot, uids []string) {
	var runs []endedRun
	for _, o := range snapshot.Observations {
		if o.PodStatus != nil && slices.Contains(uids, o.Subject.UID) {
			runs = append(runs, endedRuns(o.Subject, o.PodStatus)...)
		}
	}
	texts, errs := make([]string, len(runs)), make([]error, len(runs))
	var reads sync.WaitGroup
	for i, run := range runs {
		reads.Go(func() { texts[i], errs[i] = c.logs.read(ctx, run) })
	}
	reads.Wait()
	for i, run := range runs {
		if texts[i] != "" {
			snapshot.Observations = append(snapshot.Observations, c.logs.observation(run, texts[i]))
		}
	}
	if slices.ContainsFunc(errs, apierrors.IsForbidden) {
		snapshot.Problems = append(snapshot.Problems, logsForbidden)
	}
}

// Get returns an object as the API has it now.
func (c *Collector) Get(ctx context.Context, ref observation.Ref) (runtime.Object, error) {
	return fetch(ctx, c.api.request(resourceNamed(observation.ResourceOf(ref.Kind)).path(ref.Namespace)+"/"+ref.Name)).Get()
}

// Names returns the names of the first page of a kind's objects, or for no kind those of the namespaces.
func (c *Collector) Names(ctx context.Context, kind, namespace string) ([]string, error) {
	path := corePrefix + "/namespaces"
	if kind != "" {
		found, err := c.Find(ctx, kind)
		if err != nil {
			return nil, err
		}
		path = found.resource.path(namespace)
	}
	request := c.api.request(path).Param("limit", "2000")
	list, err := fetch(ctx, request.SetHeader("Accept", "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1")).Get()
	if err != nil {
		return nil, err
	}
	var names []string
	err = meta.EachListItem(list, func(item runtime.Object) error {
		names = append(names, item.(metav1.Object).GetName())
		return nil
	})
	return names, err
}
