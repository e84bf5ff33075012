package templates

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/a-h/templ"

	"podline/internal/chart"
	"podline/internal/diagnose"
	"podline/internal/document"
	"podline/internal/timeline"
)

// Timeline is a document laid out for drawing.
type Timeline struct {
	Doc    *document.Document
	Frame  chart.Frame
	Groups []*chart.Group

	// Site is nil for a still timeline: one with no server behind it, which script zooms by itself.
	Site *Site

	// Unlinked is set where the subjects have no pages of their own.
	Unlinked bool

	// RunLinks returns the team's own links for a run. It may be nil.
	RunLinks func(*timeline.Pod, *timeline.Container, *timeline.Run) []Link

	marks    map[*chart.Lane][]chart.Mark
	rows     []chart.Row
	selected chart.Row
	pager    Pager
}

// A Link leads out of Podline.
type Link struct{ Name, URL string }

// The widths of a chart's plot, in pixels.
const (
	DefaultWidth = 1100

	// stillWidth gives a timeline that cannot be redrawn detail to zoom into.
	stillWidth = 4 * DefaultWidth
)

const (
	rowsPerPage = 30
	stillRows   = 500
)

// NewTimeline lays a document out.
func NewTimeline(d *document.Document, window timeline.Span, zone *time.Location, width int) *Timeline {
	v := &Timeline{
		Doc:    d,
		Frame:  chart.Frame{Clock: chart.ClockOf(&d.Timeline, zone), From: window.From, To: window.To, Width: width},
		Groups: chart.Document(d),
		marks:  map[*chart.Lane][]chart.Mark{},
	}
	for _, group := range v.Groups {
		for _, lane := range group.Lanes {
			v.marks[lane] = chart.Layout(lane, v.Frame)
		}
	}
	v.rows = chart.Rows(v.Groups, window)
	v.pager = Pager{Param: "rows", Page: 1, Size: stillRows, Total: len(v.rows)}
	return v
}

// NewStill lays a document out for a page that no server will redraw.
func NewStill(d *document.Document, zone *time.Location) *Timeline {
	return NewTimeline(d, d.Window(), zone, stillWidth)
}

// Serve ties the timeline to a page's address, which holds its selection and the page of its table.
func (v *Timeline) Serve(s *Site) *Timeline {
	v.Site, v.pager.Size = s, rowsPerPage
	if key, ok := chart.ParseKey(s.Query.Get("sel")); ok {
		v.selected, _ = chart.Find(v.Groups, key, v.Frame.Now)
	}
	page, _ := strconv.Atoi(s.Query.Get(v.pager.Param))
	if page == 0 {
		page = v.selectedRow()/rowsPerPage + 1
	}
	v.pager.Page = max(min(page, v.pager.lastPage()), 1)
	return v
}

func (v *Timeline) selectedRow() int {
	return slices.IndexFunc(v.rows, func(r chart.Row) bool { return r.Fact == v.selected.Fact })
}

func (v *Timeline) pageOfRows() []chart.Row {
	return v.rows[min(v.pager.first()-1, len(v.rows)):v.pager.last()]
}

func (v *Timeline) selectURL(key chart.Key) templ.SafeURL {
	return v.Site.near("sel", key.String(), "rows", "")
}

// showURL selects what evidence points to, and brings it into view.
func (v *Timeline) showURL(e timeline.Evidence) (templ.SafeURL, bool) {
	if v.Site == nil || e.At.IsZero() || e.Lane == "" {
		return "", false
	}
	key := chart.KeyOf(e)
	if v.Frame.Window().Contains(e.At) && v.hasLane(key) {
		return v.selectURL(key), true
	}
	half := v.Frame.To.Sub(v.Frame.From) / 2
	around := []string{"sel", key.String(), "rows", "", "from", millis(e.At.Add(-half)), "to", millis(e.At.Add(half))}
	if v.hasLane(key) {
		return v.Site.near(around...), true
	}
	return "", false
}

func (v *Timeline) hasLane(key chart.Key) bool {
	return slices.ContainsFunc(v.Groups, func(g *chart.Group) bool {
		return slices.ContainsFunc(g.Lanes, func(l *chart.Lane) bool { return l.Answers(key) })
	})
}

// markURL selects a mark's fact, or zooms into a mark that stands for several.
func (v *Timeline) markURL(lane *chart.Lane, m chart.Mark) templ.SafeURL {
	key := chart.Row{Fact: m.Fact, Lane: lane}.Key()
	if m.Facts > 1 && m.Width < float64(v.Frame.Width)/4 && m.Span.Length(v.Frame.Now) > time.Minute {
		return v.fitURL(m.Span, key)
	}
	return v.selectURL(key)
}

func (v *Timeline) fitURL(span timeline.Span, key chart.Key) templ.SafeURL {
	margin := max(span.Length(v.Frame.Now)/4, 10*time.Second)
	return v.Site.near("sel", key.String(), "rows", "", "from", millis(span.From.Add(-margin)), "to", millis(span.End(v.Frame.Now).Add(margin)))
}

// stepURL selects the row before or after the selected one.
func (v *Timeline) stepURL(by int) templ.SafeURL {
	i := v.selectedRow() + by
	if i < 0 || i >= len(v.rows) {
		return ""
	}
	return v.selectURL(v.rows[i].Key())
}

// zoomURL scales the range about its middle and shifts it, both by shares of its length.
func (v *Timeline) zoomURL(scale, shift float64) templ.SafeURL {
	length := float64(v.Frame.To.Sub(v.Frame.From))
	middle := v.Frame.From.Add(time.Duration(length * (0.5 + shift)))
	half := max(time.Duration(length*scale/2), time.Second)
	return v.Site.near("from", millis(middle.Add(-half)), "to", millis(middle.Add(half)), "rows", "")
}

// legend returns the states and bases that are drawn.
func (v *Timeline) legend() (looks []chart.Look, counted, inferred bool) {
	drawn := map[chart.State]bool{}
	for _, marks := range v.marks {
		for _, m := range marks {
			drawn[m.Fact.State] = true
			counted = counted || m.Fact.Basis == timeline.Counted
			inferred = inferred || m.Fact.Basis == timeline.Inferred
		}
	}
	return slices.DeleteFunc(slices.Clone(chart.Looks), func(l chart.Look) bool { return !drawn[l.State] || l.State == chart.Dropped }), counted, inferred
}

// highlights returns the episodes of the leading finding, where they single out part of the chart.
func (v *Timeline) highlights() timeline.Spans {
	const most = 20
	if len(v.Doc.Findings) == 0 || v.Doc.Snapshot || v.Doc.Findings[0].Severity == diagnose.Info {
		return nil
	}
	episodes := v.Doc.Findings[0].Episodes.Within(timeline.Spans{v.Frame.Window()})
	if len(episodes) > most || episodes.Length(v.Frame.Now) > v.Frame.To.Sub(v.Frame.From)*6/10 {
		return nil
	}
	return episodes
}

// linksOf returns the team's links for a row that is a run.
func (v *Timeline) linksOf(row chart.Row) []Link {
	if run := row.Run(); run != nil && v.RunLinks != nil && !v.Doc.Relative {
		for _, c := range row.Lane.Pod.Containers {
			for i := range c.Runs {
				if &c.Runs[i] == run {
					return v.RunLinks(row.Lane.Pod, c, run)
				}
			}
		}
	}
	return nil
}

// where names a row's lane, with the container or pod that it belongs to.
func where(row chart.Row) string {
	if row.Lane.Form == chart.Minor && row.Group.Lanes[0].Form == chart.Main {
		return row.Group.Lanes[0].Label + " " + row.Lane.Label
	}
	return row.Lane.Label
}

func (v *Timeline) tip(lane *chart.Lane, m chart.Mark) string {
	const longest = 220
	text := []rune(m.Describe(v.Frame.Clock))
	if len(text) > longest {
		text = append(text[:longest], '…')
	}
	return cmp.Or(lane.Label, "pod") + " · " + v.Frame.Span(m.Span) + basisNote(m.Fact.HowKnown()) + "\n" + string(text)
}

func basisNote(basis timeline.Basis) string {
	if basis == "" {
		return ""
	}
	return " · " + string(basis)
}

// percent returns a place in the frame as a share of its width, so that the chart stretches without script.
func percent(frame chart.Frame, pixels float64) string {
	return strconv.FormatFloat(pixels*100/float64(frame.Width), 'f', 3, 64) + "%"
}

// geometry is the heights within a lane, in pixels.
type geometry struct{ height, top, bar, points int }

var geometries = map[chart.Form]geometry{
	chart.Main:    {height: 40, top: 16, bar: 22, points: 8},
	chart.Minor:   {height: 22, top: 3, bar: 16, points: 11},
	chart.Plain:   {height: 26, top: 4, bar: 18, points: 13},
	chart.Compact: {height: 26, top: 3, bar: 16, points: 11},
	chart.Tall:    {height: 84, top: 6, bar: 74, points: 8},
}

// box returns the top and the height of a bar.
func box(lane *chart.Lane, fact *chart.Fact) (y, height int) {
	g := geometries[lane.Form]
	switch {
	case fact.Track == chart.Strip:
		return g.top + g.bar + 1, 3
	case fact.Track == chart.Unwatched:
		return 0, g.height
	case fact.State == chart.Outage:
		return g.top + g.bar - 18, 18 // at the foot, where none is
	case fact.State == chart.Passed:
		return g.top + 1, g.bar - 2
	case fact.Level > 0:
		height = max(int(fact.Level*float32(g.bar)), 2)
		return g.top + g.bar - height, height
	}
	return g.top, g.bar
}

// baseline returns where a bar's label sits.
func baseline(fact *chart.Fact, top, height int) int {
	if fact.Track == chart.Unwatched {
		return 12
	}
	return top + min(height, 22)/2 + 4
}

// texture returns the pattern drawn over a bar, so that neither state nor basis rests on colour alone.
func texture(fact *chart.Fact) string {
	switch {
	case fact.State == chart.Backoff || fact.State == chart.Blocked || fact.State == chart.Lost:
		return "stripes"
	case fact.State == chart.Unchecked:
		return "dots"
	case fact.Basis == timeline.Counted:
		return "comb"
	}
	return ""
}

func markClass(m chart.Mark) string {
	if m.Fact.Basis == timeline.Inferred {
		return "m " + string(m.Fact.State) + " inferred"
	}
	return "m " + string(m.Fact.State)
}

// mostStories bounds a page about many pods.
const mostStories = 40

// otherStories returns those that the lead does not tell. Notes belong on a page about a few pods only.
func (v *Timeline) otherStories() []document.Story {
	stories := v.Doc.Stories()
	if leads(stories) {
		stories = stories[1:]
	}
	return slices.DeleteFunc(stories, func(s document.Story) bool { return s.IsNote() && len(v.Doc.Pods) > 3 })
}

// cites reports whether a story's evidence points at the selection.
func (v *Timeline) cites(story document.Story) bool {
	return v.selected.Fact != nil && slices.ContainsFunc(story.Evidence, func(e timeline.Evidence) bool {
		return v.selected.Lane.Answers(chart.KeyOf(e)) && v.selected.Contains(e.At)
	})
}
