package collector

import (
	"slices"
	"time"

	"podline/internal/observation"
)

// Status is how the collection of one cluster is going.
type Status struct {
	Cluster string
	Watches []WatchStatus
	Probes  ProbeStatus
	Logs    LogStatus
}

// WatchState is what a watch is doing.
type WatchState string

// The states of a watch. The last two are retried.
const (
	Connecting   WatchState = "connecting"
	Listing      WatchState = "listing"
	Watching     WatchState = "watching"
	Disconnected WatchState = "disconnected"
	Refused      WatchState = "refused" // forbidden, or not served
)

// WatchStatus is how one watch is going.
type WatchStatus struct {
	Resource  observation.Resource
	Namespace string // empty for all
	State     WatchState
	Problem   string

	// Contact is the time up to which nothing is missing, and Lag its age. A
	// quiet watch lags by up to half a minute. Both are zero before any contact.
	Contact time.Time
	Lag     time.Duration

	Notifications int64
	Relists       int64 // each of which left a gap
}

// ProbeStatus is how the scraping of probe counters is going.
type ProbeStatus struct {
	Source  ProbeSource // Direct or Proxy, or empty if there is none
	Problem string      // why no node is read, with the remedy

	Nodes   int               // that run a pod with a probe
	Scraped int               // those whose last scrape was good
	Failing map[string]string // the problem of each whose last scrape was not

	Scrapes, Failures int64
}

// LogStatus counts the runs whose last lines were wanted.
type LogStatus struct {
	Enabled          bool
	Problem          string
	Captured, Missed int64
}

// Status may be called at any time.
func (c *Collector) Status() Status {
	status := Status{Cluster: c.config.Cluster, Probes: c.scraper.status(), Logs: c.logs.status()}
	for _, w := range c.allWatchers() {
		var watch WatchStatus
		w.update(func(current *WatchStatus) { watch = *current })
		if !watch.Contact.IsZero() {
			watch.Lag = max(0, now().Sub(watch.Contact))
		}
		watch.Notifications = w.notifications.Load()
		status.Watches = append(status.Watches, watch)
	}
	return status
}

// Ready reports whether every watch has stored its first list, has resumed, or
// was refused. It stays true through later outages.
func (c *Collector) Ready() bool {
	return isClosed(c.finder.settled) && !slices.ContainsFunc(c.allWatchers(), func(w *watcher) bool { return !isClosed(w.settled) })
}

func (c *Collector) unreachable() bool {
	return !slices.ContainsFunc(c.Status().Watches, func(w WatchStatus) bool { return w.State != Disconnected })
}

// A Group is the collectors of several clusters. It is a prometheus.Collector.
type Group []*Collector

// Ready reports whether every cluster is ready. Once one is, those that cannot
// be reached are not waited for.
func (g Group) Ready() bool {
	pending := slices.ContainsFunc(g, func(c *Collector) bool { return !c.Ready() && !c.unreachable() })
	return len(g) == 0 || !pending && slices.ContainsFunc(g, (*Collector).Ready)
}
