package timeline

import "time"

// Coarsen bridges the holes of less than a minute between spans, and longer ones until there are few enough.
func Coarsen(spans []Span, most int) Spans {
	united := Unite(spans, time.Minute)
	for bridge := 2 * time.Minute; len(united) > most; bridge *= 2 {
		united = Unite(united, bridge)
	}
	return united
}
