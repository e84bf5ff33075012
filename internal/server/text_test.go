package server_test

import (
	"bytes"
	"encoding/xml"
	"errors"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	markdownhtml "github.com/yuin/goldmark/renderer/html"

	"podline/internal/observation"
	"podline/test/script"
)

const hostile = "<script>alert(1)</script>\"'><img/src=x>]]>|[a](javascript:b)`c`\x1b[2J&lt;https://evil.example/"

func TestHostileTextStaysText(t *testing.T) {
	s := serveScript(t, "pod web app="+hostile+"\ncontainer app liveness=1 exec="+hostile+"\n0s start\n"+
		"9s event Unhealthy x3 Liveness probe failed: "+hostile+"\uffff\n10s event Killing Container app failed liveness probe\n10s exit 0")
	incident := s.submit("/incidents", url.Values{
		"title": {"# " + strings.ReplaceAll(hostile, "\x1b", "")}, "note": {"- a\n\n    b\n---\n```\n<b>c"}, "namespace": {"shop"},
		"pod": {"web"},
	}).expect(t, http.StatusSeeOther).header.Get("Location")

	for _, path := range []string{"/pods/shop/web", incident, "/incidents", "/api/v1" + incident + "?format=html",
		"/?q=" + url.QueryEscape(hostile)} {
		s.get(path).expect(t, http.StatusOK, "&lt;script&gt;alert(1)").lacks(t, "<script>alert", "<img")
	}

	s.get("/api/v1"+incident+"?format=html").lacks(t, "\x1b", "\uffff")

	image := s.get("/api/v1"+incident+"?format=svg").expect(t, http.StatusOK, "&lt;script&gt;").lacks(t, "<script", "<img")
	if name := image.header.Get("Content-Disposition"); name != "attachment; filename=podline-shop-web.svg" {
		t.Errorf("the file is sent as %q", name)
	}
	for decoder := xml.NewDecoder(strings.NewReader(image.body)); ; {
		if _, err := decoder.Token(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatalf("the SVG is not well formed: %v", err)
		}
	}

	var rendered bytes.Buffer
	trusting := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(markdownhtml.WithUnsafe()))
	must(t, trusting.Convert([]byte(s.get("/api/v1"+incident+"?format=markdown").expect(t, http.StatusOK).lacks(t, "\x1b").body),
		&rendered))
	answer{status: http.StatusOK, body: rendered.String()}.
		expect(t, http.StatusOK, "<h1># &lt;script&gt;", "<li>a</li>", "<p>---</p>", "<code>&lt;b&gt;c", "<table>").
		lacks(t, "<script", "<img", "<a ", "<b>", "<hr")
}

func TestLogsLeaveOnlyWhenAskedFor(t *testing.T) {
	s := script.Run(t, "0s start\n5s exit 1\n6s start\n1h now")
	log := s.Observations[0]
	log.PodSpec, log.Log = nil, &observation.Log{Container: "app", StartedAt: script.Start, Text: "loading canary"}
	site := serve(t, append(s.Observations, log), s.Now)
	incident := "/api/v1" + site.submit("/incidents",
		url.Values{"title": {"t"}, "namespace": {"shop"}, "logs": {"true"}}).header.Get("Location")

	site.get("/pods/shop/web?sel=uid-web~runs/app@1772452801000").expect(t, http.StatusOK, "loading canary")
	for _, source := range []string{"/api/v1/timeline?namespace=shop&", incident + "?"} {
		site.get(source+"download=true&observations=true").expect(t, http.StatusOK).lacks(t, "canary")
		site.get(source+"format=html").expect(t, http.StatusOK).lacks(t, "canary")
		site.get(source+"download=true&logs=true").expect(t, http.StatusOK, "canary")
	}

	// The run lies before this range, so only the observations hold its log.
	later := "/api/v1" + site.submit("/incidents",
		url.Values{"title": {"t"}, "namespace": {"shop"}, "logs": {"true"}, "from": {"now-5m"}}).header.Get("Location")
	site.get(later+"?download=true&observations=true&logs=true").expect(t, http.StatusOK, "canary")
	site.get(later+"?download=true&observations=true").expect(t, http.StatusOK).lacks(t, "canary")
}

func TestAPasteIsExplainedAndKeptOnlyOnRequest(t *testing.T) {
	s := serveScript(t, "0s start")
	text, err := os.ReadFile("examples/case3.txt")
	must(t, err)
	pasted := strings.Replace(string(text), "CONTAINER: app", "PASSWORD: canary", 1)

	page := s.submit("/paste", url.Values{"text": {pasted}}).expect(t, http.StatusOK, "asks port 9090", "15 unseen runs", "not read").
		lacks(t, "canary")
	s.get("/api/v1/incidents").expect(t, http.StatusOK, `"total":0`)
	s.get("/api/v1/pods").expect(t, http.StatusOK, `"total":1`)

	kept := html.UnescapeString(regexp.MustCompile(`name="kept" value="([^"]*)"`).FindStringSubmatch(page.body)[1])
	s.submit("/paste/keep", url.Values{"kept": {kept}, "format": {"json"}}).expect(t, http.StatusOK, "probe-wrong-port", `"observations"`).
		lacks(t, "canary")
	saved := s.submit("/paste/keep", url.Values{"kept": {kept}, "title": {"From a chat"}}).expect(t, http.StatusSeeOther)
	s.get(saved.header.Get("Location")).expect(t, http.StatusOK, "From a chat", "asks port 9090")

	s.submit("/paste", url.Values{"text": {"help, it is broken"}}).expect(t, http.StatusBadRequest, "Podline reads the output of kubectl")
	s.submit("/paste", url.Values{"text": {pasted}, "taken-at": {"teatime"}}).
		expect(t, http.StatusBadRequest, `id="problem-taken-at"`, "asks port 9090")
	s.submit("/paste", url.Values{"text": {pasted}, "return-text": {"true"}}).expect(t, http.StatusOK, "PASSWORD: canary")
	s.submit("/paste/keep", url.Values{"kept": {kept}, "title": {" "}}).
		expect(t, http.StatusBadRequest, `id="problem-title"`, `name="kept"`)
	s.submit("/paste/keep", url.Values{"kept": {"!"}}).expect(t, http.StatusBadRequest)
}

func TestAFilesErrorKeepsItsName(t *testing.T) {
	const form = "--x\r\nContent-Disposition: form-data; name=files; filename=\"日志.json\"\r\n\r\n{\"format\":\"csv\"}\r\n--x--\r\n"
	serveScript(t, "0s start").do(http.MethodPost, "/paste", "multipart/form-data; boundary=x", form).
		expect(t, http.StatusBadRequest, "日志.json: the format is")
}
