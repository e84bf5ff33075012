package store

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"podline/internal/store/stored"
)

// hadPod is the condition that a workload had a pod in the filter's range.
func (s *Store) hadPod(f stored.Filter) *clause {
	from, to := millis(f.From), end(f.To)
	had := &clause{}
	had.during(f)
	// Between its first pod and its last it may have had none, which takes a second look. Up to the present, its last will do.
	if s.isPast(f) {
		had.add(`(last <= ? OR EXISTS (
			SELECT 1 FROM pods p {{using "pods_by_workload"}} WHERE p.workload = workloads.subject AND p.last >= ? AND p.first <= ?))`,
			to, from, to)
	}
	return had
}

func (s *Store) isPast(f stored.Filter) bool { return end(f.To) < millis(s.Now().Add(-time.Second)) }

// knownWorkloads selects the workloads of which enough was seen to judge them.
func (s *Store) knownWorkloads(f stored.WorkloadFilter) *clause {
	known := s.hadPod(f.Filter)
	if f.Watched != nil {
		known.add(`(+scope`+inList+` OR +scope`+inList+` AND NOT EXISTS (
			SELECT 1 FROM pods p {{using "pods_by_workload"}} WHERE p.workload = workloads.subject AND NOT p.ready AND p.phase != 'Succeeded'))`,
			numbers(f.Watched), numbers(f.Snapshots))
	}
	if len(f.Unready) > 0 {
		known.add(`{{unindexed "subject"}}`+notInList, numbers(f.Unready))
	}
	return known
}

// otherWorkloads selects the rest of those that existed in the filter's range.
func (s *Store) otherWorkloads(f stored.WorkloadFilter) *clause {
	had := s.hadPod(f.Filter)
	other := &clause{}
	other.addNot(s.knownWorkloads(f))
	other.add(`(gone >= ? AND gone > 0 AND created <= ? OR `+had.condition()+`)`, append([]any{millis(f.From), end(f.To)}, had.args...)...)
	return other
}

func (c *clause) workloads(f stored.WorkloadFilter) {
	c.among("subject", f.Workloads)
	c.scopes("scopes.id", f.Scopes)
	c.add(`scope = scopes.id`)
	c.selector("+labels", f.Selector)
	if f.Nodes != nil {
		c.add(`{{among "+subject"}} (SELECT p.workload FROM subjects s {{thenJoin}} pods p ON p.subject = s.id WHERE s.node`+inList+`)`,
			numbers(f.Nodes))
	}
}

// The two ways through the workloads.
const (
	byNamespace = ` FROM scopes CROSS JOIN workloads`
	byID        = ` FROM workloads {{byRowID}} CROSS JOIN scopes`
)

// A workloadQuery is a way through the workloads, and the conditions that they must meet.
type workloadQuery struct {
	from  string
	where *clause
}

// Workloads returns the workloads that the filter selects: those that are known, and the others.
// It gives up to limit of each, by namespace and name.
func (s *Store) Workloads(ctx context.Context, f stored.WorkloadFilter, limit int) (known, other stored.Workloads, err error) {
	selected := &clause{}
	selected.workloads(f)
	listed := workloadQuery{byNamespace, selected.and(`{{unindexed "subject"}}`+notInList, numbers(f.Except))}

	others := listed
	var total workloadCounts
	isPlain := f.Watched == nil && f.Workloads == nil && f.Nodes == nil && (f.Selector == nil || f.Selector.Empty()) && !s.isPast(f.Filter)
	switch found, args := s.workloadsFound(f); {
	case found != "":
		const worthSorting = 1000
		lookedUp := workloadQuery{byID, listed.where.and(`subject IN (`+found+`)`, args...)}
		listed.where.add(`{{among "+subject"}} (`+found+`)`, args...)
		total, err = s.countWorkloads(ctx, f, lookedUp)
		if total.known+total.other <= worthSorting {
			listed = lookedUp
		}
		others = listed
	case isPlain:
		// Every running workload is known, but for the unready. So only the rest need be looked at.
		unusual := selected.and(`subject IN (SELECT subject FROM workloads {{using "workloads_idle"}} WHERE last != `+foreverText+`
			UNION ALL SELECT value FROM {{each "?"}} unready)`, numbers(f.Unready))
		others = workloadQuery{byID, unusual.and(`{{unindexed "subject"}}`+notInList, numbers(f.Except))}
		total, err = s.countFromScopes(ctx, f, workloadQuery{byID, unusual})
	default:
		total, err = s.countWorkloads(ctx, f, workloadQuery{byNamespace, selected})
	}
	if err != nil {
		return known, other, err
	}
	// To count these apart is several times as quick as looking for each workload among them.
	if f.Saying == "" && f.Subjects == nil && len(f.Except) > 0 {
		excepted, err := s.countWorkloads(ctx, f, workloadQuery{byID, selected.and(`subject`+inList, numbers(f.Except))})
		if err != nil {
			return known, other, err
		}
		total.known, total.other = total.known-excepted.known, total.other-excepted.other
	}
	known, err = s.firstWorkloads(ctx, listed, s.knownWorkloads(f), total.known, limit)
	if err != nil {
		return known, other, err
	}
	other, err = s.firstWorkloads(ctx, others, s.otherWorkloads(f), total.other, limit)
	return known, other, err
}

// workloadsFound returns a query for the workloads that the filter's search has found, if it has one.
func (s *Store) workloadsFound(f stored.WorkloadFilter) (query string, args []any) {
	switch {
	case f.Saying != "":
		return s.matches(f.Saying, workloadSection)
	case f.Subjects != nil:
		const listedUnder = `SELECT coalesce((SELECT workload FROM pods WHERE subject = found.value), found.value) FROM {{each "?"}} found`
		return listedUnder, []any{numbers(f.Subjects)}
	}
	return "", nil
}

type workloadCounts struct{ known, other, running int }

func (s *Store) countWorkloads(ctx context.Context, f stored.WorkloadFilter, q workloadQuery) (workloadCounts, error) {
	known, other := s.knownWorkloads(f), s.otherWorkloads(f)
	return one(ctx, s.readers, func(c *workloadCounts) []any { return []any{&c.known, &c.other, &c.running} },
		`SELECT count(*) FILTER (`+known.String()+`), count(*) FILTER (`+other.String()+`), count(*) FILTER (WHERE last = `+foreverText+`)`+q.from+q.where.String(),
		slices.Concat(known.args, other.args, q.where.args)...)
}

// countFromScopes takes the scopes' running workloads to be known, except for those that a query selects.
func (s *Store) countFromScopes(ctx context.Context, f stored.WorkloadFilter, unusual workloadQuery) (workloadCounts, error) {
	var where clause
	where.scopes("id", f.Scopes)
	running, err := one(ctx, s.readers, scalar[int], `SELECT coalesce(sum(running), 0) FROM scopes`+where.String(), where.args...)
	if err != nil {
		return workloadCounts{}, err
	}
	total, err := s.countWorkloads(ctx, f, unusual)
	total.known += running - total.running
	return total, err
}

// recount brings up to date how many running workloads the scopes have.
func (w *writer) recount() error {
	scopes := slices.Compact(slices.Sorted(slices.Values(w.recounted)))
	if w.recounted = nil; len(scopes) == 0 {
		return nil
	}
	const running = `(SELECT count(*) FROM workloads WHERE scope = scopes.id AND last = ` + foreverText + `)`
	return w.exec(`UPDATE scopes SET running = `+running+` WHERE id`+inList+` AND running != `+running, numbers(scopes))
}

// firstWorkloads sorts no more than the page needs, if the query goes by namespace.
func (s *Store) firstWorkloads(ctx context.Context, q workloadQuery, class *clause, total, limit int) (stored.Workloads, error) {
	if total <= 0 {
		return stored.Workloads{}, nil
	}
	where, namespace := q.where.and(class.condition(), class.args...), `scopes.namespace`
	if q.from == byID {
		namespace += ` || ''` // or PostgreSQL goes through the namespaces in order, and looks the workloads up again for each
	}
	first, err := all(ctx, s.readers, idField, `SELECT subject`+q.from+where.String()+`
		ORDER BY `+namespace+`, scopes.cluster, (SELECT name FROM subjects WHERE id = subject), subject LIMIT ?`, append(where.args, limit)...)
	return stored.Workloads{First: first, Total: total}, err
}

// UnreadyWorkloads returns the scopes' workloads that have a pod which is meant to run, and none that is ready.
func (s *Store) UnreadyWorkloads(ctx context.Context, scopes stored.Scopes) ([]stored.ID, error) {
	var unready clause
	unready.add(`NOT ready AND NOT gone AND phase IN ('Pending', 'Running') AND status != 'Terminating'`) // as the index has it
	unready.scopes("scope", scopes)
	return all(ctx, s.readers, idField, `SELECT workload FROM (SELECT DISTINCT workload FROM pods {{using "pods_unready"}}`+unready.String()+`) some_unready
		WHERE NOT EXISTS (SELECT 1 FROM pods p {{using "pods_by_workload"}} WHERE p.workload = some_unready.workload AND p.last = `+foreverText+` AND p.ready)`,
		unready.args...)
}

// Wanted returns how many pods each of the workloads wants now, where that is more than none.
func (s *Store) Wanted(ctx context.Context, workloads []stored.ID) (map[stored.ID]int, error) {
	wanted := map[stored.ID]int{}
	const query = `SELECT subject, wanted FROM workloads WHERE wanted > 0 AND subject` + inList
	err := each(ctx, s.readers, query, []any{numbers(workloads)}, func(rows *sql.Rows) error {
		var workload, pods int64
		err := rows.Scan(&workload, &pods)
		wanted[stored.ID(workload)] = int(pods)
		return err
	})
	return wanted, err
}

// Tallies counts the pods that the workloads had in the filter's range.
func (s *Store) Tallies(ctx context.Context, f stored.Filter, workloads []stored.ID) ([]stored.Tally, error) {
	where := &clause{}
	where.add(`workload`+inList, numbers(workloads))
	where.during(f)
	return all(ctx, s.readers, func(t *stored.Tally) []any {
		return []any{(*int64)(&t.Workload), &t.Pods, &t.Present, &t.Ready, &t.Succeeded, &t.Failed}
	}, `SELECT workload, sum(pods), sum(present), sum(ready),
			count(*) FILTER (WHERE succeeded > 0), count(*) FILTER (WHERE succeeded = 0 AND surviving = 0) FROM (
			SELECT workload, count(*) AS pods, count(*) FILTER (WHERE NOT gone) AS present, count(*) FILTER (WHERE ready) AS ready,
				count(*) FILTER (WHERE phase = 'Succeeded') AS succeeded, count(*) FILTER (WHERE phase != 'Failed' AND NOT gone) AS surviving
			FROM pods {{using "pods_by_workload"}}`+where.String()+` GROUP BY workload, owner
		) revisions GROUP BY workload`, where.args...)
}
