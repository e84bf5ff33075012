package kube

import (
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"podline/internal/observation"
)

// An operator may rewrite its status every second. So each object of a general kind may have a
// burst of changes, and after that only its latest state is told, once in each interval.
const (
	changeBurst    = 30
	changeInterval = 2 * time.Minute
)

// A pace is one object's allowance of changes.
type pace struct {
	// full is when its whole burst will be available again.
	full time.Time
	held *observation.Observation
}

// take uses up one change, and reports whether there was one.
func (p *pace) take(now time.Time) bool {
	if p.full.Before(now) {
		p.full = now
	}
	if p.full.Sub(now) > (changeBurst-1)*changeInterval {
		return false
	}
	p.full = p.full.Add(changeInterval)
	return true
}

func (t *Tracker) objectChanged(base observation.Observation, object *unstructured.Unstructured, deleted bool) []observation.Observation {
	state := base
	state.Subject, state.State = ObjectOf(object)
	base.Subject = state.Subject
	if !t.remember(t.track(state.Subject), &state) {
		return t.withEnd(nil, base, deleted)
	}
	key := keyOf(state.Subject)
	if t.paces[key] == nil {
		t.paces[key] = &pace{}
	}
	p := t.paces[key]
	if !p.take(state.Seen.Latest) && !deleted {
		p.held = &state
		return nil
	}
	p.held = nil
	return t.withEnd([]observation.Observation{state}, base, deleted)
}

// Due returns the states that were held back, and whose turn has come.
func (t *Tracker) Due(now time.Time) []observation.Observation {
	t.mu.Lock()
	defer t.mu.Unlock()
	var due []observation.Observation
	for _, p := range t.paces {
		if p.held != nil && p.take(now) {
			due, p.held = append(due, *p.held), nil
		}
	}
	maps.DeleteFunc(t.paces, func(_ objectKey, p *pace) bool { return p.held == nil && p.full.Before(now) })
	return due
}
