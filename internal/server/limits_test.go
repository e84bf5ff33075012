package server_test

import (
	"bufio"
	"encoding/xml"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"podline/test/script"
)

// dial sends the start of a request, and leaves the connection open until the test ends.
func (s *site) dial(request string) net.Conn {
	s.t.Helper()
	connection, err := net.Dial("tcp", s.Listener.Addr().String())
	must(s.t, err)
	s.t.Cleanup(func() { _ = connection.Close() })
	_, err = io.WriteString(connection, request)
	must(s.t, err)
	return connection
}

func TestStalledUploadsHoldUpNobody(t *testing.T) {
	s := serveScript(t, "0s start")
	for range 20 {
		s.dial("POST /paste HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/x-www-form-urlencoded\r\nContent-Length: 5000\r\n\r\ntext=a")
	}
	s.submit("/paste", url.Values{"text": {"Liveness probe failed: 503"}}).expect(t, http.StatusOK, `id="lead"`)
}

func TestAnUploadPastTheLimitKeepsThePage(t *testing.T) {
	connection := serveScript(t, "0s start").dial("POST /paste HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	must(t, err)
	answer{status: response.StatusCode, body: string(page)}.expect(t, http.StatusRequestEntityTooLarge, `id="field-text"`, "64 MiB")
}

// stalledReader is a client that takes the first bytes of an answer, and no more until it leaves.
type stalledReader struct {
	*httptest.ResponseRecorder
	began  chan<- struct{}
	leaves <-chan struct{}
}

func (r stalledReader) Write([]byte) (int, error) {
	r.began <- struct{}{}
	<-r.leaves
	return 0, io.ErrClosedPipe
}

func TestSlowDownloadsMakeOnlyOtherDownloadsWait(t *testing.T) {
	const namespace = "/api/v1/timeline?namespace=shop"
	s := serveScript(t, "0s start")
	began, leaves := make(chan struct{}, 3), make(chan struct{})
	var readers sync.WaitGroup
	for range cap(began) {
		readers.Go(func() {
			defer func() { _ = recover() }() // a download that is cut short aborts its connection
			request := httptest.NewRequest(http.MethodGet, "http://localhost"+namespace, nil)
			s.Config.Handler.ServeHTTP(stalledReader{httptest.NewRecorder(), began, leaves}, request)
		})
		<-began
	}
	if busy := s.get(namespace).expect(t, http.StatusServiceUnavailable, "busy"); busy.header.Get("Retry-After") == "" {
		t.Error("the answer does not say when to try again")
	}
	s.get(namespace+"&pod=web").expect(t, http.StatusOK)
	s.get("/namespaces/shop").expect(t, http.StatusOK)

	close(leaves)
	readers.Wait()
	s.get(namespace).expect(t, http.StatusOK)
}

func TestALargePasteMakesASmallPageThatShowsTheTrouble(t *testing.T) {
	var table strings.Builder
	table.WriteString("NAMESPACE   NAME   READY   STATUS   RESTARTS   AGE\n")
	for i := range 3000 {
		fmt.Fprintf(&table, "shop   pod%d   1/1   Running   0   3h\n", i)
	}
	table.WriteString("shop   zebra   0/1   CrashLoopBackOff   30 (1m ago)   3h\n")
	page := serveScript(t, "0s start").submit("/paste", url.Values{"text": {table.String()}}).
		expect(t, http.StatusOK, `<b title="zebra">`, "no room for 2,701 more")
	if len(page.body) > 1<<20 {
		t.Errorf("the page is %d bytes", len(page.body))
	}
}

// FuzzFromPasteToPage follows any text to its page and to each of its exports.
func FuzzFromPasteToPage(f *testing.F) {
	seeds, err := filepath.Glob("../../test/pastes/*.txt")
	must(f, err)
	for _, path := range seeds {
		text, err := os.ReadFile(path)
		must(f, err)
		f.Add(string(text))
	}
	f.Add("Name: a\nContainers:\n  app:\n    Port: 80/TCP\n    Liveness: exec [sh \u0081\xff\uffff] delay=0s timeout=1s period=10s #success=1 #failure=3")
	played := script.Run(f, "0s start")
	shared := serve(f, played.Observations, played.Now)

	f.Fuzz(func(t *testing.T, text string) {
		s := *shared
		s.t = t
		page := s.submit("/paste", url.Values{"text": {text}})
		if page.status == http.StatusBadRequest {
			page.expect(t, http.StatusBadRequest, `id="problem-text"`)
			return
		}
		if strings.TrimSpace(text) == "" {
			return
		}
		kept := page.expect(t, http.StatusOK, `id="lead"`).field("kept")
		for _, format := range []string{"html", "markdown", "svg"} {
			file := s.submit("/paste/keep", url.Values{"kept": {kept}, "format": {format}}).expect(t, http.StatusOK).lacks(t, "\x1b")
			if format == "svg" {
				must(t, xml.Unmarshal([]byte(file.body), new(struct{})))
			}
		}
	})
}
