package history

import (
	"context"
	"slices"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/chains"
	"podline/internal/summary/onsets"
)

// complete adds to a draft what only the summaries know: the findings about what
// it did not judge, and the rest of their chains. It then hides what is not for the viewer.
func (p *plan) complete(ctx context.Context, d *draft, shared []diagnose.Finding) error {
	reader := chains.Reader{Source: p.store, Clock: p.clock, Judged: d.judged}
	around := objectsAbove(d.Pods)
	for _, r := range d.Resources {
		around = append(around, identityOf(&r.Object))
	}
	above, err := reader.About(ctx, around)
	if err != nil {
		return err
	}
	asked, err := reader.About(ctx, stored.ObjectsOf(d.asked))
	if err != nil {
		return err
	}
	d.AddInvolving(above)
	d.Add(asked...)
	d.withholdPatches(above)

	effects, err := d.effectsElsewhere(ctx, reader)
	if err != nil {
		return err
	}
	own := chains.Join(d.Findings, effects, shared)
	linked, err := reader.Link(ctx, own)
	if err != nil {
		return err
	}
	told := chains.IndexOf(linked).WithCauses(linked[:len(own)])
	told = chains.Visible(ctx, p.viewer, told)
	if !p.query.Logs {
		for i := range told {
			told[i].HideLastWords()
		}
	}
	p.addPrunedTime(d.Document)
	d.HideObjects(func(cluster string, ref observation.Ref) bool { return access.SeesObject(ctx, p.viewer, cluster, ref) })
	d.Findings = []diagnose.Finding{}
	d.Add(told...)
	return nil
}

// withholdPatches takes the patch from a finding that is not failing now, if its workload is failing
// in pods that the document does not have. The patch would roll the pods that still work.
func (d *draft) withholdPatches(above []diagnose.Finding) {
	told := chains.IndexOf(d.Findings)
	failing := map[stored.Object]bool{}
	for _, f := range above {
		if told[f.ID] == nil && f.IsFailingNow() {
			failing[chains.ObjectOf(f.Subject)] = true
		}
	}
	for _, f := range told {
		if f.Workload != nil && !f.IsFailingNow() && failing[chains.ObjectOf(diagnose.Subject{Cluster: f.Subject.Cluster, Ref: *f.Workload})] {
			f.Patch = nil
		}
	}
}

// objectsAbove returns the pods' workloads and Services, with repeats.
func objectsAbove(pods []*timeline.Pod) []stored.Object {
	var objects []stored.Object
	for _, p := range pods {
		add := func(kind, name string) {
			objects = append(objects, stored.Object{Cluster: p.Cluster, Ref: observation.Ref{Kind: kind, Namespace: p.Namespace, Name: name}})
		}
		if p.Workload != nil {
			add(p.Workload.Kind, p.Workload.Name)
		}
		for _, service := range p.Services() {
			add(observation.ServiceKind, service)
		}
	}
	return objects
}

// effectsElsewhere returns what follows, in other workloads, from the findings about
// the objects that were asked for. It tells who is affected when a Service is down.
func (d *draft) effectsElsewhere(ctx context.Context, reader chains.Reader) ([]diagnose.Finding, error) {
	const deepest = 3
	asked := identitiesOf(d.asked)
	var (
		causes  []string
		effects []diagnose.Finding
	)
	for _, f := range d.Findings {
		if asked[chains.ObjectOf(f.Subject)] {
			causes = append(causes, f.ID)
		}
	}
	for range deepest {
		next, err := reader.Consequences(ctx, causes)
		if err != nil {
			return nil, err
		}
		causes = nil
		for _, f := range next {
			isOnAnotherPage := f.Subject.Kind == observation.PodKind && f.Workload != nil &&
				asked[stored.Object{Cluster: f.Subject.Cluster, Ref: *f.Workload}.Identity()]
			if !isOnAnotherPage && f.Episodes.Overlaps(d.Span()) {
				causes = append(causes, f.ID)
				effects = append(effects, f)
			}
		}
	}
	return effects, nil
}

// sharedOnsets returns those that the plan's pods took part in. They are found
// among all that the viewer may see, so that every page tells them alike.
func (p *plan) sharedOnsets(ctx context.Context) ([]onsets.Shared, error) {
	pods := append(stored.MemberIDs(p.inRange), stored.IDs(p.namedPods)...)
	times, err := p.store.OnsetTimes(ctx, pods)
	if err != nil || len(times) == 0 {
		return nil, err
	}
	visible, err := p.scopes(ctx, "", "")
	if err != nil {
		return nil, err
	}
	instants := make([]timeline.Span, len(times))
	for i, at := range times {
		instants[i] = timeline.Between(at, at)
	}
	var shared []onsets.Shared
	isOurs := setOf(pods)
	for _, span := range timeline.Unite(instants, onsets.Reach) {
		bursts, err := p.history.onsets.During(ctx, visible.Filter(), span.Widened(onsets.Window, onsets.Window))
		if err != nil {
			return nil, err
		}
		for _, burst := range bursts {
			tookPart := slices.ContainsFunc(burst.Pods, func(pod stored.ID) bool { return isOurs[pod] })
			if tookPart && burst.Episodes.Overlaps(p.request.Span()) {
				shared = append(shared, burst)
			}
		}
	}
	return shared, nil
}

// addPrunedTime draws as gaps the parts of the document's time from which history has been pruned.
func (p *plan) addPrunedTime(doc *document.Document) {
	from := doc.From
	if from.IsZero() {
		from = doc.Extent().From
	}
	var gaps []timeline.Gap
	for _, name := range p.clusters() {
		start := from
		add := func(until time.Time, reason string) {
			if until.After(start) {
				resources := []observation.Resource{observation.SlicesResource, observation.EventsResource, observation.PodsResource}
				gaps = append(gaps, timeline.Gap{Span: timeline.Between(start, until), Reason: reason, Cluster: name, Resources: resources})
				start = until
			}
		}
		cluster := p.clock.Clusters[name]
		add(cluster.PrunedTo, stored.PrunedReason)
		// That other pods are missing takes nothing from a pod's own page.
		if len(p.objects)+len(p.namespaces) > 0 {
			add(cluster.ThinnedTo, stored.ThinnedReason)
		}
	}
	doc.Gaps = slices.Insert(slices.Clip(doc.Gaps), 0, gaps...)
}
