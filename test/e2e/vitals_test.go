package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/replay"
	"podline/internal/analysis/tuning"
	"podline/test/harness"
)

// watching returns a new namespace of the lab, and a Podline that records it.
func watching(t *testing.T, prefix string) (*harness.Lab, string, *harness.Process) {
	t.Helper()
	lab := harness.ConnectLab(t)
	namespace := lab.Namespace(prefix)
	database := filepath.Join(t.TempDir(), "podline.db")
	return lab, namespace, harness.Serve(t, "--kubeconfig", lab.Kubeconfig, "-n", namespace, "--db", database)
}

func TestVitalsSayWhy_Cluster(t *testing.T) {
	t.Parallel()
	lab, namespace, podline := watching(t, "vitals")
	manifests, _, _ := strings.Cut(lab.Manifests("vitals.yaml"), "---\n# It stalls")
	lab.Apply(namespace, manifests)
	wanted := map[string]string{
		"throttled": "probe-timeout/cpu-throttled", "hangs": "probe-timeout/hang", "leaks": "oom-killed/growth",
		"bursts": "oom-killed/sudden", "sluggish": "near-miss/probe-latency",
	}
	harness.Eventually(t, 5*time.Minute, func() error {
		time.Sleep(3 * time.Second)
		var list struct{ Items []diagnose.Finding }
		harness.Must(t, json.Unmarshal(podline.Get("/api/v1/findings?severity=info&limit=200&namespace="+namespace), &list))
		for _, f := range list.Items {
			workload, _, _ := strings.Cut(f.Subject.Name, "-")
			if workload == "steady" && (f.Code == "near-miss" || f.Severity != diagnose.Info) {
				t.Fatalf("a healthy pod has %s: %s", f.Code, f.Summary)
			}
			if wanted[workload] == f.Code+"/"+f.Reason {
				delete(wanted, workload)
			}
		}
		if len(wanted) > 0 {
			return fmt.Errorf("it has not found %v", wanted)
		}
		return nil
	})
	image := podline.Get("/api/v1/timeline?format=svg&namespace=" + namespace + "&pod=" + podOf(t, lab, namespace, "throttled"))
	if !bytes.Contains(image, []byte("limit 30m")) || !bytes.Contains(image, []byte("Throttled ")) {
		t.Error("the throttled pod's export does not draw its CPU")
	}
}

func podOf(t *testing.T, lab *harness.Lab, namespace, app string) string {
	t.Helper()
	pods, err := lab.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app=" + app})
	harness.Must(t, err)
	return pods.Items[0].Name
}

// A family is one program under several settings. The first is the loosest, from which the others are predicted.
type family struct {
	name, args string
	twins      []twin
}

// A twin's fate is what the history decides. It is empty for one that is too close to call.
type twin struct {
	probes string
	fate   replay.Fate
}

func probe(kind, settings string) string {
	return fmt.Sprintf("%sProbe: {httpGet: {path: /%[1]s, port: 8080}, %s}, ", kind, settings)
}

func asking(kind string, period, threshold int) string {
	return probe(kind, fmt.Sprintf("periodSeconds: %d, failureThreshold: %d, timeoutSeconds: 2", period, threshold))
}

// waiting has a delay that outlasts a busy kubelet's own, so that the first probe bounds the start closely.
// The replay needs a run of twice the delay and 25 s more to be sure of a kill.
func waiting(timeout int) string {
	return probe("liveness", fmt.Sprintf("initialDelaySeconds: 25, periodSeconds: 5, timeoutSeconds: %d", timeout))
}

var families = []family{
	{"boots", "-boot=30s", []twin{
		{asking("startup", 2, 60) + asking("liveness", 2, 20), replay.Spared},
		{asking("startup", 2, 5) + asking("liveness", 2, 20), replay.Killed},
		{asking("startup", 2, 15) + asking("liveness", 2, 20), ""},
		{asking("startup", 5, 14) + asking("liveness", 2, 20), replay.Spared},
		{asking("liveness", 3, 3), replay.Killed},
	}},
	{"stalls", `"-liveness=ok:30s,fail:30s,ok", "-readiness=ok:30s,fail:30s,ok"`, []twin{
		{asking("liveness", 2, 60) + asking("readiness", 2, 2), replay.Spared},
		{asking("liveness", 2, 8) + asking("readiness", 2, 2), replay.Killed},
		{asking("liveness", 5, 6) + asking("readiness", 2, 2), ""},
		{asking("liveness", 10, 7) + asking("readiness", 3, 5), replay.Spared},
		{asking("liveness", 2, 30) + asking("readiness", 5, 14), replay.Spared},
	}},
	{"dawdles", "-delay=1200ms", []twin{{waiting(20), replay.Spared}, {waiting(1), replay.Killed}, {waiting(10), replay.Spared}}},
}

func (f family) manifest(name string, settings twin) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{%s name: app, image: $IMAGE, args: [%s]}]
`, name, settings.probes, f.args)
}

func (f family) nameOf(i int) string { return fmt.Sprint(f.name, "-", i) }

// A tuner runs podline tune against a server.
type tuner struct {
	t                 *testing.T
	server, namespace string
}

// tune replays a workload under a manifest's probes, or under its own if there is none.
func (u tuner) tune(workload, manifest string) *tuning.Report {
	u.t.Helper()
	cmd := harness.Command(u.t, "tune", "--server", u.server, "-n", u.namespace, "deploy/"+workload, "-o", "json")
	if manifest != "" {
		cmd.Args, cmd.Stdin = append(cmd.Args, "-f", "-"), strings.NewReader(manifest)
	}
	output, err := cmd.CombinedOutput()
	var report tuning.Report
	if err = errors.Join(err, json.Unmarshal(output, &report)); err != nil {
		u.t.Fatalf("%v: %s", err, output)
	}
	return &report
}

func TestTwinsProveTheReplay_Cluster(t *testing.T) {
	t.Parallel()
	lab, namespace, podline := watching(t, "twins")
	u := tuner{t, podline.URL, namespace}
	for _, f := range families {
		for i, settings := range f.twins {
			lab.Apply(namespace, f.manifest(f.nameOf(i), settings))
		}
	}
	awaitAge(t, lab, namespace, 80*time.Second)
	for _, f := range families {
		for i, settings := range f.twins[1:] {
			predicted := u.tune(f.nameOf(0), f.manifest(f.nameOf(0), settings)).Containers[0].Replay
			actual := u.tune(f.nameOf(i+1), "").Containers[0].Replay.Recorded
			compareTwin(t, f.nameOf(i+1), settings.fate, predicted, actual)
		}
	}

	// Settings that kill it, after a history that shows what it needs.
	boots := families[0]
	harness.Eventually(t, harness.Patience, func() error {
		if notes := fmt.Sprint(u.tune(boots.nameOf(0), "").Containers[0].Notes); strings.Contains(notes, "too little history") {
			time.Sleep(3 * time.Second)
			return errors.New(notes)
		}
		return nil
	})
	lab.Apply(namespace, boots.manifest(boots.nameOf(0), boots.twins[1]))
	var report *tuning.Report
	harness.Eventually(t, harness.Patience, func() error {
		time.Sleep(3 * time.Second)
		report = u.tune(boots.nameOf(0), "")
		if report.Patch == nil || report.Containers[0].Replay.Recorded.KilledRuns == 0 {
			return fmt.Errorf("there is no kill, or no patch: %+v", report)
		}
		return nil
	})
	patch, err := yaml.YAMLToJSON([]byte(report.Patch.YAML))
	harness.Must(t, err)
	killed := podOf(t, lab, namespace, boots.nameOf(0))
	deployments := lab.Client.AppsV1().Deployments(namespace)
	_, err = deployments.Patch(t.Context(), boots.nameOf(0), types.StrategicMergePatchType, patch, metav1.PatchOptions{})
	harness.Must(t, err)
	harness.Eventually(t, harness.Patience, func() error {
		pods, err := lab.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app=" + boots.nameOf(0)})
		harness.Must(t, err)
		for _, pod := range pods.Items {
			for _, c := range pod.Status.ContainerStatuses {
				if pod.Name != killed && c.RestartCount > 0 {
					t.Fatalf("it restarted under %s", report.Patch.YAML)
				}
				if pod.Name != killed && c.Ready {
					return nil
				}
			}
		}
		return errors.New("the patched pod is not ready")
	})
	t.Logf("it started without a restart under %q", report.Containers[0].Recommended)
}

// awaitAge waits until every pod has restarted, or has run for so long.
func awaitAge(t *testing.T, lab *harness.Lab, namespace string, age time.Duration) {
	t.Helper()
	time.Sleep(age)
	harness.Eventually(t, harness.Patience, func() error {
		pods, err := lab.Client.CoreV1().Pods(namespace).List(t.Context(), metav1.ListOptions{})
		harness.Must(t, err)
		for _, pod := range pods.Items {
			if !slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
				return c.RestartCount > 0 || (c.State.Running != nil && time.Since(c.State.Running.StartedAt.Time) > age)
			}) {
				time.Sleep(time.Second)
				return fmt.Errorf("%s is still young", pod.Name)
			}
		}
		return nil
	})
}

func compareTwin(t *testing.T, name string, decided replay.Fate, predicted tuning.Replay, actual tuning.Recorded) {
	t.Helper()
	outcome, kills, unready := predicted.Details[0].Outcome, int64(min(actual.KilledRuns, 1)), predicted.UnreadySeconds
	t.Logf("%s: predicted %s and %d to %d s unready; really killed %d and %d s unready. %s",
		name, outcome.Fate, unready.AtLeast, unready.AtMost, kills, actual.UnreadySeconds, outcome.Why)
	// Under the same readiness probe the answer is the recorded time, which a twin matches only to within its phase.
	isEstimate := kills == 0 && unready.AtLeast < unready.AtMost
	switch {
	case kills < predicted.KilledRuns.AtLeast || kills > predicted.KilledRuns.AtMost:
		t.Errorf("%s: the kills are outside the bounds", name)
	case isEstimate && (actual.UnreadySeconds < unready.AtLeast || actual.UnreadySeconds > unready.AtMost):
		t.Errorf("%s: the time unready is outside the bounds", name)
	case decided != "" && outcome.Fate != decided:
		t.Errorf("%s: the history decides that it is %s", name, decided)
	}
}
