package client

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"podline/internal/analysis/document"
)

func TestAnAnswerThatIsNotTheOneAskedForSaysWhy(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Authorization") != "Bearer good":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == "/podline/page":
			_, _ = io.WriteString(w, "<html>Sign in</html>")
		case r.URL.Path == "/podline/moved":
			http.Redirect(w, r, "/podline/page", http.StatusFound)
		default:
			http.Error(w, `{"error": "no pod is named web"}`, http.StatusNotFound)
		}
	}))
	defer server.Close()
	for _, c := range []struct{ token, path, want string }{
		{"stale", "/api", "PODLINE_TOKEN"},
		{"good\n", "/api", "no pod is named web"},
		{"good", "/page", "check --server"},
		{"good", "/moved", "302"},
	} {
		remote, err := New(server.URL+"/podline/", c.token)
		if err != nil {
			t.Fatal(err)
		}
		if err := remote.Copy(t.Context(), io.Discard, c.path, nil); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if _, err := New("localhost:8080", ""); err == nil {
		t.Error("an address without a scheme is taken")
	}
}

func TestAnAnswerThatWasNotRedactedIsNotWritten(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/confirmed" {
			w.Header().Set(document.RedactedHeader, "true")
		}
		_, _ = io.WriteString(w, `{"name": "payments"}`)
	}))
	defer server.Close()
	base, _ := url.Parse(server.URL)
	for path, isWritten := range map[string]bool{"/confirmed": true, "/ignored": false} {
		var out strings.Builder
		err := (&Client{base: base}).Copy(t.Context(), &out, path, url.Values{"redact": {"true"}})
		if (err == nil) != isWritten || (out.Len() > 0) != isWritten {
			t.Errorf("%s wrote %q, with the error %v", path, &out, err)
		}
	}
}
