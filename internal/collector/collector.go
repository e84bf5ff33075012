// Package collector turns a live cluster into observations. It watches the API
// server, scrapes the kubelets' probe counters and, if asked, fetches the last
// lines of runs that ended badly. It changes nothing in the cluster.
package collector

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"

	"podline/internal/observation"
	"podline/internal/observation/kube"
)

// Config says what to collect, and where it goes.
type Config struct {
	Cluster string // its name in observations

	// Connect returns the cluster's address and credentials. It is called again
	// when they are rejected, so that a rotated token is picked up.
	Connect func() (*rest.Config, error)

	Namespaces  []string // none for all
	Probes      ProbeConfig
	CaptureLogs bool

	// Vitals adds memory, CPU and latency, wherever probe counters are read.
	Vitals bool

	// WatchSecrets adds the edits of the Secrets that templates name. Only their metadata is asked for.
	WatchSecrets bool
	// Watch names more kinds to watch, each as KIND.GROUP.
	Watch []string

	// WatchFor is how long one watch request lasts, if not the usual half minute. Only its end proves contact with a quiet resource.
	WatchFor time.Duration

	Sink   Sink
	Turns  *semaphore.Weighted // optional; see NewTurns
	Tap    Tap                 // optional
	Key    kube.Key            // optional; Resume takes that of its Memory
	Logger *slog.Logger        // optional
}

// A Sink keeps observations. Its errors stop the collector.
type Sink interface {
	// Append takes batches in order. It blocks while it can take no more, which
	// holds the watches back.
	Append(ctx context.Context, batch observation.Batch) error

	// Flush returns once all that was appended is kept.
	Flush(ctx context.Context) error
}

// A Tap is shown what the Tracker is given, from several goroutines. It must keep none of it.
type Tap interface {
	Notified(change watch.EventType, object runtime.Object, seen observation.Moment)
	ListBegan(resource observation.Resource, namespace string, at time.Time)
	ListEnded(resource observation.Resource, namespace string, seen observation.Moment)
	Scraped(node string, text []byte, at time.Time)
	ScrapeFailed(node, problem string, at time.Time)
}

// A Memory holds what an earlier run collected.
type Memory interface {
	// FingerprintKey is the same in every run, or each would find that all values had changed.
	FingerprintKey(ctx context.Context) ([]byte, error)

	Cursors(ctx context.Context, cluster string) ([]observation.Cursor, error)
	Latest(ctx context.Context, cluster string, visit func(observation.Observation)) error
}

// A Collector collects one cluster.
type Collector struct {
	config  Config
	log     *slog.Logger
	timing  timing
	api     *api
	tracker *kube.Tracker
	pulse   pulse
	finder  *finder
	scraper *scraper
	vitals  *vitalsReader
	logs    *logCapture

	cursors  []observation.Cursor // of an earlier run
	watching sync.Mutex
	watchers []*watcher
}

// timing holds the collector's waits, so that tests can shorten them.
type timing struct {
	// watch is how long one watch request lasts. Its clean end is the only
	// proof of contact that every quiet resource gives: events have no bookmarks.
	watch time.Duration

	// catchUp is the same for the first request after an outage, whose end shows
	// that the replay is over.
	catchUp time.Duration

	overdue time.Duration // how late an end may be before the connection counts as hung
	idle    time.Duration // the silence that shows that a stream has no backlog
	maxLag  time.Duration // the delay beyond which arrival says little of when a change happened

	retry, maxRetry, refusedRetry time.Duration

	urgentScrape, scrapeTimeout time.Duration
}

var defaultTiming = timing{
	watch: 30 * time.Second, catchUp: 3 * time.Second, overdue: 10 * time.Second,
	idle: 500 * time.Millisecond, maxLag: 5 * time.Second,
	retry: 250 * time.Millisecond, maxRetry: 5 * time.Second, refusedRetry: 20 * time.Second,
	urgentScrape: 5 * time.Second, scrapeTimeout: 5 * time.Second,
}

// New returns a Collector that has not yet contacted the cluster.
func New(config Config) (*Collector, error) {
	api, err := newAPI(config)
	if err != nil {
		return nil, err
	}
	config.Namespaces = slices.Compact(slices.Sorted(slices.Values(config.Namespaces)))
	if len(config.Namespaces) == 0 || config.Namespaces[0] == "" {
		config.Namespaces = []string{""}
	}
	c := &Collector{
		config:  config,
		log:     cmp.Or(config.Logger, slog.Default()).With("cluster", config.Cluster),
		timing:  defaultTiming,
		api:     api,
		tracker: kube.NewTracker(config.Cluster),
	}
	if config.Key != nil {
		c.tracker.UseKey(config.Key)
	}
	c.timing.watch = cmp.Or(config.WatchFor, c.timing.watch)
	c.scraper, c.vitals, c.logs = newScraper(c), newVitalsReader(c), newLogCapture(c)
	c.finder = newFinder(c)
	for _, resource := range resourcesFor(config) {
		c.addWatchers(resource)
	}
	return c, nil
}

// addWatchers returns a resource's new watchers, which are none if it has them already.
func (c *Collector) addWatchers(r resource) []*watcher {
	c.watching.Lock()
	defer c.watching.Unlock()
	if slices.ContainsFunc(c.watchers, func(w *watcher) bool { return w.resource.Resource == r.Resource }) {
		return nil
	}
	namespaces := c.config.Namespaces
	if !r.Namespaced {
		namespaces = []string{""}
	}
	var added []*watcher
	for _, namespace := range namespaces {
		w := newWatcher(c, r, namespace)
		w.resumeFrom(c.cursors)
		added = append(added, w)
	}
	c.watchers = append(c.watchers, added...)
	return added
}

func (c *Collector) allWatchers() []*watcher {
	c.watching.Lock()
	defer c.watching.Unlock()
	return slices.Clone(c.watchers)
}

// Resume is Run, from where an earlier run stopped.
func (c *Collector) Resume(ctx context.Context, memory Memory) error {
	if err := c.restore(ctx, memory); err != nil && ctx.Err() == nil {
		return err
	}
	return c.Run(ctx)
}

func (c *Collector) restore(ctx context.Context, memory Memory) error {
	key, err := memory.FingerprintKey(ctx)
	if err != nil {
		return err
	}
	c.tracker.UseKey(key)

	if c.cursors, err = memory.Cursors(ctx, c.config.Cluster); err != nil {
		return err
	}
	for _, w := range c.allWatchers() {
		w.resumeFrom(c.cursors)
	}
	return memory.Latest(ctx, c.config.Cluster, func(o observation.Observation) {
		if c.watches(o.Subject.Namespace) {
			c.tracker.Restore(o)
			c.vitals.notice(o)
			c.finder.restore(o)
		}
	})
}

func (c *Collector) watches(namespace string) bool {
	return namespace == "" || c.config.Namespaces[0] == "" || slices.Contains(c.config.Namespaces, namespace)
}

// Run collects until ctx ends, or the Sink fails. It rides out every failure of
// the cluster.
func (c *Collector) Run(ctx context.Context) error {
	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return c.pulse.run(running, c.timing.maxLag) })
	for _, w := range c.allWatchers() {
		group.Go(func() error { return w.run(running) })
	}
	group.Go(func() error { return c.finder.run(running, group) })
	group.Go(func() error { return c.scraper.run(running) })
	group.Go(func() error { return c.vitals.run(running) })
	group.Go(func() error { return c.logs.run(running) })
	if err := group.Wait(); ctx.Err() == nil {
		return err
	}
	return nil
}

// errSink marks the errors that retrying cannot mend.
var errSink = errors.New("cannot keep observations")

func (c *Collector) append(ctx context.Context, batch observation.Batch) error {
	c.vitals.notice(batch.Observations...)
	return sinkError(c.config.Sink.Append(ctx, batch))
}

func sinkError(err error) error {
	if err != nil {
		return errors.Join(errSink, err)
	}
	return nil
}

// notified returns what is new in a notification, and lets it steer the scraper
// and the capture of logs.
func (c *Collector) notified(change watch.EventType, object runtime.Object, seen observation.Moment) []observation.Observation {
	if c.config.Tap != nil {
		c.config.Tap.Notified(change, object, seen)
	}
	if change == watch.Deleted {
		return c.tracker.Deleted(object, seen)
	}
	c.finder.notice(object)
	changes := c.tracker.Changed(object, seen)
	if len(changes) > 0 {
		c.scraper.notice(object, seen.Latest)
		c.logs.notice(changes)
	}
	return changes
}

func (c *Collector) coverage(namespace string, coverage observation.Coverage) observation.Observation {
	return observation.Observation{
		Cluster:  c.config.Cluster,
		Subject:  observation.Ref{Kind: observation.ClusterKind, Namespace: namespace},
		Seen:     observation.At(coverage.To),
		Coverage: &coverage,
	}
}

// now is the wall clock, which unlike the monotonic one runs on while a laptop sleeps.
func now() time.Time { return observation.Instant(time.Now()) }

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
