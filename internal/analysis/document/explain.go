package document

import (
	"cmp"
	"slices"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

// Explain gives the document its findings, stories and verdict, from linked episodes that may be about much else besides.
// It is the only place where a document gets them, whether the episodes are fresh or stored. It changes the episodes.
func (d *Document) Explain(episodes []*story.Episode) {
	c := d.cast()
	shown := c.choose(episodes)
	own, failing := pick.Where(shown, c.isOwn), failingWorkloads(episodes)
	d.Stories = storiesAmong(shown) // before Speakers changes their causes

	speakers := story.Order(story.Speakers(shown))
	story.KeepOnePatch(speakers)
	d.Findings = make([]diagnose.Finding, 0, len(speakers))
	for _, e := range c.leadWithOwn(speakers) {
		if !e.IsFailingNow() && failing[e.Owner()] {
			e.Patch = nil // it would roll the pods that still work
		}
		d.Findings = append(d.Findings, e.Finding)
	}
	slices.SortFunc(d.Stories, func(a, b story.Story) int {
		lead := d.Findings[0].Story
		return cmp.Or(diagnose.FirstIf(a.ID == lead, b.ID == lead), story.Compare(a, b))
	})
	d.Verdict = d.judge(own)
}

func failingWorkloads(episodes []*story.Episode) map[diagnose.Subject]bool {
	failing := map[diagnose.Subject]bool{}
	for _, e := range episodes {
		if e.IsFailingNow() && e.Subject.Kind != observation.PodKind {
			failing[e.Owner()] = true
		}
	}
	return failing
}

// A cast is who a document is about.
type cast struct {
	*Document
	pods map[diagnose.Subject]*timeline.Pod

	// above holds the pods of each of their workloads, Services and nodes.
	above map[diagnose.Subject][]*timeline.Pod

	// asked holds the workloads that it names, if only by a controller under them.
	asked map[diagnose.Subject]bool
}

func (d *Document) cast() cast {
	c := cast{d, map[diagnose.Subject]*timeline.Pod{}, map[diagnose.Subject][]*timeline.Pod{}, map[diagnose.Subject]bool{}}
	for _, w := range d.Workloads {
		c.asked[diagnose.SubjectOf(&w.Object).Object()] = w.IsKnownAs(d.names)
	}
	for _, p := range d.Pods {
		c.pods[diagnose.SubjectOf(&p.Object).Object()] = p
		for _, object := range Above(p) {
			c.above[object] = append(c.above[object], p)
		}
	}
	return c
}

// Above returns a pod's workload, node and Services.
func Above(p *timeline.Pod) []diagnose.Subject {
	var objects []diagnose.Subject
	add := func(ref observation.Ref) {
		objects = append(objects, diagnose.Subject{Cluster: p.Cluster, Ref: ref}.Object())
	}
	if p.Workload != nil {
		add(p.Workload.ByName())
	}
	if p.Node != "" {
		add(observation.Ref{Kind: observation.NodeKind, Name: p.Node})
	}
	for _, name := range p.Services() {
		add(observation.Ref{Kind: observation.ServiceKind, Namespace: p.Namespace, Name: name})
	}
	return objects
}

// isOwn reports whether an episode counts for the verdict: it is in the range, and about what was asked for or one of its pods.
func (c cast) isOwn(e *story.Episode) bool {
	isAsked := c.matches(e.Subject.Cluster, e.Subject.Ref) || (e.Workload != nil && c.matches(e.Subject.Cluster, *e.Workload))
	surroundsIt := e.IsOfObject() && slices.ContainsFunc(e.Related, func(s diagnose.Subject) bool { return c.matches(s.Cluster, s.Ref) })
	return c.inRange(e) && (isAsked || surroundsIt || c.asked[e.Subject.Object()] || c.pods[e.Subject.Object()] != nil)
}

// inRange takes a snapshot's open episode to end with the snapshot.
func (c cast) inRange(e *story.Episode) bool {
	return e.Span().Overlaps(c.Span()) && !c.From.After(c.Now)
}

// involvesItsPods reports whether an episode of a workload, Service or node is one that some of the document's pods had a part in.
func (c cast) involvesItsPods(e *story.Episode) bool {
	return c.inRange(e) && slices.ContainsFunc(c.above[e.Subject.Object()], func(p *timeline.Pod) bool {
		if len(e.Related) == 0 || (e.Subject.Kind == observation.ServiceKind && e.Ongoing()) {
			return e.Span().Overlaps(p.Life)
		}
		return slices.ContainsFunc(e.Related, func(s diagnose.Subject) bool { return s.Ref == p.Ref })
	})
}

// choose returns the document's own episodes, those that its pods had a part in, what followed elsewhere, and the causes of all these.
func (c cast) choose(episodes []*story.Episode) []*story.Episode {
	byKey, effects := make(map[string]*story.Episode, len(episodes)), map[string][]*story.Episode{}
	var own []*story.Episode
	chosen := map[string]bool{"": true}
	for _, e := range episodes {
		byKey[e.Key], effects[e.Cause] = e, append(effects[e.Cause], e)
		if c.isOwn(e) {
			own = append(own, e)
		}
	}
	choose := func(e *story.Episode) {
		for ; e != nil && !chosen[e.Key]; e = byKey[e.Cause] {
			chosen[e.Key] = true
		}
	}
	for _, e := range episodes {
		if c.isOwn(e) || c.involvesItsPods(e) {
			choose(e)
		}
	}

	// A pod's page is about that pod. Any other also tells whom its trouble reached.
	reached := map[*story.Episode]bool{}
	for next := own; len(next) > 0 && !c.IsOnlyPods(); {
		causes := next
		next = nil
		for _, cause := range causes {
			for _, e := range effects[cause.Key] {
				if !reached[e] && c.inRange(e) {
					reached[e], next = true, append(next, e)
					choose(e)
				}
			}
		}
	}
	return pick.Where(episodes, func(e *story.Episode) bool { return chosen[e.Key] })
}

// IsOnlyPods reports whether it asks for nothing else.
func (r Request) IsOnlyPods() bool {
	return len(r.Subjects) > 0 && !slices.ContainsFunc(r.Subjects, func(s Subject) bool { return s.Kind != observation.PodKind })
}

// leadWithOwn moves to the front the first chain that the first subject fails in.
func (c cast) leadWithOwn(ordered []*story.Episode) []*story.Episode {
	if len(c.Subjects) == 0 {
		return ordered
	}
	subject := c.Subjects[0]
	first := slices.IndexFunc(ordered, func(e *story.Episode) bool {
		// What is wrong with a node comes before what is wrong with its pods.
		return e.IsFailure() && subject.matches(e.Subject.Cluster, e.Subject.Ref) && subject.Kind == observation.NodeKind
	})
	if first < 0 {
		first = slices.IndexFunc(ordered, func(e *story.Episode) bool {
			p := c.pods[e.Subject.Object()]
			return e.IsFailure() && (subject.matches(e.Subject.Cluster, e.Subject.Ref) || (p != nil && subject.Includes(p)))
		})
	}
	if first < 0 {
		return ordered
	}
	from, to := first, first+1
	for from > 0 && ordered[from].Cause != "" {
		from--
	}
	for to < len(ordered) && ordered[to].Cause != "" {
		to++
	}
	return slices.Concat(ordered[from:to], ordered[:from], ordered[to:])
}

// storiesAmong returns the stories that some episodes are part of, as far as those tell them.
func storiesAmong(shown []*story.Episode) []story.Story {
	members := map[string][]*story.Episode{}
	for _, e := range shown {
		if e.Story != "" && e.Severity != diagnose.Info {
			members[e.Story] = append(members[e.Story], e)
		}
	}
	var stories []story.Story
	for _, episodes := range members {
		root := *story.Order(episodes)[0]
		root.HideProgramText() // the findings have that, and only they need hiding
		stories = append(stories, story.Of(&root, episodes))
	}
	return stories
}

// Keep leaves the document only some of its findings, and those that they follow from.
func (d *Document) Keep(findings []diagnose.Finding) {
	index, kept := diagnose.IndexOf(d.Findings), map[string]bool{}
	for i := range findings {
		for _, f := range append(index.Causes(&findings[i]), &findings[i]) {
			kept[f.ID], kept[f.Story] = true, true
		}
	}
	d.Findings = slices.DeleteFunc(slices.Clone(d.Findings), func(f diagnose.Finding) bool { return !kept[f.ID] })
	d.Stories = slices.DeleteFunc(slices.Clone(d.Stories), func(s story.Story) bool { return !kept[s.ID] })
	if lead := d.Lead(); lead != nil && lead.IsFailure() {
		d.Verdict = failing(*lead)
	}
}

// Narrow cuts a saved document's range. It keeps the findings that held in it, with their causes, and judges it again.
func (d *Document) Narrow(within timeline.Span) {
	d.From, d.To = within.From, within.To
	c := d.cast()
	var held []diagnose.Finding
	var own []*story.Episode
	for _, f := range d.Findings {
		if !f.Episodes.Overlaps(within) {
			continue
		}
		held = append(held, f)
		for _, span := range f.Episodes {
			e := &story.Episode{Finding: f}
			if e.Episodes = (timeline.Spans{span}); c.isOwn(e) {
				own = append(own, e)
			}
		}
	}
	d.Keep(held)
	d.Verdict = d.judge(own)
}
