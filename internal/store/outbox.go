package store

import (
	"context"
	"errors"
	"time"

	"podline/internal/store/stored"
)

// UseReceivers drops the messages of all other receivers.
// With no receivers it forgets what was announced, so that the next start with one is a first start.
func (s *Store) UseReceivers(ctx context.Context, names []string) error {
	return s.writeUnder(ctx, []stored.Lock{stored.NotifyingLock}, func(w *writer) error {
		if err := w.exec(`DELETE FROM outbox WHERE receiver`+notInList, texts(names)); err != nil {
			return err
		}
		if len(names) == 0 {
			return errors.Join(w.exec(`DELETE FROM notifying`), w.exec(`DELETE FROM announcements`))
		}
		// Kubernetes cuts its times to the second.
		since := s.Now().Truncate(time.Second)
		return w.exec(`INSERT INTO notifying (since) SELECT ? WHERE NOT EXISTS (SELECT 1 FROM notifying)`, millis(since))
	})
}

// NotifyingSince returns when there was first a receiver. What had ended by then is not news.
func (s *Store) NotifyingSince(ctx context.Context) (time.Time, error) {
	return one(ctx, s.readers, timeField, `SELECT since FROM notifying`)
}

// Announcements returns them all.
func (s *Store) Announcements(ctx context.Context) ([]stored.Announcement, error) {
	return all(ctx, s.readers, func(a *stored.Announcement) []any { return []any{&a.ID, &a.Body} }, `SELECT id, body FROM announcements ORDER BY id`)
}

// Dispatch stores all of a dispatch, or none of it.
func (s *Store) Dispatch(ctx context.Context, d stored.Dispatch) error {
	return s.writeUnder(ctx, []stored.Lock{stored.NotifyingLock}, func(w *writer) error {
		var errs []error
		for _, a := range d.Announcements {
			if a.Body == nil {
				errs = append(errs, w.exec(`DELETE FROM announcements WHERE id = ?`, a.ID))
			} else {
				errs = append(errs, w.exec(upsert("announcements", "id", "body"), a.ID, a.Body))
			}
		}
		for _, m := range d.Messages {
			errs = append(errs, w.exec(`INSERT INTO outbox (receiver, body) VALUES (?, ?)`, m.Receiver, m.Body))
		}
		return errors.Join(errs...)
	})
}

// Outbox returns the oldest of a receiver's messages.
func (s *Store) Outbox(ctx context.Context, receiver string, limit int) ([]stored.Message, error) {
	return all(ctx, s.readers, func(m *stored.Message) []any { return []any{&m.ID, &m.Receiver, &m.Body} },
		`SELECT id, receiver, body FROM outbox WHERE receiver = ? ORDER BY id LIMIT ?`, receiver, limit)
}

// OutboxLength counts a receiver's messages.
func (s *Store) OutboxLength(ctx context.Context, receiver string) (int, error) {
	return one(ctx, s.readers, scalar[int], `SELECT count(*) FROM outbox WHERE receiver = ?`, receiver)
}

// RemoveMessages takes messages out of the outbox.
func (s *Store) RemoveMessages(ctx context.Context, ids []int64) error {
	return s.execAside(ctx, `DELETE FROM outbox WHERE id`+inList, numbers(ids))
}

// OpenCounts counts the findings that the filter selects and that still hold, the worst first.
func (s *Store) OpenCounts(ctx context.Context, f stored.Filter) ([]stored.OpenCount, error) {
	f.From, f.To = time.UnixMilli(forever), time.Time{}
	where := episodesOf(f).and(`NOT joint`)
	fields := func(c *stored.OpenCount) []any {
		return []any{&c.Cluster, &c.Namespace, &c.Workload, &c.Code, &c.Severity, &c.Count}
	}
	return all(ctx, s.readers, fields, `SELECT cluster, namespace, s.name, code, severity, sum(n)
		FROM (SELECT workload, code, severity, count(*) AS n FROM episodes`+where.String()+` GROUP BY workload, code, severity) e
		{{thenJoin}} subjects s ON s.id = e.workload`+withScope+`
		GROUP BY 1, 2, 3, 4, 5 ORDER BY severity DESC, 1, 2, 3, 4`, where.args...)
}
