package summary

import (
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

// together is how many pods are derived at once. They share what surrounds them,
// which would otherwise be most of the work.
var together = gather.Budget{Pods: batchSize, Observations: 5000}

// small bounds the pods of an object that others may be judged after, since the rules may ask to read them all.
var small = gather.Budget{Pods: 50, Observations: 1000}

// A batch is the summaries that one transaction saves.
type batch struct {
	*Summariser
	ctx   context.Context
	clock stored.Clock

	summaries []stored.Summary
	causes    map[timeline.Cause]int // of the restarts that are new to /metrics
}

// A draft is a summary in the making.
type draft struct {
	stored.Summary

	episodes []story.Episode // fresh from a Judge
	causes   map[timeline.Cause]int

	// size is how many observations were read for an object alone.
	size int

	// isRestless is set if one of its episodes has just opened, worsened or ended.
	isRestless bool
}

func newDraft(work stored.Work) *draft {
	return &draft{Summary: stored.Summary{Work: work, Workload: work.Ref}}
}

func (b *batch) summarise(work []stored.Work) {
	podsByCluster, othersByScope := map[string][]stored.Work{}, map[stored.ID][]stored.Work{}
	for _, w := range work {
		if w.IsPod() {
			podsByCluster[w.Cluster] = append(podsByCluster[w.Cluster], w)
		} else {
			othersByScope[w.Scope] = append(othersByScope[w.Scope], w)
		}
	}
	for _, left := range podsByCluster {
		for len(left) > 0 {
			n := max(b.gatherer().Affords(together, stored.IDs(subjectsOf(left))), 1)
			b.attempt(left[:n], b.draftPods)
			left = left[n:]
		}
	}
	for _, others := range othersByScope {
		b.attempt(others, b.draftObjects)
	}
}

func (b *batch) gatherer() *gather.Gatherer {
	return gather.New(b.ctx, b.store).WithPasts(stored.Period{})
}

func subjectsOf(work []stored.Work) []stored.Subject {
	subjects := make([]stored.Subject, len(work))
	for i, w := range work {
		subjects[i] = w.Subject
	}
	return subjects
}

// attempt keeps a subject that cannot be summarised, whether for a damaged
// observation or a rule's bug, from stopping the others or the recorder.
func (b *batch) attempt(work []stored.Work, makeDrafts func([]stored.Work) ([]*draft, error)) {
	var drafts []*draft
	err := panics.Catch(func() (err error) {
		drafts, err = makeDrafts(work)
		if err != nil {
			return err
		}
		return b.encodeEpisodes(drafts)
	})
	switch {
	case err == nil:
		b.keep(drafts)
	case b.ctx.Err() != nil || errors.Is(err, stored.ErrAway): // the work stays in the queue
	case len(work) > 1:
		for one := range slices.Chunk(work, 1) {
			b.attempt(one, makeDrafts)
		}
	default:
		w, now := work[0], b.clock.Wall
		b.logger.Error("cannot summarise", "kind", w.Kind, "namespace", w.Namespace, "name", w.Name, "error", err)
		b.summaries = append(b.summaries, stored.Summary{Work: w, Failed: true, Again: now.Add(longestWait), Rest: now.Add(time.Minute)})
	}
}

func (b *batch) keep(drafts []*draft) {
	for _, d := range drafts {
		b.restIfLooping(d)
		b.summaries = append(b.summaries, d.Summary)
		for cause, n := range d.causes {
			b.causes[cause] += n
		}
	}
}

func (b *batch) draftPods(work []stored.Work) ([]*draft, error) {
	subjects := subjectsOf(work)
	counted, err := b.store.Counted(b.ctx, stored.IDs(subjects))
	if err != nil {
		return nil, err
	}
	g := b.gatherer()
	g.Pods(subjects)
	world, judge := g.Judge(subjects, b.clock.Now(work[0].Cluster))
	if g.Err() != nil {
		return nil, g.Err()
	}
	drafts := make([]*draft, len(work))
	for i, w := range work {
		d := newDraft(w)
		drafts[i] = d
		d.Affects = g.ServicesOf(w.ID)
		pod, ok := world.Find(w.Cluster, w.Ref).(*timeline.Pod)
		if !ok {
			d.Affects = append(d.Affects, adopters(g, w.Subject)...)
			continue
		}
		d.judge(judge, pod)
		b.describePod(d, pod)
		b.countRestarts(d, pod, counted[w.ID])
		d.Pasts = g.NewPasts(w.ID, pod, b.clock.Now(w.Cluster))

		// A stored piece is judged about this many times as quickly as its observations would be.
		const quicker = 4
		record := g.Record(w.ID)
		b.schedule(d, pod, record, activity{size: record.Size + record.Pieces*gather.PieceSize/quicker, changed: record.Changed})
	}
	return drafts, g.Err()
}

func (d *draft) judge(judge *diagnose.Judge, subject timeline.Subject) {
	d.episodes = judge.Episodes(diagnose.SubjectOf(subject.Common()))
}

// adopters returns the newest pods that may have taken in the observations of a stray.
func adopters(g *gather.Gatherer, stray stored.Subject) []stored.ID {
	pods := slices.DeleteFunc(g.Namesakes(stray), func(s stored.Subject) bool { return s.Created.IsZero() || s.ID == stray.ID })
	return stored.IDs(pods[:min(len(pods), 2)])
}

// draftObjects judges some subjects of one namespace, other than pods. They share its objects, which each may read.
func (b *batch) draftObjects(work []stored.Work) ([]*draft, error) {
	var drafts, waiting []*draft
	g := b.gatherer()
	for i, w := range work {
		d := newDraft(w)
		drafts = append(drafts, d)
		isOwn, err := b.standsAlone(d)
		if err != nil {
			return nil, err
		}
		isLarge := isOwn && !g.Fits(small, stored.MemberIDs(g.Members(d.Subject)))
		if isOwn {
			before := g.Len()
			g.Object(d.Subject)
			d.size, waiting = g.Len()-before, append(waiting, d)
		}
		if isLarge || g.Len() > together.Observations || i == len(work)-1 {
			if err := b.judgeObjects(g, waiting); err != nil {
				return nil, err
			}
			g, waiting = b.gatherer(), nil
		}
	}
	return drafts, nil
}

// standsAlone reports whether an object is judged by itself. A ReplicaSet or Job is judged as part of its owner.
// Pods are listed under it only if they were summarised before that owner was known, or if it has since been orphaned.
func (b *batch) standsAlone(d *draft) (bool, error) {
	if d.Kind == observation.ClusterKind || d.Owner == 0 {
		return d.Kind != observation.ClusterKind, nil
	}
	listed, err := b.store.ListedUnder(b.ctx, d.ID)
	d.Affects = slices.Concat(listed, []stored.ID{d.Owner})
	return len(listed) > 0, err
}

func (b *batch) judgeObjects(g *gather.Gatherer, drafts []*draft) error {
	if len(drafts) == 0 {
		return g.Err()
	}
	subjects := make([]stored.Subject, len(drafts))
	for i, d := range drafts {
		subjects[i] = d.Subject
	}
	before := g.Len()
	world, judge := g.Judge(subjects, b.clock.Now(subjects[0].Cluster))
	share, changed := (g.Len()-before)/len(drafts), g.Changed()
	changes := changesBySubject(world)
	for _, d := range drafts {
		subject := world.Find(d.Cluster, d.Ref)
		if subject == nil || g.Err() != nil {
			continue
		}
		d.Affects = nil // it is a topmost owner after all
		d.judge(judge, subject)
		b.describeObject(d, subject)
		d.Counts = inOrder(changes[d.ByName()])
		if node, ok := subject.(*timeline.Node); ok {
			d.Affects = b.podsOfTroubled(g, d.Subject, node)
		}
		b.schedule(d, subject, g.Record(d.ID), activity{size: d.size + share, changed: changed})
	}
	return g.Err()
}

// podsOfTroubled returns the latest pods of a node that has been lost or rebooted,
// since their own records do not change when it falls silent.
func (b *batch) podsOfTroubled(g *gather.Gatherer, subject stored.Subject, node *timeline.Node) []stored.ID {
	if len(node.Lost())+len(node.Reboots) == 0 {
		return nil
	}
	lately := b.clock.Now(subject.Cluster).Add(-time.Hour)
	return stored.MemberIDs(slices.DeleteFunc(g.Members(subject), func(pod stored.Member) bool {
		return !pod.Gone.IsZero() && pod.Gone.Before(lately)
	}))
}
