package vitals

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"podline/internal/observation"
)

// A Chunk is a stretch of one line as it is stored: with a point only where the line bends.
type Chunk struct {
	Measure observation.Measure
	Points  []observation.Point

	// A line from the last point but one may have a slope from lowest to
	// highest, and still pass near every point that has been dropped since.
	lowest, highest float32
}

// Full reports whether the next point should begin another chunk. That keeps one cheap to rewrite, and lets it expire.
func (c *Chunk) Full() bool {
	const mostPoints, longest = 120, 7 * 24 * time.Hour
	n := len(c.Points)
	return n >= mostPoints || (n > 0 && c.Points[n-1].At.Sub(c.Points[0].At) >= longest)
}

// Keep adds a point that is later than the last, and leaves the last as it is.
func (c *Chunk) Keep(p observation.Point) {
	c.Points, c.lowest, c.highest = append(c.Points, p), -math.MaxFloat32, math.MaxFloat32
}

// Add adds a point that is later than the last, which it replaces if the line does not bend there.
func (c *Chunk) Add(p observation.Point) {
	n := len(c.Points)
	if n < 2 || p.AfterGap || c.Points[n-1].AfterGap {
		c.Keep(p)
		return
	}
	anchor, last := c.Points[n-2], c.Points[n-1]
	slopeTo := func(at time.Time, value float64) float32 {
		return float32((value - float64(anchor.Value)) / at.Sub(anchor.At).Seconds())
	}
	allowed := Tolerance(c.Measure, last.Value, p.At.Sub(last.At))
	lowest := max(c.lowest, slopeTo(last.At, float64(last.Value)-allowed))
	highest := min(c.highest, slopeTo(last.At, float64(last.Value)+allowed))
	if slope := slopeTo(p.At, float64(p.Value)); slope < lowest || slope > highest {
		c.Keep(p)
		return
	}
	c.Points[n-1], c.lowest, c.highest = p, lowest, highest
}

// Tolerance returns how far the stored line may pass from a reading. Readings come
// close together only for a container that is new or in trouble, where detail matters.
func Tolerance(measure observation.Measure, value int64, untilNext time.Duration) float64 {
	var share, least float64
	switch measure {
	case observation.MemoryMeasure:
		share, least = 0.08, 1<<20
	case observation.CPUMeasure:
		share, least = 0.3, 20
	case observation.ThrottledMeasure, observation.PressureMeasure:
		least = 12
	default:
		share, least = 0.1, 20
	}
	tolerance := max(share*float64(value), least)
	if untilNext < 35*time.Second {
		return tolerance / 4
	}
	return tolerance
}

// unitOf returns what a stored value counts.
func unitOf(measure observation.Measure) int64 {
	if measure == observation.MemoryMeasure {
		return 64 << 10
	}
	return 1
}

// Encode returns the two slopes and then, for each point, its seconds and its value as differences from the one before.
func (c *Chunk) Encode() []byte {
	data := make([]byte, 0, slopesSize+4*len(c.Points))
	data = binary.LittleEndian.AppendUint32(data, math.Float32bits(c.lowest))
	data = binary.LittleEndian.AppendUint32(data, math.Float32bits(c.highest))
	unit := unitOf(c.Measure)
	at, units := c.Points[0].At.Unix(), int64(0)
	for _, p := range c.Points {
		step, next := uint64(p.At.Unix()-at)<<1, (p.Value+unit/2)/unit
		if p.AfterGap {
			step |= 1
		}
		data = binary.AppendVarint(binary.AppendUvarint(data, step), next-units)
		at, units = p.At.Unix(), next
	}
	return data
}

var errDamaged = errors.New("damaged vitals")

// slopesSize is how many bytes of a chunk come before its points.
const slopesSize = 8

// DecodeChunk is the inverse of Encode, given the time of the first point.
func DecodeChunk(measure observation.Measure, first time.Time, data []byte) (*Chunk, error) {
	points, err := AppendPoints(make([]observation.Point, 0, CountPoints(data)+1), measure, first, data)
	if err != nil {
		return nil, err
	}
	c := &Chunk{Measure: measure, Points: points}
	c.lowest = math.Float32frombits(binary.LittleEndian.Uint32(data))
	c.highest = math.Float32frombits(binary.LittleEndian.Uint32(data[4:]))
	return c, nil
}

// CountPoints returns how many points an encoded chunk has.
func CountPoints(data []byte) int {
	numbers := 0
	for _, b := range data[min(slopesSize, len(data)):] {
		if endsNumber := b < 0x80; endsNumber {
			numbers++
		}
	}
	return numbers / 2
}

// AppendPoints adds the points of an encoded chunk to a line. It adds none if the chunk is damaged.
func AppendPoints(line []observation.Point, measure observation.Measure, first time.Time, data []byte) ([]observation.Point, error) {
	if len(data) <= slopesSize {
		return line, errDamaged
	}
	points, unit := line, unitOf(measure)
	at, units := first.Unix(), int64(0)
	for data = data[slopesSize:]; len(data) > 0; {
		step, n := binary.Uvarint(data)
		change, m := binary.Varint(data[max(n, 0):])
		if n <= 0 || m <= 0 {
			return line, errDamaged
		}
		at, units, data = at+int64(step>>1), units+change, data[n+m:]
		points = append(points, observation.Point{At: time.Unix(at, 0).UTC(), Value: units * unit, AfterGap: step&1 == 1})
	}
	return points, nil
}
