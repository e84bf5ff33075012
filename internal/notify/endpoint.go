package notify

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"podline/internal/observation"
	"podline/internal/render/export"
)

// A Connection says how a receiver is reached, beyond its address. The zero one sends no header and trusts the system's authorities.
type Connection struct {
	Header http.Header

	// TokenFile holds a bearer token. It is read for each request, since a service account's is rotated.
	TokenFile string

	Authorities *x509.CertPool

	// Peer tells the receivers of one kind apart. The first is 0.
	Peer int
}

// An endpoint is a receiver's address.
type endpoint struct {
	Connection
	kind   string
	url    *url.URL
	client *http.Client
}

func newEndpoint(kind, address string, connection []Connection) (endpoint, error) {
	// A Secret made from a file ends in a newline.
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err != nil || (parsed.Scheme != "http" && parsed.Scheme != "https") || parsed.Host == "" {
		return endpoint{}, errors.New("it takes a URL that starts with https:// or http://")
	}
	e := endpoint{kind: kind, url: parsed}
	if len(connection) > 0 {
		e.Connection = connection[0]
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = &tls.Config{RootCAs: e.Authorities}
	e.client = &http.Client{
		Transport: transport, Timeout: 15 * time.Second,
		// A redirect would turn the POST into a GET, and its answer would pass for a delivery.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	return e, nil
}

func (e endpoint) name() string {
	if e.Peer == 0 {
		return e.kind
	}
	return e.kind + "-" + strconv.Itoa(e.Peer+1)
}

// A failure is an attempt that did not deliver.
type failure struct {
	why        string
	reason     string // in the receiver's own words, which may repeat the message
	status     int
	retryAfter time.Duration
}

func (f *failure) Error() string {
	if f.reason == "" {
		return f.why
	}
	return f.why + ": “" + f.reason + "”"
}

// isFinal reports whether the receiver will never take this message.
func (f *failure) isFinal() bool {
	return slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, f.status)
}

// post returns nil if the receiver took the body.
func (e endpoint) post(ctx context.Context, body []byte, header http.Header) *failure {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url.String(), bytes.NewReader(body))
	if err != nil {
		return &failure{why: "its URL cannot be used"}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "podline")
	maps.Copy(request.Header, e.Header)
	maps.Copy(request.Header, header)
	if e.TokenFile != "" {
		token, err := os.ReadFile(e.TokenFile)
		if err != nil {
			return &failure{why: "the file with its token cannot be read"}
		}
		request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	}
	response, err := e.client.Do(request)
	if err != nil {
		return &failure{why: whyUnreached(err)}
	}
	defer response.Body.Close()
	answer, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10)) // all of it, so that the connection is used again

	code := response.StatusCode
	if code/100 == 2 {
		return nil
	}
	failed := &failure{
		why: fmt.Sprintf("it answered %d %s", code, http.StatusText(code)), status: code, retryAfter: retryAfter(response.Header.Get("Retry-After")),
	}
	if !strings.HasPrefix(response.Header.Get("Content-Type"), "text/html") {
		failed.reason = e.reasonIn(string(answer), request.Header.Get("Authorization"))
	}
	return failed
}

// reasonIn returns the start of an answer, without the secrets of the request. Many servers repeat its path.
func (e endpoint) reasonIn(answer, authorization string) string {
	password, _ := e.url.User.Password()
	secrets := []string{e.url.Host, e.url.Hostname(), e.url.Path, e.url.EscapedPath(), e.url.RawQuery, password}
	parts := slices.Concat(strings.Split(e.url.Path, "/"), strings.Fields(authorization))
	for _, values := range slices.Concat(slices.Collect(maps.Values(e.url.Query())), slices.Collect(maps.Values(e.Header))) {
		parts = append(parts, values...)
	}
	const shortestSecret = 8
	secrets = append(secrets, slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestSecret })...)
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	for _, secret := range secrets {
		if len(secret) > len("/") {
			answer = strings.ReplaceAll(answer, secret, "…")
		}
	}
	const longest = 200
	return fmt.Sprintf("%.*s", longest, export.Printable(observation.Mask(strings.Join(strings.Fields(answer), " "))))
}

// whyUnreached has words of its own, since the error's include the address.
func whyUnreached(err error) string {
	_, isUnresolved := errors.AsType[*net.DNSError](err)
	_, isUnverified := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case isUnresolved:
		return "its host name does not resolve"
	case isUnverified:
		return "its certificate cannot be verified; name a private authority with --notify-ca"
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
