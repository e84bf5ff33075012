package timeline

import (
	"slices"

	"podline/internal/observation"
)

// A JobLife is the time in which one of a CronJob's Jobs is known to have been unfinished.
type JobLife struct {
	Name string
	Span

	Succeeded bool

	// CutShort is set if it was seen to be deleted before it had finished.
	CutShort bool
}

// JobLives returns its Jobs from the oldest, but for those whose start or end has no
// time, as in a table. Only a timeline fresh from Build has them.
func (w *Workload) JobLives() []JobLife {
	var lives []JobLife
	for _, part := range w.parts {
		if part.Kind != observation.JobKind || part.CreatedAt.IsZero() {
			continue
		}
		if life, isDated := part.jobLife(); isDated {
			lives = append(lives, life)
		}
	}
	slices.SortStableFunc(lives, func(a, b JobLife) int { return a.From.Compare(b.From) })
	return lives
}

func (o *owner) jobLife() (life JobLife, isDated bool) {
	life = JobLife{Name: o.Name, Span: Since(o.CreatedAt)}
	if outcome, finished := o.outcome(); finished {
		life.closeAt(outcome.Since)
		life.Succeeded = outcome.Type == jobComplete
		return life, !outcome.Since.IsZero()
	}
	if o.GoneAt.IsZero() {
		return life, true
	}
	// One that went while nobody watched may have finished first.
	life.closeAt(o.gone.Earliest)
	life.CutShort = o.gone.Exact()
	return life, !o.gone.Earliest.IsZero()
}

const jobComplete = "Complete"

// outcome returns the condition with which a Job finished, and false if it has not.
func (o *owner) outcome() (observation.Condition, bool) {
	for _, c := range o.spec().Conditions {
		if c.Status == "True" && (c.Type == jobComplete || c.Type == "Failed") {
			return c, true
		}
	}
	return observation.Condition{}, false
}
