package export

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/render/chart"
)

// impact tells which Services failed in the range, and for how long.
func (m *postmortem) impact() {
	m.section("Impact")
	// A document about pods knows of their Services' outages only from findings. The last of a chain says the most.
	lines := map[observation.Ref]string{}
	for _, f := range m.doc.Findings {
		if f.Subject.Kind == observation.ServiceKind && f.IsFailure() && f.Episodes.Overlaps(m.covered()) {
			lines[f.Subject.ByName()] = withCode(f.Headline()) + " That was " + m.when(f.Extent()) + "."
		}
	}
	for _, s := range m.doc.Services {
		if line := m.outagesOf(s); line != "" {
			lines[s.ByName()] = line
		}
	}
	byName := func(a, b observation.Ref) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	}
	for _, service := range slices.SortedFunc(maps.Keys(lines), byName) {
		m.printf("- **%s:** %s\n", plain(service.Namespace+"/"+service.Name), lines[service])
	}
	switch {
	case len(lines) > 0:
	case len(m.doc.Services) == 0:
		m.printf("This export holds no Service, so it does not show whether traffic was lost.\n")
	default:
		m.printf("No Service in this export was seen to lose all its ready endpoints.\n")
	}
}

// outagesOf tells a Service's unplanned outages, each of them whole, or nothing if it had none in the range.
func (m *postmortem) outagesOf(s *timeline.Service) string {
	outages := timeline.Extents(s.Outages, func(o timeline.Outage) bool { return !o.IsMeant() && o.Overlaps(m.covered()) })
	if len(outages) == 0 {
		return ""
	}
	extent := outages[len(outages)-1]
	if len(outages) == 1 {
		return "No ready endpoint " + m.when(extent) + "."
	}
	extent.From = outages[0].From
	total := timeline.Duration(outages.Length(m.doc.Now))
	return fmt.Sprintf("No ready endpoint %s, for %s in all. That was %s.", timeline.Times(len(outages)), total, m.when(extent))
}

// trigger names the change that the root of the story cites, and guesses at none.
func (m *postmortem) trigger(lead document.Chain) {
	m.section("Trigger")
	changes := m.doc.AllChanges()
	for _, e := range lead.Evidence {
		i := slices.IndexFunc(changes, func(c timeline.Change) bool { return cites(lead.Finding, e, c) })
		switch {
		case i >= 0:
			m.printf("%s: %s\n", m.frame.Full(changes[i].At), plain(chart.DescribeChange(&changes[i], m.frame.Clock)))
			return
		case e.Lane == timeline.ChangesLane || e.Lane == timeline.RolloutsLane:
			m.printf("%s: %s\n", m.frame.Full(e.At), plain(e.Text))
			return
		}
	}
	m.printf("Podline ties it to no rollout, scaling or edit. Its first sign: %s.\n", m.frame.Full(lead.Course().From))
}

func cites(f *diagnose.Finding, e timeline.Evidence, change timeline.Change) bool {
	isOwnRollout := e.Lane == timeline.RolloutsLane && change.Kind == timeline.RolloutChange && change.Subject == f.Subject.ByName()
	isQuoted := e.Lane == timeline.ChangesLane && strings.HasPrefix(e.Text, change.Text)
	return change.At.Equal(e.At) && (isOwnRollout || isQuoted)
}

// ending says when the story ended, and which change came just before. It leaves the conclusion to the reader.
func (m *postmortem) ending(lead document.Chain) {
	const justBefore = 6 * time.Minute // the longest backoff, and a start
	m.section("What ended it")
	course := lead.Course()
	if course.Open && !lead.Ongoing() && len(lead.Alike) == 0 {
		m.printf("Its cause ended at %s, and some of what followed had not ended by %s.\n",
			m.frame.Full(lead.Extent().To), m.frame.Full(m.doc.Now))
		return
	}
	if course.Open || m.doc.Snapshot {
		m.printf("Nothing shows that it had ended. The last that is known: %s.\n", m.frame.Full(m.doc.Now))
		return
	}
	m.printf("It ended at %s.", m.frame.Full(course.To))
	for _, change := range slices.Backward(m.doc.AllChanges()) {
		cameJustBefore := change.At.After(course.From) && timeline.Between(course.To.Add(-justBefore), course.To).Contains(change.At)
		if cameJustBefore && concerns(lead, change) {
			m.printf(" The last change before that was at %s: %s.\n", m.frame.Full(change.At), plain(change.Text))
			return
		}
	}
	// The change may be to something that the export does not hold.
	if i := len(lead.Evidence) - 1; i > 0 && lead.Evidence[i].Lane == timeline.ChangesLane && lead.Evidence[i].At.After(course.From) {
		m.printf(" That was %s after this: %s\n", timeline.Duration(course.To.Sub(lead.Evidence[i].At)), plain(lead.Evidence[i].Text))
		return
	}
	if ended := lead.Extent().To; len(lead.Consequences) > 0 && ended.Before(course.To) {
		m.printf(" Its cause had ended %s before: %s\n", timeline.Duration(course.To.Sub(ended)), withCode(lead.Headline()))
		return
	}
	m.printf(" This export shows no change to what failed just before that.\n")
}

// concerns reports whether a change is to something that the story is about, or that it blames.
func concerns(story document.Chain, change timeline.Change) bool {
	named := change.Subject.Kind + " " + change.Subject.Name + " "
	blames := func(e timeline.Evidence) bool {
		return e.Lane == timeline.ChangesLane && strings.HasPrefix(e.Text, named)
	}
	for f := range story.Findings() {
		isAbout := f.Subject.ByName() == change.Subject || (f.Workload != nil && f.Workload.ByName() == change.Subject)
		if isAbout || slices.ContainsFunc(f.Evidence, blames) {
			return true
		}
	}
	return false
}
