package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
	"podline/internal/observation/codec"
	"podline/internal/observation/kube"
)

// coverageEvery is how often a busy watch tells its Coverage again.
const coverageEvery = 5 * time.Second

// stopGrace is how long the last writes may take.
const stopGrace = 2 * time.Second

// A watcher follows one resource in one namespace, or in all. It lists only
// when it has no version that the cluster accepts.
type watcher struct {
	*Collector
	resource resource

	cursor  observation.Cursor
	told    time.Time            // the end of the Coverage last appended
	problem observation.Coverage // the failure under way, if any
	delay   time.Duration        // before the next retry
	listed  bool                 // since this process began

	notifications atomic.Int64
	settled       chan struct{} // closed once the watch is stored, or was refused
	settle        func()

	mu     sync.Mutex
	status WatchStatus
}

func newWatcher(c *Collector, r resource, namespace string) *watcher {
	w := &watcher{
		Collector: c,
		resource:  r,
		cursor:    observation.Cursor{Cluster: c.config.Cluster, Resource: r.Resource, Namespace: namespace},
		settled:   make(chan struct{}),
		status:    WatchStatus{Resource: r.Resource, Namespace: namespace, State: Connecting},
	}
	w.settle = sync.OnceFunc(func() { close(w.settled) })
	return w
}

func (w *watcher) resumeFrom(cursors []observation.Cursor) {
	for _, cursor := range cursors {
		if w.cursor.Resource == cursor.Resource && w.cursor.Namespace == cursor.Namespace {
			w.cursor = cursor
		}
	}
}

func (w *watcher) run(ctx context.Context) error {
	for {
		err := w.follow(ctx)
		switch {
		case errors.Is(err, errSink):
			return err
		case ctx.Err() != nil:
			return w.stop(ctx)
		case errors.Is(err, errBehind):
			continue
		case isVersionRefused(err) && w.cursor.Version != "":
			w.log.Info("the stored version is no longer served; listing again", w.attributes()...)
			w.cursor.Version = ""
			err = w.backOff(ctx, w.timing.maxRetry, err)
		default:
			err = w.failed(ctx, err)
		}
		if errors.Is(err, errSink) {
			return err
		}
	}
}

func (w *watcher) attributes() []any {
	return []any{"resource", w.resource.Resource, "namespace", cmp.Or(w.cursor.Namespace, "(all)")}
}

// errOtherHistory means that the cluster is behind the stored version: it was
// restored or replaced.
var errOtherHistory = errors.New("the cluster's version is older than the stored one")

func isVersionRefused(err error) bool {
	return apierrors.IsResourceExpired(err) || apierrors.IsGone(err) || errors.Is(err, errOtherHistory) ||
		apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge)
}

// follow keeps up with the resource until something goes wrong.
func (w *watcher) follow(ctx context.Context) error {
	fingerprint, err := w.api.fingerprint(ctx)
	if err != nil {
		return err
	}
	if w.resource.seldomChanges() {
		fingerprint += "/" + strconv.Itoa(codec.Format)
	}
	switch {
	case w.cursor.Version == "" || w.cursor.Fingerprint != fingerprint:
		err = w.list(ctx, fingerprint)
	case w.resource.OnlyIfNamed && !w.listed:
		err = w.listUnnamed(ctx)
	}
	if err != nil {
		return err
	}
	w.listed = true
	return w.stream(ctx)
}

// listUnnamed shows the Tracker the ConfigMaps or Secrets that no template names yet.
// They are not stored, so a restarted collector has lost them.
func (w *watcher) listUnnamed(ctx context.Context) error {
	_, err := w.api.list(ctx, w.resource, w.cursor.Namespace, "", func(page []runtime.Object) error {
		var batch observation.Batch
		seen := observation.Moment{Latest: now()}
		for _, object := range page {
			batch.Observations = append(batch.Observations, w.tracker.Found(object, seen)...)
		}
		return w.append(ctx, batch)
	})
	if err != nil {
		return verbError{"list", err}
	}
	return nil
}

// list starts a new stretch of Coverage. What it finds changed at some time
// since the last contact, if there ever was one.
func (w *watcher) list(ctx context.Context, fingerprint string) error {
	if err := w.tell(ctx, nil); err != nil {
		return err
	}
	name, namespace, began := w.resource.Resource, w.cursor.Namespace, now()
	if w.resource.General {
		name = kube.GeneralList(w.resource.Name, w.resource.Group)
	}
	begin := sync.OnceFunc(func() { // only once the list is granted
		w.update(func(status *WatchStatus) { status.State = Listing })
		w.tracker.BeginList(name, namespace)
		if w.config.Tap != nil {
			w.config.Tap.ListBegan(name, namespace, began)
		}
	})
	version, err := w.api.list(ctx, w.resource, namespace, "", func(page []runtime.Object) error {
		begin()
		var batch observation.Batch
		seen := w.sinceContact()
		for _, object := range page {
			batch.Observations = append(batch.Observations, w.notified(watch.Added, object, seen)...)
		}
		return w.append(ctx, batch)
	})
	if err != nil {
		return verbError{"list", err}
	}

	seen := w.sinceContact()
	if w.config.Tap != nil {
		w.config.Tap.ListEnded(name, namespace, seen)
	}
	if !w.cursor.Contact.IsZero() {
		w.update(func(status *WatchStatus) { status.Relists++ })
	}
	w.cursor.Version, w.cursor.Fingerprint = version, fingerprint
	w.cursor.CoveredFrom, w.cursor.Contact, w.told = began, began, time.Time{}
	if err := w.tell(ctx, w.tracker.EndList(name, namespace, seen)); err != nil {
		return err
	}
	return w.inContact(ctx)
}

// sinceContact is when a change happened that was not seen as it did.
func (w *watcher) sinceContact() observation.Moment {
	at := now()
	if w.cursor.Contact.After(at) { // the clock was set back
		return observation.At(at)
	}
	return observation.Moment{Earliest: w.cursor.Contact, Latest: at}
}

// tell appends changes together with the cursor and the Coverage that they reach.
func (w *watcher) tell(ctx context.Context, changes []observation.Observation) error {
	if w.cursor.Contact.After(w.told) {
		w.told = w.cursor.Contact
		changes = append(changes, w.coverage(w.cursor.Namespace,
			observation.Coverage{Resource: w.resource.Resource, From: w.cursor.CoveredFrom, To: w.cursor.Contact}))
	}
	return w.commit(ctx, changes)
}

func (w *watcher) commit(ctx context.Context, changes []observation.Observation) error {
	if len(changes) == 0 {
		return nil
	}
	return w.append(ctx, observation.Batch{Observations: changes, Cursor: new(w.cursor)})
}

// inContact notes that the watch is up to date as of the cursor's Contact.
func (w *watcher) inContact(ctx context.Context) error {
	w.update(func(status *WatchStatus) {
		status.State, status.Contact, status.Problem = Watching, w.cursor.Contact, ""
	})
	if isClosed(w.settled) {
		return nil
	}
	if err := w.config.Sink.Flush(ctx); err != nil {
		return sinkError(err)
	}
	w.settle()
	return nil
}

// recovered ends the failure under way. A list alone does not, since the watch
// after it may be refused each time.
func (w *watcher) recovered() {
	if w.problem.Problem != "" {
		w.log.Info("recording again", w.attributes()...)
	}
	w.problem, w.delay = observation.Coverage{}, 0
}

// failed records why the watch is down, and waits until it is time to try again.
func (w *watcher) failed(ctx context.Context, cause error) error {
	problem, state := w.describe(cause)
	at := now()
	if problem == w.problem.Problem {
		w.problem.To = at
	} else {
		from := cmp.Or(w.problem.To, w.cursor.Contact, at)
		w.problem = observation.Coverage{Resource: w.resource.Resource, From: from, To: at, Problem: problem}
		level := slog.LevelWarn
		if w.resource.General { // few may list them all, and any other failure is the other watches' too
			level = slog.LevelDebug
		}
		w.log.Log(ctx, level, problem, append(w.attributes(), "error", cause)...)
	}
	w.update(func(status *WatchStatus) {
		status.State, status.Problem, status.Contact = state, problem, w.cursor.Contact
	})
	if err := w.tell(ctx, nil); err != nil {
		return err
	}
	told := observation.Batch{Observations: []observation.Observation{w.coverage(w.cursor.Namespace, w.problem)}}
	if err := w.append(ctx, told); err != nil {
		return err
	}

	if state == Refused {
		w.settle()
		if w.resource.General && apierrors.IsNotFound(cause) {
			w.findAgain(ctx)
		}
		return w.backOff(ctx, w.timing.refusedRetry, cause)
	}
	if apierrors.IsUnauthorized(cause) {
		w.api.reload()
	}
	// A connection that has hung would otherwise be used again.
	utilnet.CloseIdleConnectionsFor(w.api.clients.Load().rest.Client.Transport)
	return w.backOff(ctx, w.timing.maxRetry, cause)
}

func (w *watcher) backOff(ctx context.Context, limit time.Duration, cause error) error {
	delay := min(w.delay, limit)
	w.delay = max(2*delay, w.timing.retry)
	return sleep(ctx, wait.Jitter(max(delay, askedDelay(cause)), 0.2))
}

// A verbError is the failure of a request, with the verb that RBAC knows it by.
type verbError struct {
	verb string
	error
}

func (e verbError) Unwrap() error { return e.error }

// describe words a failure without the error's own text, whose ports and
// addresses would make each retry a new problem.
func (w *watcher) describe(err error) (string, WatchState) {
	var request verbError
	var answer apierrors.APIStatus
	switch {
	case apierrors.IsForbidden(err) && errors.As(err, &request):
		return missingPermission(request.verb, w.resource, w.cursor.Namespace), Refused
	case apierrors.IsNotFound(err):
		return "the cluster does not serve " + w.resource.path("") + w.resource.cost(), Refused
	case apierrors.IsUnauthorized(err):
		return "the API server rejects the credentials", Disconnected
	case apierrors.IsTooManyRequests(err):
		return "the API server is overloaded, and asks Podline to wait", Disconnected
	case errors.As(err, &answer):
		return "the API server answers with an error", Disconnected
	}
	return "no contact with the API server", Disconnected
}

// missingPermission says what is missing, and what that costs.
func missingPermission(verb string, r resource, namespace string) string {
	var where string
	switch {
	case !r.Namespaced:
	case namespace == "":
		where = " in all namespaces (with rights in only some, name them with --namespace)"
	default:
		where = " in namespace " + namespace
	}
	return fmt.Sprintf("missing permission: %s %s%s", verb, r.Resource, where) + r.cost()
}

// stop tells how far the watch came.
func (w *watcher) stop(ctx context.Context) error {
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	return cmp.Or(w.tell(grace, nil), ctx.Err())
}

func (w *watcher) update(change func(*WatchStatus)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change(&w.status)
}

// versionNumber returns zero for a version that is not a number.
func versionNumber(version string) uint64 {
	number, _ := strconv.ParseUint(version, 10, 64)
	return number
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
