package summary

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

func (b *batch) describePod(d *draft, p *timeline.Pod) {
	d.Workload = *cmp.Or(p.Workload, &d.Ref)
	d.Labels = p.Labels
	ready := p.Ready()
	d.Pod = &stored.PodSummary{
		Period: b.periodOf(d.Cluster, lifeOf(p)), Deleted: !p.GoneAt.IsZero(),
		Restarts: p.Restarts(), Ready: len(ready) > 0 && ready[len(ready)-1].Open, Phase: p.Phase, Status: p.Status,
	}
	d.Counts = countsOf(p, d.episodes, b.clock.Now(d.Cluster))

	names := append([]string{p.Name, p.Namespace, startOfUID(p.UID)}, troubleWords(d.episodes, p.Containers)...)
	if !strings.HasPrefix(p.Name, d.Workload.Name) {
		names = append(names, d.Workload.Name)
	}
	d.Text = searchText(names, p.Events)
}

// lifeOf ends a pod's life when it finishes: a Job's pod is kept long after it has anything to show.
func lifeOf(p *timeline.Pod) timeline.Span {
	left := p.Departure
	if left != nil && left.Reason == timeline.Finished && p.Life.Contains(left.At) {
		return timeline.Between(p.Life.From, left.At)
	}
	return p.Life
}

func (b *batch) describeObject(d *draft, subject timeline.Subject) {
	d.Text = searchText(append([]string{d.Name, d.Namespace}, troubleWords(d.episodes, nil)...), subject.Common().Events)
	if subject.Common().GoneAt.IsZero() {
		d.Names, d.Uses = namesOf(subject)
	}
	switch s := subject.(type) {
	case *timeline.Workload:
		if s.Spec != nil {
			d.Life = new(b.periodOf(d.Cluster, s.Lifetime()))
		}
		if s.Spec != nil && s.Spec.Template != nil {
			d.Labels = s.Spec.Template.Labels
		}
		runsJobs := s.Kind == observation.JobKind || s.Kind == observation.CronJobKind
		if wanted, ok := s.WantedAt(b.clock.Now(d.Cluster)); ok && s.GoneAt.IsZero() && !runsJobs {
			d.Wanted = int(wanted)
		}
		d.takeLabels(s.Pods())
	case *timeline.Service:
		if s.Spec != nil {
			d.Labels = s.Spec.Selector
		}
		// The pods that are known by their endpoints alone have no labels, and no owner.
		pods := slices.DeleteFunc(slices.Clone(s.Pods()), func(p *timeline.Pod) bool { return p.Labels == nil && p.Workload == nil })
		d.takeLabels(pods)
		// Its outage and its pods' troubles are one story.
		d.Workload = *cmp.Or(soleWorkload(pods), &d.Ref)
	case *timeline.Node:
		d.Node = d.ID
	}
}

// namesOf returns the hosts and ConfigMaps that an object is, and those that it names.
func namesOf(subject timeline.Subject) (names, uses []string) {
	switch s := subject.(type) {
	case *timeline.Service:
		if s.Spec != nil && s.Spec.Host != "" {
			return []string{s.Spec.Host}, nil
		}
	case *timeline.Resource:
		if s.Kind == observation.ConfigMapKind && s.State != nil && len(s.State.Hosts) > 0 {
			return []string{configMapName(s.Namespace, s.Name)}, s.State.Hosts
		}
	case *timeline.Workload:
		for _, maker := range s.Makers() {
			uses = append(uses, usesOf(s.Namespace, &maker)...)
		}
	}
	return nil, uses
}

// usesOf returns the hosts and ConfigMaps that a controller's template names.
func usesOf(namespace string, w *observation.Workload) []string {
	uses := slices.Clone(w.Hosts)
	for _, config := range w.Template.Configs {
		if config.Kind == observation.ConfigMapKind {
			uses = append(uses, configMapName(namespace, config.Name))
		}
	}
	return uses
}

func configMapName(namespace, name string) string { return "ConfigMap " + namespace + "/" + name }

// describeParts notes what each of an operator's controllers names, since users open those by their own names.
func (b *batch) describeParts(drafts []*draft) error {
	parts := map[stored.ID]*draft{}
	var subjects []stored.Subject
	for _, d := range drafts {
		if d.Owner != 0 && d.MayOwnPods() && d.Kind != observation.ReplicaSetKind && d.Kind != observation.JobKind {
			parts[d.ID], subjects = d, append(subjects, d.Subject)
		}
	}
	latest := map[stored.ID]time.Time{} // it may have been deleted, and made again
	return b.store.LatestStates(b.ctx, subjects, func(id stored.ID, o observation.Observation) {
		if o.Seen.Latest.Before(latest[id]) {
			return
		}
		latest[id], parts[id].Uses = o.Seen.Latest, nil
		if o.Workload != nil && o.Workload.Template != nil {
			parts[id].Uses = usesOf(parts[id].Namespace, o.Workload)
		}
	})
}

// takeLabels has the subject filtered and muted by the labels of the newest of its pods.
func (d *draft) takeLabels(pods []*timeline.Pod) {
	if len(pods) > 0 {
		d.Labels = slices.MaxFunc(pods, func(a, b *timeline.Pod) int { return a.Life.From.Compare(b.Life.From) }).Labels
	}
}

// soleWorkload returns the workload of all the pods, or nil if they have several.
func soleWorkload(pods []*timeline.Pod) *observation.Ref {
	var sole *observation.Ref
	for _, p := range pods {
		own := cmp.Or(p.Workload, &p.Ref)
		if sole != nil && *sole != *own {
			return nil
		}
		sole = own
	}
	return sole
}

// periodOf returns a span as summaries hold it. In an import nothing lasts beyond the
// input. Nothing lies in the future either, where a node's clock may put it and no range reaches.
func (b *batch) periodOf(cluster string, span timeline.Span) stored.Period {
	now := b.clock.Now(cluster)
	period := stored.Period{From: notAfter(span.From, now), To: notAfter(span.To, now)}
	if span.Open && b.clock.Stopped(cluster) {
		period.To = now
	}
	return period
}

func notAfter(t, limit time.Time) time.Time {
	if t.After(limit) {
		return limit
	}
	return t
}
