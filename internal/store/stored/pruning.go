package stored

import (
	"time"

	"podline/internal/observation"
)

// A Review selects the subjects that one step of pruning looks at.
type Review struct {
	// Before selects those that may have something older.
	Before time.Time

	// OnlyUneventful narrows them to the pods that have no finding above info.
	OnlyUneventful bool

	// RecordedSince is the last contact from which a cluster counts as being recorded.
	RecordedSince time.Time
}

// A Candidate is a subject that pruning is looking at.
type Candidate struct {
	Subject
	Imported   time.Time // when it last was, if ever
	Recorded   bool      // its cluster is being recorded
	Referenced bool      // another subject needs it

	// History reads what pruning needs to know of its observations, in the order of their keys.
	History func() ([]Dated, error)
}

// Dated is an observation's key and time.
type Dated struct {
	observation.Key
	At time.Time

	// Ends is set for a state that says that its series is over.
	Ends bool
}

// A Fate is what pruning does with a Candidate.
type Fate struct {
	// Drop removes all trace of it. With Relist, its cluster's watches start again from a list.
	Drop, Relist bool

	// Through holds, for each series that loses observations, the key of the last that it loses.
	Through []observation.Key

	// NextReview is a time before which it has nothing more to lose.
	NextReview time.Time

	// PrunedTo and ThinnedTo move those of its Cluster forward.
	PrunedTo, ThinnedTo time.Time
}

// Space is how much room a store takes, in bytes.
type Space struct {
	Used, Limit int64
}
