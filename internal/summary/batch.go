package summary

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/story"
	"podline/internal/analysis/timeline"
	"podline/internal/base/panics"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/gather"
)

// together is how many observations are derived at once. Subjects share what surrounds them, which would otherwise be most of the work.
const together = 10_000

// A batch is the summaries that one transaction saves.
type batch struct {
	*Summariser
	ctx   context.Context
	clock stored.Clock

	index     *gather.Gatherer // knows each object's pods
	summaries []stored.Summary
	causes    map[timeline.Cause]int // of the restarts that are new to /metrics
}

// A draft is a summary in the making.
type draft struct {
	stored.Summary

	episodes []*story.Episode // fresh from a Judge
	causes   map[timeline.Cause]int

	// isRestless is set if one of its episodes has just opened, worsened or ended.
	isRestless bool
}

func subjectsOf(work []stored.Work) []stored.Subject {
	subjects := make([]stored.Subject, len(work))
	for i, w := range work {
		subjects[i] = w.Subject
	}
	return subjects
}

func (b *batch) summarise(work []stored.Work) error {
	listed, err := b.store.ListedUnder(b.ctx, stored.IDs(slices.DeleteFunc(subjectsOf(work), func(s stored.Subject) bool { return s.IsPod() || s.Owner == 0 })))
	if err != nil {
		return err
	}
	var unjudged []*draft
	byCluster := map[string][]*draft{}
	for _, w := range work {
		d := &draft{Summary: stored.Summary{Work: w, Workload: w.Ref}}
		// A ReplicaSet or Job is judged as part of its owner. Pods are listed under it
		// only if they were summarised before that owner was known, or if it has since been orphaned.
		isOwned := !w.IsPod() && w.Owner != 0
		if isOwned {
			d.Affects = slices.Concat(listed[w.ID], []stored.ID{w.Owner})
		}
		if w.Kind == observation.ClusterKind || (isOwned && len(listed[w.ID]) == 0) {
			unjudged = append(unjudged, d)
		} else {
			byCluster[w.Cluster] = append(byCluster[w.Cluster], d)
		}
	}
	for _, drafts := range byCluster {
		for _, run := range b.index.Divide(subjectsIn(drafts), together) {
			b.attempt(drafts[:len(run)])
			drafts = drafts[len(run):]
		}
	}
	err = errors.Join(b.describeParts(unjudged), b.keep(unjudged))
	b.noteCovered()
	return cmp.Or(b.index.Err(), err)
}

// attempt keeps a subject that cannot be summarised, whether for a damaged
// observation or a rule's bug, from stopping the others or the recorder.
func (b *batch) attempt(blank []*draft) {
	var done, left []*draft
	err := panics.Catch(func() (err error) {
		if done, left, err = b.judge(blank); err != nil {
			return err
		}
		return b.keep(done)
	})
	switch {
	case err == nil:
		// Each of these needs about as much as those that took all the room.
		for some := range slices.Chunk(left, max(len(done), 1)) {
			b.attempt(some)
		}
	case b.ctx.Err() != nil || errors.Is(err, stored.ErrAway): // the work stays in the queue
	case len(blank) > 1:
		for one := range slices.Chunk(blank, 1) {
			b.attempt(one)
		}
	default:
		w, now := blank[0].Work, b.clock.Wall
		b.logger.Error("cannot summarise", "kind", w.Kind, "namespace", w.Namespace, "name", w.Name, "error", err)
		b.summaries = append(b.summaries, stored.Summary{Work: w, Failed: true, Again: now.Add(longestWait), Rest: now.Add(time.Minute)})
	}
}

// judge returns filled copies of some drafts of one cluster, and those for which there was no room to read enough.
func (b *batch) judge(blank []*draft) (done, left []*draft, err error) {
	subjects := subjectsIn(blank)
	counted, err := b.store.Counted(b.ctx, stored.IDs(subjects))
	if err != nil {
		return nil, nil, err
	}
	g := b.index.Fresh().WithPasts(stored.Period{})
	g.Read(subjects)
	world, judge := g.JudgeWithin(together, subjects, b.clock.Now(subjects[0].Cluster))
	if g.Err() != nil {
		return nil, nil, g.Err()
	}
	changes := changesBySubject(world)
	for _, original := range blank {
		if g.Record(original.ID).IsWanting {
			left = append(left, original)
			continue
		}
		d := new(*original)
		done = append(done, d)
		subject := world.Find(d.Cluster, d.Ref)
		if subject == nil {
			if d.IsPod() {
				d.Affects = slices.Concat(g.ServicesOf(d.ID), adopters(g, d.Subject))
			}
			continue
		}
		d.episodes = judge.Episodes(diagnose.SubjectOf(subject.Common()))
		if pod, isPod := subject.(*timeline.Pod); isPod {
			b.describePod(d, pod)
			d.Affects = g.ServicesOf(d.ID)
			d.Pasts, d.Again = g.NewPasts(d.ID, pod, b.clock.Now(d.Cluster))
			b.countRestarts(d, pod, counted[d.ID])
		} else {
			b.describeObject(d, subject)
			d.Affects, d.Counts = b.podsOfTroubled(g, d.Subject, subject), inOrder(changes[d.ByName()])
		}
		b.schedule(d, subject, g.Record(d.ID), g.Activity(d.ID), judge.Ripens(subject))
	}
	return done, left, g.Err()
}

// noteCovered spares a second judgement to the objects that the batch has judged along with their pods and revisions.
func (b *batch) noteCovered() {
	judged, over := map[stored.ID]bool{}, map[stored.ID][]stored.ID{}
	for i := range b.summaries {
		if s := &b.summaries[i]; !s.Failed && s.Owner == 0 {
			judged[s.ID] = true
			for _, pod := range b.index.AllPodsOf(s.ID) {
				over[pod.ID] = append(over[pod.ID], s.ID)
			}
		}
	}
	for i := range b.summaries {
		s := &b.summaries[i]
		if s.Covered = over[s.ID]; !s.IsPod() && judged[s.Owner] {
			s.Covered = []stored.ID{s.Owner}
		}
	}
}

// podsOfTroubled returns the latest pods of a node that has been lost or rebooted,
// since their own records do not change when it falls silent.
func (b *batch) podsOfTroubled(g *gather.Gatherer, subject stored.Subject, object timeline.Subject) []stored.ID {
	if node, isNode := object.(*timeline.Node); !isNode || len(node.Lost())+len(node.Reboots) == 0 {
		return nil
	}
	lately := b.clock.Now(subject.Cluster).Add(-time.Hour)
	return stored.MemberIDs(slices.DeleteFunc(slices.Clone(g.Members(subject)), func(pod stored.Member) bool {
		return !pod.Gone.IsZero() && pod.Gone.Before(lately)
	}))
}

func subjectsIn(drafts []*draft) []stored.Subject {
	subjects := make([]stored.Subject, len(drafts))
	for i, d := range drafts {
		subjects[i] = d.Subject
	}
	return subjects
}

func (b *batch) keep(drafts []*draft) error {
	if err := b.encodeEpisodes(drafts); err != nil {
		return err
	}
	for _, d := range drafts {
		b.restIfLooping(d)
		b.summaries = append(b.summaries, d.Summary)
		for cause, n := range d.causes {
			b.causes[cause] += n
		}
	}
	return nil
}

// adopters returns the newest pods that may have taken in the observations of a stray.
func adopters(g *gather.Gatherer, stray stored.Subject) []stored.ID {
	pods := slices.DeleteFunc(g.Namesakes(stray), func(s stored.Subject) bool { return s.Created.IsZero() || s.ID == stray.ID })
	return stored.IDs(pods[:min(len(pods), 2)])
}
