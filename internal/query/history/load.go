package history

import (
	"context"
	"time"

	"podline/internal/analysis/document"
	"podline/internal/base/paging"
	"podline/internal/base/refusal"
	"podline/internal/store/stored"
	"podline/internal/summary/gather"
)

// A Query asks for a timeline document.
type Query struct {
	document.Request

	// Newest settles what a subject leaves open, as a page does: the newest pod
	// that had a name in the range, and one cluster. The document's Request says which.
	Newest bool

	// Observations adds those behind the document. Logs adds the captured logs
	// that the viewer may read.
	Observations, Logs bool

	// Paging selects among the pods of workloads, Services, nodes and namespaces:
	// the troubled first, then those still present, then the newest. With no
	// Limit the document has them all, or is refused with ErrTooLarge.
	Paging paging.Range
}

// A Page is a document, and what its page says besides.
type Page struct {
	*document.Document

	// Total is how many pods the range has, on all pages. AtLeast is set if it has more, which were not counted.
	Total   int
	AtLeast bool

	// Namesakes lists the pods that have had the name of a pod that was asked
	// for, itself included, newest first.
	Namesakes []Namesake
}

// A Namesake is one of the pods that have had a name.
type Namesake struct {
	document.Subject
	CreatedAt, GoneAt time.Time
}

// onePiece is the largest document that is made in one piece.
var onePiece = gather.Budget{Pods: 5000, Observations: MaxObservations}

// Load returns the document that answers a query. A finding in it does not
// depend on the range or on what else was asked for.
func (v *View) Load(ctx context.Context, q Query) (*Page, error) {
	p, err := v.plan(ctx, q)
	if err != nil {
		return nil, err
	}
	return p.load(ctx)
}

func (p *plan) load(ctx context.Context) (*Page, error) {
	g := gather.New(ctx, p.store)
	if !p.query.Observations {
		g.ForDrawing(stored.Period{From: p.request.From, To: p.request.To})
	}
	isPaged := p.query.Paging.Limit > 0
	if !isPaged && !g.Fits(onePiece, p.shown) && g.Err() == nil {
		return nil, refusal.New(refusal.ErrTooLarge, "",
			"this would take %d pods, and the limit is %d pods or %d observations; narrow it to one workload or pod, or to a shorter range",
			len(p.shown), onePiece.Pods, onePiece.Observations)
	}
	d, err := p.derive(ctx, g)
	if err != nil {
		return nil, err
	}
	if err := p.explain(ctx, d, !d.IsOnlyPods()); err != nil {
		return nil, err
	}
	if p.query.Observations {
		if err := p.gatherRelatives(ctx, g, d); err != nil {
			return nil, err
		}
		d.Observations = p.exportable(ctx, g, d, func(*gather.Record) bool { return true })
	}
	if err := p.addVitals(ctx, g, d, p.query.Observations); err != nil {
		return nil, err
	}

	page := &Page{Document: d.Document, Total: len(d.Pods), Namesakes: namesakesOf(p.namesakes)}
	if isPaged && len(p.members) > 0 {
		page.Total, page.AtLeast = p.total+len(p.namedPods), p.total == stored.MostCounted
	}
	return page, g.Err()
}

func namesakesOf(pods []stored.Subject) []Namesake {
	var namesakes []Namesake
	for _, pod := range pods {
		if pod.Created.IsZero() {
			continue
		}
		namesake := Namesake{Subject: subjectOf(&pod), GoneAt: pod.Gone}
		// The store gives a token time to a spec without one.
		if pod.Created.UnixMilli() != 1 {
			namesake.CreatedAt = pod.Created
		}
		namesakes = append(namesakes, namesake)
	}
	return namesakes
}
