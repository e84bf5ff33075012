package collector

import (
	"context"
	"io"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/lru"

	"podline/internal/observation"
)

// The bounds on the capture of logs.
const (
	logLines       = 50
	maxLogBytes    = 8 << 10
	maxLogRead     = 1 << 20
	logsPerSecond  = 2
	logQueueLength = 256
)

// An endedRun is one whose last lines are wanted.
type endedRun struct {
	pod        observation.Ref
	container  string
	start, end time.Time
	replaced   bool // the kubelet now calls it the previous run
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

// notice queues the runs that exited with an error or were restarted: one that
// a probe killed may well exit with 0.
func (l *logCapture) notice(changes []observation.Observation) {
	for i := range changes {
		if o := &changes[i]; l.config.CaptureLogs && o.PodStatus != nil {
			for _, container := range o.PodStatus.Containers {
				if end := container.Last; end != nil {
					l.enqueue(endedRun{o.Subject, container.Name, end.StartedAt, end.FinishedAt, true})
				}
				if end := container.Terminated; end != nil && *end.ExitCode != 0 {
					l.enqueue(endedRun{o.Subject, container.Name, end.StartedAt, end.FinishedAt, false})
				}
			}
		}
	}
}

func (l *logCapture) enqueue(run endedRun) {
	key := run.pod.UID + "/" + run.container + "/" + run.start.String()
	if _, known := l.queued.Get(key); known || run.start.IsZero() {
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
	text, err := l.fetch(ctx, run, run.replaced)
	if text == "" && !run.replaced && !apierrors.IsForbidden(err) { // it may have been replaced since
		text, err = l.fetch(ctx, run, true)
	}
	if text == "" {
		l.missed(run, err)
		return nil
	}
	l.count(func(tally *LogStatus) { tally.Captured, tally.Problem = tally.Captured+1, "" })
	return l.append(ctx, observation.Batch{Observations: []observation.Observation{{
		Cluster: l.config.Cluster, Subject: run.pod, Seen: observation.At(now()),
		Log: &observation.Log{Container: run.container, StartedAt: run.start, Text: text},
	}}})
}

func (l *logCapture) missed(run endedRun, err error) {
	l.count(func(tally *LogStatus) {
		tally.Missed++
		if problem := "missing permission: get pods/log"; apierrors.IsForbidden(err) && tally.Problem != problem {
			tally.Problem = problem
			l.log.Warn(problem, "namespace", run.pod.Namespace)
		}
	})
}

func (l *logCapture) fetch(ctx context.Context, run endedRun, previous bool) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, l.timing.scrapeTimeout)
	defer cancel()
	body, err := l.api.request(resourceNamed(observation.PodsResource).path(run.pod.Namespace)+"/"+run.pod.Name+"/log").
		Param("container", run.container).Param("previous", strconv.FormatBool(previous)).
		Param("tailLines", strconv.Itoa(logLines)).Param("timestamps", "true").Stream(ctx)
	if err != nil {
		return "", err
	}
	defer body.Close()
	text, err := io.ReadAll(io.LimitReader(body, maxLogRead))
	if err != nil {
		return "", err
	}
	return run.lastLines(string(text)), nil
}

// lastLines returns the end of a log without its timestamps, or "" if they show
// it to be another run's: the API names runs only as current and previous.
func (r endedRun) lastLines(log string) string {
	var kept strings.Builder
	for line := range strings.Lines(log) {
		stamp, text, _ := strings.Cut(line, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		// The run's times are cut to the second, and its last lines may be read out just after it.
		if err != nil || at.Before(r.start.Add(-time.Second)) || at.After(r.end.Add(2*time.Second)) {
			return ""
		}
		kept.WriteString(text)
	}
	text := kept.String()
	return strings.ToValidUTF8(text[max(0, len(text)-maxLogBytes):], "\uFFFD")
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
