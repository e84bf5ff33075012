package stored

import (
	"time"

	"podline/internal/observation"
)

// A Visitor receives an observation, and the ID of its subject.
type Visitor func(ID, observation.Observation)

// A Source passes observations to add, and returns the time as of which they
// stand: that of an export, say. Zero means that of the last observation.
type Source func(add func(observation.Observation) error) (now time.Time, err error)

// SourceOf returns the Source of observations that are already in memory.
func SourceOf(observations []observation.Observation, now time.Time) Source {
	return func(add func(observation.Observation) error) (time.Time, error) {
		for _, o := range observations {
			if err := add(o); err != nil {
				return now, err
			}
		}
		return now, nil
	}
}
