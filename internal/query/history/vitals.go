package history

import (
	"context"

	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
	"podline/internal/summary/gather"
)

// mostDrawn is how many pods a document can have, and still draw each with its vitals.
const mostDrawn = 3

// addVitals reads the lines of the draft's pods, if they are to be drawn or exported. An export gets them as observations too.
func (p *plan) addVitals(ctx context.Context, g *gather.Gatherer, d *draft, exported bool) error {
	if len(d.Pods) == 0 || (len(d.Pods) > mostDrawn && !exported) {
		return nil
	}
	subjects := append(g.Subjects(p.shown), p.namedPods...)
	found, err := p.store.Series(ctx, stored.IDs(subjects), p.request.From, p.request.To)
	if err != nil {
		return err
	}
	ids := map[stored.Object]stored.ID{}
	for _, s := range subjects {
		ids[s.Object().Identity()] = s.ID
	}
	for _, pod := range d.Pods {
		pod.Vitals = timeline.JoinVitals(found[ids[identityOf(&pod.Object)]], p.request.Span())
		if !exported {
			continue
		}
		for i, series := range pod.Vitals {
			d.Observations = append(d.Observations, observation.Observation{
				Cluster: pod.Cluster, Subject: pod.Ref, Seen: observation.At(series.Lines[0].Points[0].At), Series: &pod.Vitals[i],
			})
		}
	}
	return nil
}
