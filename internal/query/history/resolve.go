package history

import (
	"cmp"
	"context"
	"slices"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/document"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/gather"
)

// AnyWorkload is the Kind of a subject that Resolve is to find among workloads of all kinds.
const AnyWorkload = "Workload"

// Resolve finds what an alert's link means at a time, which may be zero for now.
// It forgives a pod that is not in the history: the answer is then the workload
// that would have named it so, or failing that its namespace, with no Kind.
func (v *View) Resolve(ctx context.Context, subject document.Subject, at time.Time) (document.Subject, error) {
	found, err := v.named(ctx, subject)
	if err != nil {
		return subject, err
	}
	if len(found) > 0 {
		// They come newest first, so the first that is old enough had the name at the time.
		i := slices.IndexFunc(found, func(s stored.Subject) bool { return s.UID == subject.UID && s.UID != "" })
		if i < 0 {
			i = slices.IndexFunc(found, func(s stored.Subject) bool { return !s.Created.IsZero() && (at.IsZero() || !s.Created.After(at)) })
		}
		return subjectOf(&found[max(i, 0)]), nil
	}
	visible, err := v.scopes(ctx, subject.Cluster, subject.Namespace)
	if err != nil {
		return subject, err
	}
	if len(visible.List) == 0 || subject.Namespace == "" {
		return subject, notFound(subject)
	}
	switch subject.Kind {
	case "":
	case observation.PodKind:
		if workload, ok, err := v.workloadNamed(ctx, visible, gather.MakerNames(subject.Name)); ok || err != nil {
			return workload, err
		}
	case AnyWorkload:
		if workload, ok, err := v.workloadNamed(ctx, visible, []string{subject.Name}); ok || err != nil {
			return workload, err
		}
		fallthrough
	default:
		return subject, notFound(subject)
	}
	return document.Subject{Cluster: subject.Cluster, Namespace: subject.Namespace}, nil
}

// workloadNamed returns the topmost owner of the workload with the first of the names that one has.
func (v *View) workloadNamed(ctx context.Context, scopes access.Scopes, names []string) (document.Subject, bool, error) {
	objects, err := v.store.Objects(ctx, scopes.IDs())
	if err != nil {
		return document.Subject{}, false, err
	}
	byID := map[stored.ID]*stored.Subject{}
	for i := range objects {
		byID[objects[i].ID] = &objects[i]
	}
	for _, name := range names {
		i := slices.IndexFunc(objects, func(s stored.Subject) bool { return s.Name == name && s.MayOwnPods() })
		if i >= 0 {
			workload := &objects[i]
			for range gather.DeepestOwner {
				workload = cmp.Or(byID[workload.Owner], workload)
			}
			return subjectOf(workload), true, nil
		}
	}
	return document.Subject{}, false, nil
}
