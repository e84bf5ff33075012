package verify

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/internal/collector"
	"podline/internal/observation"
)

// A sight is what is known of one workload at one moment.
type sight struct {
	at       time.Time
	progress progress
	document *document.Document

	// heard is the time up to which its watches are proven to have missed nothing. Each of their relists left a gap.
	heard   time.Time
	relists int64

	// blind is why the rollout cannot be watched just now. Only at is then set.
	blind      string
	isRejected bool // its credentials are the reason

	// refusal is a reason that waiting will not mend.
	refusal string
}

// A view is what the watches have shown of all the workloads.
type view struct {
	cluster      *collector.Collector
	watches      []collector.WatchStatus
	observations []observation.Observation
	document     *document.Document
}

func viewOf(cluster *collector.Collector, seen *memory, workloads []document.Subject) view {
	// The watches are read first, so that the observations hold all that they vouch for.
	v := view{cluster: cluster, watches: cluster.Status().Watches}
	v.observations = seen.all()
	v.document = document.Request{Subjects: workloads}.Derive(v.observations, observation.Instant(time.Now()))
	return v
}

func (v view) of(ctx context.Context, workload document.Subject) sight {
	ctx, cancel := context.WithTimeout(ctx, longestSilence)
	defer cancel()
	object, err := v.cluster.Get(ctx, workload.Ref())
	s := sight{at: time.Now()}
	switch {
	case err == nil:
		s.progress = progressOf(object)
	case apierrors.IsNotFound(err) && workload.Kind == observation.JobKind:
		s.progress = ofRemovedJob(workload.Ref(), v.observations)
	case apierrors.IsNotFound(err):
		return sight{at: s.at, refusal: absence(workload)}
	case apierrors.IsForbidden(err):
		return sight{at: s.at, refusal: err.Error()}
	case apierrors.IsUnauthorized(err):
		return sight{at: s.at, blind: "the API server rejects the credentials", isRejected: true}
	default:
		return sight{at: s.at, blind: "the API server does not answer"}
	}

	s.heard = s.at
	for _, watch := range v.watches {
		switch {
		case watch.Namespace != workload.Namespace || !isNeeded(watch.Resource, workload.Kind):
			continue
		case watch.State == collector.Refused:
			return sight{at: s.at, refusal: "cannot watch the rollout: " + watch.Problem}
		case watch.State != collector.Watching:
			return sight{at: s.at, blind: "the " + string(watch.Resource) + " are not being watched (" + cmp.Or(watch.Problem, string(watch.State)) + ")"}
		case watch.Contact.Before(s.heard):
			s.heard = watch.Contact
		}
		s.relists += watch.Relists
	}
	own := *v.document
	own.Pods = slices.DeleteFunc(slices.Clone(own.Pods), func(p *timeline.Pod) bool { return !workload.Includes(p) })
	s.document = &own
	return s
}

func absence(workload document.Subject) string {
	return "there is no " + workload.Kind + " " + workload.Name + " in namespace " + workload.Namespace
}

func isNeeded(resource observation.Resource, kind string) bool {
	needed := []observation.Resource{observation.PodsResource, observation.EventsResource, observation.ResourceOf(kind)}
	return slices.Contains(needed, resource) || (kind == observation.DeploymentKind && resource == observation.ReplicaSetsResource)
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
