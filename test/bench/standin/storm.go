package standin

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
)

// A Storm is notifications that were encoded ahead of time: an API server has
// cores of its own, and the stand-in would spend Podline's.
type Storm struct {
	server  *Server
	waiting []notification
}

type notification struct {
	feed *feed
	frame
}

// BrewDays returns a Storm of the cluster's next days, as many as it takes to send
// so many notifications. From then on nothing else happens, and nothing can be listed.
func (s *Server) BrewDays(size int) *Storm {
	return s.brew(size, func(w *World) { w.Advance(w.now.Add(time.Second)) })
}

// BrewCrashes is like BrewDays, with nothing but crashes of pods picked at random.
func (s *Server) BrewCrashes(size int) *Storm {
	return s.brew(size, func(w *World) {
		w.Advance(w.now.Add(300 * time.Microsecond))
		w.Crash(Name{})
	})
}

func (s *Server) brew(size int, step func(*World)) *Storm {
	s.stop()
	storm := &Storm{server: s}
	for s.world.listener = storm; len(storm.waiting) < size; {
		step(s.world)
	}
	return storm
}

func (s *Storm) notified(resource observation.Resource, change watch.EventType, object runtime.Object) {
	f := s.server.feeds[resource]
	s.waiting = append(s.waiting, notification{f, f.encode(s.server.world.version, change, object)})
}

func (s *Storm) counted(observation.Ref, observation.ProbeCount) {}

// Break publishes the notifications as fast as the watches are read, so that none is lost.
func (s *Storm) Break(ctx context.Context) error {
	for i, n := range s.waiting {
		for i%1000 == 0 && s.server.unsent() > kept/10 {
			if time.Sleep(10 * time.Millisecond); ctx.Err() != nil {
				return ctx.Err()
			}
		}
		s.server.publish(n.feed, n.frame)
	}
	return nil
}

// unsent returns how far the slowest watch is behind.
func (s *Server) unsent() int {
	behind := 0
	for _, f := range s.feeds {
		behind = max(behind, f.unsent())
	}
	return behind
}
