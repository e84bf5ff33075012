package script

import (
	"cmp"
	"strings"
	"time"

	"podline/internal/observation"
	"podline/internal/observation/vitals"
)

// usage tells what has been measured of the current container's latest run:
//
//	usage [memory=TIME:SIZE,...] [throttled=PERIODS/OF] [liveness=SLOWEST] [readiness=SLOWEST]
func (s *Script) usage(p *pod, o map[string]string) {
	status := p.status.Containers[p.container]
	u := &observation.Usage{Container: status.Name, To: s.at, Notable: true}
	if status.Running != nil {
		u.StartedAt = status.Running.StartedAt
	} else {
		u.StartedAt = cmp.Or(status.Terminated, status.Last).StartedAt
	}
	for reading := range strings.SplitSeq(o["memory"], ",") {
		if at, size, ok := strings.Cut(reading, ":"); ok {
			u.Memory = append(u.Memory, observation.Point{At: s.offset(at), Value: vitals.Bytes(size)})
			u.PeakBytes = max(u.PeakBytes, vitals.Bytes(size))
		}
	}
	if throttled, periods, ok := strings.Cut(o["throttled"], "/"); ok {
		u.Throttling = observation.Throttling{
			From: s.at.Add(-time.Minute), To: s.at, Periods: int64(s.number(periods, 0)), Throttled: int64(s.number(throttled, 0)),
		}
	}
	for _, kind := range observation.ProbeKinds {
		if slowest := o[string(kind)]; slowest != "" {
			millis := s.offset(slowest).Sub(Start).Milliseconds()
			u.Latencies = append(u.Latencies, observation.Latency{Probe: kind, Answers: 10, SlowestMillis: millis, CeilingMillis: millis})
		}
	}
	s.observe(p.ref, observation.Observation{Usage: u})
}
