package collector

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"podline/internal/observation"
)

func TestLogsAreThoseOfTheRunThatFailed(t *testing.T) {
	t.Parallel()
	began := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	server, sink := newStandIn(t), &memory{}
	for name, code := range map[string]int32{"failed": 1, "finished": 0} {
		pod := podOn("node", name, 0)
		pod.Status.ContainerStatuses[0].State.Terminated = &corev1.ContainerStateTerminated{
			ExitCode: code, StartedAt: metav1.NewTime(began), FinishedAt: metav1.NewTime(began.Add(time.Minute)),
		}
		server.put(watch.Added, pod)
	}
	server.setFault(func(w http.ResponseWriter, r *http.Request) bool {
		switch {
		case path.Base(r.URL.Path) != "log":
			return false
		case r.FormValue("previous") == "true":
			fmt.Fprintf(w, "2026-03-01T12:00:30Z %s\n2026-03-01T12:01:00.5Z panic\n", strings.Repeat("x", maxLogBytes))
		default: // it has been restarted since that status
			fmt.Fprintln(w, "2026-03-01T12:01:10Z starting again")
		}
		return true
	})
	config := server.config(sink)
	config.CaptureLogs = true
	start(t, config)

	isLog := func(o observation.Observation) bool { return o.Log != nil }
	await(t, "log", func() bool { return len(sink.where(isLog)) > 0 })
	sink.awaitContact(t)
	logs := sink.where(isLog)
	if log := logs[0].Log; len(logs) != 1 || logs[0].Subject.Name != "failed" || !log.StartedAt.Equal(began) ||
		len(log.Text) != maxLogBytes || !strings.HasSuffix(log.Text, "x\npanic\n") {
		t.Errorf("captured %d logs, the first of %s: %q", len(logs), logs[0].Subject.Name, log.Text)
	}
}
