package document

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A Story is a finding, told once for all the replicas that share it, with all that follows from it.
type Story struct {
	*diagnose.Finding

	// Alike are the same findings about the other replicas.
	Alike []*diagnose.Finding

	// Consequences are the rest of its chain, each after its own cause. They have none of their own.
	Consequences []Story
}

// Stories returns the findings as a page tells them: one story for each chain, the lead's first.
func (d *Document) Stories() []Story {
	// A place is where a finding is told: a story, and -1 for its root or else one of its consequences.
	type place struct{ story, step int }
	type likeness struct {
		story                    int // -1 for a root
		cluster, code, container string
		owner                    observation.Ref
	}
	owners := make(map[string]*observation.Ref, len(d.Pods))
	for _, p := range d.Pods {
		owners[p.UID] = p.Workload
	}
	var stories []Story
	places, told := map[string]place{}, map[likeness]place{}
	for i := range d.Findings {
		f := &d.Findings[i]
		like := likeness{-1, f.Subject.Cluster, f.Code, f.Subject.Container, f.Subject.Ref}
		if owner := cmp.Or(f.Workload, owners[f.Subject.UID]); owner != nil && f.Subject.Kind == observation.PodKind {
			like.owner = *owner
		}
		if cause, linked := places[f.CausedBy]; linked {
			like.story = cause.story
			// All the pods of a node fail alike with it, whatever their workloads.
			if stories[cause.story].Subject.Kind == observation.NodeKind && f.Subject.Kind == observation.PodKind {
				like.owner, like.container = observation.Ref{}, ""
			}
		}
		at, seen := told[like]
		switch {
		case seen && at.step < 0:
			stories[at.story].Alike = append(stories[at.story].Alike, f)
		case seen:
			step := &stories[at.story].Consequences[at.step]
			step.Alike = append(step.Alike, f)
		case like.story < 0:
			at, stories = place{len(stories), -1}, append(stories, Story{Finding: f})
		default:
			story := &stories[like.story]
			at, story.Consequences = place{like.story, len(story.Consequences)}, append(story.Consequences, Story{Finding: f})
		}
		places[f.ID], told[like] = at, at
	}
	return stories
}

// Lead returns the finding that explains the most, or nil if there is none but notes.
func (d *Document) Lead() *diagnose.Finding {
	if len(d.Findings) > 0 && !d.Findings[0].IsNote() {
		return &d.Findings[0]
	}
	return nil
}

// leadWithOwnSubject moves to the front the first chain that the first subject fails in.
func (d *Document) leadWithOwnSubject() {
	if len(d.Subjects) == 0 || d.Subjects[0].Kind == "" {
		return
	}
	own := d.Subjects[0]
	ownPods := map[string]bool{}
	for _, p := range d.Pods {
		// What is wrong with a node comes before what is wrong with its pods.
		ownPods[p.UID] = own.Kind != observation.NodeKind && own.Includes(p)
	}
	first := slices.IndexFunc(d.Findings, func(f diagnose.Finding) bool {
		return f.IsFailure() && (own.matches(f.Subject.Cluster, f.Subject.Ref) || (f.Subject.UID != "" && ownPods[f.Subject.UID]))
	})
	if first < 0 {
		return
	}
	present := map[string]bool{}
	for _, f := range d.Findings {
		present[f.ID] = true
	}
	from, to := first, first+1
	for from > 0 && present[d.Findings[from].CausedBy] {
		from--
	}
	for to < len(d.Findings) && present[d.Findings[to].CausedBy] {
		to++
	}
	d.Findings = slices.Concat(d.Findings[from:to], d.Findings[:from], d.Findings[to:])
}

// Findings yields every finding that the story tells.
func (s Story) Findings() iter.Seq[*diagnose.Finding] {
	return func(yield func(*diagnose.Finding) bool) {
		for _, step := range append([]Story{s}, s.Consequences...) {
			for _, f := range append([]*diagnose.Finding{step.Finding}, step.Alike...) {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// Worst returns the highest severity in the story.
func (s Story) Worst() diagnose.Severity {
	worst := s.Severity
	for f := range s.Findings() {
		if f.Severity.Rank() > worst.Rank() {
			worst = f.Severity
		}
	}
	return worst
}

// Course returns the time from the start of the story's first finding to the end of its last.
func (s Story) Course() timeline.Span {
	var episodes []timeline.Span
	for f := range s.Findings() {
		episodes = append(episodes, f.Episodes...)
	}
	return (&diagnose.Finding{Episodes: timeline.Unite(episodes, 0)}).Extent()
}

// Repeats reports whether the story begins with the words of its root, which then says the same more precisely.
func (s Story) Repeats(root Story) bool {
	opening, _, _ := strings.Cut(strings.TrimSuffix(s.Headline(), "."), ",")
	return s.Subject == root.Subject && strings.HasPrefix(root.Summary, opening)
}
