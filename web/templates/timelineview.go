package templates

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/render/chart"
)

// Timeline is a document laid out for drawing.
type Timeline struct {
	Doc    *document.Document
	Frame  chart.Frame
	Groups []*chart.Group

	// Site is nil for a still timeline: one with no server behind it, which script zooms by itself.
	Site *Site

	// Pods says which of its subject's pods are drawn, if not all.
	Pods Pager

	// Tuning is set on a workload's page.
	Tuning *Tuning

	// Needs is set on the page of a workload or Service.
	Needs history.Needs

	// Unlinked is set where the subjects have no pages of their own.
	Unlinked bool

	// CouldCaptureLogs is set where the cluster is recorded without its logs.
	CouldCaptureLogs bool

	// RunLinks returns the team's own links for a run. It may be nil.
	RunLinks func(*timeline.Pod, *timeline.Container, *timeline.Run) []Link

	// HasStoryPages is set if its stories are stored ones, each with a page.
	HasStoryPages bool

	stories []document.Chain
	marks   map[*chart.Lane][]chart.Mark
	columns []plotColumn // made for the first plot
	undrawn int          // lanes that there was no room for
	rows    []chart.Row  // the table, as far as the page needs it
	pager   Pager

	selections  selections
	selected    chart.Row
	selectedRow int // -1 unless the selection is in the table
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
	rowsParam   = "rows" // the page of the table, in the address
	rowsPerPage = 30
	stillRows   = 500

	// These keep a page to a few megabytes, whatever it is of.
	mostLanes = 300
	mostMarks = 20_000
)

// NewTimeline lays a document out for a plot of the given width. It has no table until it is served.
func NewTimeline(d *document.Document, zone *time.Location, width int) *Timeline {
	return layOut(d, chart.FrameOf(d, zone, width))
}

func layOut(d *document.Document, frame chart.Frame) *Timeline {
	v := &Timeline{Doc: d, Frame: frame, Groups: chart.Document(d), stories: d.Chains(), selectedRow: -1}
	if frame.From.After(frame.Now) {
		v.Groups = nil // what was still going on when the record ends is not known to have lasted
	}
	chart.Fold(v.Groups, frame)
	for lanes := mostLanes; lanes > 0; lanes /= 2 {
		kept, dropped := chart.Keep(v.Groups, lanes)
		v.Groups = kept
		v.undrawn += dropped
		if v.placeMarks() <= mostMarks {
			break
		}
	}
	return v
}

// turnTo lists a page of the table, and the rows on either side of the selection.
func (v *Timeline) turnTo(page, size int) {
	const lastPossible = 1 << 24
	page = min(max(page, 1), lastPossible)
	afterSelection := v.selectedRow + 1
	v.pager = Pager{Param: rowsParam, Size: size}
	v.rows, v.pager.Total = chart.FirstRows(v.Groups, v.Frame.Window(), max(page*size, afterSelection+1))
	v.pager.Page = min(page, v.pager.LastPage())
}

// placeMarks lays the lanes out, and returns how many marks that made.
func (v *Timeline) placeMarks() (count int) {
	v.marks = map[*chart.Lane][]chart.Mark{}
	for _, lane := range chart.Lanes(v.Groups) {
		v.marks[lane] = chart.Layout(lane, v.Frame)
		count += len(v.marks[lane])
	}
	return count
}

func (v *Timeline) undrawnText() string {
	const text = "The troubled lanes are drawn first, and there is no room for %s more. The JSON export has them all."
	return fmt.Sprintf(text, timeline.Number(v.undrawn))
}

// NewStill lays a document out for a page that no server will redraw.
func NewStill(d *document.Document, zone *time.Location) *Timeline {
	frame := chart.FrameOf(d, zone, stillWidth)
	frame.Seen = DefaultWidth
	v := layOut(d, frame)
	v.turnTo(1, stillRows)
	return v
}

// Serve ties the timeline to a page's address, which holds its selection and the page of its table.
func (v *Timeline) Serve(s *Site) *Timeline {
	v.Site, v.selections = s, selectionsOf(s)
	if key, ok := chart.ParseKey(s.Query.Get("sel")); ok {
		v.selected, _ = chart.Find(v.Groups, key, v.Frame.Now)
	}
	if v.selected.Fact != nil {
		v.selectedRow = chart.PlaceOf(v.selected.Fact, v.Groups, v.Frame.Window())
	}
	page, _ := strconv.Atoi(s.Query.Get(rowsParam))
	v.turnTo(cmp.Or(page, v.selectedRow/rowsPerPage+1), rowsPerPage)
	return v
}

func (v *Timeline) pageOfRows() []chart.Row {
	return v.rows[min(v.pager.first()-1, len(v.rows)):v.pager.last()]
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
	drawn[chart.Dropped] = false // its bar says it in words
	drawn[chart.Gap] = drawn[chart.Gap] || len(v.unwatched()) > 0
	looks = slices.DeleteFunc(slices.Clone(chart.Looks), func(l chart.Look) bool { return !drawn[l.State] })
	return looks, counted, inferred
}

// highlights returns the episodes of the leading finding, where they single out part of the chart.
func (v *Timeline) highlights() timeline.Spans {
	const most = 20
	lead := v.Doc.Lead()
	if lead == nil || v.Doc.Snapshot || lead.Severity == diagnose.Info {
		return nil
	}
	episodes := lead.Episodes.Within(timeline.Spans{v.Frame.Window()})
	if len(episodes) > most || episodes.Length(v.Frame.Now) > v.Frame.To.Sub(v.Frame.From)*6/10 {
		return nil
	}
	return episodes
}

// unwatched returns the parts of the frame of which nothing is known, and which no lane hatches.
func (v *Timeline) unwatched() timeline.Spans {
	const marginShare = 30 // an automatic range reaches a little past its subjects
	window := v.Frame.Window()
	if len(v.Groups) == 0 && v.Doc.Verdict.State == document.Unknown {
		return timeline.Spans{window}
	}
	unknown := timeline.Extents(v.Doc.Gaps, func(gap timeline.Gap) bool { return slices.Contains(gap.Resources, observation.PodsResource) })
	unknown = unknown.Without(timeline.Unite(podLives(v.Doc), 0))
	unknown = timeline.Unite(append(unknown, timeline.Since(v.Doc.Now)), 0).Within(timeline.Spans{window})
	return slices.DeleteFunc(unknown, func(span timeline.Span) bool {
		return span.Length(v.Doc.Now) < window.Length(v.Doc.Now)/marginShare || v.Doc.Snapshot
	})
}

func podLives(d *document.Document) []timeline.Span {
	lives := make([]timeline.Span, len(d.Pods))
	for i, p := range d.Pods {
		lives[i] = p.Life
	}
	return lives
}

// linksOf returns the team's links for a row that is a run.
func (v *Timeline) linksOf(row chart.Row) []Link {
	run := row.Run()
	if run == nil || v.RunLinks == nil || v.Doc.Relative {
		return nil
	}
	for _, c := range row.Lane.Pod.Containers {
		for i := range c.Runs {
			if &c.Runs[i] == run {
				return v.RunLinks(row.Lane.Pod, c, run)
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
	heading := cmp.Or(lane.Label, "pod") + " · " + v.Frame.Span(m.Span) + basisNote(m.Fact.HowKnown())
	return heading + "\n" + timeline.Shortened(m.Describe(v.Frame.Clock), longest)
}

func basisNote(basis timeline.Basis) string {
	if basis == "" {
		return ""
	}
	return " · " + string(basis)
}
