package history

import (
	"context"
	"sync"

	"podline/internal/document"
	"podline/internal/store"
)

// Subscribe returns a channel that signals when a page about the subjects has
// something new to show, or with no subjects when the overview does. Signals
// merge while the reader is busy, so a slow one holds nobody up. The channel is
// closed when ctx ends.
func (v *View) Subscribe(ctx context.Context, subjects ...document.Subject) (<-chan struct{}, error) {
	s := &subscription{pending: map[place]bool{}, wake: make(chan struct{}, 1), everything: len(subjects) == 0}
	if !s.everything {
		selected, err := v.selectSubjects(ctx, document.Request{Subjects: subjects}, false)
		if err != nil {
			return nil, err
		}
		if s.keys, err = v.keysOf(ctx, selected); err != nil {
			return nil, err
		}
	}
	hub := v.history.live
	hub.add(s)
	signals := make(chan struct{}, 1)
	go func() {
		defer close(signals)
		defer hub.remove(s)
		for {
			select {
			case <-ctx.Done():
				return
			case <-s.wake:
			}
			// Rights are checked here, since an answer may have to come from the cluster.
			for p := range hub.take(s) {
				if v.seesPods(ctx, p.cluster, p.namespace) || (p.namespace == "" && !s.everything) {
					signal(signals)
					break
				}
			}
		}
	}()
	return signals, nil
}

// keysOf returns what a selection's page has to hear of.
func (v *View) keysOf(ctx context.Context, selected *selection) ([]interest, error) {
	var keys []interest
	for _, scope := range selected.scopes {
		keys = append(keys, interest{place: place{scope.Cluster, scope.Namespace}})
	}
	for _, pod := range selected.namedPods {
		keys = append(keys, interest{self: pod.ID}, interest{self: pod.Node})
	}
	for _, object := range selected.objects {
		keys = append(keys, interest{self: object.ID}, interest{parent: object.ID})
		revisions, err := v.store.Revisions(ctx, object.ID, mostRevisions)
		if err != nil {
			return nil, err
		}
		for _, revision := range revisions {
			keys = append(keys, interest{parent: revision.ID})
		}
	}
	return keys, nil
}

type place struct{ cluster, namespace string }

// An interest is in one of: a subject, what a subject owns or runs, or a
// namespace. A pod's summary has its workload as parent, so the pods of a
// revision that is newer than the subscription are heard of too.
type interest struct {
	self, parent store.ID
	place        place
}

// everySummary is the overview's interest.
var everySummary = interest{self: -1}

type subscription struct {
	everything bool
	keys       []interest
	pending    map[place]bool // where something changed
	wake       chan struct{}
}

// A hub passes the store's changes to subscriptions, without ever waiting for one.
type hub struct {
	mu         sync.Mutex
	interested map[interest]map[*subscription]bool
}

func newHub() *hub { return &hub{interested: map[interest]map[*subscription]bool{}} }

func (h *hub) add(s *subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s.everything {
		s.keys = []interest{everySummary}
	}
	for _, key := range s.keys {
		if key == (interest{}) {
			continue // of a pod that has no node
		}
		if h.interested[key] == nil {
			h.interested[key] = map[*subscription]bool{}
		}
		h.interested[key][s] = true
	}
}

func (h *hub) remove(s *subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range s.keys {
		if delete(h.interested[key], s); len(h.interested[key]) == 0 {
			delete(h.interested, key)
		}
	}
}

func (h *hub) take(s *subscription) map[place]bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	pending := s.pending
	s.pending = map[place]bool{}
	return pending
}

func (h *hub) publish(changes []store.Change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.interested) == 0 {
		return
	}
	summarised := map[place]bool{}
	for _, c := range changes {
		where := place{c.Cluster, c.Namespace}
		for _, key := range []interest{{self: c.ID}, {parent: c.Owner}, {parent: c.Node}, {place: where}} {
			h.tell(key, where)
		}
		if c.Summary && !summarised[where] {
			summarised[where] = true
			h.tell(everySummary, where)
		}
	}
}

func (h *hub) tell(key interest, where place) {
	for s := range h.interested[key] {
		s.pending[where] = true
		signal(s.wake)
	}
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
