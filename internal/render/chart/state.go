package chart

import (
	"podline/internal/analysis/timeline"
	"podline/internal/observation"
)

// State is what a mark looks like. It is also its CSS class.
type State string

// The states.
const (
	Running       State = "running"
	Ready         State = "ready"
	Unchecked     State = "unchecked"
	Serving       State = "serving"
	Passed        State = "passed"
	Normal        State = "normal"
	ListedReady   State = "listed-ready"
	ListedUnready State = "listed-unready"
	Rollout       State = "rollout"
	Scaled        State = "scaled"
	Edited        State = "edited"
	Available     State = "available"
	Short         State = "short"
	Finished      State = "finished"
	Stopped       State = "stopped"
	Waiting       State = "waiting"
	Terminating   State = "terminating"
	Unseen        State = "unseen"
	Unready       State = "unready"
	Warned        State = "warned"
	Dropped       State = "dropped"
	Errored       State = "errored"
	Backoff       State = "backoff"
	Blocked       State = "blocked"
	Failed        State = "failed"
	Outage        State = "outage"
	Lost          State = "lost"
	Unexplained   State = "unexplained"
	Crashed       State = "crashed"
	OutOfMemory   State = "oom"
	Killed        State = "killed"
	Gap           State = "gap"
	Reported      State = "reported"
	Faulty        State = "faulty"
)

// Shape is how a point is drawn, so that colour never carries a meaning alone.
type Shape string

// The shapes. A state with none is drawn as a bar.
const (
	Dot      Shape = "dot"
	Ring     Shape = "ring"
	Square   Shape = "square"
	Triangle Shape = "triangle"
	Diamond  Shape = "diamond"
	Cross    Shape = "cross"
	Flag     Shape = "flag"
	Arrows   Shape = "arrows"
	Pencil   Shape = "pencil"
)

// A Look is how a state is told in a legend and in a terminal.
type Look struct {
	State State
	Name  string
	Shape Shape
	Glyph rune // a space where the terminal uses words
}

// Looks lists the states from the mildest to the worst, which is the one that a merged mark shows.
var Looks = []Look{
	{Reported, "neither well nor failing", "", '┄'},
	{Running, "running", "", '━'},
	{Ready, "ready", "", '━'},
	{Unchecked, "ready, but never checked", "", '═'},
	{Serving, "gets traffic", "", '━'},
	{Passed, "probes pass", "", '─'},
	{Normal, "event", Dot, '·'},
	{ListedReady, "listed as ready", Diamond, '◇'},
	{Available, "replicas available", "", '━'},
	{Scaled, "scaled", Arrows, '↕'},
	{Edited, "edited", Pencil, '*'},
	{Rollout, "rollout", Flag, '▸'},
	{Finished, "exit 0", Ring, 'o'},
	{Stopped, "stopped", Square, '■'},
	{Waiting, "waiting", "", '…'},
	{Terminating, "terminating", "", '╌'},
	{Unseen, "unseen runs", "", ' '},
	{Unready, "not ready", "", '_'},
	{Short, "wanted, not available", "", '_'},
	{ListedUnready, "listed as not ready", Square, '□'},
	{Dropped, "events dropped", "", '~'},
	{Warned, "warning event", Triangle, '!'},
	{Errored, "probes error", "", 'e'},
	{Backoff, "backoff", "", '░'},
	{Blocked, "cannot start", "", '▒'},
	{Failed, "probes fail", "", 'x'},
	{Faulty, "says it has failed", "", '█'},
	{Outage, "no ready endpoint", "", '█'},
	{Lost, "node not ready", "", '█'},
	{Unexplained, "ended, cause unknown", Ring, '?'},
	{Crashed, "crashed", Triangle, '▲'},
	{OutOfMemory, "out of memory", Diamond, '◆'},
	{Killed, "killed", Cross, '✕'},
	{Gap, "not watched", "", '/'},
}

// Rank returns the state's place in Looks.
func (s State) Rank() int { return ranks[s] }

var ranks = func() map[State]int {
	ranks := map[State]int{}
	for i, look := range Looks {
		ranks[look.State] = i
	}
	return ranks
}()

// Look returns how the state is told.
func (s State) Look() Look { return Looks[s.Rank()] }

// Troubled reports whether the state is one that a reader is looking for.
func (s State) Troubled() bool { return s.Rank() >= Unready.Rank() && s != Gap && s != Dropped }

func endState(run *timeline.Run) State {
	switch run.Cause {
	case timeline.CauseLiveness, timeline.CauseStartup, timeline.CauseHook, timeline.CauseSandbox, timeline.CauseNode:
		return Killed
	case timeline.CauseOOM:
		return OutOfMemory
	case timeline.CauseStopped:
		return Stopped
	case timeline.CauseExit:
		if run.Exited(0) {
			return Finished
		}
		return Crashed
	}
	return Unexplained
}

var (
	probeStates = map[timeline.ProbeResult]State{
		timeline.ProbeSuccess: Passed, timeline.ProbeFailure: Failed, timeline.ProbeError: Errored,
	}

	endpointStates = map[observation.EndpointState]State{
		observation.EndpointReady: Serving, observation.EndpointNotReady: Unready, observation.EndpointTerminating: Terminating,
	}
)
