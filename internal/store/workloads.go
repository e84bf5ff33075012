package store

import (
	"context"
	"database/sql"
	"time"

	"podline/internal/stored"
)

// hadPod is the condition that a workload had a pod in the filter's range.
func (s *Store) hadPod(f stored.Filter) *clause {
	from, to := millis(f.From), end(f.To)
	had := &clause{}
	had.during(f)
	// Between its first pod and its last it may have had none, which takes a second look. Up to the present, its last will do.
	if isPast := to < millis(s.Now().Add(-time.Second)); isPast {
		had.add(`(last <= ? OR EXISTS (
			SELECT 1 FROM pods p INDEXED BY pods_by_workload WHERE p.workload = workloads.subject AND p.last >= ? AND p.first <= ?))`,
			to, from, to)
	}
	return had
}

// knownWorkloads selects the workloads of which enough was seen to judge them.
func (s *Store) knownWorkloads(f stored.WorkloadFilter) *clause {
	known := s.hadPod(f.Filter)
	if f.Watched != nil {
		known.add(`(+scope`+inList+` OR +scope`+inList+` AND NOT EXISTS (
			SELECT 1 FROM pods p INDEXED BY pods_by_workload WHERE p.workload = workloads.subject AND NOT p.ready AND p.phase != 'Succeeded'))`,
			numbers(f.Watched), numbers(f.Snapshots))
	}
	if len(f.Unready) > 0 {
		known.add(`+subject NOT`+inList, numbers(f.Unready))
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
	c.among("scopes.id", f.Scopes)
	c.add(`scope = scopes.id`)
	c.selector("+labels", f.Selector)
	if f.Nodes != nil {
		c.add(`+subject IN (SELECT p.workload FROM subjects s CROSS JOIN pods p ON p.subject = s.id WHERE s.node`+inList+`)`,
			numbers(f.Nodes))
	}
}

// KnownWorkloads returns up to limit of the known workloads that the filter selects, by namespace and name.
func (s *Store) KnownWorkloads(ctx context.Context, f stored.WorkloadFilter, limit int) (stored.Workloads, error) {
	return s.workloads(ctx, f, s.knownWorkloads(f), limit)
}

// OtherWorkloads is like KnownWorkloads, for those that are not known.
func (s *Store) OtherWorkloads(ctx context.Context, f stored.WorkloadFilter, limit int) (stored.Workloads, error) {
	return s.workloads(ctx, f, s.otherWorkloads(f), limit)
}

// The two ways through the workloads.
const (
	byNamespace = ` FROM scopes CROSS JOIN workloads`
	byID        = ` FROM workloads NOT INDEXED CROSS JOIN scopes`
)

func (s *Store) workloads(ctx context.Context, f stored.WorkloadFilter, where *clause, limit int) (stored.Workloads, error) {
	where.workloads(f)
	found, foundArgs := s.workloadsFound(f)
	if found == "" {
		return s.allWorkloads(ctx, where, f.Except, limit)
	}
	where.add(`+subject NOT`+inList, numbers(f.Except))
	lookedUp := where.and(`subject IN (`+found+`)`, foundArgs...)
	total, err := s.countWorkloads(ctx, byID, lookedUp)
	if err != nil {
		return stored.Workloads{}, err
	}
	const worthSorting = 1000
	if total <= worthSorting {
		return s.firstWorkloads(ctx, byID, lookedUp, total, limit)
	}
	return s.firstWorkloads(ctx, byNamespace, where.and(`+subject IN (`+found+`)`, foundArgs...), total, limit)
}

// workloadsFound returns a query for the workloads that the filter's search has found, if it has one.
func (s *Store) workloadsFound(f stored.WorkloadFilter) (query string, args []any) {
	switch {
	case f.Saying != "":
		return s.matches(f.Saying, workloadSection, troubledSection)
	case f.Subjects != nil:
		const listedUnder = `SELECT coalesce((SELECT workload FROM pods WHERE subject = found.value), found.value) FROM json_each(?) found`
		return listedUnder, []any{numbers(f.Subjects)}
	}
	return "", nil
}

func (s *Store) allWorkloads(ctx context.Context, where *clause, except []stored.ID, limit int) (stored.Workloads, error) {
	// To count the exceptions apart is several times as quick as to look for each workload among them.
	total, err := s.countWorkloads(ctx, byNamespace, where)
	if err != nil || total == 0 {
		return stored.Workloads{}, err
	}
	excepted, err := s.countWorkloads(ctx, byID, where.and(`subject`+inList, numbers(except)))
	if err != nil {
		return stored.Workloads{}, err
	}
	return s.firstWorkloads(ctx, byNamespace, where.and(`+subject NOT`+inList, numbers(except)), total-excepted, limit)
}

func (s *Store) countWorkloads(ctx context.Context, from string, where *clause) (int, error) {
	return one(ctx, s.readers, scalar[int], `SELECT count(*)`+from+where.String(), where.args...)
}

// firstWorkloads sorts no more than the page needs, if it goes by namespace.
func (s *Store) firstWorkloads(ctx context.Context, from string, where *clause, total, limit int) (stored.Workloads, error) {
	if total <= 0 {
		return stored.Workloads{}, nil
	}
	first, err := all(ctx, s.readers, idField, `SELECT subject`+from+where.String()+`
		ORDER BY scopes.namespace, scopes.cluster, (SELECT name FROM subjects WHERE id = subject), subject LIMIT ?`, append(where.args, limit)...)
	return stored.Workloads{First: first, Total: total}, err
}

// UnreadyWorkloads returns the scopes' workloads that have a pod which is meant to run, and none that is ready.
func (s *Store) UnreadyWorkloads(ctx context.Context, scopes []stored.ID) ([]stored.ID, error) {
	var unready clause
	unready.add(`NOT ready AND NOT gone AND phase IN ('Pending', 'Running') AND status != 'Terminating'`) // as the index has it
	unready.among("scope", scopes)
	return all(ctx, s.readers, idField, `SELECT workload FROM (SELECT DISTINCT workload FROM pods INDEXED BY pods_unready`+unready.String()+`) some_unready
		WHERE NOT EXISTS (SELECT 1 FROM pods p INDEXED BY pods_by_workload WHERE p.workload = some_unready.workload AND p.last = ? AND p.ready)`,
		append(unready.args, forever)...)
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
			FROM pods INDEXED BY pods_by_workload`+where.String()+` GROUP BY workload, owner
		) revisions GROUP BY workload`, where.args...)
}
