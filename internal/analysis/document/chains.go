package document

import (
	"cmp"
	"iter"
	"slices"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A Chain is a finding, told once for all the replicas that share it, with all that follows from it.
type Chain struct {
	*diagnose.Finding

	// Alike are the same findings about the other replicas.
	Alike []*diagnose.Finding

	// Consequences are the rest of its chain, each after its own cause. They have none of their own.
	Consequences []Chain

	course timeline.Span
}

// Chains returns the findings as a page tells them: the lead's first.
func (d *Document) Chains() []Chain {
	// A place is where a finding is told: a chain, and -1 for its root or else one of its consequences.
	type place struct{ chain, step int }
	type likeness struct {
		chain                           int // -1 for a root
		cluster, story, code, container string
		owner                           observation.Ref
	}
	owners := make(map[string]*observation.Ref, len(d.Pods))
	for _, p := range d.Pods {
		owners[p.UID] = p.Workload
	}
	courses := make(map[string]timeline.Span, len(d.Stories))
	for _, s := range d.Stories {
		courses[s.ID] = s.Span()
	}

	var chains []Chain
	places, told := map[string]place{}, map[likeness]place{}
	for i := range d.Findings {
		f := &d.Findings[i]
		like := likeness{-1, f.Subject.Cluster, f.Story, f.Code, f.Subject.Container, f.Subject.Ref}
		if owner := cmp.Or(f.Workload, owners[f.Subject.UID]); owner != nil && f.Subject.Kind == observation.PodKind {
			like.owner = *owner
		}
		if cause, linked := places[f.CausedBy]; linked {
			like.chain = cause.chain
			// All the pods of a node fail alike with it, whatever their workloads.
			if chains[cause.chain].Subject.Kind == observation.NodeKind && f.Subject.Kind == observation.PodKind {
				like.owner, like.container = observation.Ref{}, ""
			}
		}
		at, seen := told[like]
		switch {
		case seen && at.step < 0:
			chains[at.chain].Alike = append(chains[at.chain].Alike, f)
		case seen:
			step := &chains[at.chain].Consequences[at.step]
			step.Alike = append(step.Alike, f)
		case like.chain < 0:
			at, chains = place{len(chains), -1}, append(chains, Chain{Finding: f, course: courses[f.Story]})
		default:
			chain := &chains[like.chain]
			at, chain.Consequences = place{like.chain, len(chain.Consequences)}, append(chain.Consequences, Chain{Finding: f})
		}
		places[f.ID], told[like] = at, at
	}
	for i, chain := range chains {
		if fix := story.FixOf(chain.Finding, slices.Collect(chain.Findings())); fix != chain.Fix {
			chains[i].Finding = new(*chain.Finding)
			chains[i].Fix = fix
		}
	}
	return chains
}

// Lead returns the finding that explains the most, or nil if there is none but notes.
func (d *Document) Lead() *diagnose.Finding {
	if len(d.Findings) > 0 && !d.Findings[0].IsNote() {
		return &d.Findings[0]
	}
	return nil
}

// Findings yields every finding that the chain tells.
func (s Chain) Findings() iter.Seq[*diagnose.Finding] {
	return func(yield func(*diagnose.Finding) bool) {
		for _, step := range append([]Chain{s}, s.Consequences...) {
			for _, f := range append([]*diagnose.Finding{step.Finding}, step.Alike...) {
				if !yield(f) {
					return
				}
			}
		}
	}
}

// Worst returns the highest severity in the chain.
func (s Chain) Worst() diagnose.Severity {
	worst := s.Severity
	for f := range s.Findings() {
		if f.Severity.Rank() > worst.Rank() {
			worst = f.Severity
		}
	}
	return worst
}

// Course returns when its story went on. An earlier release's document has no stories, and gives the time of its findings.
func (s Chain) Course() timeline.Span {
	if s.course != (timeline.Span{}) {
		return s.course
	}
	var episodes []timeline.Span
	for f := range s.Findings() {
		episodes = append(episodes, f.Episodes...)
	}
	return (&diagnose.Finding{Episodes: timeline.Unite(episodes, 0)}).Extent()
}
