package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/labstack/echo/v4"

	"podline/internal/document"
)

const (
	heartbeat = 15 * time.Second

	// changePause is the least time between two redraws of one page.
	changePause = 400 * time.Millisecond

	// streamLifetime makes a browser reconnect, and so prove again who it is.
	streamLifetime = 10 * time.Minute
)

// live tells a page, by server-sent events, when to fetch itself again. The
// stream carries no data, so there is nothing to queue for a slow browser.
func (s *Server) live(c echo.Context) (err error) {
	select {
	case s.streams <- struct{}{}:
		defer func() { <-s.streams }()
	default:
		return echo.NewHTTPError(http.StatusServiceUnavailable, "too many pages are open for live updates")
	}

	var subjects []document.Subject
	if query := c.QueryParams(); query.Has("namespace") || query.Has("node") {
		if subjects, err = parseSubjects(query); err != nil {
			return err
		}
	}
	ctx, view := s.view(c)
	ctx, cancel := context.WithTimeout(ctx, streamLifetime)
	defer cancel()
	changes, err := view.Subscribe(ctx, subjects...)
	if err != nil {
		return err
	}

	c.Response().Header().Set(echo.HeaderContentType, "text/event-stream")
	c.Response().Header().Set("X-Accel-Buffering", "no") // or nginx holds the events back
	message := "hello"
	for send(c.Response(), message) {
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

// send reports whether the browser is still there.
func send(w http.ResponseWriter, message string) bool {
	connection := http.NewResponseController(w)
	_ = connection.SetWriteDeadline(time.Now().Add(heartbeat)) // a writer that has no deadlines needs none
	_, err := fmt.Fprintf(w, "retry: 1000\ndata: %s\n\n", message)
	return err == nil && connection.Flush() == nil
}
