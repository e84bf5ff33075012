package stored

import (
	"time"

	"podline/internal/observation"
)

// Work is a subject whose summary is to be made again.
type Work struct {
	Subject

	// Writes is how often it had been changed when it was taken from the queue.
	Writes int64

	// Alarm is what those changes suggested, if it has rung.
	Alarm observation.Alarm
}

// A Waiting is a subject in the queue.
type Waiting struct{ ID, Scope ID }

// A Pass selects from the queue of work.
type Pass struct {
	// By is the time by which work must be due; what is resting is left out, unless it has an alarm. If it is zero, the pass takes
	// everything that has changed, however lately, and nothing that only the clock has made due.
	By time.Time

	// Among and Scopes, if set, take just these subjects, and those in these scopes.
	Among, Scopes []ID
}

// A Summary is all that lists and the overview know of one subject.
type Summary struct {
	Work

	// Workload is what it is listed under: its topmost owner, or itself.
	Workload observation.Ref
	Labels   map[string]string

	// Text is what a search finds it by.
	Text string

	Pod  *PodSummary // nil for anything but a pod
	Life *Period     // nil for anything but a workload whose spec was seen

	// Names are those by which other objects can refer to it, and Uses those by which it refers to them.
	Names, Uses []string

	// Wanted is how many pods a workload that keeps them running wants now.
	Wanted int

	Episodes []WholeEpisode
	Pasts    []Past // to add to those that it has
	Relinks  []Relink
	Counts   []MinuteCount // in order

	// DependsOn is what may change its findings, if it begins by DependsUntil. A zero time sets no bound.
	DependsOn    []Topic
	DependsUntil time.Time

	// Saving it queues other subjects again: a pod's workload, those in Affects,
	// and those that depend on a topic in News. NewsFrom is when that news began.
	Affects  []ID
	News     []Topic
	NewsFrom time.Time

	// Covered are not queued again, since they have been judged with all that this summary was.
	Covered []ID

	// Failed leaves the last summary standing, and applies only Again and Rest.
	Failed bool

	// Again is when the passing of time alone may change the summary, and Rest a
	// time before which writes should not have it made again. Either may be zero.
	Again, Rest time.Time
}

// A Period is a stretch of time. To is zero while it lasts.
type Period struct{ From, To time.Time }

// PodSummary is a pod's row in a list.
type PodSummary struct {
	Period   // its life
	Deleted  bool
	Restarts int
	Ready    bool
	Phase    string
	Status   string

	// Counted holds the end of each container's last run that /metrics has counted, where that has moved.
	Counted map[string]time.Time
}

// A Count is how much was changed, and how much went wrong.
type Count struct {
	Restarts int64 `json:"restarts"`
	Failures int64 `json:"probeFailures"`
	Changes  int64 `json:"changes"`
}

// Add adds another count to c.
func (c *Count) Add(other Count) {
	c.Restarts += other.Restarts
	c.Failures += other.Failures
	c.Changes += other.Changes
}

// A MinuteCount is the count of one minute, numbered from 1970.
type MinuteCount struct {
	Minute int64
	Count
}

// A Past is a finished piece of a pod's lanes: what ended in its Period. The first piece has no From.
type Past struct {
	Pod ID
	Period

	// Began is when the first thing in it did. What comes after it is derived from the observations since ReadFrom.
	Began, ReadFrom time.Time

	// CalmFrom takes the place of ReadFrom while the pod has had no later status.
	CalmFrom time.Time
	Lanes    []byte
}
