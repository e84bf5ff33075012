package vitals

import (
	"math"
	"slices"
	"time"

	"podline/internal/observation"
)

type mark struct {
	at   second
	size kib
}

// A sketch is a few readings of a run's memory, in order and then empty. They lie
// further apart the older they are, so that it shows a leak of minutes or of days.
type sketch [8]mark

func (s *sketch) length() int {
	if n := slices.Index(s[:], mark{}); n >= 0 {
		return n
	}
	return len(s)
}

func (s *sketch) last() mark { return s[max(s.length()-1, 0)] }

// add makes room by dropping the mark that leaves the smallest hole for its age. The first always stays.
func (s *sketch) add(next mark) {
	if n := s.length(); n < len(s) {
		s[n] = next
		return
	}
	all := slices.Concat(s[:], []mark{next})
	latestStep := float64(next.at - s.last().at)
	drop, smallest := 1, math.Inf(1)
	for i := 1; i < len(s); i++ {
		hole := float64(all[i+1].at-all[i-1].at) / (float64(next.at-all[i+1].at) + latestStep)
		if hole < smallest {
			drop, smallest = i, hole
		}
	}
	copy(s[:], slices.Delete(all, drop, drop+1))
}

func (s *sketch) points() []observation.Point {
	var points []observation.Point
	for _, m := range s[:s.length()] {
		points = append(points, observation.Point{At: m.at.time(), Value: m.size.bytes()})
	}
	return points
}

// Growth is a steady rise in memory that lasted up to a run's last reading.
type Growth struct {
	From, To       observation.Point
	BytesPerSecond float64

	// Left is how long after the last reading it would reach the limit.
	Left time.Duration
}

// Length returns how long it has been seen to rise.
func (g Growth) Length() time.Duration { return g.To.At.Sub(g.From.At) }

// IsLeak reports whether it has outlasted a runtime's warming up, and is near enough to the limit to say when it gets there.
func (g Growth) IsLeak() bool {
	const warmingUp, farthest = 30 * time.Minute, 7 * 24 * time.Hour
	return g.Length() >= warmingUp && g.Left <= min(4*g.Length(), farthest)
}

// GrowthOf returns the longest steady rise towards a limit that the run's readings end in.
func GrowthOf(u *observation.Usage, limit int64) (Growth, bool) {
	const fewest = 3
	if u == nil || limit <= 0 {
		return Growth{}, false
	}
	for points := u.Memory; len(points) >= fewest; points = points[1:] {
		g := Growth{From: points[0], To: points[len(points)-1]}
		risen := float64(g.To.Value - g.From.Value)
		if risen < float64(limit)/20 || g.Length() <= 0 {
			continue
		}
		g.BytesPerSecond = risen / g.Length().Seconds()
		if g.passesThrough(points[1 : len(points)-1]) {
			left := float64(max(limit-g.To.Value, 0)) / g.BytesPerSecond
			g.Left = time.Duration(min(left, math.MaxInt32) * float64(time.Second))
			return g, true
		}
	}
	return Growth{}, false
}

// passesThrough reports whether the readings in between lie on the line, and show that it has not levelled off.
func (g Growth) passesThrough(between []observation.Point) bool {
	risen, witnessed := float64(g.To.Value-g.From.Value), false
	for _, p := range between {
		age := g.To.At.Sub(p.At)
		expected, actual := g.BytesPerSecond*age.Seconds(), float64(g.To.Value-p.Value)
		if math.Abs(actual-expected) > risen/7 {
			return false
		}
		// Over a shorter time, the collecting of garbage hides the trend.
		if age >= g.Length()/12 {
			if actual < expected/2 {
				return false
			}
			witnessed = true
		}
	}
	return witnessed
}
