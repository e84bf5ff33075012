package export

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/render/chart"
)

const labelColumns = 30

func (t *terminal) frame(columns int) chart.Frame {
	frame := chart.FrameOf(t.doc, time.UTC, columns)
	if frame.To.After(frame.Now) && frame.From.Before(frame.Now) {
		frame.To = frame.Now // a terminal needs no margin
	}
	return frame
}

// chart draws each lane as one line, with the worst state in each column.
func (t *terminal) chart() {
	const mostLanes = 60
	groups := chart.Document(t.doc)
	if len(groups) == 0 {
		return
	}
	frame := t.frame(t.Width - labelColumns - 1)
	groups, dropped := chart.Keep(groups, mostLanes)
	from, to := frame.Time(frame.From), frame.Time(frame.To)
	fmt.Fprintf(t, "\n%s\n", t.styled(faint, fmt.Sprintf("%s %s%*s", fit(frame.ZoneLabel()), from, frame.Width-len(from), to)))

	used := map[chart.State]bool{}
	for _, group := range groups {
		if group.Title != "" {
			fmt.Fprintln(t, t.styled(bold, group.Title))
		}
		for _, lane := range group.Lanes {
			t.lane(lane, frame, used)
		}
	}
	if dropped > 0 {
		const advice = "`podline import` and `podline serve --no-cluster` browse them all"
		t.paragraph("", faint, "and "+timeline.Plural(dropped, "more lane")+"; "+advice)
	}
	var legend []string
	for _, look := range chart.Looks {
		if used[look.State] {
			legend = append(legend, string(look.Glyph)+" "+look.Name)
		}
	}
	if len(legend) > 0 {
		t.paragraph("", faint, strings.Join(legend, ", "))
	}
}

func (t *terminal) lane(lane *chart.Lane, frame chart.Frame, used map[chart.State]bool) {
	label := lane.Label
	switch {
	case lane.Form == chart.Minor:
		label = "  " + label
	case lane.Detail == "Service":
		label = "svc " + label
	}
	fmt.Fprint(t, Printable(fit(label)), " ")
	if lane.Note != "" {
		fmt.Fprintln(t, t.styled(faint, lane.Note))
		return
	}
	cells := worstByColumn(lane, frame)
	for len(cells) > 0 {
		state := cells[0]
		n := slices.IndexFunc(cells, func(other chart.State) bool { return other != state })
		if n < 0 {
			n = len(cells)
		}
		cells = cells[n:]
		switch {
		case state == "" && len(cells) == 0:
		case state == "":
			fmt.Fprint(t, strings.Repeat(" ", n))
		case state == chart.Unseen:
			fmt.Fprint(t, t.styled(faint, unseenText(lane, n)))
		default:
			used[state] = true
			fmt.Fprint(t, t.styled(styleOf(state), strings.Repeat(string(state.Look().Glyph), n)))
		}
	}
	fmt.Fprintln(t)
}

// unseenText fills so many columns of time in which nothing was seen: with words if they fit, or else with nothing.
func unseenText(lane *chart.Lane, columns int) string {
	unseen := slices.DeleteFunc(slices.Clone(lane.Facts), func(f chart.Fact) bool { return f.State != chart.Unseen })
	text := "(not seen)"
	if len(unseen) == 1 && unseen[0].Run() != nil {
		text = "(" + unseen[0].Run().Name() + ")"
	}
	if len(text) > columns {
		text = ""
	}
	return fmt.Sprintf("%-*s", columns, text)
}

func worstByColumn(lane *chart.Lane, frame chart.Frame) []chart.State {
	cells := make([]chart.State, frame.Width)
	tracks := make([]chart.Track, frame.Width)
	column := func(at time.Time) int { return min(int(frame.Pixel(at)), frame.Width-1) }
	for i := range lane.Facts {
		fact := &lane.Facts[i]
		if fact.Track == chart.Strip || !fact.Overlaps(frame.Window()) {
			continue
		}
		for c := column(fact.From); c <= column(fact.End(frame.Now)); c++ {
			if cells[c] == "" || fact.Track > tracks[c] || (fact.Track == tracks[c] && fact.State.Rank() > cells[c].Rank()) {
				cells[c], tracks[c] = fact.State, fact.Track
			}
		}
	}
	return cells
}

func styleOf(state chart.State) string {
	switch {
	case state == chart.Gap:
		return faint
	case state.Rank() >= chart.Blocked.Rank():
		return red
	case state.Troubled():
		return yellow
	}
	return blue
}

// fit pads or shortens a label to its column, keeping the end, where replicas' names differ.
func fit(label string) string {
	if runes := []rune(label); len(runes) > labelColumns {
		return string(runes[:labelColumns-7]) + "…" + string(runes[len(runes)-6:])
	}
	return fmt.Sprintf("%-*s", labelColumns, label)
}
