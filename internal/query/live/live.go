// Package live tells open pages when they have something new to show.
package live

import (
	"context"
	"sync"

	"podline/internal/access"
	"podline/internal/store/stored"
)

// An Interest is what a page shows. The zero Interest is the overview's: every summary.
type Interest struct {
	Subjects []stored.ID

	// Parents are the workloads and nodes whose pods it shows. A pod's summary has its workload
	// as parent, so the pods of a revision that is newer than the page are heard of too.
	Parents []stored.ID

	Namespaces []stored.Scope
}

// A topic is one thing that can be listened for. Just one of its fields is set.
type topic struct {
	subject, parent stored.ID
	namespace       place
	everySummary    bool
}

type place struct{ cluster, namespace string }

// anywhere is the place of changes that were missed. It says nothing of any cluster, so everyone may hear of it.
var anywhere place

func (i Interest) topics() []topic {
	var topics []topic
	for _, id := range i.Subjects {
		topics = append(topics, topic{subject: id})
	}
	for _, id := range i.Parents {
		topics = append(topics, topic{parent: id})
	}
	for _, scope := range i.Namespaces {
		topics = append(topics, topic{namespace: place{scope.Cluster, scope.Namespace}})
	}
	if len(topics) == 0 {
		return []topic{{everySummary: true}}
	}
	return topics
}

type subscription struct {
	topics  []topic
	changed map[place]bool // since it last looked
	wake    chan struct{}
}

// A Hub passes a store's changes to subscribers, without ever waiting for one.
type Hub struct {
	mu          sync.Mutex
	subscribers map[topic]map[*subscription]bool
}

// NewHub returns a Hub with no subscribers.
func NewHub() *Hub { return &Hub{subscribers: map[topic]map[*subscription]bool{}} }

// Subscribe returns a channel that signals when something of interest changes
// where the viewer may see it. Signals merge while the reader is busy, so a slow
// one holds nobody up. The channel is closed when ctx ends.
func (h *Hub) Subscribe(ctx context.Context, viewer access.Viewer, interest Interest) <-chan struct{} {
	s := &subscription{topics: interest.topics(), changed: map[place]bool{}, wake: make(chan struct{}, 1)}
	maySee := func(p place) bool {
		isOwnNode := p.namespace == "" && len(interest.Subjects) > 0
		return p == anywhere || isOwnNode || access.SeesNamespace(ctx, viewer, p.cluster, p.namespace)
	}
	h.add(s)
	signals := make(chan struct{}, 1)
	go func() {
		defer close(signals)
		defer h.remove(s)
		for {
			select {
			case <-ctx.Done():
				return
			case <-s.wake:
			}
			// Rights are checked here, since an answer may have to come from the cluster.
			for p := range h.takeChanges(s) {
				if maySee(p) {
					signal(signals)
					break
				}
			}
		}
	}()
	return signals
}

func (h *Hub) add(s *subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range s.topics {
		if h.subscribers[t] == nil {
			h.subscribers[t] = map[*subscription]bool{}
		}
		h.subscribers[t][s] = true
	}
}

func (h *Hub) remove(s *subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, t := range s.topics {
		delete(h.subscribers[t], s)
		if len(h.subscribers[t]) == 0 {
			delete(h.subscribers, t)
		}
	}
}

func (h *Hub) takeChanges(s *subscription) map[place]bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	changed := s.changed
	s.changed = map[place]bool{}
	return changed
}

// Publish wakes the subscribers whom the changes concern.
func (h *Hub) Publish(changes []stored.Change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.subscribers) == 0 {
		return
	}
	summarised := map[place]bool{}
	for _, c := range changes {
		if c.Missed {
			h.tellAll()
			continue
		}
		where := place{c.Cluster, c.Namespace}
		for _, t := range []topic{{subject: c.ID}, {parent: c.Owner}, {parent: c.Node}, {namespace: where}} {
			h.tell(t, where)
		}
		if c.Summary && !summarised[where] {
			summarised[where] = true
			h.tell(topic{everySummary: true}, where)
		}
	}
}

func (h *Hub) tell(t topic, where place) {
	for s := range h.subscribers[t] {
		s.changed[where] = true
		signal(s.wake)
	}
}

func (h *Hub) tellAll() {
	for t := range h.subscribers {
		h.tell(t, anywhere)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
