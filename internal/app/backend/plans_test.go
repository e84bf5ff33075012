package backend

import (
	"context"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/observation"
	"podline/internal/query/incident"
	"podline/internal/query/overview"
	"podline/internal/store"
	"podline/internal/store/stored"
	"podline/internal/store/storetest"
)

// mayScan matches what a page may read all of: tables with a row for each
// namespace, watch or cluster, the summariser's queue, the pods that are unready now, a query's own lists, and
// the search index when it is given words to match.
var mayScan = regexp.MustCompile(`^SCAN (scopes|cursors|imports|pruned|dirty|owners|matches|pods USING INDEX pods_unready|workloads USING (COVERING )?INDEX workloads_idle|s USING INDEX subjects_with_coverage|(some_unready|pod|capped|times|placed|selected|latest|due|kinds|revisions|earlier|later|found|owned|lines|cuts)$|CONSTANT ROW|\(subquery-\d+\)|(json_each|pod|asked|found|unready) VIRTUAL TABLE|search VIRTUAL TABLE INDEX [2-9])`)

func TestNoPageScansATableThatGrowsWithHistory(t *testing.T) {
	in := recording(t, "ordinary")
	mute := stored.Mute{Code: "app-crash", Selector: labels.SelectorFromSet(labels.Set{"app": "x"})}
	f := openAt(t, storetest.File(t), store.Options{}, mute).with(t, in).with(t, readFile(t, "../../../test/pastes/case1.txt"))
	whole := document.Derive(in.observations, in.now)

	plans, err := f.store.Plans(t.Context(), func(ctx context.Context) {
		visitEveryPage(ctx, t, f.admin, whole)
		visitEveryPage(ctx, t, f.As(member{namespace: whole.Pods[0].Namespace, nodes: true}), whole)
	})
	if must(t, err); len(plans) < 60 {
		t.Errorf("only %d queries were seen", len(plans))
	}
	for query, steps := range plans {
		for _, step := range steps {
			if strings.HasPrefix(step, "SCAN") && !mayScan.MatchString(step) || strings.Contains(step, "AUTOMATIC") {
				t.Errorf("%s\n\tin: %s", step, query)
			}
		}
	}
}

func visitEveryPage(ctx context.Context, t *testing.T, v *View, whole *document.Document) {
	check := func(_ any, err error) { t.Helper(); must(t, err) }
	pod := whole.Pods[0]
	subjects := []document.Subject{{Namespace: pod.Namespace}, named(&whole.Workloads[0].Object), named(&whole.Nodes[0].Object)}
	for _, p := range whole.Pods {
		if p == pod || p.Departure != nil {
			subjects = append(subjects, named(&p.Object))
		}
	}
	for _, s := range whole.Services {
		subjects = append(subjects, named(&s.Object))
	}
	for _, subject := range subjects {
		q := asking(subject)
		q.Paging.Limit, q.Observations = 2, true
		check(nil, v.History.WriteJSON(ctx, io.Discard, q))
		check(v.Subscribe(ctx, subject))
	}
	for _, filter := range []overview.Filter{
		{}, {Namespace: pod.Namespace}, {Node: pod.Node}, {Selector: "app=x"}, {Selector: "app,!x,y notin (z),n>1"}, {Search: "c"}, {Search: "liveness failed"},
		{Code: "liveness-kill"}, {Code: "shared-onset"}, {Severity: diagnose.Info}, {From: whole.Now.Add(-14 * 24 * time.Hour)},
	} {
		check(v.Overview.Read(ctx, filter, paging.Range{}))
		check(v.Overview.Pods(ctx, filter, paging.Range{}))
		check(v.Overview.Findings(ctx, filter, paging.Range{}))
	}
	check(v.Status(ctx))
	check(v.Overview.Choices(ctx, ""))
	check(v.History.Resolve(ctx, document.Subject{Kind: observation.PodKind, Namespace: pod.Namespace, Name: "long-gone"}, time.Time{}))
	saved, err := v.Incidents.Save(ctx, incident.Draft{Title: "t", Request: asking(named(&pod.Object)).Request})
	must(t, err)
	check(v.Incidents.Open(ctx, saved.ID))
	check(v.Incidents.List(ctx, paging.Range{}))
}
