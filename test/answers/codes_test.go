package answers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"podline/internal/analysis/diagnose"
	"podline/test/harness"
)

// failures says what each object of test/lab/failures.yaml must be found to have. A pod goes by the start of its name.
var failures = []struct{ subject, code, causedBy string }{
	{"no-account", "pods-not-created/service-account", ""},
	{"below-range", "pods-not-created/limit-range", ""},
	{"claims", "quota-full/storage", ""},
	{"no-class", "volume-unavailable/storage-class", ""},
	{"too-large", "volume-unavailable/capacity", ""},
	{"other-mode", "volume-unavailable/access-mode", ""},
	{"no-claim", "volume-unavailable/claim-missing", "quota-full/storage"},
	{"no-mount", "volume-unavailable/mount", ""},
	{"rejected", "pod-rejected", ""},
	{"no-runtime", "sandbox-failed/runtime", ""},
	{"no-program", "start-failed/not-found", ""},
	{"not-a-program", "start-failed/permission", ""},
	{"no-label", "unschedulable/node-selector", ""},
	{"no-scheduler", "unschedulable/no-scheduler", ""},
	{"no-registry", "image-pull/dns", ""},
	{"no-secret", "config-error/secret-missing", ""},
	{"as-root", "config-error/run-as-root", ""},
	{"tiny-limit", "oom-killed/at-start", ""},
	{"held", "stuck-terminating/finalizer", ""},
	{"overtime", "deadline-exceeded", ""},
	{"meshed-", "job-held-open", ""},
	{"never-done", "cronjob-overrun/replaced", ""},
	{"own-policy", "job-backoff-limit/failure-policy", "app-crash"},
	{"ordered", "rollout-stuck", "never-ready"},
	{"at-zero", "scaled-to-zero", ""},
	{"other-protocol", "service-wrong-port/protocol", ""},
	{"edited", "service-wrong-port/port", "change-broke/service"},
	{"rolled-", "image-pull/dns", "change-broke/rollout"},
	{"rolled", "rollout-stuck", "image-pull/dns"},
	{"configured-", "app-crash", "change-broke/configmap"},
}

func TestTheLabsFailuresAreFound_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	namespace := lab.Namespace("failures")
	podline := harness.Serve(t, "--kubeconfig", lab.Kubeconfig, "--db", filepath.Join(t.TempDir(), "podline.db"), "--probe-counters", "off")
	lab.Apply(namespace, lab.Manifests("failures.yaml"))
	breakWhatWorks(t, lab, namespace)

	// The list is of stored summaries, so this takes the longest road that a finding has.
	harness.Eventually(t, 6*time.Minute, func() error {
		body, err := podline.Fetch("/api/v1/findings?severity=info&limit=200&namespace=" + namespace)
		var page struct{ Items []diagnose.Finding }
		if err := errors.Join(err, json.Unmarshal(body, &page)); err != nil {
			return err
		}
		return checkFailures(page.Items, diedAtOnce(t, podline, namespace, "tiny-limit"))
	})

	// Only a paste can show a Service without its pods.
	described, err := exec.Command("kubectl", "--kubeconfig", lab.Kubeconfig, "-n", namespace, "describe", "service", "at-zero").Output()
	harness.Must(t, err)
	explain := harness.Command(t, "explain", "-")
	explain.Stdin = bytes.NewReader(described)
	if answer, err := explain.Output(); !bytes.Contains(answer, []byte("service-no-endpoints")) {
		t.Errorf("%s\ngives %s, %v", described, answer, err)
	}
}

func breakWhatWorks(t *testing.T, lab *harness.Lab, namespace string) {
	ctx, pods, deployments := t.Context(), lab.Client.CoreV1().Pods(namespace), lab.Client.AppsV1().Deployments(namespace)
	t.Cleanup(func() {
		release := []byte(`{"metadata": {"finalizers": null}}`)
		_, err := pods.Patch(context.Background(), "held", types.MergePatchType, release, metav1.PatchOptions{})
		harness.Must(t, err)
	})
	harness.Eventually(t, harness.Patience, func() error {
		for _, name := range []string{"edited", "rolled", "configured"} {
			deployment, err := deployments.Get(ctx, name, metav1.GetOptions{})
			if err != nil || deployment.Status.AvailableReplicas == 0 {
				return errors.Join(err, errors.New(name+" is not available"))
			}
		}
		return nil
	})
	harness.Must(t, pods.Delete(ctx, "held", metav1.DeleteOptions{}))
	time.Sleep(30 * time.Second) // a change is blamed only if all was well before it

	_, edited := lab.Client.CoreV1().Services(namespace).Patch(ctx, "edited", types.StrategicMergePatchType,
		[]byte(`{"spec": {"ports": [{"port": 80, "targetPort": 8081}]}}`), metav1.PatchOptions{})
	_, rolled := deployments.Patch(ctx, "rolled", types.StrategicMergePatchType,
		[]byte(`{"spec": {"template": {"spec": {"containers": [{"name": "app", "image": "registry.invalid/app:2"}]}}}}`), metav1.PatchOptions{})
	_, configured := lab.Client.CoreV1().ConfigMaps(namespace).Patch(ctx, "configured", types.MergePatchType,
		[]byte(`{"data": {"MODE": "bad"}}`), metav1.PatchOptions{})
	harness.Must(t, errors.Join(edited, rolled, configured))
	time.Sleep(5 * time.Second)
	harness.Must(t, pods.DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "app=configured"}))
}

// diedAtOnce reports whether the runtime saw each of a pod's runs killed for memory within seconds. On a busy machine
// one may crawl for longer, or the runtime may miss the kill, and then nothing shows that the program cannot start.
func diedAtOnce(t *testing.T, podline *harness.Process, namespace, pod string) bool {
	var seen struct {
		Pods []struct {
			Containers []struct {
				Runs []struct {
					StartedAt, EndedAt time.Time
					Reason             string
				}
			}
		}
	}
	harness.Must(t, json.Unmarshal(podline.Get("/api/v1/timeline?namespace="+namespace+"&pod="+pod), &seen))
	for _, run := range seen.Pods[0].Containers[0].Runs {
		if run.Reason != "OOMKilled" || run.EndedAt.Sub(run.StartedAt) > 5*time.Second {
			return false
		}
	}
	return true
}

func checkFailures(findings []diagnose.Finding, tinyDiedAtOnce bool) error {
	codes := map[string]string{}
	for i := range findings {
		codes[findings[i].ID] = codeOf(&findings[i])
	}
	var missing []error
	for _, want := range failures {
		var has []string
		for _, f := range findings {
			if strings.HasPrefix(f.Subject.Name, want.subject) {
				has = append(has, codes[f.ID]+" after "+codes[f.CausedBy])
			}
		}
		if want.subject == "tiny-limit" && !tinyDiedAtOnce && slices.Contains(has, "oom-killed after ") {
			continue
		}
		if !slices.Contains(has, want.code+" after "+want.causedBy) {
			missing = append(missing, fmt.Errorf("%s has %q, want %s after %s", want.subject, has, want.code, want.causedBy))
		}
	}
	for _, f := range findings {
		if f.Code == "unexplained" {
			missing = append(missing, fmt.Errorf("%s is unexplained: %s", f.Subject.Name, f.Summary))
		}
	}
	return errors.Join(missing...)
}
