package server

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"podline/internal/app/backend"
	"podline/internal/query/status"
	"podline/internal/store/stored"

	"github.com/labstack/echo/v4"
)

const (
	heartbeat = 15 * time.Second

	// changePause is the least time between two redraws of one page.
	changePause = 400 * time.Millisecond

	// statusPause is the time between two redraws of the Status page, which changes with the clock.
	statusPause = 5 * time.Second

	// streamLifetime makes a browser reconnect, and so prove again who it is.
	streamLifetime = 10 * time.Minute
)

// live tells a page, by server-sent events, when to fetch itself again. The
// stream carries none of the page, so there is nothing to queue for a slow browser.
func (s *Server) live(c echo.Context) error {
	ctx, view := s.view(c)
	release, err := s.limits.streams.take(ctx)
	if err != nil {
		return err
	}
	defer release()
	ctx, cancel := context.WithTimeout(ctx, streamLifetime)
	defer cancel()
	changes, err := subscribe(ctx, view, c.QueryParams())
	if err != nil {
		return err
	}

	c.Response().Header().Set(echo.HeaderContentType, "text/event-stream")
	c.Response().Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	contact := contactWatch{view: view, cluster: c.QueryParam("cluster")}
	message := "hello"
	for send(c.Response(), contact.news(ctx)+"retry: 1000\ndata: "+message+"\n\n") {
		if message == "changed" {
			time.Sleep(changePause)
		}
		select {
		case _, open := <-changes:
			if !open {
				return nil
			}
			message = "changed"
		case <-time.After(heartbeat):
			message = "heartbeat"
		}
	}
	return nil
}

func subscribe(ctx context.Context, view *backend.View, query url.Values) (<-chan struct{}, error) {
	if query.Has("status") {
		return ticks(ctx, statusPause), nil
	}
	if !query.Has("namespace") && !query.Has("node") {
		return view.Subscribe(ctx)
	}
	subjects, err := parseSubjects(query)
	if err != nil {
		return nil, err
	}
	return view.Subscribe(ctx, subjects...)
}

// ticks returns a channel that signals after each pause, and is closed when ctx ends.
func ticks(ctx context.Context, pause time.Duration) <-chan struct{} {
	signals := make(chan struct{})
	go func() {
		defer close(signals)
		for ctx.Err() == nil {
			time.Sleep(pause)
			select {
			case signals <- struct{}{}:
			case <-ctx.Done():
			}
		}
	}()
	return signals
}

// A contactWatch tells one stream which clusters are not heard from, and whether the database is,
// so that its page does not call itself live.
type contactWatch struct {
	view    *backend.View
	cluster string // empty for all

	checked time.Time
	told    []status.Silence
	isAway  bool // the database was, at the last check
}

// news returns the events for what has changed since the last.
func (w *contactWatch) news(ctx context.Context) (events string) {
	if time.Since(w.checked) < heartbeat/2 && !w.isAway {
		return ""
	}
	w.checked = time.Now()
	silences, err := w.view.Silences(ctx, w.cluster)
	if isAway := errors.Is(err, stored.ErrAway); isAway != w.isAway {
		w.isAway = isAway
		events = event("away", isAway)
	}
	if err == nil && !slices.Equal(silences, w.told) {
		w.told = silences
		events += event("silences", silences)
	}
	return events
}

func event(name string, value any) string {
	data, _ := json.Marshal(value) // names and times always encode
	return "event: " + name + "\ndata: " + string(data) + "\n\n"
}

// send reports whether the browser is still there.
func send(w http.ResponseWriter, events string) bool {
	connection := http.NewResponseController(w)
	_ = connection.SetWriteDeadline(time.Now().Add(heartbeat)) // a writer that has no deadlines needs none
	_, err := io.WriteString(w, events)
	return err == nil && connection.Flush() == nil
}
