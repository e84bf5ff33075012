package collector

import (
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"podline/internal/observation/kube"
)

const (
	// troubledFor outlasts the longest backoff, and the wait for a throttled event.
	troubledFor = 6 * time.Minute

	// newFor is how long a pod that has just become ready is followed closely.
	newFor = time.Minute

	// Nodes that failed last time have slots of their own, so they delay no other.
	healthySlots, failingSlots = 32, 8

	// startsPerRound bounds the rate, so that scraping leaves time for the
	// watches when every node is troubled at once.
	startsPerRound = 25

	// calmPerRound spreads the first reading of a large cluster over minutes, since judging its pods matters more.
	calmPerRound = 6

	// When this many troubled nodes are overdue, no pace would follow each closely. They are then read as calm ones are, for the same reason.
	crowd = 500
)

// A target is a node whose counters are wanted.
type target struct {
	name      string
	namespace string // of one of its pods
	address   string // of its kubelet, once known

	last        time.Time // the start of its last scrape
	urgentUntil time.Time
	running     bool
	failures    int // in a row
	problem     string
	everRead    bool
}

// A schedule decides which nodes are scraped when: often where something is
// wrong or new, and rarely elsewhere.
type schedule struct {
	mu      sync.Mutex
	targets map[string]*target
}

// notice brings a node's next scrape forward if a change there calls for it.
func (s *schedule) notice(object runtime.Object, at time.Time) {
	switch object := object.(type) {
	case *corev1.Pod:
		if object.Spec.NodeName != "" && hasProbes(object) {
			s.add(object.Spec.NodeName, object.Namespace)
			s.hurry(object.Spec.NodeName, urgencyOf(object, at))
		}
	case *corev1.Event:
		if object.Reason == "Unhealthy" {
			s.hurry(object.Source.Host, object.LastTimestamp.Add(troubledFor))
		}
	}
}

func hasProbes(pod *corev1.Pod) bool {
	probed := func(c corev1.Container) bool {
		return c.LivenessProbe != nil || c.ReadinessProbe != nil || c.StartupProbe != nil
	}
	return slices.ContainsFunc(pod.Spec.Containers, probed) || slices.ContainsFunc(pod.Spec.InitContainers, probed)
}

// urgencyOf returns until when a pod in this state is worth following closely.
func urgencyOf(pod *corev1.Pod, at time.Time) time.Time {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return time.Time{}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil {
			return condition.LastTransitionTime.Add(newFor)
		}
	}
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool { return c.RestartCount > 0 }) {
		return at.Add(troubledFor)
	}
	return at.Add(newFor)
}

func (s *schedule) add(name, namespace string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.targets[name] == nil {
		s.targets[name] = &target{name: name, namespace: namespace}
	}
}

func (s *schedule) hurry(name string, until time.Time) {
	s.change(name, func(node *target) {
		if until.After(node.urgentUntil) {
			node.urgentUntil = until
		}
	})
}

func (s *schedule) change(name string, change func(*target)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if node := s.targets[name]; node != nil {
		change(node)
	}
}

// keep makes the targets exactly these nodes, given with a namespace each.
func (s *schedule) keep(nodes func() map[string]string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	wanted := nodes() // under the lock, so that no node is added in between
	for name, node := range s.targets {
		if _, ok := wanted[name]; !ok && !node.running {
			delete(s.targets, name)
		}
	}
	for name, namespace := range wanted {
		if s.targets[name] == nil {
			s.targets[name] = &target{name: name}
		}
		s.targets[name].namespace = namespace
	}
}

// start marks as running the most overdue nodes that there are slots for, and
// returns copies of them.
func (s *schedule) start(at time.Time, urgent time.Duration) []target {
	s.mu.Lock()
	defer s.mu.Unlock()
	relaxed := kube.RelaxedScrapeInterval(len(s.targets))
	free := map[bool]int{false: healthySlots, true: failingSlots}
	var due []*target
	troubled := 0
	for _, node := range s.targets {
		if node.running {
			free[node.failures > 0]--
		} else if !node.due(at, urgent, relaxed).After(at) || node.last.After(at) {
			due = append(due, node)
			if node.isTroubled(at) {
				troubled++
			}
		}
	}
	// Urgent nodes lead the many that have never been scraped.
	slices.SortFunc(due, func(a, b *target) int { return a.rank(at, urgent, relaxed).Compare(b.rank(at, urgent, relaxed)) })

	isCrowded := troubled > crowd
	var started []target
	calm := 0
	for _, node := range due {
		failing, isCalm := node.failures > 0, isCrowded || !node.isTroubled(at)
		if free[failing] <= 0 || len(started) == startsPerRound || (isCalm && calm == calmPerRound) {
			continue
		}
		if isCalm {
			calm++
		}
		free[failing]--
		node.running, node.last = true, at
		started = append(started, *node)
	}
	return started
}

func (t *target) isTroubled(at time.Time) bool { return t.failures > 0 || t.urgentUntil.After(at) }

func (t *target) due(at time.Time, urgent, relaxed time.Duration) time.Time {
	switch {
	case t.urgentUntil.After(at):
		return t.last.Add(urgent * time.Duration(min(max(t.failures, 1), 3)))
	case t.failures > 0:
		return t.last.Add(min(urgent<<min(t.failures-1, 10), relaxed))
	}
	return t.last.Add(relaxed)
}

func (t *target) rank(at time.Time, urgent, relaxed time.Duration) time.Time {
	if t.last.IsZero() && !t.urgentUntil.After(at) {
		return at.Add(urgent)
	}
	return t.due(at, urgent, relaxed)
}
