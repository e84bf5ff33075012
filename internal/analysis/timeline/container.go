package timeline

import (
	"sort"
	"strconv"
	"time"

	"podline/internal/observation"
)

// Container is one container's history. Its runs, backoffs and waits never overlap.
type Container struct {
	Name         string                    `json:"name"`
	Kind         observation.ContainerKind `json:"kind"`
	RestartCount *int32                    `json:"restartCount,omitempty"`
	Spec         observation.Container     `json:"spec"`

	Runs     []Run       `json:"runs"`
	Backoffs []Backoff   `json:"backoffs"`
	Waits    []Wait      `json:"waits,omitempty"`
	Ready    Spans       `json:"ready,omitempty"`
	Probes   []ProbeSpan `json:"probes"`

	// EarlierProbes are the counters' totals from before the recording, which cannot be placed.
	EarlierProbes []ProbeTotal `json:"earlierProbes,omitempty"`

	// Rhythm says when runs end, if they do so regularly: "after about 23 h".
	Rhythm string `json:"rhythm,omitempty"`

	events  []Event
	unready bool
	logs    []*observation.Log
}

// Logs returns all that was captured or pasted of its output, also what belongs to no run's end. Only a timeline fresh from Build has them.
func (c *Container) Logs() []*observation.Log { return c.logs }

// SeenUnready reports whether its last status says that it is not ready. Only a timeline fresh from Build knows.
func (c *Container) SeenUnready() bool { return c.unready }

// Events returns its pod's events that are about it. Only a timeline fresh from Build has them.
func (c *Container) Events() []Event { return c.events }

// FirstRunReaching returns the index of the first run that had not ended before t.
func (c *Container) FirstRunReaching(t time.Time) int {
	return sort.Search(len(c.Runs), func(i int) bool { return c.Runs[i].reaches(t) })
}

// Restarts returns the restart count, or zero where it is not known.
func (c *Container) Restarts() int {
	if c.RestartCount == nil {
		return 0
	}
	return int(*c.RestartCount)
}

// Cause is why a run ended.
type Cause string

// The causes.
const (
	CauseLiveness Cause = "liveness"
	CauseStartup  Cause = "startup"
	CauseOOM      Cause = "oom"
	CauseExit     Cause = "exit"    // it ended by itself
	CauseStopped  Cause = "stopped" // its pod was deleted or evicted
	CauseSandbox  Cause = "sandbox"
	CauseHook     Cause = "hook"
	CauseNode     Cause = "node"
	CauseUnknown  Cause = "unknown"

	CauseSignal      Cause = "signal"       // a SIGKILL that Kubernetes did not send
	CauseRestartRule Cause = "restart-rule" // another container's rule restarted them all
)

// Probe returns the probe that a kill was for, and false for any other cause.
func (c Cause) Probe() (observation.ProbeKind, bool) {
	return observation.ProbeKind(c), c == CauseLiveness || c == CauseStartup
}

// Run is one instance of a container, or several that nobody saw.
type Run struct {
	// Number is the restart count while it ran, so the first run is 0.
	Number *int32 `json:"number,omitempty"`

	// Count is set for runs that only the restart count tells of.
	Count int `json:"count,omitempty"`

	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	Open      bool      `json:"open,omitempty"`

	// Within bounds a run whose start or end is not known.
	Within Span `json:"within,omitzero"`

	// NoticedAt is when a busy kubelet first reported it running, if that was late. It sends no probe sooner.
	NoticedAt time.Time `json:"noticedAt,omitzero"`

	// StartupPassedAt is when its startup probe passed, and KilledAt when it was told to stop.
	StartupPassedAt time.Time `json:"startupPassedAt,omitzero"`
	KilledAt        time.Time `json:"killedAt,omitzero"`

	ExitCode *int32 `json:"exitCode,omitempty"`
	Reason   string `json:"reason,omitempty"` // the runtime's word, such as OOMKilled
	Message  string `json:"message,omitempty"`

	// MemoryLimit is the limit that it ran under, if a resize has made the spec's another.
	MemoryLimit string `json:"memoryLimit,omitempty"`

	Cause    Cause      `json:"cause,omitempty"`
	Basis    Basis      `json:"basis"`
	Evidence []Evidence `json:"evidence,omitempty"`

	Log    string `json:"log,omitempty"`
	Learnt Learnt `json:"-"`

	// Usage is what was measured of it, if anything was.
	Usage *observation.Usage `json:"usage,omitempty"`
}

// NeverStarted reports whether the runtime could not start the run's process at all.
func (r Run) NeverStarted() bool { return r.Reason == "StartError" || r.Reason == "ContainerCannotRun" }

// ProbedFrom returns when a probe with that initial delay could first be sent to the run.
func (r Run) ProbedFrom(initialDelay time.Duration) time.Time {
	return later(r.StartedAt.Add(initialDelay), r.NoticedAt)
}

// Extent returns the time that the run took up, or the bounds within which it lay.
func (r Run) Extent() Span { return r.extent() }

// extent spares a search the copying of each run.
func (r *Run) extent() Span {
	switch {
	case !r.Within.From.IsZero():
		return r.Within
	case r.Open:
		return Since(r.StartedAt)
	}
	return Between(r.StartedAt, r.EndedAt)
}

// reaches reports whether the run's extent ends no sooner than t.
func (r *Run) reaches(t time.Time) bool {
	if !r.Within.From.IsZero() {
		return !r.Within.end().Before(t)
	}
	return r.Open || !r.EndedAt.Before(t) || !r.StartedAt.Before(t)
}

// Times returns how many instances the entry stands for.
func (r Run) Times() int { return max(r.Count, 1) }

// Lasted returns how long the run took, and false unless both its ends are known.
func (r Run) Lasted() (time.Duration, bool) {
	return r.EndedAt.Sub(r.StartedAt), !r.StartedAt.IsZero() && !r.EndedAt.IsZero()
}

// Exited reports whether the run is known to have ended with one of the codes.
func (r Run) Exited(codes ...int32) bool {
	for _, code := range codes {
		if r.ExitCode != nil && *r.ExitCode == code {
			return true
		}
	}
	return false
}

// Troubled reports whether the run ended other than by finishing its work or being asked to.
// An exit with 0 is trouble too if it is restarted, which only its pod can tell.
func (r Run) Troubled() bool {
	finished := r.Cause == CauseExit && r.Exited(0)
	return !r.Open && r.Cause != CauseStopped && r.Cause != CauseRestartRule && !finished
}

// The exit codes of a process that a signal ended.
const (
	ExitKilled     = 137 // SIGKILL
	ExitTerminated = 143 // SIGTERM
)

// Backoff is the kubelet's wait before it restarts a container.
type Backoff struct {
	Span
	DelaySeconds int32     `json:"delaySeconds,omitempty"` // as the kubelet announced it
	NextStart    time.Time `json:"nextStart,omitzero"`     // while it lasts
	Basis        Basis     `json:"basis"`
}

// Wait is a stretch in which a container did not run, for a reason other than backoff.
type Wait struct {
	Span
	Reason  string `json:"reason"`
	Message string `json:"message,omitempty"`
}

// Routine reports whether the wait is part of any start.
func (w Wait) Routine() bool {
	return w.Reason == "" || w.Reason == "ContainerCreating" || w.Reason == "PodInitializing"
}

// ProbeResult is the outcome of a probe.
type ProbeResult string

// The outcomes. The kubelet discards an error, so that the previous result stands.
const (
	ProbeSuccess ProbeResult = "success"
	ProbeFailure ProbeResult = "failure"
	ProbeError   ProbeResult = "error"
)

// ProbeSpan is a stretch that holds probes with one result. Each probe is
// counted in one span only; an inferred span counts none.
type ProbeSpan struct {
	Kind   observation.ProbeKind `json:"kind"`
	Result ProbeResult           `json:"result"`
	Span
	Count int64 `json:"count,omitempty"`
	Basis Basis `json:"basis"`

	// Message is the probe's output, or the reasoning behind an inferred span.
	Message string `json:"message,omitempty"`

	firstBy time.Time
}

// FirstBy returns the latest that the first of its probes can have been. In a paste
// that compares with To and with events' ends, while From also allows for when the paste was taken.
func (s ProbeSpan) FirstBy() time.Time { return known(s.firstBy, s.From) }

// Failed reports whether the span holds failures that were reported or counted.
func (s ProbeSpan) Failed() bool { return s.Result == ProbeFailure && s.Basis != Inferred }

// ProbeTotal is what one probe's counters held.
type ProbeTotal struct {
	Kind      observation.ProbeKind `json:"kind"`
	Until     time.Time             `json:"until"`
	Successes int64                 `json:"successes"`
	Failures  int64                 `json:"failures"`
}

// ProbesOf returns the spans of one probe, in order.
func (c *Container) ProbesOf(kind observation.ProbeKind) []ProbeSpan {
	// Probes is sorted by kind, so they lie together.
	first := sort.Search(len(c.Probes), func(i int) bool { return c.Probes[i].Kind >= kind })
	last := sort.Search(len(c.Probes), func(i int) bool { return c.Probes[i].Kind > kind })
	return c.Probes[first:last:last]
}

// Running returns the times at which a run that was seen was under way.
func (c *Container) Running() Spans {
	return Extents(c.Runs, func(r Run) bool { return !r.StartedAt.IsZero() })
}

// ProbePort returns the number of the port that a probe asks, and false if it
// has none or names one that the container does not declare.
func (c *Container) ProbePort(kind observation.ProbeKind) (int32, bool) {
	probe := c.Spec.Probe(kind)
	if probe == nil || probe.Port == "" {
		return 0, false
	}
	for _, port := range c.Spec.Ports {
		if port.Name == probe.Port {
			return port.Number, true
		}
	}
	number, err := strconv.ParseInt(probe.Port, 10, 32)
	return int32(number), err == nil
}

// LostAProcess reports whether the OOM killer ended one of the run's processes, while the first lived on.
func (r Run) LostAProcess() bool {
	return r.Reason == oomReason && r.ExitCode != nil && !r.Exited(ExitKilled)
}
