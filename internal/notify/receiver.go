package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"podline/internal/analysis/diagnose"
	"podline/internal/query/overview"
)

// A Receiver is somewhere that messages go. Its address is a secret, which none of its errors holds.
type Receiver interface {
	name() string

	// take returns how many of the waiting messages go into the next request, and how long to pause after it.
	take(waiting int, now time.Time) (int, time.Duration)

	send(ctx context.Context, messages []Message, now time.Time) error
}

// Test sends a receiver a message that says that it is a test, and returns the receiver's name.
func Test(ctx context.Context, receiver Receiver, link string) (string, error) {
	now := time.Now()
	story := Story{ID: "story_test", Test: true, Severity: diagnose.Info, Began: now, URL: link, Finding: overview.Finding{
		ID: "test", Code: "test", Severity: diagnose.Info, Summary: "Podline can reach this receiver.", Fix: "Nothing needs doing.",
	}}
	return receiver.name(), receiver.send(ctx, []Message{newMessage(Opened, story, now)}, now)
}

// An endpoint is a receiver's address.
type endpoint struct{ url *url.URL }

func parseEndpoint(address string) (endpoint, error) {
	// A Secret made from a file ends in a newline.
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" {
		return endpoint{}, errors.New("it takes a URL that starts with https:// or http://")
	}
	return endpoint{parsed}, nil
}

// A failure is an attempt that did not deliver.
type failure struct {
	why        string
	retryAfter time.Duration

	// isFinal is set if the receiver refuses this message, rather than all messages for now.
	isFinal bool
}

func (f *failure) Error() string { return f.why }

var httpClient = &http.Client{
	Timeout: 15 * time.Second,
	// A redirect would turn the POST into a GET, and its answer would pass for a delivery.
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (e endpoint) post(ctx context.Context, body []byte, header http.Header) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return &failure{why: "its URL cannot be used"}
	}
	maps.Copy(request.Header, header)
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "podline")
	response, err := httpClient.Do(request)
	if err != nil {
		return &failure{why: whyUnreached(err)}
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, io.LimitReader(response.Body, 64<<10)) // so that the connection is used again

	code := response.StatusCode
	if code/100 == 2 {
		return nil
	}
	return &failure{
		why:        fmt.Sprintf("it answered %d %s", code, http.StatusText(code)),
		retryAfter: retryAfter(response.Header.Get("Retry-After")),
		isFinal:    slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, code),
	}
}

// whyUnreached has words of its own, since the error's include the address.
func whyUnreached(err error) string {
	_, isUnresolved := errors.AsType[*net.DNSError](err)
	_, isUnverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case isUnresolved:
		return "its host name does not resolve"
	case isUnverified:
		return "its certificate cannot be verified"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "it refused the connection"
	case errors.Is(err, context.DeadlineExceeded):
		return "it did not answer in time"
	}
	return "the connection to it failed"
}

// retryAfter reads a number of seconds or a date, and allows an hour at most.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.Atoi(header); err == nil {
		return time.Duration(min(seconds, 3600)) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(time.Until(date), time.Hour)
	}
	return 0
}
