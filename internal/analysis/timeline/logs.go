package timeline

import (
	"slices"
	"sort"
	"time"

	"podline/internal/observation"
)

// attachLogs gives each log to the run that wrote it.
func (b *podBuilder) attachLogs(c *Container) {
	for _, e := range b.record.of(observation.KindLog) {
		log := e.Log
		if !b.logIsOf(c, log) {
			continue
		}
		c.logs = append(c.logs, log)
		if !log.UnreadyAt.IsZero() {
			continue
		}
		if !log.StartedAt.IsZero() {
			if run := c.runStartedAt(log.StartedAt); run != nil {
				run.takeLog(log)
			}
			continue
		}
		if run := c.runThatPrinted(log); run != nil && (log.Previous || run.Log == "") {
			run.takeLog(log)
		}
	}
}

// logIsOf allows for a pasted log that names no container. kubectl then reads the first.
func (b *podBuilder) logIsOf(c *Container, log *observation.Log) bool {
	if log.Container == c.Name || (c.Name == "" && len(b.Containers) == 1) {
		return true
	}
	first := slices.IndexFunc(b.Containers, func(other *Container) bool { return other.Kind == observation.AppContainer })
	return log.Container == "" && first >= 0 && b.Containers[first] == c
}

func (c *Container) runStartedAt(start time.Time) *Run {
	first, found := sort.Find(len(c.Runs), func(i int) int { return start.Compare(c.Runs[i].extent().From) })
	for i := first; found && i < len(c.Runs); i++ {
		if c.Runs[i].StartedAt.Equal(start) {
			return &c.Runs[i]
		}
	}
	return nil
}

// runThatPrinted returns the run that `kubectl logs` read: the latest, or with --previous the latest that has ended.
func (c *Container) runThatPrinted(log *observation.Log) *Run {
	for i := range slices.Backward(c.Runs) {
		if !log.Previous || !c.Runs[i].Open {
			return &c.Runs[i]
		}
	}
	return nil
}

func (r *Run) takeLog(log *observation.Log) {
	r.Log, r.Learnt = log.Text, Learnt{Reason: log.Reason, Address: log.Address}
}

// Learnt is what a program's text said of a run's end, where that text has been left out.
type Learnt struct{ Reason, Address string }
