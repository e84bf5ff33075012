package export

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
)

// TextOptions says what a terminal can show.
type TextOptions struct {
	Colour bool
	Width  int // in columns; zero for a default
}

// The terminal's styles, as SGR parameters.
const (
	bold   = "1"
	faint  = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	blue   = "34"
)

var severityStyles = map[diagnose.Severity]string{
	diagnose.Critical: bold + ";" + red, diagnose.Warning: bold + ";" + yellow, diagnose.Info: faint,
}

// terminal builds a terminal's text. Everything that it is given passes through Printable.
type terminal struct {
	strings.Builder
	TextOptions
	doc *document.Document
}

// Text writes the verdict and the findings, then a compact chart, then the runs.
func Text(w io.Writer, d *document.Document, options TextOptions) error {
	options.Width = min(max(cmp.Or(options.Width, 100), 60), 160)
	t := &terminal{TextOptions: options, doc: d}
	t.verdict()
	t.findings()
	t.chart()
	t.runs()
	_, err := io.WriteString(w, t.String())
	return err
}

// Printable returns a cluster's or a file's text as one line that cannot steer a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func (t *terminal) styled(style, text string) string {
	text = Printable(text)
	if !t.Colour || style == "" {
		return text
	}
	return "\x1b[" + style + "m" + text + "\x1b[0m"
}

// paragraph writes text wrapped to the width, each line indented.
func (t *terminal) paragraph(indent, style, text string) {
	line := ""
	for _, word := range strings.Fields(text) {
		if line != "" && len([]rune(indent+line+" "+word)) > t.Width {
			fmt.Fprintln(t, indent+t.styled(style, line))
			line = ""
		}
		line = strings.TrimPrefix(line+" "+word, " ")
	}
	fmt.Fprintln(t, indent+t.styled(style, line))
}

var verdictStyles = map[document.State]string{
	document.Failing: bold + ";" + red, document.Unknown: bold, document.Healthy: bold + ";" + green,
}

func (t *terminal) verdict() {
	verdict, lead := t.doc.Verdict, t.doc.Lead()
	text := verdictName(t.doc) + "."
	isToldBelow := verdict.State == document.Failing || (lead != nil && lead.Headline() == verdict.Summary)
	if !isToldBelow {
		text += " " + verdict.Summary
	}
	t.paragraph("", verdictStyles[verdict.State], text)
}

// verdictName returns the verdict in a word or two, which for a failure that has ended is in the past.
func verdictName(d *document.Document) string {
	if d.Verdict.Ended {
		return "Failed"
	}
	return d.Verdict.State.Name()
}

func (t *terminal) findings() {
	// Only the first story about each subject is told in full, unless the pods are few.
	isBrief := len(t.doc.Pods) > fewPods
	told := map[diagnose.Subject]bool{}
	var ended []document.Chain
	defer func() { t.ended(ended) }()
	for i, story := range t.doc.Chains() {
		if story.IsNote() && isBrief {
			continue
		}
		if i > 0 && len(t.doc.Workloads) > fewWorkloads && !story.Course().Open {
			ended = append(ended, story)
			continue
		}
		fmt.Fprintln(t, "\n"+t.heading(story))
		subject := story.Subject
		subject.Container = ""
		if told[subject] && isBrief {
			t.paragraph("  ", "", story.Headline())
			t.consequences(story)
			continue
		}
		t.paragraph("  ", "", story.Summary)
		t.consequences(story)
		if !story.IsNote() {
			t.paragraph("  ", "", "Fix: "+story.Fix)
		}
		t.quote(faint, story.LastLines)
		if story.Patch != nil && !told[subject] {
			t.patch(story.Patch)
		}
		told[subject] = true
	}
}

// fewWorkloads is how many can have what has ended told in full. For more, it would bury what is failing now.
const fewWorkloads = 5

// ended counts some stories by their codes.
func (t *terminal) ended(stories []document.Chain) {
	counts := map[string]int{}
	for _, story := range stories {
		counts[story.Code]++
	}
	var parts []string
	for _, code := range slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], strings.Compare(a, b)) }) {
		parts = append(parts, timeline.Number(counts[code])+" "+code)
	}
	if len(parts) > 0 {
		fmt.Fprintln(t)
		t.paragraph("", faint, "Ended: "+strings.Join(parts, ", ")+". Name a workload, or give -o json, to see them.")
	}
}

func (t *terminal) heading(story document.Chain) string {
	severity := t.styled(severityStyles[story.Worst()], fmt.Sprintf("%-8s", story.Worst()))
	return severity + " " + t.styled(bold, codeOf(story)) + "  " + Printable(about(story)) + t.styled(faint, "  ("+string(story.Basis)+")")
}

func (t *terminal) consequences(story document.Chain) {
	for _, step := range story.Consequences {
		fmt.Fprintln(t, "  ↳ "+t.styled(bold, codeOf(step))+"  "+Printable(about(step)))
		switch {
		case step.Repeats(story.Finding):
		case len(t.doc.Pods) > fewPods:
			t.paragraph("    ", "", step.Headline())
		default:
			t.paragraph("    ", "", step.Summary)
		}
		t.quote(faint, step.LastLines)
	}
}

// codeOf returns a story's code, with its reason if it has one.
func codeOf(story document.Chain) string { return strings.TrimSuffix(story.Code+"/"+story.Reason, "/") }

// quote writes lines as they are, indented.
func (t *terminal) quote(style, lines string) {
	for line := range strings.Lines(lines) {
		fmt.Fprintln(t, "    "+t.styled(style, strings.TrimSuffix(line, "\n")))
	}
}

// fewPods is how many pods are told in every detail.
const fewPods = 3

func (t *terminal) patch(patch *diagnose.Patch) {
	if patch.Command != "" {
		t.quote(faint, "# "+patch.Command)
	}
	t.quote(blue, patch.YAML)
}

// about names a story's subject, with how many replicas share it.
func about(story document.Chain) string {
	subject := story.Subject
	name := strings.TrimPrefix(subject.Namespace+"/"+cmp.Or(subject.Name, "(unnamed)"), "/")
	if len(story.Alike) > 0 {
		name += " and " + timeline.Number(len(story.Alike)) + " more"
	}
	return subject.Kind + " " + name
}

func (t *terminal) runs() {
	const latest = 12
	if len(t.doc.Pods) > fewPods {
		return
	}
	clock := t.frame(0).Clock
	for _, p := range t.doc.Pods {
		for _, c := range p.Containers {
			if len(c.Runs) == 0 {
				continue
			}
			fmt.Fprintln(t, "\n"+t.styled(bold, "Runs of "+strings.Trim(p.Name+"/"+cmp.Or(c.Name, "its container"), "/")))
			shown := c.Runs[max(0, len(c.Runs)-latest):]
			if earlier := len(c.Runs) - len(shown); earlier > 0 {
				t.paragraph("  ", faint, fmt.Sprintf("%s earlier; -o json has them all", timeline.Number(earlier)))
			}
			for _, run := range shown {
				start := "undated"
				switch {
				case !run.StartedAt.IsZero():
					start = clock.Time(run.StartedAt)
				case run.NeverStarted() && !run.EndedAt.IsZero():
					start = clock.Time(run.EndedAt)
				}
				fmt.Fprintf(t, "  %-9s %s %s\n", start, Printable(run.Describe()), t.styled(faint, "("+string(run.Basis)+")"))
			}
		}
	}
}
