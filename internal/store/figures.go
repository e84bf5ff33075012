package store

import (
	"cmp"
	"context"
	"time"

	"podline/internal/store/stored"

	"github.com/prometheus/client_golang/prometheus"
)

// Figures returns the database's figures.
func (s *Store) Figures(ctx context.Context) (stored.Figures, error) {
	fields := func(f *stored.Figures) []any { return []any{&f.IncidentsSize, timeColumn{&f.Oldest}, &f.Unsummarised} }
	f, err := one(ctx, s.readers, fields,
		`SELECT (`+incidentsSize+`), (SELECT min(review) FROM subjects), (SELECT count(*) FROM dirty WHERE writes > 0)`)
	err = cmp.Or(err, s.measure(ctx, &f))
	f.IncidentQuota = s.options.IncidentQuota

	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	f.Queued, f.Written, f.LastWrite = q.depth, q.written, q.lastWrite
	if q.problem != nil {
		f.Problem = q.problem.Error()
	}
	return f, err
}

// Busy reports whether observations are arriving about as fast as they can be
// written, so that other work should give way.
func (s *Store) Busy() bool {
	q := s.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	isFull := len(q.waiting.rows) >= q.limit
	return isFull || q.waiting.watched+q.writing.watched >= burst || time.Since(q.hurried) < time.Second
}

// Metrics returns the figures as a Prometheus collector.
func (s *Store) Metrics() prometheus.Collector {
	return prometheus.CollectorFunc(func(metrics chan<- prometheus.Metric) {
		send := func(kind prometheus.ValueType, name, help string, value int64) {
			metrics <- prometheus.MustNewConstMetric(prometheus.NewDesc("podline_"+name, help, nil, nil), kind, float64(value))
		}
		f, err := s.Figures(context.Background())
		var failing int64
		if err != nil || f.Problem != "" {
			failing = 1
		}
		const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
		send(gauge, "database_size_bytes", "Size of the database, WAL included.", f.Size)
		send(gauge, "database_wal_size_bytes", "Size of the database's write-ahead log.", f.WALSize)
		send(gauge, "database_max_size_bytes", "The --max-size in force, or 0 on PostgreSQL.", f.MaxSize)
		send(gauge, "database_failing", "1 while the database cannot be written to or read.", failing)
		send(gauge, "database_oldest_timestamp_seconds", "When the oldest history that is kept was recorded.", millis(f.Oldest)/1000)
		send(gauge, "database_last_write_timestamp_seconds", "When observations were last committed.", millis(f.LastWrite)/1000)
		send(gauge, "incidents_size_bytes", "Size of the saved incidents.", f.IncidentsSize)
		send(gauge, "incidents_quota_bytes", "Size at which no more incidents are saved.", f.IncidentQuota)
		send(gauge, "queue_depth", "Observations waiting to be written.", int64(f.Queued))
		send(gauge, "summaries_pending", "Subjects whose summaries are out of date.", int64(f.Unsummarised))
		send(counter, "observations_written_total", "Observations committed.", f.Written)
	})
}
