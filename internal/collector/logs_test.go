package collector

import (
	"fmt"
	"net/http"
	"path"
	"slices"
	"strconv"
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
		len(log.Text) > maxLogBytes || !strings.HasSuffix(log.Text, "panic\n") {
		t.Errorf("captured %d logs, the first of %s: %q", len(logs), logs[0].Subject.Name, log.Text)
	}
}

func TestALogKeepsACauseThatIsFarFromItsEnd(t *testing.T) {
	t.Parallel()
	const cause = "Caused by: java.net.ConnectException: Connection refused"
	frame := "\tat org.example.ledger.Pool.open(Pool.java:41)"
	for name, test := range map[string]struct {
		lines []string
		want  string
	}{
		"a deep stack": {slices.Concat([]string{"java.lang.IllegalStateException: no pool", cause}, slices.Repeat([]string{frame}, 400)), cause},
		"long lines":   {append(slices.Repeat([]string{strings.Repeat("x", 8<<10)}, 600), "panic: no ledger"), "panic: no ledger"},
	} {
		server := newStandIn(t)
		server.setFault(func(w http.ResponseWriter, r *http.Request) bool {
			tail, _ := strconv.Atoi(r.FormValue("tailLines"))
			for _, line := range test.lines[max(0, len(test.lines)-tail):] {
				fmt.Fprintln(w, "2026-03-01T12:00:00Z", line)
			}
			return true
		})
		c, err := New(server.config(nil))
		if err != nil {
			t.Fatal(err)
		}
		c.timing = testTiming
		noon := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
		text, err := c.logs.read(t.Context(), endedRun{pod: observation.Ref{Namespace: "shop", Name: "web"}, start: noon, end: noon})
		if err != nil || len(text) > maxLogBytes || !strings.Contains(text, test.want) {
			t.Errorf("%s: kept %d bytes, with the error %v, beginning %.200q", name, len(text), err, text)
		}
	}
}

func TestALogIsKeptWhenAContainerTurnsUnready(t *testing.T) {
	t.Parallel()
	began := time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)
	server, sink := newStandIn(t), &memory{}
	for name, since := range map[string]time.Time{"starting": began, "lapsed": began.Add(time.Hour)} {
		pod := podOn("node", name, 0)
		pod.Status.ContainerStatuses[0].Ready = false
		pod.Status.ContainerStatuses[0].State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.NewTime(began)}
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.ContainersReady, Status: "False", LastTransitionTime: metav1.NewTime(since)}}
		server.put(watch.Added, pod)
	}
	server.setFault(func(w http.ResponseWriter, r *http.Request) bool {
		if path.Base(r.URL.Path) == "log" {
			fmt.Fprintln(w, "2026-03-01T13:00:05Z ERROR cache:6379: connection refused")
		}
		return path.Base(r.URL.Path) == "log"
	})
	config := server.config(sink)
	config.CaptureLogs = true
	start(t, config)

	isLog := func(o observation.Observation) bool { return o.Log != nil }
	await(t, "log", func() bool { return len(sink.where(isLog)) > 0 })
	sink.awaitContact(t)
	if logs := sink.where(isLog); len(logs) != 1 || logs[0].Subject.Name != "lapsed" || !logs[0].Log.UnreadyAt.Equal(began.Add(time.Hour)) {
		t.Errorf("captured %+v", logs)
	}
}
