package history

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"strings"

	"podline/internal/analysis/document"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/gather"
)

var (
	// unstreamed is the largest document that WriteJSON makes in one piece.
	unstreamed = gather.Budget{Pods: 500, Observations: 20_000}

	// loosePods is how many pods without a workload go in one part.
	loosePods = gather.Budget{Pods: 100, Observations: 5000}
)

// WriteJSON writes the document that answers a query, however large. A large
// one is derived a workload at a time, so that memory is bounded by the largest;
// its findings are then in order within each workload only. A refusal comes
// before anything has been written.
func (v *View) WriteJSON(ctx context.Context, w io.Writer, q Query) error {
	p, err := v.plan(ctx, q)
	if err != nil {
		return err
	}
	if q.Paging.Limit == 0 && !gather.New(ctx, v.store).Fits(unstreamed, p.shown) {
		return p.stream(ctx, w)
	}
	page, err := p.load(ctx)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(page.Document)
}

// Stream writes the document that answers a query a workload at a time, however small it is.
func (v *View) Stream(ctx context.Context, w io.Writer, q Query) error {
	p, err := v.plan(ctx, q)
	if err != nil {
		return err
	}
	return p.stream(ctx, w)
}

// A part is an object with those of its pods that the document has, or some pods that have no workload.
type part struct {
	object *stored.Subject
	pods   []stored.ID
}

func (p *plan) stream(ctx context.Context, w io.Writer) (err error) {
	inScopes, err := p.scopeObjects(ctx, p.selection)
	if err != nil {
		return err
	}
	asked := slices.DeleteFunc(slices.Concat(p.objects, inScopes), func(s stored.Subject) bool { return s.Owner != 0 })
	parts, err := p.parts(ctx, asked)
	if err != nil {
		return err
	}
	out := newJoiner(w, p.store.Folder(), asked)
	defer func() { err = cmp.Or(err, out.close()) }()
	sent := map[stored.ID]gather.Depth{}
	for _, part := range parts {
		doc, err := p.derivePart(ctx, part, sent)
		if err != nil {
			return err
		}
		if err := out.add(doc, part.object); err != nil {
			return err
		}
	}
	rest := &document.Document{Format: document.Format, Request: p.request}
	rest.Now, rest.Relative = p.now, observation.IsRelative(p.now)
	rest.Explain(nil) // for the verdict on a document with nothing in it
	return out.finish(rest)
}

// parts divides the document, in an order that does not depend on the database.
func (p *plan) parts(ctx context.Context, asked []stored.Subject) ([]part, error) {
	podsOf := map[stored.ID][]stored.ID{}
	for _, s := range asked {
		podsOf[s.ID] = nil
	}
	isShown := setOf(p.shown)
	loose := slices.DeleteFunc(stored.IDs(p.namedPods), func(pod stored.ID) bool { return isShown[pod] })
	for _, pod := range p.inRange {
		if pod.Workload == 0 || pod.Workload == pod.ID {
			loose = append(loose, pod.ID)
		} else {
			podsOf[pod.Workload] = append(podsOf[pod.Workload], pod.ID)
		}
	}
	g := gather.New(ctx, p.store)
	objects := g.Subjects(slices.Collect(maps.Keys(podsOf)))
	slices.SortFunc(objects, func(a, b stored.Subject) int {
		return cmp.Or(strings.Compare(a.Cluster, b.Cluster), strings.Compare(a.Namespace, b.Namespace),
			strings.Compare(a.Name, b.Name), strings.Compare(a.Kind, b.Kind))
	})
	var parts []part
	for i := range objects {
		parts = append(parts, part{&objects[i], podsOf[objects[i].ID]})
	}
	for len(loose) > 0 {
		n := max(g.Affords(loosePods, loose), 1)
		parts = append(parts, part{pods: loose[:n]})
		loose = loose[n:]
	}
	return parts, g.Err()
}

// derivePart returns a part's document. Of the observations it has those that have not been sent, and notes that they now are.
func (p *plan) derivePart(ctx context.Context, part part, sent map[stored.ID]gather.Depth) (*document.Document, error) {
	g := gather.New(ctx, p.store)
	piece := &plan{
		View: p.View, selection: &selection{request: p.request},
		query: Query{Logs: p.query.Logs}, clock: p.clock, now: p.now,
	}
	switch {
	case part.object == nil:
		piece.namedPods = g.Subjects(part.pods)
	case part.object.Kind == observation.NodeKind:
		piece.objects = []stored.Subject{*part.object}
	default:
		piece.objects = []stored.Subject{*part.object}
		piece.members = g.Members(*part.object)
		piece.inRange = livingIn(piece.members, p.request.Span())
		piece.shown, piece.total = part.pods, len(piece.inRange)
	}
	d, err := piece.derive(ctx, g)
	if err != nil {
		return nil, err
	}
	if err := piece.explain(ctx, d, false); err != nil {
		return nil, err
	}
	if p.query.Observations {
		g.Judge(slices.Concat(piece.objects, piece.namedPods, g.Subjects(piece.shown)), p.now)
		d.Observations = p.exportable(ctx, g, d, func(r *gather.Record) bool {
			isNew := r.Depth > sent[r.ID]
			sent[r.ID] = max(sent[r.ID], r.Depth)
			return isNew
		})
	}
	return d.Document, piece.addVitals(ctx, g, d, p.query.Observations)
}
