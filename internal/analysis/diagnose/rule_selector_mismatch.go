package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/timeline"
	"podline/internal/base/pick"
	"podline/internal/observation"
)

var _ = register(&Rule{
	Code:  "selector-mismatch",
	Title: "The Service selects no pod",
	Doc: `A Service sends traffic to the pods in its namespace that have every label in its selector. No pod has them, and no workload's template would give a pod them, so it has no endpoints.

A workload that is scaled to zero does not count as a mismatch, and nor does a Service without a selector. A Service that is near no pod's labels is most likely a leftover, and is {info}. Among manifests it is a warning only for a slip of the hand, or where the workload of the same name has other labels and no Service, since pods may be made or labelled at run time.`,

	rank:     serviceRank,
	explains: noEndpoint,
	follows:  []string{"change-broke"},
	dormant:  true,
	checks:   []check{on(findSelectorMismatch), reads(Neighbours, func(s service) bool { return selectsPods(s.Spec) && !s.serves() && s.everListedNothing() })},
})

func findSelectorMismatch(s service) *Finding {
	miss, found := s.mismatch()
	if !found {
		return nil
	}
	selector := timeline.LabelText(s.Spec.Selector)
	f := &Finding{
		Severity: Info,
		Summary:  sentence("Service %s has no endpoints, because no pod has the labels %s", s.Name, selector),
		Fix:      "Nothing, if its pods are made or labelled later. Otherwise deploy what it is meant for.",
		Evidence: shownAt(timeline.EndpointsLane, miss.since, "Its selector is "+selector+"."),
		Episodes: timeline.Spans{timeline.Since(miss.since)},
	}
	switch {
	case miss.matters():
		f.Severity, f.Fix = Warning, "Correct the Service's selector so that it matches the pods that it is meant for."
	case s.Spec.Owner != nil:
		f.Fix = sentence("Leave it to %s, which owns it", nameOf(*s.Spec.Owner))
	case miss.nearest.name == "" && !s.isAmongManifests():
		f.Fix += " If it is a leftover that nothing calls, it can be deleted."
	}
	if miss.nearest.name != "" {
		f.Summary = prose(f.Summary, sentence("The nearest is %s, with %s", miss.nearest.name, timeline.LabelText(miss.nearest.labels)))
	}
	return s.report(f)
}

// A mismatch is a Service's selecting nothing.
type mismatch struct {
	since    time.Time
	nearest  labelled
	edited   bool // it served until its selector was changed
	doubtful bool // pods that it selects may yet be made, or labelled
}

func (m mismatch) matters() bool { return m.edited || (m.nearest.name != "" && !m.doubtful) }

func (s service) mismatch() (mismatch, bool) {
	if !selectsPods(s.Spec) || !s.GoneAt.IsZero() {
		return mismatch{}, false
	}
	miss := mismatch{since: cmp.Or(s.CreatedAt, s.now)}
	if len(s.Levels) > 0 {
		if level := last(s.Levels); level.Ready+level.NotReady > 0 {
			return miss, false
		}
		miss.since = last(s.Levels).From
	}
	if len(s.Outages) > 0 {
		outage := last(s.Outages)
		if outage.Abandoned && !s.isLeftOver(outage) {
			return miss, false
		}
		miss.edited = slices.ContainsFunc(s.Edits(), func(edit timeline.Change) bool { return follows(outage.From, edit) })
	}
	if slices.ContainsFunc(s.judge.beside(&s.Object).selectedBy(s.Spec), func(p *timeline.Pod) bool { return p.Life.Open }) {
		return miss, false
	}
	candidates, complete := s.labelledBeside()
	if !complete || slices.ContainsFunc(candidates, func(c labelled) bool { return selects(s.Spec, c.labels) }) {
		return miss, false
	}
	miss.nearest = s.nearestMiss(candidates)
	if s.isAmongManifests() {
		if miss.nearest.name == "" {
			miss.nearest = s.unselectedManifest()
		}
		miss.doubtful = !s.isSurelyMeantFor(miss.nearest)
	}
	miss.doubtful = miss.doubtful || s.Spec.Owner != nil
	// A few unrelated pods do not show that there is none.
	if !miss.edited && miss.nearest.name == "" && !s.world.ShowsAll(observation.PodKind, &s.Object) {
		return miss, false
	}
	return miss, miss.edited || s.lasted(timeline.Since(miss.since), usualWait)
}

type labelled struct {
	name   string
	labels map[string]string
	spec   *observation.PodSpec
}

// labelledBeside returns the templates and pods that the Service could select, and false if some labels are not shown.
func (s service) labelledBeside() (candidates []labelled, complete bool) {
	near := s.judge.beside(&s.Object)
	for _, w := range near.workloads {
		if !w.GoneAt.IsZero() {
			continue
		}
		templates := workload{w, s.scene}.templates()
		for _, template := range templates {
			candidates = append(candidates, labelled{nameOf(w.Ref), template.Labels, template})
		}
		if len(templates) == 0 && w.Name == s.Name && w.Spec != nil && len(w.Pods()) == 0 {
			return nil, false // a table's row, with no pod to show its labels
		}
	}
	for _, p := range near.pods {
		if !p.Life.Open || (p.EventsOnly() && !s.reader.hidesBeginnings()) {
			continue
		}
		if p.Labels == nil && p.Partial {
			return nil, false
		}
		candidates = append(candidates, labelled{"pod " + p.Name, p.Labels, p.Spec()})
	}
	return candidates, true
}

// nearestMiss returns the candidate that is most like what the selector asks for, if any is.
func (s service) nearestMiss(candidates []labelled) labelled {
	var nearest labelled
	best := 0
	for _, c := range candidates {
		values := slices.Collect(maps.Values(c.labels))
		alike := len(pick.Where(slices.Collect(maps.Values(s.Spec.Selector)), func(wanted string) bool {
			return slices.ContainsFunc(values, func(value string) bool { return NearlyEqual(value, wanted) })
		}))
		named := slices.Contains(values, s.Name) || strings.HasSuffix(c.name, " "+s.Name)
		if named {
			alike += len(s.Spec.Selector)
		}
		// One label in common is little: all that a chart installs share its name.
		near := named || 2*alike > len(s.Spec.Selector) || (alike > 0 && (s.fitsUnserved(c) || s.lacksOnlySuffix(c)))
		if near && alike > best {
			nearest, best = c, alike
		}
	}
	return nearest
}

// lacksOnlySuffix reports whether a candidate that has no Service would match, but for what follows a value that the selector asks for.
func (s service) lacksOnlySuffix(c labelled) bool {
	for key, wanted := range s.Spec.Selector {
		if got := c.labels[key]; got != wanted && !strings.HasPrefix(got, wanted+"-") {
			return false
		}
	}
	return !s.isServed(c)
}

// fitsUnserved reports whether a candidate offers a port that the Service leads to, and has no Service.
func (s service) fitsUnserved(c labelled) bool {
	offersTarget := workingTarget(s.Spec, portsOf(c.spec)) != ""
	return offersTarget && !s.isServed(c)
}

func (s service) isServed(c labelled) bool {
	return slices.ContainsFunc(s.judge.beside(&s.Object).services, func(other *timeline.Service) bool { return selects(other.Spec, c.labels) })
}

// NearlyEqual reports whether two words differ by no more than a slip of the hand.
func NearlyEqual(a, b string) bool {
	const slip, shortest = 2, 3
	a, b = strings.ToLower(a), strings.ToLower(b)
	shared := 0
	for ; a != "" && b != "" && a[0] == b[0]; a, b = a[1:], b[1:] {
		shared++
	}
	for ; a != "" && b != "" && a[len(a)-1] == b[len(b)-1]; a, b = a[:len(a)-1], b[:len(b)-1] {
		shared++
	}
	return a+b == "" || (shared >= shortest && len(a) <= slip && len(b) <= slip)
}
