package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podline/test/harness"
)

// served is a Deployment behind a Service. Its pods' program gets the arguments.
func served(replicas int, args string) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: %d
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - name: app
        image: lab/subject:1
        args: [%s]
        env: [{name: CONTAINER, value: app}]
        readinessProbe: {httpGet: {path: /readiness, port: 8080}, periodSeconds: 1, timeoutSeconds: 10}
        volumeMounts: [{name: truth, mountPath: /truth}]
      volumes: [{name: truth, hostPath: {path: /run/truth}}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {selector: {app: web}, ports: [{port: 8080}]}
`, replicas, args)
}

func isServing(d *document) error {
	for _, s := range d.Services {
		if n := len(s.Levels); n > 0 && s.Levels[n-1].Ready > 0 {
			return nil
		}
	}
	return errors.New("the Service has no ready endpoint")
}

func TestAScaleDownWhileStoppedIsPlannedAndKeepsItsTime_Cluster(t *testing.T) {
	t.Parallel()
	for name, relists := range map[string]bool{"replayed": false, "listed again": true} {
		t.Run(name, func(t *testing.T) { scaleDownWhileStopped(t, relists) })
	}
}

func scaleDownWhileStopped(t *testing.T, relists bool) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	namespace, proxy := lab.Namespace("stopped"), lab.Proxy()
	flags := []string{"--kubeconfig", lab.WriteKubeconfig("", proxy.URL, ""), "--probe-counters=off", "-n", namespace, "--db", filepath.Join(t.TempDir(), "podline.db")}
	podline := harness.Serve(t, flags...)
	lab.ApplyWithTruth(namespace, served(1, ""))
	awaitTimeline(t, podline, namespace, isServing)
	podline.Stop()

	time.Sleep(15 * time.Second)
	scaled := time.Now()
	lab.ApplyWithTruth(namespace, served(0, ""))
	harness.Eventually(t, harness.Patience, func() error {
		pods, err := lab.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
		if err == nil && len(pods.Items) > 0 {
			return errors.New("the pod is still there")
		}
		return err
	})
	stopped := span{scaled, time.Now()}
	time.Sleep(45 * time.Second)
	if relists {
		proxy.Forget("pods")
	}

	awaitTimeline(t, harness.Serve(t, flags...), namespace, func(d *document) error {
		outages, scales := d.Services[0].Outages, d.Workloads[0].Scales
		// A busy cluster may also refuse the replay unasked. A list shows only that the pod has gone, so its end
		// is known to within its grace period.
		gone := stopped
		if d.hatched("pods", stopped.To, 0) {
			gone.To = gone.To.Add(corev1.DefaultTerminationGracePeriodSeconds * time.Second)
		}
		switch {
		case len(outages) != 1 || !outages[0].Planned || !stopped.holds(outages[0].From, slack):
			return fmt.Errorf("want one planned outage from %v, got %+v", scaled, outages)
		case len(scales) == 0 || !stopped.holds(scales[len(scales)-1].At, slack):
			return fmt.Errorf("want it scaled at %v, got %+v", scaled, scales)
		case !gone.holds(d.Pods[0].GoneAt, slack):
			return fmt.Errorf("the pod was gone by %v, not at %v", gone.To, d.Pods[0].GoneAt)
		case slices.ContainsFunc(d.Findings, func(f finding) bool { return f.Severity != "info" }):
			return fmt.Errorf("it raises an alarm: %+v", d.Findings)
		}
		return nil
	})
}

func TestOutagesDuringACutAreDrawnOrHatched_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	namespace, proxy := lab.Namespace("cut"), lab.Proxy()
	podline := harness.Serve(t, "--kubeconfig", lab.WriteKubeconfig("", proxy.URL, ""), "-n", namespace)
	lab.ApplyWithTruth(namespace, served(1, "-exit-after=15s"))
	awaitTimeline(t, podline, namespace, isServing)

	// The pods are listed again, and only the slices replay what was missed.
	cut := time.Now()
	proxy.Cut()
	proxy.Forget("pods")
	var backoffs []span
	harness.Eventually(t, harness.Patience, func() error {
		backoffs = slices.DeleteFunc(backoffsIn(lab.Truth(namespace)), func(backoff span) bool { return backoff.From.Before(cut) })
		if len(backoffs) < 2 {
			return errors.New("it has not waited twice yet")
		}
		return nil
	})
	proxy.Heal()

	d := awaitTimeline(t, podline, namespace, func(d *document) error {
		hasLatest := slices.ContainsFunc(d.Pods[0].container("app").Runs, func(r run) bool { return r.mayHaveLogged(backoffs[1].To) })
		if !hasLatest || d.hatched("endpointslices", time.Now().Add(time.Hour), 0) {
			return errors.New("it has not caught up")
		}
		return nil
	})
	for _, backoff := range backoffs {
		middle := backoff.From.Add(backoff.To.Sub(backoff.From) / 2)
		isDrawn := slices.ContainsFunc(d.Services[0].Outages, func(o outage) bool { return o.holds(middle, 0) })
		if !isDrawn && !d.hatched("endpointslices", middle, 0) {
			t.Errorf("nothing served at %v, yet the levels are %+v and the gaps %+v", middle, d.Services[0].Levels, d.Gaps)
		}
	}
}

// backoffsIn returns the long times between an exit and the next start.
func backoffsIn(truth []harness.Fact) (backoffs []span) {
	var exited time.Time
	for _, fact := range truth {
		switch {
		case fact.Event == "exit":
			exited = fact.Time
		case fact.Event == "start" && !exited.IsZero() && fact.Time.Sub(exited) >= 8*time.Second:
			backoffs = append(backoffs, span{exited, fact.Time})
		}
	}
	return backoffs
}
