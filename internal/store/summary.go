package store

import (
	"context"
	"time"

	"podline/internal/observation"
)

// The severities, as diagnose ranks them.
const (
	info = iota + 1
	warning
	critical
)

// A Summary is all that lists and the overview know of one subject.
type Summary struct {
	Work

	// Workload is what it is listed under: its topmost owner, or itself.
	Workload observation.Ref
	Labels   map[string]string

	// Text is what a search finds it by.
	Text string

	Pod      *PodSummary // nil for anything else
	Findings []Finding
	Onsets   []Onset
	Counts   []MinuteCount // in order

	// Affects lists the subjects whose summaries depend on this one's observations,
	// other than a pod's workload.
	Affects []ID

	// Failed leaves the last summary standing, and applies only Again and Rest.
	Failed bool

	// Again is when the passing of time alone may change the summary, and Rest a
	// time before which writes should not have it made again. Either may be zero.
	Again, Rest time.Time
}

// PodSummary is a pod's row in a list.
type PodSummary struct {
	From, To time.Time // its life; To is zero while that lasts
	Deleted  bool
	Restarts int
	Ready    bool
	Phase    string
	Status   string

	// Counted is the end of the last run that has been counted for /metrics.
	Counted time.Time
}

// A Finding is what is kept of one.
type Finding struct {
	Code      string
	Severity  int
	Container string
	Basis     string
	Summary   string
	Episodes  []Episode // in order, and apart
	Whole     []byte    // optional
}

// An Episode is a time at which a finding held. To is zero while it lasts.
type Episode struct{ From, To time.Time }

// An Onset is when a steady pod began to fail. A subject has one at most for each time.
type Onset struct {
	At    time.Time
	Whole []byte
}

// groupSettle is how long a workload or Service waits after one of its pods is
// summarised, since the others are likely to follow.
const groupSettle = 2 * time.Second

// SaveSummaries replaces the subjects' summaries, and takes them off the queue.
func (s *Store) SaveSummaries(ctx context.Context, summaries []Summary) error {
	return s.write(ctx, func(w *writer) error {
		var affected []ID
		for i := range summaries {
			s := &summaries[i]
			workload, err := w.saveSummary(s)
			if err != nil {
				return err
			}
			if affected = append(affected, s.Affects...); s.Pod != nil && workload != s.ID {
				affected = append(affected, workload)
			}
		}
		return w.markDirty(affected, w.now+groupSettle.Milliseconds())
	})
}

// Summarised is what a pod's last summary said, as far as its next depends on it.
type Summarised struct {
	ID      ID
	Counted time.Time
}

// LastSummaries returns what is known of the pods from their last summaries.
func (s *Store) LastSummaries(ctx context.Context, pods []ID) ([]Summarised, error) {
	return all(ctx, s.readers, func(p *Summarised) []any { return []any{(*int64)(&p.ID), timeColumn{&p.Counted}} },
		`SELECT subject, counted FROM pods WHERE subject`+inList, jsonList(pods))
}

// ListedUnder returns the pods whose summaries name a subject as their workload.
func (s *Store) ListedUnder(ctx context.Context, workload ID) ([]ID, error) {
	return all(ctx, s.readers, scalar[ID], `SELECT subject FROM pods WHERE workload = ?`, workload)
}
