package overview

import (
	"cmp"
	"context"
	"slices"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/chains"
)

// An Entry is one row of the overview: one story.
type Entry struct {
	// Workload is where it began. For a shared onset it is that finding's subject, and has no pods.
	Workload

	// Lead is the finding that explains the most, and Effect the first that follows from it, if any does.
	Lead   Finding
	Effect *Finding

	// Also holds the first few failures that do not follow from the Lead, nor from anything else.
	Also []Finding

	// Answer is the subject whose page best shows it to the viewer.
	Answer document.Subject

	// Affected lists the first few of the AffectedCount other workloads that it has reached.
	Affected      []document.Subject
	AffectedCount int

	// Severity is the worst of all its findings. Codes lists them, the Lead's first.
	Severity diagnose.Severity
	Codes    []string

	// Span is from its first finding's start to its last one's end. New is set if that began within the range.
	Span timeline.Span
	New  bool

	// Shared is set for a shared onset.
	Shared bool

	// Marks and Histogram are for a small timeline. Later marks are worse, to be drawn on top.
	Marks     []Mark
	Histogram Histogram
}

// A Mark is a time at which findings of a severity held.
type Mark struct {
	timeline.Span
	Severity diagnose.Severity
}

// Bounds on an entry.
const (
	mostMarks      = 40 // of each severity
	mostAffected   = 8
	mostAlso       = 2
	mostContenders = 6 // findings that are read to choose its lead
)

// A row is a story with its episodes, the one that explains the most first.
type row struct {
	*story
	episodes []stored.Episode
}

// members returns the workloads that the story has reached, in the order that it did.
func (s *story) members() []stored.ID {
	if s.shared != nil {
		return s.shared.Workloads
	}
	troubles := slices.SortedStableFunc(slices.Values(s.troubles), func(a, b stored.Trouble) int { return a.Began.Compare(b.Began) })
	return distinct(workloadsOf(troubles))
}

func distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return slices.DeleteFunc(items, func(item T) bool {
		isRepeat := seen[item]
		seen[item] = true
		return isRepeat
	})
}

// affected returns the members other than its root.
func (s *story) affected() []stored.ID {
	return slices.DeleteFunc(slices.Clone(s.members()), func(id stored.ID) bool { return id == s.root })
}

func (v *View) rows(ctx context.Context, f stored.Filter, stories []*story, members []stored.ID) ([]row, error) {
	episodes, err := v.store.Episodes(ctx, f, members)
	byWorkload := map[stored.ID][]stored.Episode{}
	for _, e := range episodes {
		byWorkload[e.Workload] = append(byWorkload[e.Workload], e)
	}
	rows := make([]row, len(stories))
	for i, s := range stories {
		rows[i].story = s
		for _, t := range s.troubles {
			for _, e := range byWorkload[t.Workload] {
				if e.Story == t.Story {
					rows[i].episodes = append(rows[i].episodes, e)
				}
			}
		}
		slices.SortFunc(rows[i].episodes, compareEpisodes)
	}
	return rows, err
}

// compareEpisodes puts first what is going on, and then orders as diagnose.Compare does.
func compareEpisodes(a, b stored.Episode) int {
	isFailing := func(e stored.Episode) bool { return e.To.IsZero() && e.Severity > diagnose.Info.Rank() }
	order := cmp.Or(diagnose.FirstIf(isFailing(a), isFailing(b)), cmp.Compare(b.Severity, a.Severity))
	if order == 0 && a.Code != b.Code {
		order = cmp.Compare(diagnose.Precedence(a.Code), diagnose.Precedence(b.Code))
	}
	return cmp.Or(order, diagnose.FirstIf(a.To.IsZero(), b.To.IsZero()), b.To.Compare(a.To),
		cmp.Compare(a.Subject, b.Subject), cmp.Compare(a.Finding, b.Finding))
}

// contenders returns the best episode of each of its first few codes.
func (r row) contenders() []stored.Episode {
	var best []stored.Episode
	for _, e := range r.episodes {
		isNewCode := !slices.ContainsFunc(best, func(other stored.Episode) bool { return other.Code == e.Code })
		if isNewCode && len(best) < mostContenders && r.shared == nil {
			best = append(best, e)
		}
	}
	return best
}

// details is what a page of entries has read.
type details struct {
	findings   chains.Index
	workloads  map[stored.ID]Workload
	histograms map[stored.ID]Histogram
}

func (v *View) entries(ctx context.Context, q *query, f stored.Filter, stories []*story) ([]Entry, error) {
	if len(stories) == 0 {
		return nil, nil
	}
	var members, named []stored.ID
	for _, s := range stories {
		affected := s.affected()
		members = slices.Concat(members, s.members(), workloadsOf(s.troubles))
		named = append(append(named, s.root), affected[:min(len(affected), mostAffected)]...)
	}
	members = distinct(members)
	rows, err := v.rows(ctx, f, stories, members)
	if err != nil {
		return nil, err
	}
	var contenders []stored.Episode
	for _, r := range rows {
		contenders = append(contenders, r.contenders()...)
	}
	var d details
	d.findings, err = v.findings(ctx, q, contenders)
	if err != nil {
		return nil, err
	}
	d.workloads, err = v.workloads(ctx, q, named)
	if err != nil {
		return nil, err
	}
	d.histograms, err = v.histograms(ctx, f, members)
	if err != nil {
		return nil, err
	}
	entries := make([]Entry, 0, len(rows))
	for _, r := range rows {
		// A summary may have changed between the queries.
		if told := d.told(r, q); len(told) > 0 {
			entry := d.entry(r, told, f)
			entry.Answer = v.answerOf(ctx, &entry, told)
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// told returns a row's leading findings in the order of a page.
func (d details) told(r row, q *query) []diagnose.Finding {
	if r.shared != nil {
		return []diagnose.Finding{r.shared.Finding}
	}
	var findings []diagnose.Finding
	for _, e := range r.contenders() {
		if f := d.findings[e.Finding]; f != nil {
			findings = append(findings, *f)
		}
	}
	if q.Code == "" {
		findings = d.findings.WithCauses(findings)
	}
	return diagnose.Order(findings)
}

func (d details) entry(r row, told []diagnose.Finding, f stored.Filter) Entry {
	lead := &told[0]
	e := Entry{
		Workload: d.workloads[r.root], Lead: brief(lead, lead.Extent()), Severity: severityOf(r.severity), Codes: []string{lead.Code},
		Span: r.span, New: !r.span.From.Before(f.From), Shared: r.shared != nil,
		Marks: marksOf(r), Histogram: newHistogram(f, entryBuckets),
	}
	if e.Shared {
		e.Subject = subjectOf(lead.Subject.Cluster, lead.Subject.Ref)
	}
	if len(told) > 1 && told[1].CausedBy == lead.ID {
		e.Effect = new(brief(&told[1], told[1].Extent()))
	}
	for i := 1; i < len(told) && len(e.Also) < mostAlso; i++ {
		if other := &told[i]; other.CausedBy == "" && other.IsFailure() {
			e.Also = append(e.Also, brief(other, other.Extent()))
		}
	}
	affected := r.affected()
	e.AffectedCount = len(affected)
	for _, id := range affected[:min(len(affected), mostAffected)] {
		e.Affected = append(e.Affected, d.workloads[id].Subject)
	}
	for _, finding := range told {
		e.Codes = append(e.Codes, finding.Code)
	}
	for _, episode := range r.episodes {
		e.Codes = append(e.Codes, episode.Code)
	}
	e.Codes = distinct(e.Codes)
	for _, workload := range r.members() {
		e.Histogram.merge(d.histograms[workload])
	}
	return e
}

// answerOf returns the first subject of an entry that has a page which the viewer may open.
func (v *View) answerOf(ctx context.Context, e *Entry, told []diagnose.Finding) document.Subject {
	for _, f := range told {
		info := observation.InfoOf(f.Subject.Kind)
		hasPage := info.Page != "" || info.Class == observation.UnknownClass
		if hasPage && access.Sees(ctx, v.viewer, f.Subject.Cluster, f.Subject.Ref) {
			return subjectOf(f.Subject.Cluster, f.Subject.Ref)
		}
	}
	if len(e.Affected) > 0 {
		return e.Affected[0]
	}
	return e.Subject
}

func marksOf(r row) []Mark {
	var marks []Mark
	for _, severity := range severities {
		var spans []timeline.Span
		for _, e := range r.episodes {
			if e.Severity == severity.Rank() {
				spans = append(spans, chains.SpanOf(e.Period))
			}
		}
		if r.shared != nil && r.shared.Severity == severity {
			spans = append(spans, r.shared.Episodes...)
		}
		for _, span := range timeline.Coarsen(spans, mostMarks) {
			marks = append(marks, Mark{span, severity})
		}
	}
	return marks
}

var severities = []diagnose.Severity{diagnose.Info, diagnose.Warning, diagnose.Critical}

func severityOf(rank int) diagnose.Severity { return severities[min(max(rank, 1), len(severities))-1] }

// HasEnded reports whether its trouble was over by the end of a range.
func (e Entry) HasEnded(end time.Time) bool { return hasEnded(e.Span, end) }

// hasEnded allows a minute, since what goes on is cut where a recording or its contact ends.
func hasEnded(span timeline.Span, end time.Time) bool {
	return !span.Open && span.To.Before(end.Add(-time.Minute))
}
