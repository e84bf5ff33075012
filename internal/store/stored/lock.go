package stored

import (
	"errors"
	"time"
)

// ErrAway marks the errors of a database whose server cannot be reached.
var ErrAway = errors.New("the database cannot be reached")

// ErrLocked refuses a job, or a write, that is another replica's.
var ErrLocked = errors.New("another replica holds the lock")

// A Job is something that only one of a database's replicas does at a time.
type Job string

// The jobs. Whoever records a cluster also summarises it, so Summarising is of the clusters that nobody records.
const (
	Recording   Job = "recording"
	Summarising Job = "summarising"
	Pruning     Job = "pruning"
	Notifying   Job = "notifying"
)

// A Lock is the right to do a job.
type Lock struct {
	Job     Job
	Cluster string // for Recording
}

// The locks that are of the whole database.
var (
	SummarisingLock = Lock{Job: Summarising}
	PruningLock     = Lock{Job: Pruning}
	NotifyingLock   = Lock{Job: Notifying}
)

// RecordingLock is the right to record a cluster.
func RecordingLock(cluster string) Lock { return Lock{Recording, cluster} }

// Holders are those of all of a database's locks. One that nobody has taken for a day is left out, unless its cluster has history.
type Holders []Holder

// Another returns a lock's holder, if that is another replica.
func (h Holders) Another(lock Lock) (Holder, bool) {
	for _, holder := range h {
		if holder.Lock == lock && !holder.IsThis {
			return holder, true
		}
	}
	return Holder{}, false
}

// Clusters returns those that a replica records, or has recorded.
func (h Holders) Clusters() []string {
	var clusters []string
	for _, holder := range h {
		if holder.Job == Recording {
			clusters = append(clusters, holder.Cluster)
		}
	}
	return clusters
}

// A Holder is the replica that has a lock, or had it last.
type Holder struct {
	Lock
	Replica string
	IsThis  bool // the one that answers

	// Silence is how long ago it last showed that it lives.
	Silence time.Duration
}

// IsAlive reports whether the replica is likely to have the lock still.
func (h Holder) IsAlive() bool { return h.Silence < 15*time.Second }

// IsAbandoned reports whether the replica has gone, and no other has taken over in time.
func (h Holder) IsAbandoned() bool { return h.Silence >= time.Minute }

// IsRetired reports whether the job has been left for so long that nobody is likely to take it up again.
func (h Holder) IsRetired() bool { return h.Silence >= 24*time.Hour }
