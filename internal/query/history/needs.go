package history

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/analysis/document"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// Needs are the Services that a workload names, and the workloads that name one of its own.
type Needs struct{ Services, Clients []document.Subject }

// mostNeeds bounds each list.
const mostNeeds = 2000

// Needs returns those of a workload or Service as they are now. It leaves out what the viewer may not see.
func (v *View) Needs(ctx context.Context, subject document.Subject) (needs Needs, err error) {
	if class := observation.ClassOf(subject.Kind); subject.Kind == "" || class == observation.PodClass || class == observation.NodeClass {
		return needs, nil
	}
	found, err := v.named(ctx, subject)
	if err != nil || len(found) == 0 {
		return needs, err
	}
	own, served := found[0], []stored.ID{found[0].ID}
	if own.MayOwnPods() {
		if served, err = v.servicesOf(ctx, own); err != nil {
			return needs, err
		}
	}
	itself := slices.Concat(served, []stored.ID{own.ID, own.Owner})
	if needs.Services, err = v.follow(ctx, v.store.UsedBy, []stored.ID{own.ID}, itself); err != nil {
		return needs, err
	}
	needs.Clients, err = v.follow(ctx, v.store.UsersOf, served, itself)
	return needs, err
}

// follow returns the objects that are a step away from some, where a ConfigMap in between is no step.
func (v *View) follow(
	ctx context.Context, step func(context.Context, []stored.ID, int) ([]stored.Subject, error), from, except []stored.ID,
) ([]document.Subject, error) {
	near, err := step(ctx, from, mostNeeds)
	if err != nil {
		return nil, err
	}
	isConfig := func(s stored.Subject) bool { return s.Kind == observation.ConfigMapKind }
	configs := slices.DeleteFunc(slices.Clone(near), func(s stored.Subject) bool { return !isConfig(s) })
	far, err := step(ctx, stored.IDs(configs), mostNeeds)
	var found []document.Subject
	for _, s := range slices.Concat(near, far) {
		// An operator's resource stands for its controllers.
		if !isConfig(s) && (s.Owner == 0 || !s.MayOwnPods()) && !slices.Contains(except, s.ID) && v.sees(ctx, &s) {
			found = append(found, subjectOf(&s))
		}
	}
	slices.SortFunc(found, func(a, b document.Subject) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return slices.Compact(found), err
}

// servicesOf returns the Services that select a workload's template, or that of one of its latest revisions.
func (v *View) servicesOf(ctx context.Context, workload stored.Subject) ([]stored.ID, error) {
	const latest = 3
	services, err := v.store.OfKinds(ctx, workload.Cluster, []string{workload.Namespace}, []string{observation.ServiceKind})
	if err != nil {
		return nil, err
	}
	revisions, err := v.store.Revisions(ctx, []stored.ID{workload.ID}, latest)
	if err != nil {
		return nil, err
	}
	var templates []labels.Set
	selectors := map[stored.ID]labels.Set{}
	err = v.store.LatestStates(ctx, slices.Concat(services[:min(len(services), mostNeeds)], revisions, []stored.Subject{workload}),
		func(id stored.ID, o observation.Observation) {
			if o.Service != nil && len(o.Service.Selector) > 0 {
				selectors[id] = o.Service.Selector
			} else if o.Workload != nil && o.Workload.Template != nil {
				templates = append(templates, o.Workload.Template.Labels)
			}
		})
	var selecting []stored.ID
	for id, selector := range selectors {
		if slices.ContainsFunc(templates, func(set labels.Set) bool { return labels.SelectorFromValidatedSet(selector).Matches(set) }) {
			selecting = append(selecting, id)
		}
	}
	return selecting, err
}
