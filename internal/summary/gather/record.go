package gather

import (
	"slices"
	"strings"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
	"podline/internal/store/stored"
)

// A Depth is how much of a subject has been read.
type Depth int

// The depths, from the least.
const (
	Endpoints  Depth = iota + 1 // when a pod was listed by Services
	Background                  // the latest state of a pod or node elsewhere in the cluster
	Outline                     // a pod's spec, endpoints and last state
	Recent                      // the latest observations of each kind
	Whole
)

// recentObservations is how many of each kind are read at the depth Recent, so
// that a pod's page costs the same however much its node or Service has been through.
const recentObservations = 200

// A Record is what has been read of one subject.
type Record struct {
	stored.Subject
	Depth Depth

	// Size is how many observations it gave, and Changed when its state or events last changed.
	Size    int
	Changed time.Time

	// Pieces is how many stored pieces stand for its earlier observations, which Size leaves out.
	Pieces    int
	pastUntil time.Time
	stamps    []time.Time // of the observations that may go into the next

	// Aside is set if it was read only in case a rule has a use for it, as one of a namespace's or cluster's objects.
	Aside bool

	// Reads is what the rules have asked to read about it.
	Reads diagnose.Inputs
	// IsWanting is set if that was not read, so that it cannot be judged. Otherwise inputSize is how many observations it gave.
	IsWanting bool
	inputSize int

	surrounded    bool                   // Pods has read what surrounds it
	ran, wasReady bool                   // of a pod
	faltered      bool                   // a pod restarted, or lost its readiness
	left          time.Time              // about when a pod began to leave
	selector      map[string]string      // of a Service
	relations     []observation.Relation // all that a general object has had
	wasCordoned   bool                   // of a node
	hasCoverage   bool
}

func (r *Record) note(o *observation.Observation) {
	r.Size++
	switch {
	case o.Coverage != nil:
		r.hasCoverage = true
		return
	case o.ProbeCount != nil, o.Usage != nil:
		return
	case o.Service != nil:
		r.selector = o.Service.Selector
	case o.Node != nil:
		r.wasCordoned = r.wasCordoned || o.Node.Unschedulable
	case o.State != nil:
		r.noteRelations(o.State)
	case o.PodStatus != nil:
		r.noteStatus(o.PodStatus, o.Seen.Latest)
	}
	if o.Seen.Latest.After(r.Changed) {
		r.Changed = o.Seen.Latest
	}
}

func (r *Record) noteStatus(status *observation.PodStatus, seen time.Time) {
	isLeaving := status.Deletion != nil || status.Phase == "Failed" || status.Phase == "Succeeded"
	if isLeaving && r.left.IsZero() {
		r.left = seen
	}
	isReady := slices.ContainsFunc(status.Conditions, func(c observation.Condition) bool {
		return c.Type == timeline.ReadyCondition && c.Status == "True"
	})
	isRunning := status.Phase == "Running"
	restarted := slices.ContainsFunc(status.Containers, func(c observation.ContainerStatus) bool { return c.Last != nil })
	r.faltered = r.faltered || restarted || (r.wasReady && isRunning && !isReady && !isLeaving)
	r.ran = r.ran || isRunning
	r.wasReady = r.wasReady || isReady
}

// deepen returns those of the subjects that have not been read so deeply, and notes that they are about to be.
func (g *Gatherer) deepen(subjects []stored.Subject, depth Depth) []stored.Subject {
	if g.err != nil {
		return nil
	}
	var unread []stored.Subject
	for _, s := range subjects {
		old := g.records[s.ID]
		aside := g.aside && (old == nil || old.Aside)
		if old != nil && old.Depth >= depth {
			old.Aside = aside
			continue
		}
		record := &Record{Subject: s, Depth: depth, Aside: aside}
		if old != nil {
			record.Reads, record.IsWanting, record.inputSize = old.Reads, old.IsWanting, old.inputSize
		}
		g.records[s.ID] = record
		unread = append(unread, s)
	}
	return unread
}

func (g *Gatherer) take(id stored.ID, o observation.Observation) {
	record := g.records[id]
	record.note(&o)
	if record.Depth == Whole {
		g.noteNames(&o)
		if g.pasts != nil && o.PodSpec == nil {
			record.stamps = append(record.stamps, o.Stamp())
		}
	} else if o.Event != nil && record.Kind == observation.NodeKind && !aboutTheNodeAlone(o.Event) {
		return
	}
	g.observations = timeline.Append(g.observations, o, g.Len())
}

// aboutTheNodeAlone reports whether a node's event is fit for whoever sees one
// of its pods. Others may name the pods and processes of other namespaces.
func aboutTheNodeAlone(e *observation.Event) bool {
	return strings.HasPrefix(e.Reason, "NodeHas") || slices.Contains([]string{
		"Starting", "Rebooted", "Shutdown", "NodeReady", "NodeNotReady", "NodeSchedulable", "NodeNotSchedulable", "EvictionThresholdMet",
	}, e.Reason)
}

// noteNames notes the claims, ConfigMaps and Secrets that a pod's spec or a template refers to.
func (g *Gatherer) noteNames(o *observation.Observation) {
	spec := o.PodSpec
	if o.Workload != nil {
		spec = o.Workload.Template
	}
	if spec == nil {
		return
	}
	add := func(kind, name string) {
		g.named[stored.Object{Cluster: o.Cluster, Ref: observation.Ref{Kind: kind, Namespace: o.Subject.Namespace, Name: name}}] = true
	}
	for _, config := range spec.Configs {
		add(config.Kind, config.Name)
	}
	for _, volume := range spec.Volumes {
		if volume.Type == "persistentVolumeClaim" {
			add(observation.ClaimKind, volume.Source)
		}
	}
}

func (g *Gatherer) whole(subjects []stored.Subject) {
	g.check(g.source.Observations(g.ctx, g.readPasts(g.deepen(subjects, Whole)), g.take))
}

func (g *Gatherer) outlines(pods []stored.Subject) {
	g.check(g.source.Outlines(g.ctx, g.deepen(pods, Outline), g.take))
}

func (g *Gatherer) endpoints(pods []stored.Subject) {
	g.check(g.source.Endpoints(g.ctx, g.deepen(pods, Endpoints), g.take))
}

// recent reads what the subjects were like up to a time, which is zero for now.
func (g *Gatherer) recent(subjects []stored.Subject, by time.Time) {
	subjects = g.deepen(subjects, Recent)
	sizes := g.sizes(stored.IDs(subjects), recentObservations+1)
	var small []stored.Subject
	for _, s := range subjects {
		if sizes[s.ID] > recentObservations {
			// A CronJob has an event for each of its runs, and they tell of no pod.
			g.check(g.source.Recent(g.ctx, s, by, recentObservations, s.Kind != observation.CronJobKind, g.take))
		} else if sizes[s.ID] > 0 {
			small = append(small, s)
		}
	}
	g.check(g.source.Observations(g.ctx, small, g.take))
}

// briefly reads the pods' histories if they are short, and otherwise their outlines.
func (g *Gatherer) briefly(pods []stored.Subject) {
	pods = slices.DeleteFunc(slices.Clone(pods), func(s stored.Subject) bool { return g.depthOf(s.ID) >= Recent })
	sizes := g.sizes(stored.IDs(pods), recentObservations+1)
	short := slices.DeleteFunc(slices.Clone(pods), func(s stored.Subject) bool { return sizes[s.ID] > recentObservations })
	g.check(g.source.Observations(g.ctx, g.deepen(short, Recent), g.take))
	g.outlines(pods)
}

func (g *Gatherer) depthOf(id stored.ID) Depth {
	if record := g.records[id]; record != nil {
		return record.Depth
	}
	return 0
}

func (g *Gatherer) sizes(subjects []stored.ID, most int) map[stored.ID]int {
	sizes, err := g.source.Sizes(g.ctx, subjects, most)
	g.check(err)
	return sizes
}

func first[T any](items []T, n int) []T { return items[:min(len(items), n)] }
