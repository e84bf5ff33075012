package backend

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/base/refusal"
	"podline/internal/observation"
	"podline/internal/query/history"
	"podline/internal/query/incident"
	"podline/internal/query/overview"
)

// sharedNode has three workloads fail together on one node, two of them in the namespace "bank".
func sharedNode(t *testing.T) (c *cluster, own, other *pod) {
	c = open(t).cluster(t)
	node := observation.Ref{Kind: observation.NodeKind, Name: "node-1"}
	at := observation.At(epoch)
	c.tell(observation.Observation{Subject: node, Node: &observation.Node{}}, observation.Observation{Subject: node, Event: &observation.Event{
		Name: "e", Type: "Warning", Reason: "SystemOOM", Message: "victim process: bank-ledger", First: at, Last: at, Count: 1,
	}})
	own, other = c.start("shop", "cart", 0), c.start("bank", "ledger", 0)
	third := c.start("bank", "vault", 0)
	c.wait(time.Hour)
	for range 3 {
		for _, p := range []*pod{own, other, third} {
			p.crash("panic: the password of " + p.ref.Namespace + " is hunter2")
		}
		c.wait(10 * time.Second)
	}
	c.summarise()
	return c, own, other
}

func TestAViewerFindsNothingOfAnotherNamespace(t *testing.T) {
	c, own, other := sharedNode(t)
	ctx, node := t.Context(), document.Subject{Kind: observation.NodeKind, Name: "node-1"}
	secret, err := c.admin.Incidents.Save(ctx, incident.Draft{Title: "bank", Request: asking(other.subject()).Request})
	must(t, err)

	everything := history.Query{Observations: true, Logs: true}
	everyStory, err := c.admin.Overview.Outlines(ctx, overview.Filter{})
	must(t, err)
	reads := map[string]func(*View) (any, error){
		"Read": func(v *View) (any, error) { return v.Overview.Read(ctx, overview.Filter{}, paging.Range{}) },
		"Pods": func(v *View) (any, error) {
			return v.Overview.Pods(ctx, overview.Filter{Node: "node-1"}, paging.Range{})
		},
		"Findings": func(v *View) (any, error) {
			return v.Overview.Findings(ctx, overview.Filter{Search: "0"}, paging.Range{})
		},
		"Overview of the healthy": func(v *View) (any, error) {
			return v.Overview.Read(ctx, overview.Filter{From: epoch, To: epoch.Add(time.Minute)}, paging.Range{})
		},
		"Outlines": func(v *View) (any, error) {
			outlines, err := v.Overview.Outlines(ctx, overview.Filter{From: epoch, To: c.now()})
			must(t, err)
			return v.Overview.Entries(ctx, overview.Filter{From: epoch, To: c.now()}, outlines)
		},
		"Entries": func(v *View) (any, error) { return v.Overview.Entries(ctx, overview.Filter{}, everyStory) },
		"Stories": func(v *View) (any, error) { return v.Overview.Stories(ctx, overview.Filter{}, paging.Range{}) },
		"Story": func(v *View) (any, error) {
			var details []*overview.Detail
			var failed error
			for _, outline := range everyStory {
				if detail, err := v.Overview.Story(ctx, outline.ID); !errors.Is(err, refusal.ErrNotFound) {
					details, failed = append(details, detail), errors.Join(failed, err)
				}
			}
			return details, failed
		},
		"Choices": func(v *View) (any, error) { return v.Overview.Choices(ctx, "") },
		"Scores": func(v *View) (any, error) {
			scores, _, err := v.Overview.Scores(ctx, overview.Filter{})
			names, namesErr := v.Overview.Names(ctx, slices.Collect(maps.Keys(scores)))
			return names, errors.Join(err, namesErr)
		},
		"List": func(v *View) (any, error) { return v.Incidents.List(ctx, paging.Range{}) },
		"Load": func(v *View) (any, error) {
			return v.History.Load(ctx, history.Query{Request: asking(own.subject()).Request, Observations: true, Logs: true})
		},
		"Stream": func(v *View) (any, error) {
			var out bytes.Buffer
			err := v.History.Stream(ctx, &out, everything)
			return out.String(), err
		},
		"WriteJSON": func(v *View) (any, error) {
			var out bytes.Buffer
			err := v.History.WriteJSON(ctx, &out, everything)
			return out.String(), err
		},
	}
	viewer := c.As(member{name: "ann", namespace: "shop"})
	for name, read := range reads {
		seen, err := read(c.admin)
		if must(t, err); !strings.Contains(pretty(t, seen), "bank") {
			t.Errorf("%s shows an administrator nothing to hide", name)
		}
		seen, err = read(viewer)
		if must(t, err); strings.Contains(pretty(t, seen), "bank") || strings.Contains(pretty(t, seen), "password") {
			t.Errorf("%s leaks: %s", name, pretty(t, seen))
		}
	}

	refusals := map[string]func() error{
		"Resolve":   func() error { _, err := viewer.History.Resolve(ctx, other.subject(), time.Time{}); return err },
		"Subscribe": func() error { _, err := viewer.Subscribe(ctx, other.subject()); return err },
		"Get":       func() error { _, err := viewer.Incidents.Get(ctx, secret.ID); return err },
		"Open":      func() error { _, err := viewer.Incidents.Open(ctx, secret.ID); return err },
		"Edit":      func() error { _, err := viewer.Incidents.Edit(ctx, secret.ID, incident.Edit{Title: "x"}); return err },
		"Delete":    func() error { return viewer.Incidents.Delete(ctx, secret.ID) },
		"Tune": func() error {
			_, err := viewer.History.Tune(ctx, document.Subject{Kind: observation.DeploymentKind, Namespace: "bank", Name: "ledger"}, nil)
			return err
		},
		"Save": func() error {
			_, err := viewer.Incidents.Save(ctx, incident.Draft{Title: "x", Request: asking(node).Request})
			return err
		},
	}
	for name, refused := range refusals {
		if err := refused(); !errors.Is(err, refusal.ErrNotFound) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	nobody := c.As(member{})
	if status, err := nobody.Status(ctx); err != nil || len(status.Clusters) > 0 {
		t.Errorf("Status: got %+v, %v", status, err)
	}

	checkedOtherwise := []string{"Status", "SavePaste", "Interest", "As", "Statuses", "Silences", "Range", "Needs", "Names", "LastRecorded"}
	for _, view := range []any{viewer, viewer.History, viewer.Overview, viewer.Incidents} {
		for method := range reflect.TypeOf(view).Methods() {
			if reads[method.Name] == nil && refusals[method.Name] == nil && !slices.Contains(checkedOtherwise, method.Name) {
				t.Errorf("%T.%s is not checked here", view, method.Name)
			}
		}
	}
}

func TestANodePageShowsOnlyTheViewersPods(t *testing.T) {
	c, _, _ := sharedNode(t)
	page, err := c.As(member{namespace: "shop", nodes: true}).History.Load(t.Context(), asking(document.Subject{Kind: observation.NodeKind, Name: "node-1"}))
	if must(t, err); page.Total != 1 || page.Pods[0].Name != "cart-0" || slices.Contains(codesOf(page.Findings), "shared-onset") {
		t.Errorf("got %d pods, with %v", page.Total, codesOf(page.Findings))
	}
}

func TestLogsTakeTheRightAndTheAsking(t *testing.T) {
	c, own, _ := sharedNode(t)
	for _, test := range []struct{ right, asked bool }{{true, true}, {true, false}, {false, true}} {
		q := asking(own.subject())
		q.Logs, q.Observations = test.asked, true
		page, err := c.As(member{namespace: "shop", logs: test.right}).History.Load(t.Context(), q)
		if must(t, err); strings.Contains(pretty(t, page), "password") != (test.right && test.asked) {
			t.Errorf("%+v: wrong", test)
		}
	}
}
