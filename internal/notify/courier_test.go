package notify

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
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
	t *testing.T
}

func newPost(t *testing.T, receiver Receiver, err error) post {
	harness.Must(t, err)
	database, err := store.Open(t.Context(), storetest.Address(t), store.Options{})
	harness.Must(t, err)
	t.Cleanup(func() { _ = database.Close() })
	n, err := New(t.Context(), database, func(access.Viewer) *overview.View { return nil }, Options{Receivers: []Receiver{receiver}})
	harness.Must(t, err)
	return post{n.couriers[0], t}
}

func (p post) queue(name, summary string, age time.Duration) {
	subject := document.Subject{Cluster: "lab", Kind: "Deployment", Namespace: "shop", Name: name}
	story := Story{ID: name, Severity: diagnose.Critical, Subject: subject, Finding: overview.Finding{Code: "app-crash", Summary: summary}}
	story.URL = story.link(&url.URL{Scheme: "https", Host: "podline.example"}, subject)
	message := stored.Message{Receiver: p.receiver.name(), Body: encode(newMessage(Opened, story, time.Now().Add(-age)))}
	harness.Must(p.t, p.store.Dispatch(p.t.Context(), stored.Dispatch{Messages: []stored.Message{message}}))
}

func (p post) attempt() (time.Duration, status.Receiver) {
	pause, err := p.deliver(p.t.Context())
	receivers, unread := p.Status(p.t.Context())
	harness.Must(p.t, errors.Join(err, unread))
	return pause, receivers[0]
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
	if _, tally := p.attempt(); tally.Dropped != 1 || tally.Waiting != 1 {
		t.Errorf("after a day: %+v", tally)
	}
	chat.Refuse(http.StatusServiceUnavailable, http.StatusNotFound, http.StatusTooManyRequests, http.StatusFound)
	for _, want := range []float64{1, 2, 7, 8} {
		pause, tally := p.attempt()
		if pause.Seconds() != want || tally.Waiting != 1 || tally.Problem == "" || strings.Contains(tally.Problem, harness.SlackSecret) {
			t.Errorf("want a pause of %g s, got %s and %+v", want, pause, tally)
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
	p.attempt()
	p.attempt()
	if first, second := <-ids, <-ids; first == "" || first != second {
		t.Errorf("the ids are %q and %q", first, second)
	}
	server.Close()
	if _, tally := p.attempt(); tally.Waiting != 1 || strings.Contains(tally.Problem, "127.0.0.1") {
		t.Errorf("while it is down: %+v", tally)
	}
}
