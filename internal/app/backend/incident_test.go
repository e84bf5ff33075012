package backend

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/base/paging"
	"podline/internal/base/refusal"
	"podline/internal/observation"
	"podline/internal/query/incident"
	"podline/internal/store"
	"podline/internal/store/retention"
	"podline/internal/store/storetest"
)

func TestAnIncidentOutlivesAllHistory(t *testing.T) {
	in := recording(t, "cases")
	f := open(t).with(t, in)
	whole := document.Derive(in.observations, in.now)
	rolled := whole.Pods[slices.IndexFunc(whole.Pods, func(p *timeline.Pod) bool { return strings.HasPrefix(p.Name, "rollout-blind") })]
	q := asking(named(&rolled.Object), named(&whole.Pods[0].Object))
	want := f.export(t, q)
	saved, err := f.admin.Incidents.Save(t.Context(), incident.Draft{Title: " Checkout <down> ", Request: q.Request})
	must(t, err)

	f.set(epoch.Add(retention.Default - time.Hour))
	must(t, retention.NewPruner(f.store, retention.Default).Prune(t.Context()))
	same(t, "the import, within its retention,", string(f.export(t, q)), string(want))
	for range 4 { // pods go first, then what they referred to
		f.set(f.store.Now().Add(24 * time.Hour))
		must(t, retention.NewPruner(f.store, retention.Default).Prune(t.Context()))
	}
	must(t, retention.NewPruner(f.store, retention.Default).Tidy(t.Context()))
	if left, err := f.store.Scopes(t.Context()); err != nil || len(left) > 0 {
		t.Fatalf("history is left in %v, %v", left, err)
	}
	must(t, f.store.Close())

	frozen, err := openAt(t, f.path, store.Options{}).admin.Incidents.Open(t.Context(), saved.ID)
	if must(t, err); !bytes.Equal(frozen.JSON, want) || frozen.Title != "Checkout <down>" || frozen.Author != "admin" || !frozen.SavedAt.Equal(epoch) {
		t.Errorf("it has changed: %+v", frozen.Incident)
	}
	stood, err := frozen.Document()
	must(t, err)
	again, err := frozen.AnalyseAgain()
	must(t, err)
	same(t, "analysed again, it", again, stood)
}

func TestABadIncidentNamesItsFieldAndStoresNothing(t *testing.T) {
	c := open(t).cluster(t)
	about := asking(c.start("shop", "cart", 0).subject()).Request
	ranged := func(from, to time.Time) document.Request {
		return document.Request{Subjects: about.Subjects, From: from, To: to}
	}
	for _, test := range []struct {
		draft incident.Draft
		kind  error
		field string
	}{
		{incident.Draft{Title: " ", Request: about}, refusal.ErrInvalid, "title"},
		{incident.Draft{Title: strings.Repeat("é", incident.MaxTitle+1), Request: about}, refusal.ErrInvalid, "title"},
		{incident.Draft{Title: "two\nlines", Request: about}, refusal.ErrInvalid, "title"},
		{incident.Draft{Title: "t", Note: strings.Repeat("n", incident.MaxNote+1), Request: about}, refusal.ErrInvalid, "note"},
		{incident.Draft{Title: "t"}, refusal.ErrInvalid, "namespace"},
		{incident.Draft{Title: "t", Request: ranged(epoch, epoch)}, refusal.ErrInvalid, "to"},
		{incident.Draft{Title: "t", Request: ranged(epoch.Add(-2*time.Hour), epoch.Add(-time.Hour))}, refusal.ErrInvalid, "from"},
		{incident.Draft{Title: "t", Request: asking(document.Subject{Namespace: "nowhere"}).Request}, refusal.ErrNotFound, "namespace"},
		{incident.Draft{Title: "t", Request: asking(document.Subject{Kind: observation.PodKind, Namespace: "shop", Name: "x"}).Request}, refusal.ErrNotFound, "pod"},
	} {
		_, err := c.admin.Incidents.Save(t.Context(), test.draft)
		wantRefusal(t, err, test.kind, test.field)
	}
	if list, err := c.admin.Incidents.List(t.Context(), paging.Range{}); err != nil || list.Total > 0 {
		t.Errorf("stored %+v, %v", list, err)
	}
}

func TestTheQuotaRefusesUntilAnIncidentIsDeleted(t *testing.T) {
	c := openAt(t, storetest.Address(t), store.Options{IncidentQuota: 5000}).cluster(t)
	draft := incident.Draft{Title: "t", Note: strings.Repeat("n", 2000), Request: asking(c.start("shop", "cart", 0).subject()).Request}
	first, err := c.admin.Incidents.Save(t.Context(), draft)
	must(t, err)
	_, err = c.admin.Incidents.Save(t.Context(), draft)
	wantRefusal(t, err, refusal.ErrTooLarge, "")
	must(t, c.admin.Incidents.Delete(t.Context(), first.ID))
	_, err = c.admin.Incidents.Save(t.Context(), draft)
	must(t, err)
}

func TestOnlyItsAuthorOrAnAdministratorChangesAnIncident(t *testing.T) {
	c, own, _ := sharedNode(t)
	ctx := t.Context()
	ann, bob := c.As(member{name: "ann", namespace: "shop", logs: true}), c.As(member{name: "bob", namespace: "shop"})
	saved, err := ann.Incidents.Save(ctx, incident.Draft{Title: "t", Note: "kept", Request: asking(own.subject()).Request})
	must(t, err)
	wantRefusal(t, bob.Incidents.Delete(ctx, saved.ID), refusal.ErrForbidden, "")
	_, err = ann.Incidents.Edit(ctx, saved.ID, incident.Edit{Title: "better"})
	must(t, err)
	if seen, err := bob.Incidents.Get(ctx, saved.ID); err != nil || seen.Title != "better" || seen.Note != "kept" || seen.MayChange {
		t.Errorf("got %+v, %v", seen, err)
	}
	must(t, c.admin.Incidents.Delete(ctx, saved.ID))
	_, err = bob.Incidents.Open(ctx, saved.ID)
	wantRefusal(t, err, refusal.ErrGone, "id")

	withLogs, err := ann.Incidents.Save(ctx, incident.Draft{Title: "t", Request: asking(own.subject()).Request, Logs: true})
	must(t, err)
	_, err = bob.Incidents.Get(ctx, withLogs.ID)
	wantRefusal(t, err, refusal.ErrNotFound, "id")
}

func TestAPastedIncidentIsForWhoeverHasItsLink(t *testing.T) {
	f, in := open(t), readFile(t, "../../../test/pastes/case3.txt")
	saved, err := f.As(member{name: "ann"}).Incidents.SavePaste(t.Context(), incident.Draft{Title: "t"}, in.observations, in.now)
	must(t, err)
	bob := f.As(member{name: "bob"})
	frozen, err := bob.Incidents.Open(t.Context(), saved.ID)
	must(t, err)
	again, err := frozen.AnalyseAgain()
	must(t, err)
	same(t, "the paste", again, document.Derive(in.observations, in.now))
	if list, err := bob.Incidents.List(t.Context(), paging.Range{}); err != nil || list.Total > 0 {
		t.Errorf("it is listed for others: %+v, %v", list, err)
	}
}

func TestASavedExportKeepsItsWorkloadsFindings(t *testing.T) {
	f, in := open(t), recording(t, "cases")
	whole := document.Derive(in.observations, in.now)
	outage := whole.Findings[slices.IndexFunc(whole.Findings, func(f diagnose.Finding) bool { return f.Code == "rollout-without-readiness" })]
	pod := outage.Related[0]
	draft := incident.Draft{Title: "t", Request: asking(document.Subject{Kind: pod.Kind, Namespace: pod.Namespace, Name: pod.Name}).Request}
	saved, err := f.As(access.Unrestricted("")).Incidents.SavePaste(t.Context(), draft, in.observations, in.now)
	must(t, err)
	same(t, "its headline", saved.Headline, outage.Headline())
}

func TestADoubleClickSavesOneIncident(t *testing.T) {
	c := troubledShop(t)
	draft := incident.Draft{Title: "Cart", Token: "from the form", Request: asking(document.Subject{Namespace: "shop"}).Request}
	for _, token := range []string{draft.Token, draft.Token, "from another form"} {
		draft.Token = token
		_, err := c.admin.Incidents.Save(t.Context(), draft)
		must(t, err)
	}
	list, err := c.admin.Incidents.List(t.Context(), paging.Range{})
	if must(t, err); list.Total != 2 {
		t.Errorf("%d incidents from two forms", list.Total)
	}
}

func TestAStaleEditOverwritesNothing(t *testing.T) {
	incidents := troubledShop(t).admin.Incidents
	saved, err := incidents.Save(t.Context(), incident.Draft{Title: "Cart", Request: asking(document.Subject{Namespace: "shop"}).Request})
	must(t, err)
	_, err = incidents.Edit(t.Context(), saved.ID, incident.Edit{Title: "Cart", Note: new("first"), Revision: saved.Revision})
	must(t, err)
	_, err = incidents.Edit(t.Context(), saved.ID, incident.Edit{Title: "Cart", Note: new("second"), Revision: saved.Revision})
	wantRefusal(t, err, refusal.ErrConflict, "revision")
	current, err := incidents.Get(t.Context(), saved.ID)
	if must(t, err); current.Note != "first" {
		t.Errorf("the note is %q", current.Note)
	}
}

func TestAnIncidentLeadsWithItsOwnSubject(t *testing.T) {
	c := troubledShop(t)
	own := document.Subject{Kind: observation.PodKind, Namespace: "shop", Name: "cart-0"}
	draft := incident.Draft{Title: "Cart", Request: asking(own).Request}
	alone, err := c.admin.Incidents.Save(t.Context(), draft)
	must(t, err)
	draft.Subjects = append(draft.Subjects, document.Subject{Kind: observation.NodeKind, Name: "node-1"})
	withNode, err := c.admin.Incidents.Save(t.Context(), draft)
	if must(t, err); withNode.Headline != alone.Headline || alone.Headline == "" {
		t.Errorf("with its node it says %q, and alone %q", withNode.Headline, alone.Headline)
	}
}
