package paste

import (
	"cmp"
	"context"
	"slices"

	"podline/internal/importer/budget"
	"podline/internal/observation"
)

// A scanner splits one text into sections, and hands each to its parser.
type scanner struct {
	ctx    context.Context
	paste  *Paste
	lines  []string
	next   int // the first line not yet taken
	err    error
	isFile bool // of a bundle

	sections  []Section
	read      []bool
	problems  []Problem
	manifests []Manifest

	tables    map[string]*table           // by header
	matched   matched                     // the last row tried
	ofInit    map[*observation.Event]bool // the events of init containers
	described *sighting                   // the description whose events are being read
	command   command                     // the last one seen in a prompt
	widest    int                         // the terminal's width, if it seems to have wrapped lines
	counted   int                         // the index after the last section that a census took

	fences, fencesUpTo int // how many fences lie before which line

	malformed  int // the number of the line at which the first malformed JSON begins
	jsonBudget int // bytes that may still be spent on JSON that turns out malformed
}

func newScanner(ctx context.Context, p *Paste, lines []string) *scanner {
	s := &scanner{
		ctx: ctx, paste: p, lines: lines, read: make([]bool, len(lines)),
		tables: map[string]*table{}, ofInit: map[*observation.Event]bool{},
	}
	asWide := 0
	for _, line := range lines {
		s.jsonBudget += 4 * (len(line) + 1)
		if len(line) > s.widest {
			s.widest, asWide = len(line), 0
		}
		if len(line) == s.widest {
			asWide++
		}
	}
	if asWide < 2 || s.widest < 72 {
		s.widest = -1
	}
	return s
}

func (s *scanner) scan() error {
	// Each parser takes the section that begins at s.next, if that is of its kind.
	parsers := []func() bool{
		s.scanJSON, s.scanFurniture, s.scanGeneralTable, s.scanTable, s.scanGeneralDescription, s.scanDescription, s.scanYAML,
		s.scanPrompt, s.scanNoResources, s.scanDumpedLog, s.scanMessage,
	}
	for s.next < len(s.lines) {
		start := s.next
		for _, parse := range parsers {
			if parse() || len(s.lines[start]) > longLine {
				break
			}
		}
		if s.stopped() != nil {
			s.next = start
			return s.err
		}
		s.next = max(s.next, start+1)
	}
	if !s.isFile {
		s.scanErrors()
		s.scanBareLogs()
		s.scanQuotedErrors()
	}
	s.next = len(s.lines) - 1
	return s.stopped()
}

// line returns the line at index i, or "" past the end.
func (s *scanner) line(i int) string {
	if i >= len(s.lines) {
		return ""
	}
	return s.lines[i]
}

// following returns the index of the next line after i that is not blank. It
// looks only as far as double spacing would put it.
func (s *scanner) following(i int) int {
	for range 2 {
		if s.line(i+1) == "" {
			i++
		}
	}
	return i + 1
}

// took notes the lines from first up to end as a section that was read.
func (s *scanner) took(what string, first, end int) {
	for end > first+1 && s.lines[end-1] == "" {
		end--
	}
	s.mark(first, end)
	if n := len(s.sections) - 1; n >= 0 && s.sections[n].What == what && s.following(s.sections[n].Lines.Last-1) >= first {
		s.sections[n].Lines.Last = end
		return
	}
	s.sections = append(s.sections, Section{What: what, Lines: Lines{First: first + 1, Last: end}})
}

func (s *scanner) mark(first, end int) {
	for i := first; i < end; i++ {
		s.read[i] = true
	}
}

// fail notes the first error, if err is one.
func (s *scanner) fail(err error) { s.err = cmp.Or(s.err, err) }

// stopped returns why the scan cannot go on, or nil.
func (s *scanner) stopped() error {
	s.fail(s.ctx.Err())
	return s.err
}

func (seen *sighting) containerCount() int {
	count := len(slices.Compact(slices.Sorted(slices.Values(seen.containerNames()))))
	if seen.spec != nil {
		count = max(count, len(seen.spec.Containers))
	}
	if seen.status != nil {
		count = max(count, len(seen.status.Containers))
	}
	if seen.workload != nil && seen.workload.Template != nil {
		count = max(count, len(seen.workload.Template.Containers))
	}
	return count
}

// add takes a sighting, and fills in what the command before it said of its object.
func (s *scanner) add(seen *sighting) {
	if seen.at.IsZero() {
		seen.at = s.paste.clock.now()
	}
	seen.ref.Namespace = cmp.Or(seen.ref.Namespace, s.command.namespace)
	if !observation.InfoOf(seen.ref.Kind).Namespaced || seen.clusterWide {
		seen.ref.Namespace = ""
	}
	isCommanded := seen.ref.Kind == s.command.kind || s.command.kind == "" && s.command.columns != nil
	if seen.ref.Name == "" && isCommanded {
		seen.ref.Name = s.command.name
	}
	if s.isFile && seen.ref.Name == "" {
		return
	}
	if seen.containerCount() > budget.MaxContainers {
		s.fail(budget.ErrTooManyContainers)
		return
	}
	s.noteInitContainers(seen)
	s.keep(seen)
}

func (s *scanner) keep(seen *sighting) {
	items := len(seen.events)
	if seen.spec != nil && seen.status != nil {
		items += 2
	}
	s.fail(s.paste.Budget.SpendOn(max(items, 1), seen))
	s.paste.sightings = append(s.paste.sightings, seen)
}

func (s *scanner) reading() Reading {
	reading := Reading{Sections: s.sections, MalformedJSON: s.malformed, Problems: s.problems, Manifests: s.manifests}
	joins := false
	for i, line := range s.lines {
		switch {
		case line == "":
		case s.read[i]:
			joins = false
		case joins:
			reading.Unread[len(reading.Unread)-1].Last = i + 1
		default:
			reading.Unread, joins = append(reading.Unread, Lines{First: i + 1, Last: i + 1}), true
		}
	}
	return reading
}

// scanFurniture takes a line that holds nothing.
func (s *scanner) scanFurniture() bool {
	line := s.lines[s.next]
	s.read[s.next] = line == "" || line == fence || isRule(line) || isElision(line)
	return s.read[s.next]
}
