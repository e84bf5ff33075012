// Package tuning tells how much room a workload's probes leave, what other settings
// would have done, and which the history supports. It is pure; package replay does the reasoning.
package tuning

import (
	"reflect"
	"slices"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/analysis/replay"
	"podline/internal/analysis/timeline"
	"podline/internal/base/refusal"
	"podline/internal/observation"
	"podline/internal/observation/vitals"
)

// Bounds on one report.
const (
	MostPods     = 200
	mostRuns     = 200 // of one container in one pod
	mostDetailed = 50
)

// Report is the answer about one workload.
type Report struct {
	Workload document.Subject `json:"workload"`

	// Pods is how many were read, of AllPods that are kept.
	Pods    int `json:"pods"`
	AllPods int `json:"allPods"`

	Containers []Container `json:"containers"`

	// Patch applies all the recommended settings. It is left out if there are none, or no safe patch.
	Patch *diagnose.Patch `json:"patch,omitempty"`
}

// Container is one container's part of a Report.
type Container struct {
	Name string `json:"name"`

	// Probes are as the workload has them now. Tried are those of the replay, if they differ.
	Probes replay.Probes `json:"probes"`
	Tried  replay.Probes `json:"tried,omitzero"`

	// Margins are the tightest of any run, under the present probes.
	Margins []replay.Margin `json:"margins"`
	Replay  Replay          `json:"replay"`

	// Recommended holds settings in the form that set takes. Notes say why, or why there are none.
	Recommended []string `json:"recommended,omitempty"`
	Notes       []string `json:"notes"`
}

// Bounds hold a number that the history does not decide exactly.
type Bounds struct {
	AtLeast int64 `json:"atLeast"`
	AtMost  int64 `json:"atMost"`
}

// Replay is what some probes would have done to the recorded runs.
type Replay struct {
	Runs       int    `json:"runs"`
	KilledRuns Bounds `json:"killedRuns"`

	// UnreadySeconds is how long the readiness probe would have held running pods out of their Service,
	// after they had first been ready. Restarts come on top.
	UnreadySeconds Bounds `json:"unreadySeconds"`

	// Recorded is what really happened.
	Recorded Recorded `json:"recorded"`

	// HangKilledSeconds and HangUnreadySeconds are how long a real hang would last before
	// the kill, and before the pod left its Service. Each is left out without its probe.
	HangKilledSeconds  *Bounds `json:"hangKilledSeconds,omitempty"`
	HangUnreadySeconds *Bounds `json:"hangUnreadySeconds,omitempty"`

	// Details are of the runs that matter most: the killed, the undecided, and then the latest.
	Details []Run `json:"details"`
}

// Recorded is what the probes did that the runs really had.
type Recorded struct {
	KilledRuns     int   `json:"killedRuns"`
	UnreadySeconds int64 `json:"unreadySeconds"`
}

// Run is one run, as it was and as it would have been.
type Run struct {
	Pod  string `json:"pod"`
	Name string `json:"name"`
	timeline.Span
	WasKilled bool `json:"wasKilled,omitempty"`
	replay.Outcome
}

// Of reports on a document of one workload, whose pods have their whole histories.
func Of(d *document.Document, allPods int, changes []string) (*Report, error) {
	subject := d.Subjects[0]
	workload := d.WorkloadOf(subject)
	if workload == nil {
		return nil, refusal.New(refusal.ErrInvalid, "workload", "tuning is for a workload, such as deploy/checkout")
	}
	containers := containersOf(workload, d.Pods)
	settings, err := tried(containers, changes)
	if err != nil {
		return nil, err
	}
	report := &Report{Workload: subject, Pods: len(d.Pods), AllPods: max(allPods, len(d.Pods)), Containers: []Container{}}
	recommended := map[string]replay.Probes{}
	for i := range containers {
		written := &containers[i]
		runs := runsOf(d, written.Name)
		c := Container{Name: written.Name, Probes: replay.ProbesOf(written), Replay: replayOf(runs, settings[written.Name])}
		if !reflect.DeepEqual(c.Probes, settings[c.Name]) {
			c.Tried = settings[c.Name]
		}
		runs = sinceRetuned(runs, c.Name, c.Probes)
		c.Margins = marginsOf(runs, c.Probes, vitals.Bytes(written.Limits.Memory))
		advice := replay.Recommend(runs, c.Probes)
		c.Recommended, c.Notes, recommended[c.Name] = differences(c.Name, c.Probes, advice.Probes), advice.Notes, advice.Probes
		if len(c.Probes)+len(c.Tried)+len(c.Margins) > 0 {
			report.Containers = append(report.Containers, c)
		}
	}
	report.Patch = diagnose.ProbePatch(workload, recommended)
	return report, nil
}

// containersOf returns the template's containers or, for a kind whose template is not known, the newest pod's.
func containersOf(w *timeline.Workload, pods []*timeline.Pod) []observation.Container {
	if w.Spec != nil && w.Spec.Template != nil {
		return w.Spec.Template.Containers
	}
	var containers []observation.Container
	if len(pods) > 0 {
		for _, c := range slices.MaxFunc(pods, func(a, b *timeline.Pod) int { return a.Life.From.Compare(b.Life.From) }).Containers {
			containers = append(containers, c.Spec)
		}
	}
	return containers
}

func runsOf(d *document.Document, container string) []*replay.Run {
	var runs []*replay.Run
	for _, p := range d.Pods {
		if c := p.Container(container); c != nil {
			runs = append(runs, replay.RunsOf(p, c, d.Now, mostRuns)...)
		}
	}
	return runs
}

// sinceRetuned leaves out the runs that other probes cut short, once some run has had the present ones.
func sinceRetuned(runs []*replay.Run, container string, present replay.Probes) []*replay.Run {
	hasPresent := func(r *replay.Run) bool {
		return reflect.DeepEqual(replay.ProbesOf(&r.Pod.Container(container).Spec), present)
	}
	if !slices.ContainsFunc(runs, hasPresent) {
		return runs
	}
	return slices.DeleteFunc(slices.Clone(runs), func(r *replay.Run) bool { return r.Killed() && !hasPresent(r) })
}

func marginsOf(runs []*replay.Run, probes replay.Probes, limit int64) []replay.Margin {
	margins := []replay.Margin{}
	for _, r := range runs {
		margins = append(margins, r.Margins(probes, limit)...)
	}
	return replay.Tightest(margins)
}

func replayOf(runs []*replay.Run, probes replay.Probes) Replay {
	result := Replay{Details: []Run{}}
	var (
		unready    replay.Range
		wasUnready time.Duration
	)
	for _, r := range runs {
		outcome, would := r.Under(probes), r.UnreadyUnder(probes[observation.Readiness])
		result.Runs += r.Times()
		if outcome.Fate == replay.Killed {
			result.KilledRuns.AtLeast += int64(r.Times())
		}
		if outcome.Fate != replay.Spared {
			result.KilledRuns.AtMost += int64(r.Times())
		}
		if r.Killed() {
			result.Recorded.KilledRuns += r.Times()
		}
		unready.AtLeast, unready.AtMost, wasUnready = unready.AtLeast+would.AtLeast, unready.AtMost+would.AtMost, wasUnready+r.Unready()
		result.Details = append(result.Details, Run{
			Pod: r.Pod.Name, Name: r.Name(), Span: r.Extent(), WasKilled: r.Killed(), Outcome: outcome,
		})
	}
	result.UnreadySeconds, result.Recorded.UnreadySeconds = inSeconds(unready), int64(wasUnready/time.Second)
	result.HangKilledSeconds, result.HangUnreadySeconds = notices(probes[observation.Liveness]), notices(probes[observation.Readiness])

	fates := []replay.Fate{replay.Killed, replay.Undecided, replay.Spared}
	slices.SortStableFunc(result.Details, func(a, b Run) int {
		if a.Fate != b.Fate {
			return slices.Index(fates, a.Fate) - slices.Index(fates, b.Fate)
		}
		return b.From.Compare(a.From)
	})
	result.Details = result.Details[:min(len(result.Details), mostDetailed)]
	return result
}

func inSeconds(r replay.Range) Bounds {
	return Bounds{int64(r.AtLeast / time.Second), int64(r.AtMost / time.Second)}
}

func notices(probe *observation.Probe) *Bounds {
	if probe == nil {
		return nil
	}
	return new(inSeconds(replay.Notices(probe)))
}
