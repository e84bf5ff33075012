package collector

import (
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/lru"

	"podline/internal/analysis/lastwords"
	"podline/internal/observation"
)

// The bounds on the capture of logs.
const (
	// A stack trace can put hundreds of lines after its cause. Where lines are so
	// long that as many would pass maxLogRead, fewer are asked for.
	manyLogLines, fewLogLines = 1000, 20

	maxLogRead     = 2 << 20
	maxLogBytes    = 8 << 10 // that are kept
	logsPerSecond  = 2
	logQueueLength = 256

	// unreadyLogEvery bounds how often a container whose readiness comes and goes is read.
	unreadyLogEvery = 2 * time.Minute
)

const logsForbidden = "missing permission: get pods/log, so Podline cannot quote what a program said as it failed"

var errLogTooLong = errors.New("the log's last lines are too long")

// An endedRun is one whose last lines are wanted.
type endedRun struct {
	pod        observation.Ref
	container  string
	start, end time.Time
	replaced   bool // the kubelet now calls it the previous run

	// unreadyAt is set, and end is not, for a run that goes on and has stopped being ready.
	unreadyAt time.Time
}

// logCapture fetches the last lines of runs that ended badly. Runs that find
// its queue full are counted and skipped: logs never hold a watch back.
type logCapture struct {
	*Collector
	queue  chan endedRun
	queued *lru.Cache

	mu    sync.Mutex
	tally LogStatus
}

func newLogCapture(c *Collector) *logCapture {
	return &logCapture{
		Collector: c, queue: make(chan endedRun, logQueueLength), queued: lru.New(16 * logQueueLength),
		tally: LogStatus{Enabled: c.config.CaptureLogs},
	}
}

func (l *logCapture) notice(changes []observation.Observation) {
	for i := range changes {
		if o := &changes[i]; l.config.CaptureLogs && o.PodStatus != nil {
			for _, run := range endedRuns(o.Subject, o.PodStatus) {
				l.enqueue(run)
			}
		}
	}
}

// endedRuns returns the runs that stopped being ready, exited with an error or were restarted: one that
// a probe killed may well exit with 0. A run that never started has no log.
func endedRuns(pod observation.Ref, status *observation.PodStatus) []endedRun {
	var runs []endedRun
	for _, container := range status.Containers {
		if end := container.Last; end != nil {
			runs = append(runs, endedRun{pod: pod, container: container.Name, start: end.StartedAt, end: end.FinishedAt, replaced: true})
		}
		if end := container.Terminated; end != nil && *end.ExitCode != 0 {
			runs = append(runs, endedRun{pod: pod, container: container.Name, start: end.StartedAt, end: end.FinishedAt})
		}
		if since := unreadySince(status, container); !since.IsZero() {
			runs = append(runs, endedRun{pod: pod, container: container.Name, start: container.Running.StartedAt, unreadyAt: since})
		}
	}
	return slices.DeleteFunc(runs, func(run endedRun) bool { return run.start.IsZero() })
}

// unreadySince returns when a running container that had been ready stopped being so, or zero.
func unreadySince(status *observation.PodStatus, container observation.ContainerStatus) time.Time {
	if container.Running == nil || container.Ready == nil || *container.Ready || status.Deletion != nil {
		return time.Time{}
	}
	for _, c := range status.Conditions {
		if c.Type == "ContainersReady" && c.Status == "False" && c.Since.After(container.Running.StartedAt.Add(time.Second)) {
			return c.Since
		}
	}
	return time.Time{}
}

func (l *logCapture) enqueue(run endedRun) {
	key := run.pod.UID + "/" + run.container + "/" + run.start.String() + "/" + run.unreadyAt.Truncate(unreadyLogEvery).String()
	if _, known := l.queued.Get(key); known {
		return
	}
	l.queued.Add(key, nil)
	select {
	case l.queue <- run:
	default:
		l.count(func(tally *LogStatus) { tally.Missed++ })
	}
}

func (l *logCapture) run(ctx context.Context) error {
	limiter := rate.NewLimiter(logsPerSecond, 5*logsPerSecond)
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case run := <-l.queue:
			if err := limiter.Wait(ctx); err != nil {
				return err
			}
			if err := l.capture(ctx, run); err != nil {
				return err
			}
		}
	}
}

func (l *logCapture) capture(ctx context.Context, run endedRun) error {
	text, err := l.read(ctx, run)
	if text == "" {
		l.missed(run, err)
		return nil
	}
	l.count(func(tally *LogStatus) { tally.Captured, tally.Problem = tally.Captured+1, "" })
	return l.append(ctx, observation.Batch{Observations: []observation.Observation{l.observation(run, text)}})
}

func (l *logCapture) observation(run endedRun, text string) observation.Observation {
	return observation.Observation{
		Cluster: l.config.Cluster, Subject: run.pod, Seen: observation.At(now()),
		Log: &observation.Log{Container: run.container, StartedAt: run.start, UnreadyAt: run.unreadyAt, Text: observation.Mask(text)},
	}
}

func (l *logCapture) missed(run endedRun, err error) {
	l.count(func(tally *LogStatus) {
		tally.Missed++
		if apierrors.IsForbidden(err) && tally.Problem != logsForbidden {
			tally.Problem = logsForbidden
			l.log.Warn(logsForbidden, "namespace", run.pod.Namespace)
		}
	})
}

// read returns what is kept of a run's log, or "" if it is empty or no longer there.
func (l *logCapture) read(ctx context.Context, run endedRun) (string, error) {
	text, err := l.fetch(ctx, run, manyLogLines)
	if errors.Is(err, errLogTooLong) {
		text, err = l.fetch(ctx, run, fewLogLines)
	}
	if text == "" && !run.replaced && !apierrors.IsForbidden(err) { // it may have been replaced since
		run.replaced = true
		return l.read(ctx, run)
	}
	return lastwords.Trim(text, maxLogBytes), err
}

func (l *logCapture) fetch(ctx context.Context, run endedRun, lines int) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timing.scrapeTimeout)
	defer cancel()
	body, err := l.api.request(resourceNamed(observation.PodsResource).path(run.pod.Namespace)+"/"+run.pod.Name+"/log").
		Param("container", run.container).Param("previous", strconv.FormatBool(run.replaced)).
		Param("tailLines", strconv.Itoa(lines)).Param("timestamps", "true").Stream(ctx)
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, maxLogRead+1))
	if err != nil {
		return "", err
	}
	if len(text) > maxLogRead {
		return "", errLogTooLong
	}
	return run.withoutTimestamps(string(text)), nil
}

// withoutTimestamps returns a log without its timestamps, or "" if they show
// it to be another run's: the API names runs only as current and previous.
func (r endedRun) withoutTimestamps(log string) string {
	var kept strings.Builder
	for line := range strings.Lines(log) {
		stamp, text, _ := strings.Cut(line, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		// The run's times are cut to the second, and its last lines may be read out just after it.
		if err != nil || at.Before(r.start.Add(-time.Second)) || (r.unreadyAt.IsZero() && at.After(r.end.Add(2*time.Second))) {
			return ""
		}
		kept.WriteString(text)
	}
	return strings.ToValidUTF8(kept.String(), "\uFFFD")
}

func (l *logCapture) count(change func(*LogStatus)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.tally)
}

func (l *logCapture) status() (tally LogStatus) {
	l.count(func(current *LogStatus) { tally = *current })
	return tally
}
