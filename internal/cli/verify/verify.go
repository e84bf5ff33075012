// Package verify follows a rollout, watches it for a while after it finishes, and says whether the new revision is good.
package verify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/collector"
	"podline/internal/observation"
)

// Kinds are those that can be verified.
var Kinds = []string{observation.DeploymentKind, observation.StatefulSetKind, observation.DaemonSetKind, observation.JobKind}

// Options say what to verify, and how strictly.
type Options struct {
	Workload document.Subject

	// Timeout is how long the rollout may take, and For how long it is watched afterwards.
	Timeout, For time.Duration
	FailOn       diagnose.Severity

	// Progress is told each step, in a sentence.
	Progress func(string)
}

// A Result is the answer.
type Result struct {
	State   document.State // healthy only if it passed
	Summary string

	// Document has only the findings that bear on the answer, and is nil if none does.
	Document *document.Document
}

const (
	pollEvery = time.Second

	// settling is how long a fault is watched before it is told, since its logs and events trail it.
	settling = 5 * time.Second

	// A longer silence than this may have hidden something.
	longestSilence = 20 * time.Second
)

// Run verifies a rollout with a collector that it has made for a sink. An error means that it could not tell.
func Run(ctx context.Context, connect func(collector.Sink) (*collector.Collector, error), options Options) (*Result, error) {
	seen := &memory{}
	cluster, err := connect(seen)
	if err != nil {
		return nil, err
	}
	if err := cluster.Reach(ctx); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	go func() { _ = cluster.Run(ctx) }() // only its sink can fail it, and this one cannot

	g := newGate(options, time.Now())
	for {
		began := time.Now()
		s, err := look(ctx, cluster, seen, options.Workload)
		if err != nil {
			return nil, err
		}
		if result := g.judge(s); result != nil {
			return result, nil
		}
		select {
		case <-ctx.Done():
			return nil, errors.New("interrupted, so the rollout is not verified")
		case <-time.After(max(pollEvery, min(time.Since(began), settling))): // a large namespace takes a while to derive
		}
	}
}

// A sight is what is known at one moment.
type sight struct {
	at       time.Time
	progress progress
	document *document.Document

	// blind is why the rollout cannot be watched just now. The two above are then not set.
	blind string
}

// look fails only for what waiting will not mend.
func look(ctx context.Context, cluster *collector.Collector, seen *memory, workload document.Subject) (sight, error) {
	ctx, cancel := context.WithTimeout(ctx, longestSilence)
	defer cancel()
	object, err := cluster.Get(ctx, workload.Ref())
	s := sight{at: time.Now()}
	switch {
	case apierrors.IsNotFound(err):
		return s, fmt.Errorf("there is no %s %s in namespace %s", workload.Kind, workload.Name, workload.Namespace)
	case apierrors.IsForbidden(err):
		return s, err
	case err != nil:
		s.blind = "the API server does not answer"
		return s, nil // it is asked again
	}

	needed := []observation.Resource{observation.PodsResource, observation.EventsResource, observation.ResourceOf(workload.Kind)}
	if workload.Kind == observation.DeploymentKind {
		needed = append(needed, observation.ReplicaSetsResource)
	}
	for _, watch := range cluster.Status().Watches {
		switch {
		case !slices.Contains(needed, watch.Resource):
		case watch.State == collector.Refused:
			return s, errors.New("cannot watch the rollout: " + watch.Problem)
		case watch.State != collector.Watching:
			s.blind = "the " + string(watch.Resource) + " are not being watched"
			return s, nil
		}
	}
	s.progress = progressOf(object)
	s.document = document.Request{Subjects: []document.Subject{workload}}.Replay(seen.all(), observation.Instant(s.at))
	return s, nil
}

// memory is a collector.Sink.
type memory struct {
	mu           sync.Mutex
	observations []observation.Observation
}

func (m *memory) Append(_ context.Context, batch observation.Batch) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.observations = append(m.observations, batch.Observations...)
	return nil
}

func (m *memory) Flush(context.Context) error { return nil }

func (m *memory) all() []observation.Observation {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.observations)
}
