package release

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/app/backend"
	"podline/internal/importer"
	"podline/internal/notify"
	"podline/internal/observation"
	"podline/internal/store"
	"podline/test/harness"
)

// stopped is when the second release's servers were stopped. Its recording goes on for 100 s more.
var stopped = time.Date(2027, time.January, 1, 2, 18, 33, 0, time.UTC)

// An upgrade is today's Podline, started on a released database a moment after the release stopped.
type upgrade struct {
	t        *testing.T
	store    *store.Store
	backend  *backend.Backend
	notifier *notify.Notifier
	cursors  []observation.Cursor
	now      atomic.Int64

	mu   sync.Mutex
	sent map[string][]byte // a body a line, by the receiver's path
}

func (u *upgrade) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.sent[r.URL.Path] = fmt.Appendf(u.sent[r.URL.Path], "%s\n", body)
}

func startUpgrade(t *testing.T, address string) *upgrade {
	u := &upgrade{t: t, sent: map[string][]byte{}}
	u.now.Store(stopped.UnixMilli())
	var err error
	u.store, err = store.Open(t.Context(), address, store.Options{Now: func() time.Time { return time.UnixMilli(u.now.Load()).UTC() }})
	harness.Must(t, err)
	t.Cleanup(func() { _ = u.store.Close() })
	u.backend = backend.New(u.store, backend.Options{})
	u.cursors, err = u.store.Cursors(t.Context(), "lab")
	harness.Must(t, err)

	server := httptest.NewServer(u)
	t.Cleanup(server.Close)
	webhook, _ := notify.Webhook(server.URL+"/webhook", "")
	chat, _ := notify.Slack(server.URL + "/slack")
	alertmanager, _ := notify.Alertmanager(server.URL)
	u.notifier, err = notify.New(t.Context(), u.store, u.backend.Overview, notify.Options{
		Receivers: []notify.Receiver{webhook, chat, alertmanager}, Clusters: []string{"lab"}, Severity: diagnose.Warning,
		Wait: 5 * time.Second, Quiet: 5 * time.Minute, BaseURL: &url.URL{Scheme: "http", Host: "localhost"},
	})
	harness.Must(t, err)
	return u
}

// pass lets time go by in contact with the cluster, which reports some observations.
func (u *upgrade) pass(d time.Duration, news []observation.Observation) {
	ctx := u.t.Context()
	now := time.UnixMilli(u.now.Add(d.Milliseconds())).UTC()
	harness.Must(u.t, u.store.Append(ctx, observation.Batch{Observations: news}))
	for _, cursor := range u.cursors {
		cursor.Contact = now
		covered := observation.Observation{
			Cluster: "lab", Subject: observation.Ref{Kind: observation.ClusterKind, Namespace: cursor.Namespace}, Seen: observation.At(now),
			Coverage: &observation.Coverage{Resource: cursor.Resource, From: cursor.CoveredFrom, To: now},
		}
		harness.Must(u.t, u.store.Append(ctx, observation.Batch{Observations: []observation.Observation{covered}, Cursor: &cursor}))
	}
	harness.Must(u.t, u.store.Flush(ctx))
	harness.Must(u.t, u.backend.Summarise(ctx))
	harness.Must(u.t, u.notifier.Review(ctx))
}

// deliver empties the outbox, and returns all that the webhook has been sent.
func (u *upgrade) deliver() []webhookMessage {
	ctx, stop := context.WithCancel(u.t.Context())
	var running sync.WaitGroup
	running.Go(func() { _ = u.notifier.Run(ctx) })
	defer running.Wait()
	defer stop()
	harness.Eventually(u.t, harness.Patience, func() error {
		receivers, err := u.notifier.Status(ctx)
		for _, r := range receivers {
			if r.Waiting > 0 {
				return fmt.Errorf("messages wait: %+v", r)
			}
		}
		return err
	})
	u.mu.Lock()
	defer u.mu.Unlock()
	for path, bodies := range u.sent {
		wantMasked(u.t, "what is sent to "+path, bodies)
	}
	return messagesIn(u.t, u.sent["/webhook"])
}

// A webhookMessage has the members by which a receiver pairs an end with its beginning.
type webhookMessage struct {
	Type string
	Data struct {
		Story   string
		Subject struct{ Name string }
	}
}

func messagesIn(t *testing.T, lines []byte) (messages []webhookMessage) {
	for line := range bytes.Lines(lines) {
		var m webhookMessage
		harness.Must(t, json.Unmarshal(line, &m))
		messages = append(messages, m)
	}
	return messages
}

func TestAnUpgradeSendsNothingTwice(t *testing.T) {
	inputs, err := importer.Files([]string{second.path("recording.jsonl.gz")}, nil)
	harness.Must(t, err)
	recorded, _, err := importer.ReadAll(t.Context(), inputs, importer.Options{Cluster: "lab"})
	harness.Must(t, err)

	onBothEngines(t, func(t *testing.T, in installation) {
		u := startUpgrade(t, in.address)
		const step = 10 * time.Second
		for range 10 {
			from := u.store.Now()
			u.pass(step, slices.DeleteFunc(slices.Clone(recorded), func(o observation.Observation) bool {
				return o.Coverage != nil || !o.Seen.Latest.After(from) || o.Seen.Latest.After(from.Add(step))
			}))
		}
		sent := u.deliver()
		if len(sent) != 1 || sent[0].Type != notify.Opened || sent[0].Data.Subject.Name != "late" {
			t.Fatalf("want only the message that waited, got %+v", sent)
		}

		// Each story that the release announced ends once, under the ID that it was announced with.
		announced := append(messagesIn(t, second.read(t, in.prefix+"delivered.jsonl")), sent[0])
		var deletions []observation.Observation
		for _, o := range recorded {
			if o.PodSpec != nil || o.Workload != nil || o.Service != nil {
				deletions = append(deletions, observation.Observation{
					Cluster: "lab", Subject: o.Subject, Seen: observation.At(u.store.Now().Add(step)), Version: 1 << 40, Gone: &observation.Gone{},
				})
			}
		}
		u.pass(step, deletions)
		for range 15 {
			u.pass(time.Minute, nil)
		}
		ends := u.deliver()[1:]
		for _, opened := range announced {
			end := opened
			end.Type = notify.Resolved
			if !slices.Contains(ends, end) || len(ends) != len(announced) {
				t.Errorf("%+v has not ended once among %+v", opened, ends)
			}
		}
	})
}
