package history

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/diagnose"
	"podline/internal/document"
	"podline/internal/observation"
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
			p.runOutOfMemory()
			p.log("password of " + p.ref.Namespace)
		}
		c.wait(10 * time.Second)
	}
	c.summarise()
	return c, own, other
}

func TestAViewerFindsNothingOfAnotherNamespace(t *testing.T) {
	c, own, other := sharedNode(t)
	ctx, node := t.Context(), document.Subject{Kind: observation.NodeKind, Name: "node-1"}
	secret, err := c.admin.SaveIncident(ctx, Draft{Title: "bank", Request: asking(other.subject()).Request})
	must(t, err)

	everything := Query{Observations: true, Logs: true}
	reads := map[string]func(*View) (any, error){
		"Overview": func(v *View) (any, error) { return v.Overview(ctx, Filter{}, Paging{}) },
		"Pods":     func(v *View) (any, error) { return v.Pods(ctx, Filter{Node: "node-1"}, Paging{}) },
		"Findings": func(v *View) (any, error) { return v.Findings(ctx, Filter{Search: "0"}, Paging{}) },
		"Overview of the healthy": func(v *View) (any, error) {
			return v.Overview(ctx, Filter{From: epoch, To: epoch.Add(time.Minute)}, Paging{})
		},
		"Choices":   func(v *View) (any, error) { return v.Choices(ctx, "") },
		"Incidents": func(v *View) (any, error) { return v.Incidents(ctx, Paging{}) },
		"Load": func(v *View) (any, error) {
			return v.Load(ctx, Query{Request: asking(own.subject()).Request, Observations: true, Logs: true})
		},
		"WriteJSON": func(v *View) (any, error) {
			var out bytes.Buffer
			err := v.WriteJSON(ctx, &out, everything)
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
		"Resolve":         func() error { _, err := viewer.Resolve(ctx, other.subject(), time.Time{}); return err },
		"Subscribe":       func() error { _, err := viewer.Subscribe(ctx, other.subject()); return err },
		"Incident":        func() error { _, err := viewer.Incident(ctx, secret.ID); return err },
		"OpenIncident":    func() error { _, err := viewer.OpenIncident(ctx, secret.ID); return err },
		"RetitleIncident": func() error { _, err := viewer.RetitleIncident(ctx, secret.ID, "x", nil); return err },
		"DeleteIncident":  func() error { return viewer.DeleteIncident(ctx, secret.ID) },
		"SaveIncident": func() error {
			_, err := viewer.SaveIncident(ctx, Draft{Title: "x", Request: asking(node).Request})
			return err
		},
	}
	for name, refused := range refusals {
		if err := refused(); !errors.Is(err, ErrNotFound) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	nobody := c.As(member{})
	if status, err := nobody.Status(ctx); err != nil || len(status.Clusters) > 0 {
		t.Errorf("Status: got %+v, %v", status, err)
	}

	for method := range reflect.TypeFor[*View]().Methods() {
		if reads[method.Name] == nil && refusals[method.Name] == nil && !slices.Contains([]string{"Status", "SavePaste"}, method.Name) {
			t.Errorf("View.%s is not checked here", method.Name)
		}
	}
}

func TestANodePageShowsOnlyTheViewersPods(t *testing.T) {
	c, _, _ := sharedNode(t)
	page, err := c.As(member{namespace: "shop", nodes: true}).Load(t.Context(), asking(document.Subject{Kind: observation.NodeKind, Name: "node-1"}))
	if must(t, err); page.Total != 1 || page.Pods[0].Name != "cart-0" || slices.Contains(codesOf(page.Findings), diagnose.SharedOnsetCode) {
		t.Errorf("got %d pods, with %v", page.Total, codesOf(page.Findings))
	}
}

func TestLogsTakeTheRightAndTheAsking(t *testing.T) {
	c, own, _ := sharedNode(t)
	for _, test := range []struct{ right, asked bool }{{true, true}, {true, false}, {false, true}} {
		q := asking(own.subject())
		q.Logs, q.Observations = test.asked, true
		page, err := c.As(member{namespace: "shop", logs: test.right}).Load(t.Context(), q)
		if must(t, err); strings.Contains(pretty(t, page), "password") != (test.right && test.asked) {
			t.Errorf("%+v: wrong", test)
		}
	}
}
