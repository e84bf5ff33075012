package store

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"time"

	"podline/internal/store/stored"
)

type hourCount struct {
	hour int64
	stored.Count
	minutes []byte
}

// An hour's minutes are triples: a minute, its restarts and its failures, or else ofChanges plus a minute, its changes and 0.
const ofChanges = 60

func byHour(counts []stored.MinuteCount) []hourCount {
	var hours []hourCount
	for _, c := range counts {
		if len(hours) == 0 || hours[len(hours)-1].hour != c.Minute/60 {
			hours = append(hours, hourCount{hour: c.Minute / 60})
		}
		h := &hours[len(hours)-1]
		h.Add(c.Count)
		numbers := []int64{c.Minute % 60, c.Restarts, c.Failures}
		if c.Changes > 0 {
			numbers = append(numbers, ofChanges+c.Minute%60, c.Changes, 0)
		}
		for _, n := range numbers {
			h.minutes = binary.AppendUvarint(h.minutes, uint64(n))
		}
	}
	return hours
}

func (h *hourCount) eachMinute(visit func(stored.MinuteCount)) {
	rest := h.minutes
	next := func() int64 {
		n, size := binary.Uvarint(rest)
		if size <= 0 {
			size = len(rest)
		}
		rest = rest[size:]
		return int64(n)
	}
	for len(rest) > 0 {
		minute, count := next(), stored.Count{Restarts: next(), Failures: next()}
		if minute >= ofChanges {
			count = stored.Count{Changes: count.Restarts}
		}
		visit(stored.MinuteCount{Minute: h.hour*60 + minute%60, Count: count})
	}
}

var upsertCounts = upsert("counts", "hour, subject", "scope, workload, node, labels, restarts, failures, changes, minutes")

// saveCounts writes only the hours that changed: a long crash loop has hundreds,
// each on a page of its own.
func (w *writer) saveCounts(s *stored.Summary, old lastSummary, now facets) error {
	id := int64(s.ID)
	before := map[int64][]byte{}
	if old.hasCounts {
		fields := func(h *hourCount) []any { return []any{&h.hour, &h.minutes} }
		hours, err := all(w.ctx, w.tx, fields, `SELECT hour, minutes FROM counts WHERE subject = ?`, id)
		if err != nil {
			return err
		}
		for _, h := range hours {
			before[h.hour] = h.minutes
		}
	}
	for _, h := range byHour(s.Counts) {
		same := old.facets == now && bytes.Equal(before[h.hour], h.minutes)
		delete(before, h.hour)
		if same {
			continue
		}
		err := w.exec(upsertCounts, h.hour, id, now.scope, now.workload, now.node, now.labels, h.Restarts, h.Failures, h.Changes, h.minutes)
		if err != nil {
			return err
		}
	}
	for hour := range before {
		if err := w.exec(`DELETE FROM counts WHERE hour = ? AND subject = ?`, hour, id); err != nil {
			return err
		}
	}
	return nil
}

// Counts visits the counts of the filter's pods, in the minutes that its range holds
// part of. If step is a whole number of hours, it takes each whole hour at once.
// If workloads is nil they are of all workloads, and not told apart.
func (s *Store) Counts(ctx context.Context, f stored.Filter, workloads []stored.ID, step time.Duration, visit stored.CountVisitor) error {
	const minute = 60_000
	first, last := millis(f.From)/minute, (end(f.To)-1)/minute
	query := countQuery{ctx: ctx, db: s.readers, filter: f, workloads: workloads, visit: visit}
	firstHour, lastHour := first/60, last/60
	if step%time.Hour != 0 || lastHour-firstHour < 2 {
		return query.byMinute(first, last)
	}
	return errors.Join(query.byMinute(first, firstHour*60+59), query.byHour(firstHour+1, lastHour-1), query.byMinute(lastHour*60, last))
}

type countQuery struct {
	ctx       context.Context
	db        querier
	filter    stored.Filter
	workloads []stored.ID
	visit     stored.CountVisitor
}

// from returns the FROM and WHERE clauses for some hours, and the column that tells workloads apart.
func (q countQuery) from(firstHour, lastHour int64) (clauses string, args []any, workload string) {
	var where clause
	where.add(`hour BETWEEN ? AND ?`, firstHour, lastHour)
	where.facets(q.filter)
	index, workload := `{{byRowID}}`, `0`
	if q.workloads != nil {
		where.add(`workload`+inList, numbers(q.workloads))
		index, workload = `{{using "counts_by_workload"}}`, `workload`
	}
	return ` FROM counts ` + index + where.String(), where.args, workload
}

func (q countQuery) byHour(first, last int64) error {
	from, args, workload := q.from(first, last)
	group := `hour`
	if q.workloads != nil {
		group = `workload, hour`
	}
	var (
		id int64
		h  hourCount
	)
	query := `SELECT ` + workload + `, hour, sum(restarts), sum(failures), sum(changes)` + from + ` GROUP BY ` + group
	return each(q.ctx, q.db, query, args, func(rows *sql.Rows) error {
		err := rows.Scan(&id, &h.hour, &h.Restarts, &h.Failures, &h.Changes)
		q.visit(stored.ID(id), time.Unix(h.hour*3600, 0), h.Count)
		return err
	})
}

func (q countQuery) byMinute(first, last int64) error {
	from, args, workload := q.from(first/60, last/60)
	var (
		id int64
		h  hourCount
	)
	return each(q.ctx, q.db, `SELECT `+workload+`, hour, minutes`+from, args, func(rows *sql.Rows) error {
		err := rows.Scan(&id, &h.hour, (*sql.RawBytes)(&h.minutes))
		h.eachMinute(func(c stored.MinuteCount) {
			if first <= c.Minute && c.Minute <= last {
				q.visit(stored.ID(id), time.Unix(c.Minute*60, 0), c.Count)
			}
		})
		return err
	})
}
