package vitals

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"podline/internal/observation"
)

func TestAStoredLinePassesNearEveryReadingAndCrossesNoGap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		chunk, value := &Chunk{Measure: observation.CPUMeasure}, int64(500)
		var readings []observation.Point
		for i := range 100 {
			value = max(value+random.Int64N(81)-40, 0)
			readings = append(readings, observation.Point{At: after(10 * i), Value: value, AfterGap: random.IntN(30) == 0})
			chunk.Add(readings[i])
			var err error
			if chunk, err = DecodeChunk(chunk.Measure, epoch, chunk.Encode()); err != nil {
				t.Fatal(err)
			}
		}
		for i, r := range readings {
			n, kept := slices.BinarySearchFunc(chunk.Points, r.At, func(p observation.Point, t time.Time) int { return p.At.Compare(t) })
			if kept && chunk.Points[n] == r {
				continue
			}
			if kept || r.AfterGap || i == len(readings)-1 || readings[i+1].AfterGap {
				t.Fatalf("%v is changed, or lost though it ends a line", r)
			}
			a, b := chunk.Points[n-1], chunk.Points[n]
			drawn := float64(a.Value) + float64(b.Value-a.Value)*float64(r.At.Sub(a.At))/float64(b.At.Sub(a.At))
			if math.Abs(drawn-float64(r.Value)) > Tolerance(chunk.Measure, r.Value, 10*time.Second)+0.01 {
				t.Fatalf("%v is drawn at %f", r, drawn)
			}
		}
	}
}

func TestAStraightLineKeepsItsEnds(t *testing.T) {
	chunk := &Chunk{Measure: observation.MemoryMeasure}
	for i := range 1000 {
		chunk.Add(next(60*i, int64(100+i)<<20))
	}
	if want := []observation.Point{next(0, 100<<20), next(59940, 1099<<20)}; !slices.Equal(chunk.Points, want) {
		t.Errorf("it keeps %v", chunk.Points)
	}
	data := chunk.Encode()
	if _, err := DecodeChunk(chunk.Measure, epoch, data[:len(data)-1]); err == nil {
		t.Error("a chunk that is cut short is accepted")
	}
}
