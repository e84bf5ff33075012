package history

import (
	"context"
	"time"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// A past is what was decoded of a long history, but for its end. Nobody may change it.
type past struct {
	pod          observation.Ref
	until        time.Time
	observations []observation.Observation
	checksum     stored.Checksum
}

// unsettled is how far back a history is usually still written to, by the stretches that each scrape extends.
const unsettled = 30 * time.Minute

// A recalling is a Store that decodes one pod's past only once. Each time it checks that
// the database still has that past, so it need not hear of pruning, imports or other processes.
type recalling struct {
	Store
	lives *lives
	pod   stored.Subject
	size  int
	now   time.Time
}

func (r recalling) Observations(ctx context.Context, subjects []stored.Subject, visit stored.Visitor) error {
	if len(subjects) != 1 || subjects[0].ID != r.pod.ID {
		return r.Store.Observations(ctx, subjects, visit)
	}
	kept := r.lives.past(r.pod.ID)
	if kept == nil || kept.pod != r.pod.Ref {
		return r.readAll(ctx, visit)
	}
	var latest []observation.Observation
	err := r.Since(ctx, r.pod, kept.until, func(_ stored.ID, o observation.Observation) { latest = append(latest, o) })
	if err != nil {
		return err
	}
	// This comes second, so that it notices a stretch which has left the past in between.
	checksum, err := r.Checksum(ctx, r.pod.ID, kept.until)
	if err != nil {
		return err
	}
	if checksum != kept.checksum {
		return r.readAll(ctx, visit)
	}
	for _, part := range [][]observation.Observation{kept.observations, latest} {
		for _, o := range part {
			visit(r.pod.ID, o)
		}
	}
	return nil
}

func (r recalling) readAll(ctx context.Context, visit stored.Visitor) error {
	kept := &past{pod: r.pod.Ref, until: r.now.Add(-unsettled), observations: make([]observation.Observation, 0, r.size)}
	err := r.Store.Observations(ctx, []stored.Subject{r.pod}, func(id stored.ID, o observation.Observation) {
		if stamp := o.Stamp(); stamp.Before(kept.until) {
			kept.observations = append(kept.observations, o)
			kept.checksum.Add(kept.until.Sub(stamp))
		}
		visit(id, o)
	})
	if err == nil {
		keep(r.lives.pasts, r.pod.ID, kept, pastKeptFor)
	}
	return err
}
