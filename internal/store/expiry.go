package store

import "podline/internal/observation"

// A dated is what pruning needs to know of an observation.
type dated struct {
	observation.Key
	at int64

	// void is set for a state that says its series is over.
	void bool
}

func date(o *observation.Observation) dated {
	return dated{o.Key(), millis(stamp(o)), o.Endpoint != nil && o.Endpoint.State == observation.EndpointAbsent}
}

// An expiry is what has expired of one subject's observations.
type expiry struct {
	// through holds, for each series that loses any, the key of the last that it loses.
	through []observation.Key

	// fresh is the time of the oldest observation that is not past the cutoff, or
	// zero if all are.
	fresh int64

	// standing is set if the subject has a state that nothing has ended.
	standing bool
}

// expire decides what a subject loses. It takes the observations in the order
// of their keys, and keeps those that the time after the cutoff starts from.
func expire(all []dated, cutoff int64) expiry {
	var e expiry
	ended := map[int64]bool{} // by series, which an object's states and its end share
	for _, d := range all {
		if d.at >= cutoff && (e.fresh == 0 || d.at < e.fresh) {
			e.fresh = d.at
		}
		if d.Kind == observation.KindGone && d.at < cutoff {
			ended[d.Series] = true
		}
	}
	for len(all) > 0 {
		n := 1
		for n < len(all) && all[n].Kind == all[0].Kind && all[n].Series == all[0].Series {
			n++
		}
		series := all[:n]
		all = all[n:]
		e.standing = e.standing || isState(series[0].Kind) && !ended[series[0].Series]
		if lost := expired(series, cutoff, ended[series[0].Series]); lost > 0 {
			e.through = append(e.through, series[lost-1].Key)
		}
	}
	return e
}

// expired returns how many observations a series loses from its start.
func expired(series []dated, cutoff int64, ended bool) int {
	old := 0
	for old < len(series) && series[old].at < cutoff {
		old++
	}
	if old == 0 {
		return 0
	}
	switch kind := series[0].Kind; {
	case isState(kind) && series[0].Series != 0 && ended, series[old-1].void:
		return old
	case isState(kind), kind == observation.KindEndpoint:
		return old - 1 // the state in force at the cutoff
	case kind == observation.KindGone && series[0].Series == 0:
		return 0 // a pod's end goes only with the pod
	case kind == observation.KindEvent && old < len(series):
		return old - 1 // the count that the next is reckoned from
	case kind == observation.KindProbeCount:
		return min(old, len(series)-1) // the totals that a restarted collector goes on from
	}
	return old
}

func isState(kind observation.Kind) bool {
	switch kind {
	case observation.KindPodSpec, observation.KindPodStatus, observation.KindNode, observation.KindService, observation.KindWorkload:
		return true
	default:
		return false
	}
}
