package document

import (
	"cmp"
	"slices"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/health"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// ownObjects returns the present objects of general kinds that the document is about, and that own no pod.
func (d *Document) ownObjects() []*timeline.Resource {
	return slices.DeleteFunc(slices.Clone(d.Resources), func(r *timeline.Resource) bool {
		return !observation.IsGeneral(r.Kind) || !d.names(&r.Object) || !r.Lifetime().Contains(d.end()) || d.IsWorkload(r)
	})
}

func (d *Document) healthAtEnd(r *timeline.Resource) health.Reading {
	for _, h := range slices.Backward(r.Health) {
		if h.Contains(d.end()) {
			return h.Reading
		}
	}
	return health.Reading{}
}

// whyUnjudged finds an object whose status does not show it to be well. Beside watched pods, such an object is only their context.
func (d *Document) whyUnjudged() string {
	if !d.Snapshot && len(d.Pods) > 0 {
		return ""
	}
	for _, r := range d.ownObjects() {
		name := r.Kind + " " + cmp.Or(r.Name, "without a name")
		switch reading := d.healthAtEnd(r); {
		case reading.Level == health.Unclear && observation.ClassOf(r.Kind) == observation.UnknownClass:
			return "The status of " + name + " follows no convention that Podline knows."
		case reading.Level == health.Mixed:
			return name + " does not say that it has failed, but has " + reading.Sign + "."
		case reading.Level == health.Working || reading.Level == health.NotReady || reading.Level == health.Failed:
			return name + " is not ready yet, with " + reading.Sign + "."
		}
	}
	return ""
}

// judgeObjects gives the verdict of a document that has no pods, or none if it has no general objects either.
func (d *Document) judgeObjects() Verdict {
	objects := d.ownObjects()
	if len(d.Pods) > 0 || len(objects) == 0 || d.Unjudged > 0 || d.Snapshot && d.wholeNamespaces() && len(d.Workloads) > 0 {
		return Verdict{}
	}
	well := slices.DeleteFunc(slices.Clone(objects), func(r *timeline.Resource) bool { return d.healthAtEnd(r).Level != health.Well })
	switch {
	case len(well) == 1:
		return Verdict{State: Healthy, Summary: well[0].Kind + " " + cmp.Or(well[0].Name, "without a name") + " says that it is well, with " + d.healthAtEnd(well[0]).Sign + "."}
	case len(well) > 1:
		return Verdict{State: Healthy, Summary: timeline.Plural(len(well), "object") + " say that they are well."}
	case d.wholeNamespaces():
		return Verdict{}
	case !slices.ContainsFunc(objects, func(r *timeline.Resource) bool { return !d.leadsSomewhere(r) }):
		return Verdict{State: Healthy, Summary: "Every Service and port that it leads to exists."}
	}
	return Verdict{State: Unknown, Summary: "Nothing is wrong with it that Podline can see, but no status says that it is well."}
}

// leadsSomewhere reports whether it is a route whose Services are all at hand. A finding would tell of a missing port.
func (d *Document) leadsSomewhere(r *timeline.Resource) bool {
	relations := r.Relations(observation.RoutesTo)
	return len(relations) > 0 && !slices.ContainsFunc(relations, func(relation observation.Relation) bool {
		return d.Find(r.Cluster, relation.Target(r.Namespace)) == nil
	})
}

// HideObjects takes out the general objects that someone may not see, with their edits and their findings.
func (d *Document) HideObjects(sees func(cluster string, ref observation.Ref) bool) {
	d.Resources = slices.DeleteFunc(slices.Clone(d.Resources), func(r *timeline.Resource) bool {
		return observation.IsGeneral(r.Kind) && !sees(r.Cluster, r.Ref)
	})
	d.Changes = slices.DeleteFunc(slices.Clone(d.Changes), func(c timeline.Change) bool {
		return c.Kind == timeline.ObjectChange && !sees(c.Cluster, c.Subject)
	})
	d.Findings = slices.DeleteFunc(slices.Clone(d.Findings), func(f diagnose.Finding) bool {
		return f.IsOfObject() && !sees(f.Subject.Cluster, f.Subject.Ref)
	})
}
