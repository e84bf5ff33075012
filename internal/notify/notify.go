// Package notify tells Slack, Alertmanager and a webhook of the overview's stories, as each opens and ends.
//
// A crash loses nothing. After a wait for a story to form, one transaction stores its announcement and
// a message for each receiver. A message leaves the outbox once it is delivered.
package notify

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"slices"
	"sync"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/base/loop"
	"podline/internal/observation"
	"podline/internal/query/overview"
	"podline/internal/store/stored"
)

// Options say what is sent, and where.
type Options struct {
	Receivers []Receiver

	// Clusters are those that this replica records; it also tells of the other replicas'. Namespaces is empty for all.
	Clusters, Namespaces []string
	Severity             diagnose.Severity // the least

	// Logs lets a message quote what a program said.
	Logs bool

	// Labels are copied to each story from where it began.
	Labels []Label

	// Wait is how long a chain has to form, and Quiet how long a story must have been over to count as ended.
	Wait, Quiet time.Duration

	BaseURL *url.URL
}

// A Store keeps what is on its way.
type Store interface {
	Clock(ctx context.Context) (stored.Clock, error)
	Holders() stored.Holders
	WhileHolding(ctx context.Context, lock stored.Lock, work func(context.Context) error) error
	UseReceivers(ctx context.Context, names []string) error
	NotifyingSince(ctx context.Context) (time.Time, error)
	Announcements(ctx context.Context) ([]stored.Announcement, error)
	Dispatch(ctx context.Context, d stored.Dispatch) error
	Outbox(ctx context.Context, receiver string, limit int) ([]stored.Message, error)
	OutboxLength(ctx context.Context, receiver string) (int, error)
	RemoveMessages(ctx context.Context, ids []int64) error
	Named(ctx context.Context, cluster string, ref observation.Ref) ([]stored.Subject, error)
	Recent(ctx context.Context, subject stored.Subject, by time.Time, limit int, withEvents bool, visit stored.Visitor) error
	Now() time.Time
}

// A Notifier sends one store's notifications.
type Notifier struct {
	Options
	store    Store
	overview *overview.View
	couriers []*courier

	// unheard is the last time at which each cluster is not known to have been in contact.
	unheard map[string]time.Time

	// waiting holds when each story that has yet to be announced was first seen.
	waiting map[string]time.Time
}

// New returns a Notifier.
func New(ctx context.Context, store Store, overviewAs func(access.Viewer) *overview.View, options Options) (*Notifier, error) {
	n := &Notifier{Options: options, store: store, unheard: map[string]time.Time{}}
	n.overview = overviewAs(audience{n})
	for _, receiver := range options.Receivers {
		n.couriers = append(n.couriers, &courier{Notifier: n, receiver: receiver})
	}
	// The receivers in use are those of whichever replica sends.
	if _, isAnothers := store.Holders().Another(stored.NotifyingLock); isAnothers {
		return n, nil
	}
	if err := n.useReceivers(ctx); !errors.Is(err, stored.ErrLocked) {
		return n, err
	}
	return n, nil
}

func (n *Notifier) useReceivers(ctx context.Context) error {
	var names []string
	for _, receiver := range n.Receivers {
		names = append(names, receiver.name())
	}
	return n.store.UseReceivers(ctx, names)
}

// recorded returns the clusters that any replica records. One of them may be there twice.
func (n *Notifier) recorded() []string {
	current := slices.DeleteFunc(n.store.Holders(), stored.Holder.IsRetired)
	return slices.Concat(n.Clusters, current.Clusters())
}

// Run sends, whenever no other replica does, until ctx ends. It outlasts every failure.
func (n *Notifier) Run(ctx context.Context) error {
	if len(n.couriers) == 0 {
		return nil
	}
	return n.store.WhileHolding(ctx, stored.NotifyingLock, n.work)
}

func (n *Notifier) work(ctx context.Context) error {
	clear(n.unheard)
	receiversInUse := false
	review := func() (time.Duration, error) {
		if !receiversInUse {
			if err := n.useReceivers(ctx); err != nil {
				return 0, err
			}
			receiversInUse = true
		}
		return 2 * time.Second, n.Review(ctx)
	}
	var jobs sync.WaitGroup
	jobs.Go(func() { loop.Repeat(ctx, slog.Default(), "update the notifications", review) })
	for _, c := range n.couriers {
		deliver := func() (time.Duration, error) { return c.deliver(ctx) }
		jobs.Go(func() { loop.Repeat(ctx, slog.Default(), "read the outbox", deliver) })
	}
	jobs.Wait()
	return nil
}

// audience is whoever reads the messages, as an access.Viewer.
type audience struct{ notifier *Notifier }

func (audience) Name() string          { return "" }
func (audience) IsAdministrator() bool { return false }

func (a audience) SeesPods(_ context.Context, cluster, namespace string) bool {
	isChosen := len(a.notifier.Namespaces) == 0 || slices.Contains(a.notifier.Namespaces, namespace)
	return isChosen && slices.Contains(a.notifier.recorded(), cluster)
}

func (a audience) SeesLogs(context.Context, string, string) bool { return a.notifier.Logs }
func (audience) SeesNodes(context.Context, string) bool          { return true }

func (a audience) GetsProgramText() bool { return a.notifier.Logs }
