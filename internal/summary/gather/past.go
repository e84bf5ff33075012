package gather

import (
	"errors"
	"slices"
	"sort"
	"time"

	"golang.org/x/sync/errgroup"

	"podline/internal/analysis/timeline"
	"podline/internal/base/panics"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// A long history is derived a piece at a time. These count observations.
const (
	// PieceSize is how many make a piece.
	PieceSize = 500

	// overlap is how many are read on either side of a piece's end. It is more than the runs that a run's cause depends on take.
	overlap = 400

	// Once a pod is calm, the rest makes a piece too if it is this large. No run ends after that, so less is read again.
	smallestPiece, calmOverlap = 100, 40
)

// unsettled is how far back a history is still written to, by late events and by the stretches that each scrape extends.
const unsettled = 30 * time.Minute

// WithPasts has the Gatherer read the finished part of a long history as stored pieces, of which it takes
// just those in a period. It then holds only the rest as observations.
func (g *Gatherer) WithPasts(within stored.Period) *Gatherer {
	g.pasts, g.pastsWithin = timeline.Pasts{}, within
	return g
}

// ForDrawing is WithPasts for a timeline that no rule is to judge, so that what only rules read is left out.
func (g *Gatherer) ForDrawing(within stored.Period) *Gatherer {
	g.onlyDraws = true
	return g.WithPasts(within)
}

// readPasts reads those of the subjects that have a past, and returns the others.
func (g *Gatherer) readPasts(subjects []stored.Subject) []stored.Subject {
	if g.pasts == nil || !slices.ContainsFunc(subjects, func(s stored.Subject) bool { return s.IsPod() }) {
		return subjects
	}
	rows, err := g.source.Pasts(g.ctx, stored.IDs(subjects), g.pastsWithin)
	g.check(err)

	// Decoding the pieces takes about as long as reading the rest.
	pieces := make([]timeline.Past, len(rows))
	var decoding errgroup.Group
	decoding.Go(func() error { return panics.Catch(func() error { return decodePasts(rows, pieces) }) })
	for i, row := range rows {
		if i+1 == len(rows) || rows[i+1].Pod != row.Pod {
			g.check(g.source.ObservationsSince(g.ctx, g.records[row.Pod].Subject, row.ReadFrom, g.take))
		}
	}
	g.check(decoding.Wait())

	for i, row := range rows {
		record := g.records[row.Pod]
		past := g.pasts[record.UID]
		if row.Lanes != nil {
			past.Pieces = append(past.Pieces, pieces[i])
		}
		past.Until, record.pastUntil = row.To, row.To
		g.pasts[record.UID] = past
		record.Pieces++
	}
	return slices.DeleteFunc(subjects, func(s stored.Subject) bool { return g.records[s.ID].Pieces > 0 })
}

func decodePasts(rows []stored.Past, into []timeline.Past) (err error) {
	for i, row := range rows {
		if row.Lanes != nil {
			into[i] = timeline.Past{After: row.From, Until: row.To}
			err = errors.Join(err, into[i].Decode(row.Lanes))
		}
	}
	return err
}

// NewPasts returns the pieces of a pod's timeline that are finished, and have yet to be stored.
// If the rest will make a piece once the pod has been calm for long enough, it also says when.
func (g *Gatherer) NewPasts(id stored.ID, pod *timeline.Pod, now time.Time) (pasts []stored.Past, again time.Time) {
	record := g.records[id]
	if record.Size < smallestPiece || pod.Snapshot || pod.UID == "" {
		return nil, again
	}
	stamps := slices.SortedFunc(slices.Values(record.stamps), time.Time.Compare)
	after := record.pastUntil
	cut := func(end, reread int) {
		if until := observation.Instant(stamps[end]); until.After(after) {
			piece := pod.PastBetween(after, until)
			pasts = append(pasts, stored.Past{
				Period: stored.Period{From: after, To: until}, Began: piece.Began(), Lanes: piece.Encode(),
				ReadFrom: stamps[max(end-overlap, 0)], CalmFrom: stamps[max(end-reread, 0)],
			})
			after = until
		}
	}
	last, _ := slices.BinarySearchFunc(stamps, after, time.Time.Compare)
	for ; last+PieceSize+overlap < len(stamps) && stamps[last+PieceSize].Before(now.Add(-unsettled)); last += PieceSize {
		cut(last+PieceSize, overlap)
	}
	end := sort.Search(len(stamps), func(i int) bool { return stamps[i].After(record.Changed) }) - 1
	switch calm := record.Changed.Add(unsettled); {
	case end-last < smallestPiece:
	case calm.After(now):
		again = calm
	default:
		cut(end, calmOverlap)
	}
	return pasts, again
}
