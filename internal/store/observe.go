package store

import (
	"cmp"
	"slices"

	"podline/internal/observation"
	"podline/internal/store/stored"
)

// These restate Observation.Supersedes.
const (
	upsertObservation = `INSERT INTO observations (subject, kind, series, sequence, at, body) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (subject, kind, series, sequence) DO UPDATE SET at = excluded.at, body = excluded.body `
	keepFirst   = upsertObservation + `WHERE excluded.at < observations.at`
	keepLongest = upsertObservation + `WHERE excluded.at > observations.at`
)

// observeAll stores each subject's rows together, since they share pages.
func (w *writer) observeAll(rows []row) error {
	type entry struct {
		subject *known
		id      stored.ID
		index   int
	}
	entries := make([]entry, len(rows))
	for i := range rows {
		subject, err := w.seek(rows[i].identity, rows[i].Cluster, rows[i].Subject)
		if err != nil {
			return err
		}
		entries[i] = entry{subject: subject, index: i}
	}
	if err := w.tx.settle(); err != nil {
		return err
	}
	for i := range entries {
		entries[i].id = entries[i].subject.ID
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.id, b.id), a.index-b.index) })
	for _, e := range entries {
		if err := w.observe(e.subject, &rows[e.index]); err != nil {
			return err
		}
	}
	return w.tx.settle()
}

func (w *writer) observe(subject *known, r *row) error {
	admitted, err := w.guard.admits(w, subject, r)
	if err != nil || !admitted {
		return err
	}
	statement := keepFirst
	switch r.Kind {
	case observation.KindPodSpec, observation.KindPodStatus:
		if err := w.rename(subject, r.Subject.Name); err != nil {
			return err
		}
	case observation.KindSeries:
		return w.addSeries(subject, r)
	case observation.KindProbeCount, observation.KindCoverage, observation.KindUsage:
		statement = keepLongest
	default:
	}
	body, err := r.bodyUnder(subject.name)
	if err != nil {
		return err
	}
	noteAdded := func() error {
		subject.changed = subject.changed || r.Kind != observation.KindCoverage
		subject.alarm = subject.alarm.Then(r.alarm)
		subject.stale = subject.stale || r.stales
		subject.restated = subject.restated || r.restates
		return w.link(subject, r)
	}
	return w.ifChanged(noteAdded, statement, int64(subject.ID), int64(r.Kind), r.series, r.Sequence, r.At, body)
}

// link records how an observation ties its subject to others.
func (w *writer) link(subject *known, r *row) error {
	isPod := r.Subject.Kind == observation.PodKind
	switch {
	case r.place != nil:
		return w.place(subject, r.place)
	case r.Kind == observation.KindGone && isPod:
		return w.exec(`UPDATE subjects SET gone = ? WHERE id = ?`, max(1, r.At), int64(subject.ID))
	case r.Kind == observation.KindEndpoint && isPod:
		ref := observation.Ref{Kind: observation.ServiceKind, Namespace: r.Subject.Namespace, Name: r.service}
		service, err := w.subject(r.Cluster, ref)
		if err != nil {
			return err
		}
		service.changed = true
		if subject.listedBy == service.ID {
			return nil
		}
		subject.listedBy = service.ID
		return w.exec(`INSERT INTO members (service, pod) VALUES (?, ?) ON CONFLICT DO NOTHING`, int64(service.ID), int64(subject.ID))
	}
	return nil
}

// place records a subject's owner and node. Neither is ever unset: a later
// observation that lacks one is a fragment, or of an orphan that is best shown
// where it came from.
func (w *writer) place(subject *known, p *place) error {
	if p.owner != nil {
		found, err := w.subject(subject.Cluster, ownerRef(subject.Namespace, *p.owner))
		if err != nil {
			return err
		}
		subject.Owner = found.ID
	}
	if p.node != "" {
		found, err := w.subject(subject.Cluster, observation.Ref{Kind: observation.NodeKind, Name: p.node})
		if err != nil {
			return err
		}
		subject.Node = found.ID
	}
	return w.exec(`UPDATE subjects SET owner = nullif(?, 0), node = nullif(?, 0), created = greatest(created, ?, 1) WHERE id = ?`,
		int64(subject.Owner), int64(subject.Node), millis(p.created), int64(subject.ID))
}
