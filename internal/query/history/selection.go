package history

import (
	"context"
	"slices"
	"strings"

	"podline/internal/access"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/base/refusal"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/gather"
)

// MaxSubjects is the most subjects that one request may name.
const MaxSubjects = 50

// A selection is what a request's subjects are in the store, as far as the viewer may see.
type selection struct {
	request document.Request // with whatever Newest settled

	namedPods  []stored.Subject
	objects    []stored.Subject // named workloads, Services and nodes
	namespaces []stored.Scope

	namesakes []stored.Subject // of the named pods, themselves included
}

func (v *View) selectSubjects(ctx context.Context, request document.Request, newest bool) (*selection, error) {
	if err := refusal.CheckRange(request.From, request.To); err != nil {
		return nil, err
	}
	if len(request.Subjects) > MaxSubjects {
		return nil, refusal.New(refusal.ErrInvalid, "subjects", "there are %d subjects, and the most is %d", len(request.Subjects), MaxSubjects)
	}
	request.From, request.To = observation.Instant(request.From), observation.Instant(request.To)
	request.Subjects = slices.Clone(request.Subjects)
	s := &selection{request: request}
	if len(request.Subjects) == 0 {
		visible, err := v.scopes(ctx, "", "")
		s.namespaces = visible.List
		return s, err
	}
	for i := range request.Subjects {
		add := v.addNamed
		if request.Subjects[i].Kind == "" {
			add = v.addNamespace
		}
		if err := add(ctx, s, &request.Subjects[i], newest); err != nil {
			return nil, err
		}
	}
	return s, nil
}

func (v *View) addNamespace(ctx context.Context, s *selection, subject *document.Subject, _ bool) error {
	visible, err := v.scopes(ctx, subject.Cluster, subject.Namespace)
	if err == nil && len(visible.List) == 0 {
		return notFound(*subject)
	}
	s.namespaces = append(s.namespaces, visible.List...)
	return err
}

func (v *View) addNamed(ctx context.Context, s *selection, subject *document.Subject, newest bool) error {
	found, err := v.named(ctx, *subject)
	if err != nil {
		return err
	}
	isPod := subject.Kind == observation.PodKind
	if isPod {
		s.namesakes = append(s.namesakes, found...)
		found = slices.DeleteFunc(found, func(pod stored.Subject) bool { return subject.UID != "" && pod.UID != subject.UID })
	}
	if len(found) == 0 {
		return notFound(*subject)
	}
	if newest {
		lived := slices.IndexFunc(found, func(pod stored.Subject) bool {
			return !pod.Created.IsZero() && s.request.Span().Overlaps(timeline.Span{From: pod.Created, To: pod.Gone, Open: pod.Gone.IsZero()})
		})
		found = found[max(lived, 0):][:1]
		subject.Cluster, subject.UID = found[0].Cluster, found[0].UID
	}
	if isPod {
		s.namedPods = append(s.namedPods, found...)
	} else {
		s.objects = append(s.objects, found...)
	}
	return nil
}

// named returns the visible subjects with a name, newest first, whatever their UID.
func (v *View) named(ctx context.Context, subject document.Subject) ([]stored.Subject, error) {
	if subject.Kind == observation.ClusterKind {
		return nil, nil
	}
	found, err := v.store.Named(ctx, subject.Cluster, observation.Ref{Kind: subject.Kind, Namespace: subject.Namespace, Name: subject.Name})
	return slices.DeleteFunc(found, func(s stored.Subject) bool { return !v.sees(ctx, &s) || v.isHiddenObject(ctx, s) }), err
}

// isHiddenObject reports whether a custom object is closed to the viewer, and has no pod that would show its name.
func (v *View) isHiddenObject(ctx context.Context, s stored.Subject) bool {
	if observation.ClassOf(s.Kind) != observation.UnknownClass || access.SeesObject(ctx, v.viewer, s.Cluster, s.Ref) {
		return false
	}
	return len(gather.New(ctx, v.store).Members(s)) == 0
}

func notFound(s document.Subject) error {
	field, what := "workload", s.Kind+" "+strings.TrimPrefix(s.Namespace+"/"+s.Name, "/")
	switch s.Kind {
	case "":
		field, what = "namespace", "namespace "+s.Namespace
		if s.Namespace == "" {
			field, what = "cluster", "anything"
		}
	case observation.PodKind, observation.ServiceKind, observation.NodeKind:
		field = strings.ToLower(s.Kind)
	}
	if s.UID != "" {
		what += " with UID " + s.UID
	}
	if s.Cluster != "" {
		what += " in cluster " + s.Cluster
	}
	return refusal.New(refusal.ErrNotFound, field, "there is no history of %s that you may see", what)
}

func (s *selection) group() stored.Group {
	group := stored.GroupOf(s.objects)
	group.Scopes = access.Scopes{List: s.namespaces}.IDs()
	return group
}

// members returns the visible pods of the selection's objects and namespaces.
func (v *View) members(ctx context.Context, s *selection) ([]stored.Member, error) {
	if len(s.objects) == 0 && len(s.namespaces) == 0 {
		return nil, nil
	}
	group := s.group()
	members, err := v.store.Members(ctx, group)
	if members = stored.Distinct(members); err != nil || len(group.Nodes) == 0 {
		return members, err
	}
	visible, err := v.scopes(ctx, "", "")
	seen := setOf(visible.IDs())
	return slices.DeleteFunc(members, func(m stored.Member) bool { return !seen[m.Scope] }), err
}

// scopeObjects returns the visible objects other than pods in the selection's namespaces.
func (v *View) scopeObjects(ctx context.Context, s *selection) ([]stored.Subject, error) {
	if len(s.namespaces) == 0 {
		return nil, nil
	}
	objects, err := v.store.Objects(ctx, s.group().Scopes)
	return slices.DeleteFunc(objects, func(o stored.Subject) bool { return !v.sees(ctx, &o) }), err
}

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// subjectOf returns how a request names a subject.
func subjectOf(s *stored.Subject) document.Subject {
	return document.Subject{Cluster: s.Cluster, Kind: s.Kind, Namespace: s.Namespace, Name: s.Name, UID: s.UID}
}
