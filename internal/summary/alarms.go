package summary

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"

	"podline/internal/analysis/diagnose"
	"podline/internal/store/stored"
)

// alarms holds the subjects that have lately shown signs of failing. They are all in the
// queue too, so one that is dropped here only waits for its turn.
type alarms struct {
	mu      sync.Mutex
	byOwner map[stored.ID][]stored.ID
}

func (a *alarms) raise(subject, owner stored.ID) {
	// One workload's thousands of replicas must not crowd out the next workload.
	const mostOwners, mostOfOne = 5000, 20
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.byOwner == nil || len(a.byOwner) >= mostOwners {
		a.byOwner = map[stored.ID][]stored.ID{}
	}
	owner = cmp.Or(owner, subject)
	if siblings := a.byOwner[owner]; len(siblings) < mostOfOne && !slices.Contains(siblings, subject) {
		a.byOwner[owner] = append(siblings, subject)
	}
}

// follow acts on the summaries of some of the alarms that were taken.
func (a *alarms) follow(taken map[stored.ID][]stored.ID, summaries []stored.Summary) {
	for _, summary := range summaries {
		// A ReplicaSet's trouble is told by its Deployment, and a node's also by its pods.
		if !summary.IsPod() {
			for _, affected := range summary.Affects {
				a.raise(affected, 0)
			}
		}
		// Only one of an owner's is summarised at a time. If that was a false alarm, the next may not be.
		if !slices.ContainsFunc(summary.Episodes, isFailingNow) {
			for _, sibling := range taken[summary.Owner] {
				if sibling != summary.ID {
					a.raise(sibling, summary.Owner)
				}
			}
		}
	}
}

func isFailingNow(e stored.WholeEpisode) bool { return e.Open && e.Severity > diagnose.Info.Rank() }

func (a *alarms) take() map[stored.ID][]stored.ID {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken := a.byOwner
	a.byOwner = nil
	return taken
}

// Notice takes a store's changes, to learn which subjects may have begun to fail.
func (s *Summariser) Notice(changes []stored.Change) {
	for _, change := range changes {
		if change.Alarming {
			s.alarms.raise(change.ID, change.Owner)
		}
	}
}

// Hurry summarises, ahead of their turn, one batch of the subjects that may have begun to fail.
func (s *Summariser) Hurry(ctx context.Context) error {
	taken := s.alarms.take()
	if len(taken) == 0 {
		return nil
	}
	alarmed := slices.Concat(slices.Collect(maps.Values(taken))...)
	_, summaries, err := s.summariseNext(ctx, stored.Pass{By: s.store.Now().Add(settling), NewlyFailing: alarmed})
	s.alarms.follow(taken, summaries)
	return err
}
