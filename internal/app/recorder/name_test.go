package recorder

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/rest"

	"podline/internal/collector"
	"podline/internal/store"
	"podline/internal/store/storetest"
	"podline/test/harness"
)

// replica returns a recorder of "prod", whose API server tells its UID and refuses all else.
func replica(t *testing.T, address, uid string) *Recorder {
	api := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/namespaces/kube-system") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"uid": %q}}`, uid)
	}))
	t.Cleanup(api.Close)
	database, err := store.Open(t.Context(), address, store.Options{Serve: true})
	harness.Must(t, err)
	t.Cleanup(func() { _ = database.Close() })
	r, err := New(database, "prod", func() (*collector.Collector, error) {
		return collector.New(collector.Config{
			Cluster: "prod", Sink: database, Logger: slog.New(slog.DiscardHandler), Probes: collector.ProbeConfig{Source: collector.Off},
			Connect: func() (*rest.Config, error) { return &rest.Config{Host: api.URL}, nil },
		})
	})
	harness.Must(t, err)
	return r
}

func TestTwoClustersCannotShareAName(t *testing.T) {
	address := storetest.Postgres(t)
	limited, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	// record runs a replica of the rightful cluster until it records, and returns what stops it.
	record := func() (stop func()) {
		r := replica(t, address, "one")
		ctx, end := context.WithCancel(limited)
		ended := make(chan error)
		go func() { ended <- r.Run(ctx) }()
		harness.Eventually(t, time.Minute, func() error {
			if r.active.Load() == nil {
				return errors.New("it does not record")
			}
			return nil
		})
		return func() {
			end()
			harness.Must(t, errors.Join(<-ended, r.store.(*store.Store).Close()))
		}
	}
	refuse := func(when string) {
		r := replica(t, address, "two")
		if err := r.Run(limited); err == nil || !strings.Contains(err.Error(), "--cluster-name") {
			t.Errorf("%s, a replica in another cluster ended with %v", when, err)
		}
		harness.Must(t, r.store.(*store.Store).Close())
	}

	stop := record()
	refuse("beside the recorder")
	if standby := replica(t, address, "one"); !(Group{standby}).Ready() {
		t.Error("a standby is not ready")
	}
	stop()
	refuse("with the recorder gone")
	record()()
}
