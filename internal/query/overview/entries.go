package overview

import (
	"context"
	"slices"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
)

// An Entry is one row of the overview: one story, with what the page shows besides.
type Entry struct {
	Row

	// Home is where it began. For a shared onset it is that finding's subject, and has no pods.
	Home Workload

	// Lead is the finding that explains the most, and Effect the first that follows from it and says something else.
	Lead   Finding
	Effect *Finding

	// Answer is the subject whose page best shows it to the viewer.
	Answer document.Subject

	// Codes lists those of its findings, the Lead's first.
	Codes []string

	// GoesOn is set if it had not ended by the end of the range, and New if it began within that.
	GoesOn, New bool

	// LastSeen is set if it was open when its cluster was last heard from, or when an import ends.
	LastSeen time.Time

	// Marks are for its bar, and include those of the Earlier stories. Later marks are worse, to be drawn on top.
	Marks []Mark

	pattern string
}

// A Mark is a time at which findings of a severity held.
type Mark struct {
	timeline.Span
	Severity diagnose.Severity
}

// Bounds on an entry.
const (
	mostMarks      = 40  // of each severity
	mostContenders = 4   // episodes whose words are read
	mostMembers    = 400 // episodes that are looked at to choose those, and to name whom it reached
)

// A draft is an entry while its parts are read.
type draft struct {
	*Outline
	shape   *stored.Shape
	members []stored.Episode // its first

	// contenders are its leading episodes, one of each code, in outline.
	contenders []*story.Episode
}

func (v *View) entries(ctx context.Context, q *query, outlines []*Outline) ([]Entry, error) {
	drafts, err := v.drafts(ctx, q, outlines)
	if err != nil || len(drafts) == 0 {
		return nil, err
	}
	var (
		keys  []string
		named []stored.ID
	)
	for _, d := range drafts {
		for _, e := range d.contenders {
			keys = append(keys, e.Key)
		}
		reached := d.workloads()
		named = append(named, reached[:min(len(reached), story.MostAffected+1)]...)
		named = append(named, d.workloadOf(d.contenders[0].Key))
	}
	worded, err := v.episodes(ctx, q, keys)
	if err != nil {
		return nil, err
	}
	workloads, err := v.workloads(ctx, q, distinct(named))
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(drafts))
	for _, d := range drafts {
		// A summary may have changed between the queries.
		if leading := d.leading(q, worded); len(leading) > 0 {
			entry := d.entry(q, leading, workloads)
			entry.Answer = v.answerOf(ctx, &entry, leading)
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// drafts reads the outlines of all that the viewer sees of the stories, whatever part the filter selects.
func (v *View) drafts(ctx context.Context, q *query, outlines []*Outline) ([]draft, error) {
	ids := make([]string, len(outlines))
	for i, o := range outlines {
		ids[i] = o.ID
	}
	visible := stored.Filter{Scopes: q.visible.Filter(), Mutes: q.Mutes}
	shapes, err := v.store.Shapes(ctx, visible, ids)
	if err != nil {
		return nil, err
	}
	rows, err := v.store.EpisodesIn(ctx, visible, ids, mostMembers)
	byStory := map[string][]stored.Episode{}
	for _, row := range rows {
		byStory[row.Story] = append(byStory[row.Story], row)
	}
	var drafts []draft
	for _, o := range outlines {
		d := draft{Outline: o, shape: shapes[o.ID], members: byStory[o.ID]}
		// The code that is asked for may come late in a large story.
		if len(d.members) == mostMembers && q.Code != "" && !q.IsJoint && err == nil {
			var late []stored.Episode
			late, err = v.store.EpisodesIn(ctx, stored.Filter{Scopes: visible.Scopes, Mutes: q.Mutes, Code: q.Code}, []string{o.ID}, 1)
			d.members = append(d.members, late...)
		}
		if d.contenders = contendersAmong(d.members, q.Code); len(d.contenders) > 0 && d.shape != nil {
			drafts = append(drafts, d)
		}
	}
	return drafts, err
}

// contendersAmong returns the first episode of each of a story's first few codes. A filter by code asks for that code, and not for its causes.
func contendersAmong(members []stored.Episode, code string) []*story.Episode {
	asked := diagnose.Finding{Code: code}
	var outlines []*story.Episode
	for _, member := range members {
		if code == "" || member.Code == code || asked.IsJoint() {
			outlines = append(outlines, episodes.Outline(member))
		}
	}
	var contenders []*story.Episode
	for _, e := range story.Order(outlines) {
		if len(contenders) == mostContenders {
			break
		}
		if !slices.ContainsFunc(contenders, func(other *story.Episode) bool { return other.Code == e.Code }) {
			contenders = append(contenders, e)
		}
	}
	return contenders
}

// workloads returns those that the story has reached, in the order that it did.
func (d draft) workloads() []stored.ID {
	ids := make([]stored.ID, len(d.members))
	for i, member := range d.members {
		ids[i] = member.Workload
	}
	return distinct(ids)
}

func (d draft) workloadOf(key string) stored.ID {
	i := slices.IndexFunc(d.members, func(e stored.Episode) bool { return e.Key == key })
	if i < 0 {
		return 0
	}
	return d.members[i].Workload
}

func distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		isRepeat := seen[item]
		seen[item] = true
		return isRepeat
	})
}

// leading returns the contenders with their words, after the causes that lie outside the viewer's namespaces, as a node does.
func (d draft) leading(q *query, worded map[string]*story.Episode) []*story.Episode {
	var leading []*story.Episode
	for _, outline := range d.contenders {
		if e := worded[outline.Key]; e != nil {
			leading = append(leading, e)
		}
	}
	for len(leading) > 0 && (q.Code == "" || q.IsJoint) {
		cause := worded[leading[0].Cause]
		if cause == nil || slices.Contains(leading, cause) || (cause.IsJoint() && q.mutes(cause.Code)) {
			break
		}
		leading = slices.Insert(leading, 0, cause)
	}
	return leading
}

func (d draft) entry(q *query, leading []*story.Episode, workloads map[stored.ID]Workload) Entry {
	lead, home := leading[0], d.workloadOf(leading[0].Key)
	e := Entry{Lead: brief(lead), Home: workloads[home]}
	if home == 0 || lead.IsJoint() {
		home, e.Home = 0, Workload{Subject: subjectOf(lead.Subject.Cluster, lead.Subject.Ref)}
	}
	e.Story = story.Of(lead, leading[:1])
	findings := make([]*diagnose.Finding, len(leading))
	for i, other := range leading {
		findings[i] = &other.Finding
	}
	e.Fix = story.FixOf(&lead.Finding, findings)
	e.Lead.Fix = e.Fix
	e.ID, e.pattern = d.ID, d.members[0].Pattern

	span := lead.Span()
	for _, member := range d.shape.Stretches {
		outline := episodes.Outline(member)
		span, e.Severity = story.Hull(span, outline.Span()), diagnose.SeverityOf(max(e.Severity.Rank(), member.Severity))
		e.Marks = append(e.Marks, Mark{outline.Span(), outline.Severity})
	}
	e.Open, e.From, e.To = span.Open, span.From, span.To
	e.GoesOn, e.New = q.goesOn(span), !span.From.Before(q.From)
	if cluster, known := e.Subject.Cluster, q.clock.KnownUntil(e.Subject.Cluster); e.Open && (q.clock.Stopped(cluster) || known.Before(q.clock.Wall)) {
		e.LastSeen = known
	}
	for _, earlier := range d.earlier {
		e.Earlier, e.Marks = append(e.Earlier, earlier.ID), append(e.Marks, Mark{earlier.Span, earlier.Severity})
	}
	e.Marks = fewerMarks(e.Marks)

	affected := slices.DeleteFunc(d.workloads(), func(id stored.ID) bool { return id == home })
	e.AffectedCount = len(affected) + max(d.shape.Workloads-len(d.workloads()), 0)
	for _, id := range affected[:min(len(affected), story.MostAffected)] {
		s := workloads[id].Subject
		e.Affected = append(e.Affected, diagnose.Subject{Cluster: s.Cluster, Ref: s.Ref()})
	}
	for _, other := range leading {
		e.Codes = append(e.Codes, other.Code)
		if e.Effect == nil && other != lead && !other.Repeats(&lead.Finding) {
			e.Effect = new(brief(other))
		}
	}
	for _, member := range d.shape.Stretches {
		e.Codes = append(e.Codes, member.Code)
	}
	e.Codes = distinct(e.Codes)
	return e
}

// answerOf returns the first subject of an entry that has a page which the viewer may open.
func (v *View) answerOf(ctx context.Context, e *Entry, leading []*story.Episode) document.Subject {
	for _, f := range leading {
		if subject := document.SubjectOf(f.Subject); v.hasPage(ctx, subject) {
			return subject
		}
	}
	if len(e.Affected) > 0 {
		return subjectOf(e.Affected[0].Cluster, e.Affected[0].Ref)
	}
	return e.Home.Subject
}

func (v *View) hasPage(ctx context.Context, s document.Subject) bool {
	info := observation.InfoOf(s.Kind)
	return (info.Page != "" || info.Class == observation.UnknownClass) && access.Sees(ctx, v.viewer, s.Cluster, s.Ref())
}

func fewerMarks(all []Mark) []Mark {
	var marks []Mark
	for _, severity := range []diagnose.Severity{diagnose.Info, diagnose.Warning, diagnose.Critical} {
		for _, span := range timeline.Coarsen(timeline.Extents(all, func(m Mark) bool { return m.Severity == severity }), mostMarks) {
			marks = append(marks, Mark{span, severity})
		}
	}
	return marks
}
