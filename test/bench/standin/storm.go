package standin

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
)

// A Storm is crashes all over the cluster, encoded ahead of time: an API server
// has cores of its own, and the stand-in would spend Podline's.
type Storm struct {
	server *Server
	file   *os.File
	out    *bufio.Writer // holds on to an error until it is flushed
	size   int
}

// Each frame in the file follows its resource's number, its version and its length.
const spoolHeader = 1 + 8 + 4

// Brew writes a Storm of at least size notifications to a file. From then on
// nothing else happens in the cluster, and it cannot be listed.
func (s *Server) Brew(path string, size int) (*Storm, error) {
	file, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	s.stop()
	storm := &Storm{server: s, file: file, out: bufio.NewWriterSize(file, 1<<20)}
	s.world.listener = storm
	const pace = time.Second / 20_000
	for began := time.Now(); storm.size < size; {
		s.world.Advance(began.Add(time.Duration(storm.size) * pace))
		s.world.Crash(Name{})
	}
	// Otherwise the disk would be busy with it during the Storm.
	return storm, errors.Join(storm.out.Flush(), file.Sync())
}

func (s *Storm) notified(resource observation.Resource, change watch.EventType, object runtime.Object) {
	next := s.server.feeds[resource].encode(s.server.world.version, change, object)
	header := []byte{byte(slices.IndexFunc(resources, func(r resourceKind) bool { return r.name == resource }))}
	header = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint64(header, next.version), uint32(len(next.data)))
	_, _ = s.out.Write(header)
	_, _ = s.out.Write(next.data)
	s.size++
}

func (s *Storm) counted(observation.Ref, observation.ProbeCount) {}

// Break publishes the notifications as fast as the watches are read, so that none is lost.
func (s *Storm) Break(ctx context.Context) error {
	in := bufio.NewReaderSize(io.NewSectionReader(s.file, 0, 1<<62), 1<<20)
	header := make([]byte, spoolHeader)
	for i := range s.size {
		for i%500 == 0 && s.server.unsent() > kept/10 {
			if time.Sleep(10 * time.Millisecond); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		if _, err := io.ReadFull(in, header); err != nil {
			return err
		}
		next := frame{binary.BigEndian.Uint64(header[1:]), make([]byte, binary.BigEndian.Uint32(header[9:]))}
		if _, err := io.ReadFull(in, next.data); err != nil {
			return err
		}
		s.server.publish(s.server.feeds[resources[header[0]].name], next)
	}
	return nil
}

// Close removes the Storm's file.
func (s *Storm) Close() error { return errors.Join(s.file.Close(), os.Remove(s.file.Name())) }

// unsent returns how far the slowest watch is behind.
func (s *Server) unsent() int {
	behind := 0
	for _, f := range s.feeds {
		behind = max(behind, f.unsent())
	}
	return behind
}
