package diagnose

import (
	"cmp"
	"slices"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// A Judge applies the rules to the subjects of one timeline. Every finding that
// Podline shows, stores or exports comes from one.
type Judge struct {
	world *timeline.Timeline
	rules []*Rule

	cases      map[*timeline.Object]*caseFile
	patches    map[string]*Patch
	neighbours *neighbourhoods
}

// A caseFile is one subject as the rules are given it, and what they have found so far.
type caseFile struct {
	// subjects holds the object's own and, for a pod, each container's.
	subjects []any
	found    []Finding
	judged   bool
}

// NewJudge returns a Judge for a timeline that is fresh from timeline.Build.
func NewJudge(world *timeline.Timeline) *Judge {
	return &Judge{world: world, rules: Rules, cases: map[*timeline.Object]*caseFile{}, patches: map[string]*Patch{}}
}

// Findings returns the findings about one subject of any kind, not yet linked.
func (j *Judge) Findings(about Subject) []Finding {
	object := j.world.Find(about.Cluster, about.Ref)
	if object == nil {
		return nil
	}
	return slices.Clone(j.findingsOf(object))
}

// Reads returns what the rules read about a subject in its present state. It is
// empty for most healthy subjects. The answer can grow once those inputs are there.
func (j *Judge) Reads(about Subject) Inputs {
	object := j.world.Find(about.Cluster, about.Ref)
	if object == nil {
		return 0
	}
	var inputs Inputs
	for _, subject := range j.open(object).subjects {
		for _, rule := range j.rules {
			for _, check := range rule.checks {
				if check.reads != nil {
					inputs |= check.reads(subject)
				}
			}
		}
	}
	return inputs
}

func (j *Judge) open(object timeline.Subject) *caseFile {
	file := j.cases[object.Common()]
	if file == nil {
		file = &caseFile{}
		j.cases[object.Common()] = file
		file.subjects = subjectsOf(object, j.sceneOf(object.Common(), file))
	}
	return file
}

// findingsOf applies the rules in their order, so that a later one can see what the earlier found.
func (j *Judge) findingsOf(object timeline.Subject) []Finding {
	file := j.open(object)
	if file.judged {
		return file.found
	}
	file.judged = true
	for _, rule := range j.rules {
		for _, subject := range file.subjects {
			if f := rule.apply(subject); f != nil {
				rule.complete(f, object, subject)
				f.settleWords(object.Common().KnownUntil(j.world.Now))
				file.found = append(file.found, *f)
			}
		}
	}
	file.found = slices.Clone(file.found) // without the spare room, which adds up over thousands of pods
	slices.SortFunc(file.found, Compare)
	return file.found
}

// apply returns a rule's reports about one subject as one finding, or nil.
func (r *Rule) apply(subject any) *Finding {
	var merged *Finding
	for _, check := range r.checks {
		if check.findings == nil {
			continue
		}
		for _, report := range check.findings(subject) {
			merged = merge(merged, report)
		}
	}
	return merged
}

// complete fills in what is the same for all of a rule's findings.
func (r *Rule) complete(f *Finding, object timeline.Subject, subject any) {
	f.Code, f.Subject = r.Code, SubjectOf(object.Common())
	if c, ok := subject.(container); ok {
		f.Subject.Container = c.Name
	}
	if p, ok := object.(*timeline.Pod); ok {
		f.Workload = p.Workload
	}
	f.ID = IDOf(f.Code, f.Subject)
	f.Basis = cmp.Or(f.Basis, timeline.Observed)
	f.unlinked = true
	if f.Evidence == nil {
		f.Evidence = []timeline.Evidence{}
	}
}

// SubjectOf returns how a finding names an object.
func SubjectOf(o *timeline.Object) Subject {
	subject := Subject{Cluster: o.Cluster, Ref: o.Ref}
	if !observation.InfoOf(o.Kind).ByUID {
		subject.UID = ""
	}
	return subject
}

// podCase returns a pod as the rules are given it, for a rule about its workload or Service.
func (j *Judge) podCase(p *timeline.Pod) pod { return j.open(p).subjects[0].(pod) }

// failuresOf returns the findings about a pod that tell of a failure.
func (j *Judge) failuresOf(p *timeline.Pod) []Finding {
	return filter(j.findingsOf(p), func(f Finding) bool { return f.IsFailure() })
}
