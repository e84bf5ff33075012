package notify

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"podline/internal/access"
	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/internal/query/overview"
	"podline/internal/query/status"
	"podline/internal/store"
	"podline/internal/store/stored"
	"podline/internal/store/storetest"
	"podline/test/harness"
)

// A post is one receiver's courier, with a real outbox.
type post struct {
	*courier
	t   *testing.T
	now *atomic.Int64
}

func newPost(t *testing.T, receiver Receiver, err error) post {
	harness.Must(t, err)
	now := new(atomic.Int64)
	now.Store(time.Now().UnixNano())
	database, err := store.Open(t.Context(), storetest.Address(t), store.Options{Now: func() time.Time { return time.Unix(0, now.Load()) }})
	harness.Must(t, err)
	t.Cleanup(func() { _ = database.Close() })
	n, err := New(t.Context(), database, func(access.Viewer) *overview.View { return nil }, Options{Receivers: []Receiver{receiver}})
	harness.Must(t, err)
	return post{n.couriers[0], t, now}
}

func (p post) queue(name, summary string, age time.Duration) { p.queueAs(Opened, name, summary, age) }

func (p post) queueAs(kind, name, summary string, age time.Duration) {
	subject := document.Subject{Cluster: "lab", Kind: "Deployment", Namespace: "shop", Name: name}
	story := Story{ID: name, Severity: diagnose.Critical, Subject: subject, Finding: overview.Finding{Code: "app-crash", Summary: summary}}
	story.URL = "https://podline.example/stories/" + name
	message := stored.Message{Receiver: p.receiver.name(), Body: encode(newMessage(kind, story, p.store.Now().Add(-age)))}
	harness.Must(p.t, p.store.Dispatch(p.t.Context(), stored.Dispatch{Messages: []stored.Message{message}}))
}

func (p post) attempt() (time.Duration, status.Receiver) {
	pause, err := p.deliver(p.t.Context())
	receivers, unread := p.Status(p.t.Context())
	harness.Must(p.t, errors.Join(err, unread))
	return pause, receivers[0]
}

// run lets a time go by, with the pauses that the courier asks for.
func (p post) run(d time.Duration) (tally status.Receiver) {
	for end := p.store.Now().Add(d); p.store.Now().Before(end); {
		var pause time.Duration
		pause, tally = p.attempt()
		p.now.Add(int64(pause))
	}
	return tally
}

// serve returns the address of a receiver, and the bodies that it has been sent.
func serve(t *testing.T, answer func(w http.ResponseWriter, body string)) (string, func() []string) {
	var mu sync.Mutex
	var bodies []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		bodies = append(bodies, string(body))
		answer(w, string(body))
	}))
	t.Cleanup(server.Close)
	return server.URL, func() []string {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(bodies)
	}
}

func toSlack(t *testing.T) (post, *harness.Slack) {
	chat := harness.NewSlack(t)
	receiver, err := Slack(chat.URL + "\n")
	return newPost(t, receiver, err), chat
}

func TestAMessageWaitsForItsReceiver(t *testing.T) {
	p, chat := toSlack(t)
	p.queue("forgotten", "It crashed.", 25*time.Hour)
	p.queue("cart", "It crashed.", time.Hour)
	chat.Refuse(http.StatusServiceUnavailable, http.StatusNotFound, http.StatusTooManyRequests, http.StatusFound)
	if tally := p.run(time.Second); tally.Dropped != 1 || tally.Reason != "refused: …" {
		t.Errorf("want the old one dropped, and a reason without its address, got %+v", tally)
	}
	for i, pause := range []time.Duration{2 * time.Second, 7 * time.Second, 8 * time.Second} {
		if tally := p.run(pause); tally.Failures != i+2 || tally.Waiting != 1 || tally.Problem == "" {
			t.Errorf("want one attempt in %s, got %+v", pause, tally)
		}
	}
	if _, tally := p.attempt(); tally.Delivered != 1 || tally.Failures != 4 || tally.Waiting != 0 || tally.Problem != "" {
		t.Errorf("once it is back: %+v", tally)
	}

	// One that it will never take does not hold up the rest.
	p.queue("refused", "It crashed.", 0)
	chat.Refuse(http.StatusBadRequest)
	if _, tally := p.attempt(); tally.Dropped != 2 || tally.Waiting != 0 {
		t.Errorf("after a refusal: %+v", tally)
	}
}

func TestClusterTextStaysTextInSlack(t *testing.T) {
	p, chat := toSlack(t)
	p.queue("<!here>"+strings.Repeat("&", 300), "<!channel> <https://example.com|here>\x1b "+strings.Repeat("<é>", 2000), 0)
	p.attempt()
	if got := chat.Messages(); len(got) != 1 || !strings.Contains(got[0], "&lt;!channel&gt;") {
		t.Errorf("Slack has %q", got)
	}
}

func TestAStormIsOneDigest(t *testing.T) {
	p, chat := toSlack(t)
	for i := range 120 {
		p.queue(fmt.Sprint("app-", i), "It crashed.", 0)
	}
	_, tally := p.attempt()
	got := chat.Messages()
	if tally.Waiting != 0 || len(got) != 1 || !strings.Contains(got[0], "120 opened") || !strings.Contains(got[0], "105 more") {
		t.Errorf("%+v; Slack has %q", tally, got)
	}
}

func TestARepeatCarriesTheSameID(t *testing.T) {
	ids := make(chan string, 2)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ids <- r.Header.Get("webhook-id")
		w.WriteHeader(http.StatusBadGateway)
	}))
	receiver, err := Webhook(server.URL+"/secret", "")
	p := newPost(t, receiver, err)
	p.queue("cart", "It crashed.", 0)
	p.run(2 * time.Second)
	if first, second := <-ids, <-ids; first == "" || first != second {
		t.Errorf("the ids are %q and %q", first, second)
	}
	server.Close()
	if tally := p.run(time.Minute); tally.Waiting != 1 || strings.Contains(tally.Problem, "127.0.0.1") {
		t.Errorf("while it is down: %+v", tally)
	}
}

func TestARefusedMessageHoldsUpOnlyItsOwnStory(t *testing.T) {
	var isMended atomic.Bool
	address, sent := serve(t, func(w http.ResponseWriter, body string) {
		if strings.Contains(body, "It is odd.") && !isMended.Load() {
			http.Error(w, "KeyError", http.StatusInternalServerError)
		}
	})
	receiver, err := Webhook(address, "")
	p := newPost(t, receiver, err)
	p.queue("odd", "It is odd.", 0)
	p.queueAs(Resolved, "odd", "It has ended.", 0)
	if tally := p.run(time.Hour); tally.Failures > 70 || tally.Waiting != 2 || tally.Reason != "KeyError" {
		t.Errorf("after an hour: %+v", tally)
	}
	p.queue("cart", "It crashed.", 0)
	if tally := p.run(time.Second); tally.Delivered != 1 || tally.Waiting != 2 {
		t.Errorf("a second after another message: %+v", tally)
	}
	isMended.Store(true)
	tally := p.run(2 * time.Minute)
	last := sent()[len(sent())-2:]
	if tally.Waiting != 0 || !strings.Contains(last[0], "It is odd.") || !strings.Contains(last[1], "It has ended.") {
		t.Errorf("once it is mended: %+v, after %q", tally, last)
	}
}

func TestAReceiverThatIsGoneIsLeftAlone(t *testing.T) {
	address, sent := serve(t, func(w http.ResponseWriter, _ string) { http.Error(w, "channel_is_archived", http.StatusGone) })
	receiver, err := Slack(address)
	p := newPost(t, receiver, err)
	p.queue("cart", "It crashed.", 0)
	p.run(time.Minute)
	p.queue("checkout", "It crashed.", 0)
	if tally := p.run(5 * time.Minute); len(sent()) != 1 || tally.Waiting != 2 || tally.Reason != "channel_is_archived" {
		t.Errorf("after %d requests: %+v", len(sent()), tally)
	}
}

func TestAnEndIsRepeatedUntilItsAlertFiresAgain(t *testing.T) {
	address, sent := serve(t, func(http.ResponseWriter, string) {})
	receiver, err := Alertmanager(address)
	p := newPost(t, receiver, err)
	p.queueAs(Resolved, "cart", "cart has ended", 0)
	p.queueAs(Resolved, "flaps", "flaps has ended", 0)
	p.run(30 * time.Second)
	before := len(sent())
	p.queue("flaps", "It is back.", 0)
	p.run(20 * time.Minute)
	later := strings.Join(sent()[before:], "\n")
	if repeats := strings.Count(later, "cart has ended"); repeats < 5 || repeats > 7 || strings.Contains(later, "flaps has ended") {
		t.Errorf("the one end is repeated %d times in %s", repeats, later)
	}
}
