package store

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"podline/internal/observation"
	"podline/internal/observation/codec"
	"podline/internal/observation/vitals"
	"podline/internal/store/stored"
)

// addSeries adds a row's points to their lines. It outdates no summary.
func (w *writer) addSeries(pod *known, r *row) error {
	var coder codec.Coder
	o, err := coder.Decode(r.Header, r.body)
	if err != nil {
		return err
	}
	for _, line := range o.Series.Lines {
		measure := slices.Index(observation.Measures, line.Measure)
		if measure < 0 {
			continue // from a later Podline
		}
		if err := w.extend(lineKey{pod.ID, indexable(o.Series.Container), measure}, line.Points, o.Series.Thinned); err != nil {
			return err
		}
	}
	return nil
}

type lineKey struct {
	pod       stored.ID
	container string
	measure   int
}

// A storedChunk is a row of series.
type storedChunk struct {
	first int64
	data  []byte
}

const (
	selectChunk = `SELECT first, points FROM series WHERE subject = ? AND container = ? AND measure = ? AND first <= ? ORDER BY first DESC LIMIT 1`
	saveChunk   = `INSERT INTO series (subject, container, measure, first, last, points) VALUES (?, ?, ?, ?, ?, ?)
		ON CONFLICT (subject, container, measure, first) DO UPDATE SET last = excluded.last, points = excluded.points
		WHERE excluded.last > series.last`
)

// extend adds points to the chunk that they follow, and to as many more as they need.
func (w *writer) extend(key lineKey, points []observation.Point, thinned bool) error {
	if len(points) == 0 {
		return nil
	}
	if w.extending[key] {
		if err := w.tx.settle(); err != nil {
			return err
		}
	}
	w.extending[key] = true
	var last storedChunk
	return w.tx.run(step{
		statement: selectChunk,
		args:      []any{int64(key.pod), key.container, key.measure, millis(points[0].At)},
		into:      []any{&last.first, &last.data},
		then: func(bool) error {
			delete(w.extending, key)
			left, err := w.fill(key, last, points, thinned)
			if err != nil {
				return err
			}
			return w.extend(key, left, thinned)
		},
	})
}

// fill adds points to a chunk, or to the next if it is full, and returns those that did not fit.
// A point at a time that the chunk already covers is a repeat.
func (w *writer) fill(key lineKey, last storedChunk, points []observation.Point, thinned bool) ([]observation.Point, error) {
	var end time.Time
	measure := observation.Measures[key.measure]
	chunk, err := vitals.DecodeChunk(measure, time.UnixMilli(last.first), last.data)
	if err == nil {
		end = chunk.Points[len(chunk.Points)-1].At
	}
	if err != nil || chunk.Full() {
		chunk = &vitals.Chunk{Measure: measure}
	}
	add := chunk.Add
	if thinned {
		add = chunk.Keep
	}
	for ; len(points) > 0 && !chunk.Full(); points = points[1:] {
		p := points[0]
		p.At = p.At.Truncate(time.Second)
		if p.At.After(end) {
			add(p)
			end = p.At
		}
	}
	if len(chunk.Points) == 0 {
		return nil, nil
	}
	return points, w.exec(saveChunk, int64(key.pod), key.container, key.measure, millis(chunk.Points[0].At), millis(end), chunk.Encode())
}

// expireSeries drops the subjects' chunks that ended before the cutoff, and has each subject reviewed when its next one does.
func (w *writer) expireSeries(candidates []stored.Candidate, cutoff time.Time) error {
	var pods []stored.ID
	for _, c := range candidates {
		if c.IsPod() && c.Imported.Before(cutoff) {
			pods = append(pods, c.ID)
		}
	}
	return errors.Join(
		w.exec(`DELETE FROM series WHERE subject`+inList+` AND last < ?`, numbers(pods), millis(cutoff)),
		w.exec(`UPDATE subjects SET review = least(review, coalesce((SELECT min(last) FROM series WHERE subject = subjects.id), review))
			WHERE id`+inList, numbers(pods)))
}

// A storedLine is some chunks of one line.
type storedLine struct {
	lineKey
	chunks []storedChunk
}

// Series returns each pod's vitals in a range and a little beyond, a line to a Series. A zero time sets no bound.
func (s *Store) Series(ctx context.Context, pods []stored.ID, from, to time.Time) (map[stored.ID][]observation.Series, error) {
	const beyond = int64(time.Hour / time.Millisecond) // a line may come from the chunk before, or go on to the next
	var (
		lines []storedLine
		key   lineKey
		chunk storedChunk
	)
	targets := []any{(*int64)(&key.pod), &key.container, &key.measure, &chunk.first, &chunk.data}
	err := each(ctx, s.readers, `SELECT subject, container, measure, first, points FROM series
		WHERE subject`+inList+` AND last >= ? AND first <= ? ORDER BY subject, container, measure, first`,
		[]any{numbers(pods), millis(from) - beyond, end(to) + beyond},
		func(rows *sql.Rows) error {
			if err := rows.Scan(targets...); err != nil || key.measure >= len(observation.Measures) {
				return err
			}
			if len(lines) == 0 || lines[len(lines)-1].lineKey != key {
				lines = append(lines, storedLine{lineKey: key})
			}
			line := &lines[len(lines)-1]
			line.chunks = append(line.chunks, chunk)
			return nil
		})
	found := map[stored.ID][]observation.Series{}
	for _, line := range lines {
		series := observation.Series{Container: line.container, Lines: []observation.Line{line.decode()}, Thinned: true}
		found[line.pod] = append(found[line.pod], series)
	}
	return found, err
}

func (l storedLine) decode() observation.Line {
	count := 0
	for _, chunk := range l.chunks {
		count += vitals.CountPoints(chunk.data)
	}
	line := observation.Line{Measure: observation.Measures[l.measure], Points: make([]observation.Point, 0, count)}
	for _, chunk := range l.chunks {
		// A damaged chunk is left out: nothing is concluded from a line.
		line.Points, _ = vitals.AppendPoints(line.Points, line.Measure, time.UnixMilli(chunk.first), chunk.data)
	}
	return line
}
