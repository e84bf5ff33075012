package diagnose

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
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

	// divided is subjects, with each container divided where it recovered.
	divided []any

	found  []*Finding
	judged bool

	// ripens is the first time at which a state that goes on will have lasted long enough for a rule.
	ripens time.Time
}

// subjectsFor returns what a rule is applied to. Advice and notes weigh a container's whole history.
func (file *caseFile) subjectsFor(rule *Rule) []any {
	if !rule.tellsOfFailures() {
		return file.subjects
	}
	if file.divided == nil {
		for _, subject := range file.subjects {
			c, isContainer := subject.(container)
			if !isContainer {
				file.divided = append(file.divided, subject)
				continue
			}
			for _, part := range c.byRecovery() {
				file.divided = append(file.divided, part)
			}
		}
	}
	return file.divided
}

// NewJudge returns a Judge for a timeline that is fresh from timeline.Build.
func NewJudge(world *timeline.Timeline) *Judge {
	return &Judge{world: world, rules: Rules, cases: map[*timeline.Object]*caseFile{}, patches: map[string]*Patch{}}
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

// Ripens returns how much longer a subject that has been judged must stay as it is, for a rule to say more. It is zero if no rule waits.
func (j *Judge) Ripens(object timeline.Subject) time.Duration {
	if ripens := j.open(object).ripens; !ripens.IsZero() {
		return ripens.Sub(object.Common().KnownUntil(j.world.Now))
	}
	return 0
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

// findingsOf returns a Finding for each episode. It applies the rules in their order, so that a later one can see what the earlier found.
func (j *Judge) findingsOf(object timeline.Subject) []*Finding {
	file := j.open(object)
	if file.judged {
		return file.found
	}
	file.judged = true
	for _, rule := range j.rules {
		found := j.apply(rule, object)
		file.found = append(file.found, found...)
	}
	if j.world.IsFromBundle(object.Common()) {
		for _, f := range file.found {
			f.Fix = forBundle(f.Fix, f.Subject)
		}
	}
	slices.SortFunc(file.found, Compare)
	return file.found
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
func (j *Judge) failuresOf(p *timeline.Pod) []*Finding {
	return pick.Where(j.findingsOf(p), (*Finding).IsFailure)
}
