package store

import (
	"errors"
	"maps"
	"slices"

	"podline/internal/store/stored"
)

// facets are the columns that the overview filters by.
type facets struct{ scope, workload, node, labels int64 }

// podKeys are the other columns of a pod that are indexed.
type podKeys struct{ owner, first, last, severity int64 }

// lastSummary is what a subject's last summary left behind.
type lastSummary struct {
	facets
	podKeys
	subject stored.ID
	text    string
	section section

	isWorkload, hasEpisodes, hasCounts, hasDependencies, hasNames bool
}

func (w *writer) lastSummaries(subjects []stored.ID) (map[stored.ID]lastSummary, error) {
	fields := func(l *lastSummary) []any {
		return []any{
			(*int64)(&l.subject), &l.scope, &l.workload, &l.node, &l.labels, &l.owner, &l.first, &l.last, &l.severity,
			&l.text, (*int64)(&l.section), &l.isWorkload, &l.hasEpisodes, &l.hasCounts, &l.hasDependencies, &l.hasNames,
		}
	}
	found, err := all(w.ctx, w.tx, fields, `SELECT s.id, s.scope, coalesce(p.workload, 0), coalesce(p.node, 0), coalesce(p.labels, 0),
			coalesce(p.owner, 0), coalesce(p.first, 0), coalesce(p.last, 0), coalesce(p.severity, 0),
			coalesce(t.text, ''), coalesce(t.shelf, 0),
			s.kind != 'Pod' AND EXISTS (SELECT 1 FROM workloads WHERE subject = s.id),
			EXISTS (SELECT 1 FROM episodes WHERE subject = s.id),
			EXISTS (SELECT 1 FROM counts WHERE subject = s.id),
			EXISTS (SELECT 1 FROM dependents WHERE subject = s.id),
			s.kind != 'Pod' AND EXISTS (SELECT 1 FROM names WHERE subject = s.id)
		FROM subjects s LEFT JOIN pods p ON p.subject = s.id LEFT JOIN `+w.dialect.texts+` t ON t.docid = s.id WHERE s.id`+inList,
		numbers(subjects))
	byID := make(map[stored.ID]lastSummary, len(found))
	for _, last := range found {
		byID[last.subject] = last
	}
	return byID, err
}

// saveSummaries returns the workload of each that is a pod's, and zero for the others.
func (w *writer) saveSummaries(summaries []stored.Summary) ([]stored.ID, error) {
	subjects := make([]stored.ID, len(summaries))
	for i := range summaries {
		subjects[i] = summaries[i].ID
	}
	before, err := w.lastSummaries(subjects)
	if err != nil {
		return nil, err
	}
	w.labelled, w.lives = map[int64]bool{}, map[int64]workloadLife{}
	workloads := make([]stored.ID, len(summaries))
	for i := range summaries {
		s := &summaries[i]
		old, exists := before[s.ID] // or else it was pruned meanwhile
		if exists && !s.Failed {
			if workloads[i], err = w.saveSummary(s, old); err != nil {
				return nil, err
			}
		}
		if err := w.markClean(s); err != nil {
			return nil, err
		}
		if s.Pod == nil {
			workloads[i] = 0
		}
	}
	return workloads, w.saveLives()
}

// saveSummary returns the ID of the summary's workload.
func (w *writer) saveSummary(s *stored.Summary, old lastSummary) (stored.ID, error) {
	workload := s.ID
	if s.Workload != s.Ref {
		// This adds a Deployment that is known only from its pods' names.
		found, err := w.subject(s.Cluster, s.Workload)
		if err != nil {
			return 0, err
		}
		workload = found.ID
	}
	now := facets{scope: old.scope, workload: int64(workload), node: int64(s.Node), labels: labelsKey(s.Cluster, s.Labels)}
	parts := []func(*stored.Summary, lastSummary, facets) error{
		w.saveLabels, w.savePod, w.saveWorkload, w.saveEpisodes, w.savePasts, w.saveDependencies, w.saveNames, w.saveCounts, w.saveText,
	}
	for _, save := range parts {
		if err := save(s, old, now); err != nil {
			return 0, err
		}
	}
	w.news.Changes = append(w.news.Changes, stored.Change{
		ID: s.ID, Cluster: s.Cluster, Namespace: s.Namespace, Owner: workload, Node: s.Node, Summary: true,
	})
	return workload, nil
}

func worstSeverity(episodes []stored.WholeEpisode) int64 {
	worst := 0
	for i := range episodes {
		worst = max(worst, episodes[i].Rated)
	}
	return int64(worst)
}

// labelsKey differs by cluster, so that the recorders of two never wait for each other's rows.
func labelsKey(cluster string, labels map[string]string) int64 {
	parts := []string{cluster}
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		parts = append(parts, key, labels[key])
	}
	return hash(parts...)
}

func (w *writer) saveLabels(s *stored.Summary, old lastSummary, now facets) error {
	isListed := s.Pod != nil || s.Life != nil || len(s.Episodes) > 0
	if now.labels == old.labels || !isListed || len(s.Labels) == 0 || w.labelled[now.labels] {
		return nil
	}
	w.labelled[now.labels] = true
	const insert = `INSERT INTO labels (key, value, labels) VALUES (?, ?, ?) ON CONFLICT DO NOTHING`
	argsOf := func(key string) []any { return []any{indexable(key), indexable(s.Labels[key]), now.labels} }
	keys := slices.Collect(maps.Keys(s.Labels))
	insertTheRest := func() (err error) {
		for _, key := range keys[1:] {
			err = errors.Join(err, w.exec(insert, argsOf(key)...))
		}
		return err
	}
	// A set is stored whole, or not at all.
	return w.ifChanged(insertTheRest, insert, argsOf(keys[0])...)
}

var (
	upsertCounted = upsert("counted", "subject, container", "last")
	upsertPod     = upsert("pods", "subject", "scope, workload, node, labels, owner, first, last, severity, gone, restarts, ready, phase, status")
)

func (w *writer) savePod(s *stored.Summary, old lastSummary, now facets) error {
	p, id := s.Pod, int64(s.ID)
	if p == nil && old.workload == 0 {
		return nil
	}
	if p == nil {
		return errors.Join(w.exec(`DELETE FROM pods WHERE subject = ?`, id), w.forgetIfEmpty(old.workload, old.scope))
	}
	for container, last := range p.Counted {
		if err := w.exec(upsertCounted, id, indexable(container), millis(last)); err != nil {
			return err
		}
	}
	keys := podKeys{owner: int64(s.Owner), first: millis(p.From), last: end(p.To), severity: worstSeverity(s.Episodes)}
	if old.facets == now && old.podKeys == keys {
		// This leaves the large indexes alone.
		return w.exec(`UPDATE pods SET gone = ?, restarts = ?, ready = ?, phase = ?, status = ? WHERE subject = ?`,
			p.Deleted, p.Restarts, p.Ready, p.Phase, indexable(p.Status), id)
	}
	err := w.exec(upsertPod, id, now.scope, now.workload, now.node, now.labels,
		keys.owner, keys.first, keys.last, keys.severity, p.Deleted, p.Restarts, p.Ready, p.Phase, indexable(p.Status))
	life, seen := w.lives[now.workload]
	if !seen || keys.first < life.first {
		life.first = keys.first
	}
	w.lives[now.workload] = workloadLife{now, life.first}
	if err != nil || old.workload == 0 || old.workload == now.workload {
		return err
	}
	return w.forgetIfEmpty(old.workload, old.scope)
}

// A workloadLife is the facets of the last of a workload's pods that was saved, and the earliest beginning of any.
type workloadLife struct {
	facets
	first int64
}

// saveLives brings up to date the time in which each workload has had pods.
func (w *writer) saveLives() (err error) {
	for _, id := range slices.Sorted(maps.Keys(w.lives)) {
		life := w.lives[id]
		w.recounted = append(w.recounted, life.scope)
		err = errors.Join(err, w.exec(`INSERT INTO workloads AS w (subject, scope, labels, first, last)
			VALUES (?1, ?2, ?3, ?4, (SELECT max(last) FROM pods WHERE workload = ?1))
			ON CONFLICT (subject) DO UPDATE SET labels = excluded.labels, first = least(w.first, excluded.first), last = excluded.last
			WHERE (w.labels, w.last) != (excluded.labels, excluded.last) OR excluded.first < w.first`, id, life.scope, life.labels, life.first))
	}
	return err
}

// forgetIfEmpty removes a workload's row if its last pod has moved to another.
func (w *writer) forgetIfEmpty(workload, scope int64) error {
	w.recounted = append(w.recounted, scope)
	return w.exec(`DELETE FROM workloads WHERE subject = ?1 AND NOT EXISTS (SELECT 1 FROM pods WHERE workload = ?1)`, workload)
}

func (w *writer) saveWorkload(s *stored.Summary, old lastSummary, now facets) error {
	switch {
	case s.IsPod(), s.Life == nil && !old.isWorkload:
		return nil
	case s.Life == nil:
		return w.forgetIfEmpty(int64(s.ID), now.scope)
	}
	// Until it has a pod, its first comes after its last, so that no range holds one.
	return w.exec(`INSERT INTO workloads AS w (subject, scope, labels, first, last, created, gone, wanted) VALUES (?, ?, ?, ?, 0, ?, ?, ?)
		ON CONFLICT (subject) DO UPDATE SET labels = excluded.labels, created = excluded.created, gone = excluded.gone, wanted = excluded.wanted
		WHERE (w.labels, w.created, w.gone, w.wanted) != (excluded.labels, excluded.created, excluded.gone, excluded.wanted)`,
		int64(s.ID), now.scope, now.labels, forever, millis(s.Life.From), end(s.Life.To), s.Wanted)
}
