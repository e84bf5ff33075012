package backend

import (
	"bytes"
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

func TestAnObjectIsShownOnlyToWhoMayListItsKind(t *testing.T) {
	c := open(t).cluster(t)
	c.start("shop", "cart", 0)
	ledger, at := observation.Ref{Kind: "Database", Namespace: "shop", Name: "ledger"}, observation.At(epoch)
	c.tell(
		observation.Observation{Subject: ledger, State: &observation.State{Created: at, Group: "example.org", Conditions: []observation.Condition{
			{Type: "Ready", Status: "False", Reason: "BackupFailed", Message: "the ledger's bucket is gone", Since: epoch},
		}}},
		observation.Observation{Subject: ledger, Event: &observation.Event{
			Name: "e", Type: "Warning", Reason: "BackupFailed", Message: "the ledger's bucket is gone", First: at, Last: at, Count: 1,
		}})
	c.wait(time.Hour)
	c.summarise()

	ctx, shop := t.Context(), asking(document.Subject{Namespace: "shop"})
	shop.Observations = true
	_, err := c.admin.Incidents.Save(ctx, incident.Draft{Title: "ledger", Request: shop.Request})
	must(t, err)
	for name, read := range map[string]func(*View) (any, error){
		"Read":     func(v *View) (any, error) { return v.Overview.Read(ctx, overview.Filter{}, paging.Range{}) },
		"Findings": func(v *View) (any, error) { return v.Overview.Findings(ctx, overview.Filter{}, paging.Range{}) },
		"Stories":  func(v *View) (any, error) { return v.Overview.Stories(ctx, overview.Filter{}, paging.Range{}) },
		"List":     func(v *View) (any, error) { return v.Incidents.List(ctx, paging.Range{}) },
		"Load":     func(v *View) (any, error) { return v.History.Load(ctx, shop) },
		"Stream": func(v *View) (any, error) {
			var out bytes.Buffer
			err := v.History.Stream(ctx, &out, history.Query{Observations: true})
			return out.String(), err
		},
	} {
		for _, mayList := range []bool{true, false} {
			seen, err := read(c.As(member{name: "ann", namespace: "shop", logs: true, nodes: mayList}))
			if must(t, err); strings.Contains(pretty(t, seen), "ledger") != mayList {
				t.Errorf("%s shows this to someone whose right to list is %t: %s", name, mayList, pretty(t, seen))
			}
		}
	}
	byName := asking(document.Subject{Kind: ledger.Kind, Namespace: "shop", Name: "ledger"})
	byName.Observations = true
	_, err = c.As(member{name: "ann", namespace: "shop"}).History.Load(ctx, byName)
	wantRefusal(t, err, refusal.ErrNotFound, "workload")
}
