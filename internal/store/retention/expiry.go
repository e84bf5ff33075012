package retention

import (
	"iter"
	"time"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// decide says what a subject loses, so that only the time after the cutoff is kept.
func decide(c stored.Candidate, cutoff, now time.Time) (stored.Fate, error) {
	if !c.Imported.Before(cutoff) {
		return stored.Fate{NextReview: c.Imported}, nil
	}
	longGone := !c.Gone.IsZero() && c.Gone.Before(cutoff)
	if longGone && !c.Referenced {
		return stored.Fate{Drop: true, PrunedTo: c.Gone}, nil
	}
	history, err := c.History()
	if err != nil {
		return stored.Fate{}, err
	}

	e := expire(history, cutoff)
	exists := e.standing && c.Recorded
	allOld := e.oldestKept.IsZero()
	if allOld && !exists && !c.Referenced {
		// Only a list can tell of a standing object again, should its cluster be recorded once more.
		return stored.Fate{Drop: true, Relist: e.standing && c.Imported.IsZero(), PrunedTo: e.newestOld}, nil
	}

	fate := stored.Fate{Through: e.through, PrunedTo: e.newestLost}
	fate.NextReview = cutoff.Add(max(now.Sub(cutoff)/reviewsPerRetention, time.Millisecond))
	switch {
	case allOld && exists:
		fate.NextReview = later(fate.NextReview, now)
	case !allOld:
		fate.NextReview = later(fate.NextReview, e.oldestKept)
	}
	return fate, nil
}

// An expiry is what has expired of one subject's observations.
type expiry struct {
	through []observation.Key

	// These are the times of the oldest observation after the cutoff, of the
	// newest before it, and of the newest that is lost. Each is zero if there is none.
	oldestKept, newestOld, newestLost time.Time

	// standing is set if the subject has a state that nothing has ended.
	standing bool
}

// expire keeps, of the observations before the cutoff, those that the time after it starts from.
func expire(history []stored.Dated, cutoff time.Time) expiry {
	var e expiry
	ended := map[int64]bool{} // by series, which an object's states and its end share
	for _, d := range history {
		switch {
		case d.At.Before(cutoff):
			e.newestOld = later(e.newestOld, d.At)
			ended[d.Series] = ended[d.Series] || d.Kind == observation.KindGone
		case e.oldestKept.IsZero() || d.At.Before(e.oldestKept):
			e.oldestKept = d.At
		}
	}
	for series := range eachSeries(history) {
		first := series[0]
		if isState(first.Kind) && !ended[first.Series] {
			e.standing = true
		}
		lost := expired(series, cutoff, ended[first.Series])
		if lost > 0 {
			e.through = append(e.through, series[lost-1].Key)
			e.newestLost = later(e.newestLost, series[lost-1].At)
		}
	}
	return e
}

func eachSeries(history []stored.Dated) iter.Seq[[]stored.Dated] {
	return func(yield func([]stored.Dated) bool) {
		for len(history) > 0 {
			n := 1
			for n < len(history) && history[n].Kind == history[0].Kind && history[n].Series == history[0].Series {
				n++
			}
			if !yield(history[:n]) {
				return
			}
			history = history[n:]
		}
	}
}

// expired returns how many observations a series loses from its start.
func expired(series []stored.Dated, cutoff time.Time, ended bool) int {
	old := 0
	for old < len(series) && series[old].At.Before(cutoff) {
		old++
	}
	if old == 0 {
		return 0
	}
	kind := series[0].Kind
	ofPod := series[0].Series == 0
	switch {
	case isState(kind) && ended && !ofPod, series[old-1].Ends:
		return old
	case isState(kind), kind == observation.KindEndpoint:
		return old - 1 // the state in force at the cutoff
	case kind == observation.KindGone && ofPod:
		return 0 // a pod's end goes only with the pod
	case kind == observation.KindEvent && old < len(series):
		return old - 1 // the count that the next is reckoned from
	case kind == observation.KindProbeCount:
		return min(old, len(series)-1) // the totals that a restarted collector goes on from
	case kind == observation.KindCoverage:
		return min(old, len(series)-1) // without any, what is left would be read as a paste
	}
	return old
}

func isState(kind observation.Kind) bool {
	switch kind {
	case observation.KindPodSpec, observation.KindPodStatus, observation.KindNode, observation.KindService,
		observation.KindWorkload, observation.KindState:
		return true
	default:
		return false
	}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
