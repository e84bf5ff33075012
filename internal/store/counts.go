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
// Workloads, unless it is nil, holds all those that can have any, which are then quicker to find.
func (s *Store) Counts(ctx context.Context, f stored.Filter, workloads []stored.ID, step time.Duration, visit stored.CountVisitor) error {
	return countQuery{ctx: ctx, db: s.readers, filter: f, workloads: workloads, visit: visit}.run(step)
}

// Restarts returns how many each of the workloads had in the filter's range.
func (s *Store) Restarts(ctx context.Context, f stored.Filter, workloads []stored.ID) (map[stored.ID]int64, error) {
	restarts := make(map[stored.ID]int64, len(workloads))
	add := func(workload stored.ID, _ time.Time, count stored.Count) { restarts[workload] += count.Restarts }
	return restarts, countQuery{ctx: ctx, db: s.readers, filter: f, workloads: workloads, byWorkload: true, visit: add}.run(time.Hour)
}

func (q countQuery) run(step time.Duration) error {
	const minute = 60_000
	first, last := millis(q.filter.From)/minute, (end(q.filter.To)-1)/minute
	firstHour, lastHour := first/60, last/60
	if step%time.Hour != 0 || lastHour-firstHour < 2 {
		return q.byMinute(first, last)
	}
	return errors.Join(q.byMinute(first, firstHour*60+59), q.byHour(firstHour+1, lastHour-1), q.byMinute(lastHour*60, last))
}

type countQuery struct {
	ctx       context.Context
	db        querier
	filter    stored.Filter
	workloads []stored.ID
	visit     stored.CountVisitor

	byWorkload bool // whole hours are added up by that, and not by time
}

// from returns the FROM and WHERE clauses for some hours.
func (q countQuery) from(firstHour, lastHour int64) (clauses string, args []any) {
	var where clause
	where.add(`hour BETWEEN ? AND ?`, firstHour, lastHour)
	where.facets(q.filter)
	index := `{{byRowID}}`
	if q.workloads != nil && firstHour < lastHour { // a single hour has few rows anyway
		where.add(`workload`+inList, numbers(q.workloads))
		index = `{{using "counts_by_workload"}}`
	}
	return ` FROM counts ` + index + where.String(), where.args
}

func (q countQuery) byHour(first, last int64) error {
	from, args := q.from(first, last)
	columns, group := `0, hour`, `hour`
	if q.byWorkload {
		columns, group = `workload, 0`, `workload`
	}
	var (
		id int64
		h  hourCount
	)
	query := `SELECT ` + columns + `, sum(restarts), sum(failures), sum(changes)` + from + ` GROUP BY ` + group
	return each(q.ctx, q.db, query, args, func(rows *sql.Rows) error {
		err := rows.Scan(&id, &h.hour, &h.Restarts, &h.Failures, &h.Changes)
		q.visit(stored.ID(id), time.Unix(h.hour*3600, 0), h.Count)
		return err
	})
}

func (q countQuery) byMinute(first, last int64) error {
	from, args := q.from(first/60, last/60)
	var (
		id int64
		h  hourCount
	)
	return each(q.ctx, q.db, `SELECT workload, hour, minutes`+from, args, func(rows *sql.Rows) error {
		err := rows.Scan(&id, &h.hour, (*sql.RawBytes)(&h.minutes))
		h.eachMinute(func(c stored.MinuteCount) {
			if first <= c.Minute && c.Minute <= last {
				q.visit(stored.ID(id), time.Unix(c.Minute*60, 0), c.Count)
			}
		})
		return err
	})
}
