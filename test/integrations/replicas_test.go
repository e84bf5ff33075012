package integrations

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"podline/internal/notify"
	"podline/internal/query/status"
	"podline/internal/store/storetest"
	"podline/test/harness"
)

func TestReplicasShareTheWorkAndNotifyOnce_Cluster(t *testing.T) {
	t.Parallel()
	lab, database := harness.ConnectLab(t), storetest.Postgres(t)
	east, west := lab.Namespace("east"), lab.Namespace("west")
	webhook := &hook{isOpen: true}
	receiver := httptest.NewServer(webhook)
	defer receiver.Close()
	// Each namespace stands for a cluster.
	start := func(cluster, namespace string) *harness.Process {
		return harness.Serve(t, "--kubeconfig", lab.Kubeconfig, "--cluster-name", cluster, "-n", namespace, "--db", database, "--probe-counters=off",
			"--notify-webhook", receiver.URL, "--notify-webhook-secret", signingSecret, "--notify-wait=15s", "--notify-resolve-after=30s")
	}
	sender := start("east", east)
	harness.Eventually(t, harness.Patience, func() error { return does(sender, "notifying") })
	recorder := start("west", west)

	changed := awaitChange(t, sender.URL+"/live?cluster=west&namespace="+west)
	lab.Apply(west, deployment("checkout", 3, cannotConnect...))
	harness.Must(t, changed())
	told := func(want ...string) error {
		_, messages := webhook.received()
		var got []string
		for _, message := range messages {
			if message.Data.Subject.Cluster == "west" && message.Data.Subject.Name == "checkout" {
				got = append(got, message.Type)
			}
		}
		if fmt.Sprint(got) != fmt.Sprint(want) {
			return fmt.Errorf("the webhook has %v, want %v", got, want)
		}
		return nil
	}
	harness.Eventually(t, harness.Patience, func() error { return errors.Join(told(notify.Opened), hasNothingWaiting(sender)) })
	harness.Must(t, holds(string(sender.Get("/")), "checkout"))

	sender.Kill()
	lab.Apply(west, deployment("checkout", 3))
	harness.Eventually(t, harness.Patience, func() error {
		return errors.Join(does(recorder, "notifying"), does(recorder, "pruning"), told(notify.Opened, notify.Resolved))
	})
}

func statusOf(replica *harness.Process) (report status.Status, err error) {
	err = json.Unmarshal(replica.Get("/api/v1/status"), &report)
	return report, err
}

func does(replica *harness.Process, name string) error {
	report, err := statusOf(replica)
	for _, job := range report.Jobs {
		if string(job.Name) == name && job.IsThis {
			return err
		}
	}
	return fmt.Errorf("it is not %s: %+v", name, report.Jobs)
}

func hasNothingWaiting(replica *harness.Process) error {
	report, err := statusOf(replica)
	if err == nil && report.Receivers[0].Waiting > 0 {
		return errors.New("a message is waiting")
	}
	return err
}

// awaitChange opens a live stream, and returns a function that waits for word of a change.
func awaitChange(t *testing.T, stream string) func() error {
	response, err := (&http.Client{Timeout: 3 * time.Minute}).Get(stream)
	harness.Must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return func() error {
		lines := bufio.NewScanner(response.Body)
		for lines.Scan() {
			if strings.Contains(lines.Text(), "changed") {
				return nil
			}
		}
		return fmt.Errorf("the stream ended (%s) and told of no change: %w", response.Status, lines.Err())
	}
}
