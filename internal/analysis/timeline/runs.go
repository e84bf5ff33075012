package timeline

import (
	"cmp"
	"slices"
	"time"

	"podline/internal/observation"
)

// clockSlack allows for times cut to whole seconds, and for the kubelet's delay in noticing.
const clockSlack = 2 * time.Second

// The reasons of terminations that Podline reasons from.
const (
	oomReason  = "OOMKilled"
	lostReason = "ContainerStatusUnknown" // made up by the kubelet for a container that it cannot find

	// restartAllReason is made up too, with exit code 137, when a rule restarts all of a pod's containers.
	restartAllReason = "RestartingAllContainers"
)

// An instance is a run, with what its statuses said around it.
type instance struct {
	Run
	id        string
	firstSeen time.Time
	endSeen   time.Time // when it was first seen not to run
	pauses    []pause   // the waiting states that followed it
}

type pause struct {
	observation.Waiting
	seen time.Time
}

// runLog follows one container through its pod's statuses.
type runLog struct {
	instances    []*instance
	opening      []pause // the waiting states before any run
	nextNumber   int64
	restartCount *int32
}

func (b *podBuilder) buildRuns(c *Container) {
	var log runLog
	for _, e := range b.statuses {
		if status := b.statusOf(c, e); status != nil {
			log.take(status, e.Seen, c.Spec.Startup != nil)
		} else if row := e.PodStatus.Listing; row != nil && b.listingIsOf(c, row) {
			log.takeListing(row, e.Seen.Latest)
		}
	}
	if len(log.instances) == 0 && log.restartCount == nil {
		log.takeStartEvents(c.events)
	}
	c.RestartCount = log.restartCount
	log.order()
	b.layOut(c, &log)
}

// listingIsOf reports whether a row's sum of restarts can only be this container's.
func (b *podBuilder) listingIsOf(c *Container, row *observation.Listing) bool {
	return len(b.Containers) == 1 && (row.Containers <= 1 || c.Name == "")
}

func (l *runLog) take(status *observation.ContainerStatus, seen observation.Moment, hasStartupProbe bool) {
	count := status.RestartCount
	l.restartCount = cmp.Or(count, l.restartCount)
	isChange := len(l.instances)+len(l.opening) > 0

	if status.Last != nil {
		// The restart count rises when the next instance is made, not when one ends.
		number := count
		if (status.Waiting == nil || status.Last.Reason == restartAllReason) && count != nil {
			number = new(max(*count-1, 0))
		}
		l.takeEnd(status.Last, number, seen.Latest)
	}
	switch {
	case status.Running != nil:
		run := l.instance(status.Running.ID, status.Running.StartedAt, count, seen.Latest)
		if isNews := !run.Open && run.endSeen.IsZero(); isNews && isChange {
			run.notice(seen.Earliest)
		}
		run.Open = run.endSeen.IsZero()
		if hasStartupProbe && status.Started != nil && *status.Started && run.StartupPassedAt.IsZero() {
			run.StartupPassedAt = later(run.StartedAt, seen.Earliest)
		}
	case status.Terminated != nil:
		l.takeEnd(status.Terminated, count, seen.Latest)
	case status.Waiting != nil:
		if count != nil && status.Last == nil && status.Waiting.Reason == crashLoopReason {
			l.addUnseen(int64(*count)+1, seen.Latest)
		}
		l.takePause(*status.Waiting, seen.Latest)
	case count != nil:
		l.addUnseen(int64(*count), seen.Latest)
	}
}

// notice takes when the kubelet first said that the instance runs. Its prober goes by that same status.
func (r *instance) notice(at time.Time) {
	// Any longer, and a wrong clock or a slow watch is likelier than a busy kubelet.
	const longest = time.Minute
	if late := at.Sub(r.StartedAt); late > clockSlack && late <= longest {
		r.NoticedAt = at
	}
}

func (l *runLog) takeListing(row *observation.Listing, seen time.Time) {
	if row.Restarts == nil || (l.restartCount != nil && *row.Restarts <= *l.restartCount) {
		return
	}
	l.restartCount = row.Restarts
	l.addUnseen(int64(*row.Restarts), known(row.LastRestart.Latest, seen))
}

// takeStartEvents counts the runs that a fragment shows only as Started or Created events: each but the last has ended.
func (l *runLog) takeStartEvents(events []Event) {
	if latest := lastOf(events, "Started"); latest != nil {
		l.addUnseen(int64(Occurrences(events, func(e Event) bool { return e.Reason == "Started" }))-1, latest.To)
	} else if latest := lastOf(events, "Created"); latest != nil && lastOf(events, "Failed") == nil {
		l.addUnseen(int64(latest.Count)-1, latest.To)
	}
}

func (l *runLog) takeEnd(end *observation.Termination, number *int32, seen time.Time) {
	madeUp := end.Reason == lostReason || end.Reason == restartAllReason
	if madeUp && len(l.instances) == 0 && len(l.opening) > 0 && (number == nil || *number == 0) {
		return // it was only ever seen waiting, so there was no run to lose
	}
	if madeUp && len(l.instances) > 0 {
		if end.Reason == restartAllReason && number != nil && !equalNumbers(l.last().Number, number) {
			return // the next run has begun
		}
		if last := l.last(); last.Open {
			last.Open, last.endSeen, last.Reason, last.Message = false, seen, end.Reason, end.Message
		}
		return
	}
	run := l.instance(end.ID, startOf(end), number, seen)
	run.Open, run.endSeen = false, known(run.endSeen, seen)
	run.EndedAt, run.Reason, run.Message = known(end.FinishedAt, run.EndedAt), end.Reason, end.Message
	if !madeUp {
		run.ExitCode = end.ExitCode
	}
}

// startOf returns when an ended instance started. One that never did is dated 1970.
func startOf(end *observation.Termination) time.Time {
	if !end.StartedAt.IsZero() && end.StartedAt.Unix() <= 0 {
		return end.FinishedAt
	}
	return end.StartedAt
}

func (l *runLog) takePause(waiting observation.Waiting, seen time.Time) {
	pauses := &l.opening
	if len(l.instances) > 0 {
		last := l.last()
		last.Open, last.endSeen = false, known(last.endSeen, seen)
		pauses = &last.pauses
	}
	if n := len(*pauses) - 1; n >= 0 && (*pauses)[n].Reason == waiting.Reason {
		(*pauses)[n].Waiting = waiting
		return
	}
	*pauses = append(*pauses, pause{waiting, seen})
}

func (l *runLog) last() *instance { return l.instances[len(l.instances)-1] }

// instance returns the instance that a status tells of, adding it if it is new.
func (l *runLog) instance(id string, startedAt time.Time, number *int32, seen time.Time) *instance {
	// A status tells of two instances at most, so only the latest few can recur.
	const recent = 3
	for _, run := range slices.Backward(l.instances[max(0, len(l.instances)-recent):]) {
		if run.is(id, startedAt, number) {
			run.id, run.StartedAt = cmp.Or(run.id, id), known(run.StartedAt, startedAt)
			return run
		}
	}
	if number != nil {
		l.addUnseen(int64(*number), known(startedAt, seen))
		l.forgetUnseenFrom(int64(*number))
		l.nextNumber = int64(*number) + 1
	}
	run := &instance{Run: Run{Number: number, StartedAt: startedAt, Basis: Observed}, id: id, firstSeen: seen}
	l.add(run)
	return run
}

func (r *instance) is(id string, startedAt time.Time, number *int32) bool {
	switch {
	case r.Count > 0:
		return false
	case r.id != "" && id != "":
		return r.id == id
	case !r.StartedAt.IsZero() && !startedAt.IsZero():
		return r.StartedAt.Equal(startedAt)
	}
	return equalNumbers(r.Number, number)
}

func equalNumbers(a, b *int32) bool { return a != nil && b != nil && *a == *b }

// addUnseen notes, as one entry, the runs before the given number that no status showed.
func (l *runLog) addUnseen(number int64, by time.Time) {
	missed := number - l.nextNumber
	if missed <= 0 {
		return
	}
	if len(l.instances) == 0 || l.last().Count == 0 || len(l.last().pauses) > 0 {
		l.add(&instance{Run: Run{Number: new(int32(l.nextNumber)), Basis: Inferred}, firstSeen: by})
	}
	unseen := l.last()
	unseen.Count, unseen.endSeen, l.nextNumber = unseen.Count+int(missed), by, number
}

// forgetUnseenFrom takes back runs counted as unseen that a later status does show.
func (l *runLog) forgetUnseenFrom(number int64) {
	if len(l.instances) == 0 || l.last().Count == 0 || number >= l.nextNumber {
		return
	}
	if l.last().Count -= int(l.nextNumber - number); l.last().Count <= 0 {
		l.instances = l.instances[:len(l.instances)-1]
	}
}

func (l *runLog) add(run *instance) {
	if len(l.instances) > 0 {
		last := l.last()
		last.Open, last.endSeen = false, known(last.endSeen, run.firstSeen)
	}
	l.instances = append(l.instances, run)
}

// order puts dated instances in the order of their starts, which a clock that was set back can upset.
func (l *runLog) order() {
	var places []int
	var dated []*instance
	for i, run := range l.instances {
		if !run.StartedAt.IsZero() {
			places, dated = append(places, i), append(dated, run)
		}
	}
	slices.SortStableFunc(dated, func(a, b *instance) int { return a.StartedAt.Compare(b.StartedAt) })
	for i, place := range places {
		l.instances[place] = dated[i]
	}
}
