package history

import (
	"context"
	"slices"
	"strings"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/episodes"
	"podline/internal/summary/gather"
)

// gatherRelatives reads what the draft's findings were derived from. No page shows
// it, but whoever imports an export needs it to come to the same findings.
func (p *plan) gatherRelatives(ctx context.Context, g *gather.Gatherer, d *draft) error {
	objects := stored.ObjectsOf(d.asked)
	for _, pod := range d.Pods {
		for _, object := range append(document.Above(pod), diagnose.SubjectOf(&pod.Object)) {
			objects = append(objects, episodes.ObjectOf(object))
		}
	}
	for _, f := range d.Findings {
		objects = append(objects, episodes.ObjectOf(f.Subject))
		for _, member := range f.Related {
			if f.IsJoint() {
				objects = append(objects, episodes.ObjectOf(member))
			}
		}
	}
	subjects, err := p.store.Find(ctx, objects)
	if err != nil {
		return err
	}
	var (
		groups []stored.Subject
		pods   []stored.ID
	)
	// A node has come with its pod, and its other pods are no part of the chain.
	subjects = slices.DeleteFunc(subjects, func(s stored.Subject) bool { return s.Kind == observation.NodeKind })
	for _, s := range subjects {
		if s.IsPod() {
			pods = append(pods, s.ID)
		} else {
			groups = append(groups, s)
		}
	}
	g.Histories(groups, append(pods, stored.MemberIDs(g.Members(groups...))...))
	g.Judge(subjects, p.now)
	return g.Err()
}

// exportable returns the observations of the records that keep selects, as far as they may leave the store.
func (p *plan) exportable(ctx context.Context, g *gather.Gatherer, d *draft, keep func(*gather.Record) bool) []observation.Observation {
	g.Claim(namedBy(d.Findings))
	observations := g.Sorted(func(r *gather.Record) bool { return p.mayExport(ctx, r) && keep(r) })
	services := map[string]bool{}
	for _, o := range observations {
		if o.Service != nil {
			services[o.Subject.Name+"."+o.Subject.Namespace] = true
		}
	}
	for i, o := range observations {
		if o.Log != nil && !p.showsLogs(ctx, o.Cluster, o.Subject.Namespace) {
			learnt := document.LearntFrom(*o.Log)
			// An address is the program's text too, unless it only names what the viewer sees anyway.
			if !p.viewer.SeesLogs(ctx, o.Cluster, o.Subject.Namespace) && !services[serviceIn(learnt.Address, o.Subject.Namespace)] {
				learnt.Address = ""
			}
			observations[i].Log = learnt
		}
	}
	return slices.DeleteFunc(observations, func(o observation.Observation) bool {
		switch {
		case o.Log != nil:
			return o.Log.Text == "" && o.Log.Reason == ""
		case observation.IsGeneral(o.Subject.Kind):
			return !access.SeesObject(ctx, p.viewer, o.Cluster, o.Subject)
		case o.State != nil:
			claimedIn := o.State.Fields[observation.ClaimNamespaceField]
			return claimedIn != "" && !access.SeesNamespace(ctx, p.viewer, o.Cluster, claimedIn)
		}
		return false
	})
}

// namedBy returns the objects that some findings are about, or involve.
func namedBy(findings []diagnose.Finding) map[stored.Object]bool {
	named := map[stored.Object]bool{}
	for _, f := range findings {
		named[episodes.ObjectOf(f.Subject)] = true
		if f.Workload != nil {
			named[episodes.ObjectOf(diagnose.Subject{Cluster: f.Subject.Cluster, Ref: *f.Workload})] = true
		}
		for _, related := range f.Related {
			named[episodes.ObjectOf(related)] = true
		}
	}
	return named
}

func (p *plan) mayExport(ctx context.Context, r *gather.Record) bool {
	switch {
	case r.Aside:
		return false
	case r.Depth == gather.Background && !r.IsPod():
		return p.viewer.SeesNodes(ctx, r.Cluster)
	case r.Namespace == "":
		return true // a pod's own node and volumes are part of its story
	}
	return p.sees(ctx, &r.Subject)
}

// serviceIn returns the NAME.NAMESPACE that an address would have, if it is a Service's.
func serviceIn(address, namespace string) string {
	host, _, _ := strings.Cut(address, ":")
	labels := append(strings.Split(host, "."), namespace)
	return labels[0] + "." + labels[1]
}
