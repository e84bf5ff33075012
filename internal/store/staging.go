package store

import (
	"bufio"
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"
	"time"

	"podline/internal/observation"
	"podline/internal/observation/codec"
	"podline/internal/store/stored"
)

// A staging is a source that has been read to its end, into a file without a name.
type staging struct {
	file     *os.File
	now      time.Time
	clusters map[string]stagedCluster
}

type stagedCluster struct {
	first, last int64 // arrivals
	watched     bool  // it has coverage, and so is no snapshot
}

type stagedRow struct {
	Header codec.Header
	Body   []byte
}

func stage(ctx context.Context, folder string, source stored.Source) (*staging, error) {
	file, err := os.CreateTemp(folder, ".podline-import-*")
	if err != nil {
		return nil, err
	}
	s := &staging{file: file, clusters: map[string]stagedCluster{}}
	if err := errors.Join(os.Remove(file.Name()), s.fill(ctx, source)); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *staging) fill(ctx context.Context, source stored.Source) error {
	buffer := bufio.NewWriter(s.file)
	encoder := gob.NewEncoder(buffer)
	add := func(o *observation.Observation) error {
		r, err := rowOf(o)
		if err != nil {
			return err
		}
		s.note(o)
		return errors.Join(encoder.Encode(stagedRow{r.Header, r.body}), ctx.Err())
	}
	var failure error // kept here in case the source does not pass it on
	now, err := source(func(o observation.Observation) error {
		if failure == nil {
			failure = add(&o)
		}
		return failure
	})
	if err != nil {
		return err
	}
	s.now = now
	return errors.Join(failure, buffer.Flush())
}

func (s *staging) note(o *observation.Observation) {
	at := millis(o.Seen.Latest)
	cluster, seen := s.clusters[o.Cluster]
	if !seen {
		cluster.first, cluster.last = at, at
	}
	cluster.first, cluster.last = min(cluster.first, at), max(cluster.last, at)
	cluster.watched = cluster.watched || o.Coverage != nil
	s.clusters[o.Cluster] = cluster
}

func (s *staging) replay(visit func(*observation.Observation) error) error {
	if _, err := s.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	decoder := gob.NewDecoder(s.file)
	var coder codec.Coder
	for {
		var row stagedRow
		err := decoder.Decode(&row)
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		o, err := coder.Decode(row.Header, row.Body)
		if err != nil {
			return err
		}
		if err := visit(&o); err != nil {
			return err
		}
	}
}

func (s *staging) close() error { return s.file.Close() }
