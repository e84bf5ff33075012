package chart

import (
	"cmp"
	"fmt"
	"slices"
	"time"
	"unicode/utf8"

	"podline/internal/analysis/timeline"
)

// A Frame is the time that a chart shows, and the pixels that it has for it.
type Frame struct {
	Clock
	From, To time.Time
	Width    int

	// Seen is the width that it is first seen at, where it is drawn wider to be zoomed into.
	Seen int
}

// AsSeen returns the frame at the width that it is first seen at.
func (f Frame) AsSeen() Frame {
	f.Width = cmp.Or(f.Seen, f.Width)
	return f
}

// Window returns the frame's time.
func (f Frame) Window() timeline.Span { return timeline.Between(f.From, f.To) }

// Pixel returns where a time lies, held within the frame.
func (f Frame) Pixel(t time.Time) float64 { return f.ruler().pixel(t.UnixMilli()) }

// A ruler is what a frame needs to place the many times of a lane, which it takes in Unix milliseconds.
type ruler struct {
	from          int64
	length, width float64
}

func (f Frame) ruler() ruler {
	from := f.From.UnixMilli()
	return ruler{from: from, length: float64(max(f.To.UnixMilli()-from, 1)), width: float64(f.Width)}
}

func (r ruler) pixel(at int64) float64 {
	share := float64(at-r.from) / r.length
	switch {
	case share < 0:
		return 0
	case share > 1:
		return r.width
	}
	return share * r.width
}

// A Mark is a shape to draw: one fact, or several that lie too close to tell apart.
type Mark struct {
	// Fact is the worst of them. Span holds them all.
	Fact *Fact
	Span timeline.Span

	// Facts is how many there are, and Count how many runs, probes or events the worst state stands for.
	Facts, Count int

	// X and Width are in pixels of the frame. A point has no width.
	X, Width float64
	Label    string
}

// Sizes in pixels.
const (
	narrowest   = 3   // a bar is never drawn thinner, so that one failure in a week shows
	mergeBelow  = 5   // bars thinner than this merge with their neighbours
	pointRoom   = 11  // points closer than this merge
	widestMerge = 48  // so that a long dense stretch still shows where its worst part is
	glyphWidth  = 6.3 // of a label's average character
	labelMargin = 10
)

// Layout places a lane's facts. The number of marks depends on the frame's width,
// not on the length of the history.
func Layout(lane *Lane, frame Frame) []Mark {
	var tracks [Points + 1][]*Fact
	window := frame.Window()
	for i := range lane.Facts {
		if fact := &lane.Facts[i]; fact.Overlaps(window) {
			tracks[fact.Track] = timeline.Append(tracks[fact.Track], fact, len(lane.Facts)-i)
		}
	}
	var marks []Mark
	for i, facts := range tracks {
		if !slices.IsSortedFunc(facts, compareStarts) {
			slices.SortStableFunc(facts, compareStarts)
		}
		placed := merge(facts, frame)
		for j := range placed {
			placed[j].finish(frame, roomAfter(placed, j, frame))
		}
		// Narrow marks go on top of their wide neighbours, which they overlap once widened.
		slices.SortStableFunc(placed, func(a, b Mark) int { return int(min(b.Width, mergeBelow)) - int(min(a.Width, mergeBelow)) })
		// Only a main lane has room above its bars, for points and for a gap's label.
		switch track := Track(i); {
		case track == Unwatched && lane.Form != Main:
			unlabelCovered(placed, placed)
		case track == Alerts || (track == Points && lane.Form != Main):
			unlabelCovered(marks, placed)
		}
		marks = append(marks, placed...)
	}
	return marks
}

func compareStarts(a, b *Fact) int { return a.From.Compare(b.From) }

// unlabelCovered takes the labels off marks where those of a higher track would be drawn over them.
func unlabelCovered(marks, above []Mark) {
	for i := range marks {
		m := &marks[i]
		start, end := m.X+labelMargin/2, m.X+labelWidth(m.Label)
		covers := func(over Mark) bool { return over.X < end+pointRoom/2 && over.X+over.Width > start }
		if m.Label != "" && slices.ContainsFunc(above, covers) {
			m.Label = ""
		}
	}
}

func labelWidth(label string) float64 {
	return float64(utf8.RuneCountInString(label))*glyphWidth + labelMargin
}

func merge(facts []*Fact, frame Frame) []Mark {
	var marks []Mark
	ruler, joinable := frame.ruler(), false
	for _, fact := range facts {
		start, end := ruler.pixel(fact.start()), ruler.pixel(fact.End(frame.Now).UnixMilli())
		next := Mark{Fact: fact, Span: fact.Span, Facts: 1, Count: max(fact.Count, 1), X: start, Width: end - start}
		narrow := next.Width < mergeBelow
		if n := len(marks) - 1; n >= 0 && marks[n].accepts(&next, joinable && narrow) {
			marks[n].absorb(&next, frame.Now)
			continue
		}
		marks, joinable = append(marks, next), narrow
	}
	return marks
}

func (m *Mark) accepts(next *Mark, bothNarrow bool) bool {
	hole := next.X - (m.X + m.Width)
	switch {
	case m.Fact.Track == Points:
		return next.X-m.X < pointRoom
	case m.Fact.Track == Alerts && m.Fact.State == next.Fact.State && hole < 1 && (hole < -1 || m.Fact.Basis == next.Fact.Basis):
		// Successive scrapes of one streak read better as one bar, and reports can overlap.
		return true
	}
	return bothNarrow && hole < narrowest && next.X+next.Width-m.X <= widestMerge
}

func (m *Mark) absorb(next *Mark, now time.Time) {
	switch {
	case next.Fact.State == m.Fact.State:
		m.Count += next.Count
		if next.Fact.Level < m.Fact.Level {
			m.Fact = next.Fact
		}
	case next.Fact.State.Rank() > m.Fact.State.Rank():
		m.Fact, m.Count = next.Fact, next.Count
	}
	m.Facts++
	if next.Span.End(now).After(m.Span.End(now)) {
		m.Span.To, m.Span.Open = next.Span.To, next.Span.Open
	}
	if m.Fact.Track != Points {
		m.Width = max(m.Width, next.X+next.Width-m.X)
	}
}

func roomAfter(marks []Mark, i int, frame Frame) float64 {
	if i+1 < len(marks) {
		return marks[i+1].X - marks[i].X
	}
	return float64(frame.Width) - marks[i].X
}

// finish gives the mark its least width, and the longest label that fits.
func (m *Mark) finish(frame Frame, room float64) {
	var labels []string
	switch {
	case m.Facts > 1 && m.Fact.Track == Points && m.Fact.isChange():
		labels = []string{timeline.Plural(m.Facts, "change"), "×" + timeline.Number(m.Facts)}
	case m.Facts > 1 && (m.Count > 1 || m.Fact.Track == Points):
		labels = []string{"×" + timeline.Number(max(m.Count, 1))}
		if (m.Fact.Track == Alerts && m.Fact.Basis == timeline.Inferred) || m.Count == 1 {
			labels = nil
		}
	case m.Facts == 1 && (m.Fact.Track != Points || m.Fact.isChange()):
		labels = m.Fact.labels(frame.Now)
	}
	if m.Fact.Track == Points {
		room -= pointRoom
	} else {
		m.Width = max(m.Width, narrowest)
		m.X, room = min(m.X, float64(frame.Width)-m.Width), m.Width
	}
	for _, label := range labels {
		if label != "" && m.Fact.Track != Strip && labelWidth(label) <= room {
			m.Label = label
		}
		if m.Label != "" && labelWidth(m.Label) <= room*float64(frame.AsSeen().Width)/float64(frame.Width) {
			return
		}
	}
}

// Describe says what the mark stands for.
func (m Mark) Describe(clock Clock) string {
	if m.Facts == 1 {
		return m.Fact.Describe(clock)
	}
	if span, ok := m.Fact.source.(*timeline.ProbeSpan); ok && span.Basis != timeline.Inferred {
		all := *span
		all.Count = int64(m.Count)
		return all.Describe()
	}
	return fmt.Sprintf("%s here, of which the worst: %s", timeline.Number(m.Facts), m.Fact.Describe(clock))
}

// Holds reports whether a fact of the same lane is among those that the mark stands for.
func (m Mark) Holds(fact *Fact) bool {
	if m.Facts == 1 {
		return m.Fact == fact || (fact.Run() != nil && m.Fact.Run() == fact.Run())
	}
	return m.Fact.Track == fact.Track && m.Span.Contains(fact.From)
}
