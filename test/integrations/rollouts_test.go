package integrations

import (
	"fmt"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"podline/test/harness"
)

// workload returns one named app. Its pods take 5 s to stop, and its spec has some more members.
func workload(kind, spec string, version int) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: %s
metadata: {name: app}
spec: {%s selector: {matchLabels: {app: app}}, template: {metadata: {labels: {app: app}}, spec: {
  terminationGracePeriodSeconds: 10, nodeSelector: {kubernetes.io/hostname: lab-node},
  containers: [{name: app, image: "$IMAGE", env: [{name: VERSION, value: "%d"}],
    command: [sh, -c, "trap 'sleep 5; exit' TERM; sleep 9999 & wait"]}]}}}
`, kind, spec, version)
}

func job(spec, script string) string {
	return fmt.Sprintf(`{apiVersion: batch/v1, kind: Job, metadata: {name: app}, spec: {%s template: {spec: {
  restartPolicy: Never, containers: [{name: app, image: "$IMAGE", command: [sh, -c, %q]}]}}}}`, spec, script)
}

// A rollout is a row of the table in docs/pipelines.md.
type rollout struct {
	name, subject string

	// before is rolled out first, then change is applied, and later once verify waits.
	before, change, later string

	// timeout is set where both commands wait theirs out.
	timeout         string
	kubectl, verify int // exit codes; kubectl does not follow a Job
	says            string
}

func rollouts() []rollout {
	updated := func(name, kind, spec, says string) rollout {
		return rollout{
			name: name, subject: kind + "/app", before: workload(kind, spec, 1), change: workload(kind, spec, 2),
			says: says,
		}
	}
	const watched, onDelete = "with no fault", "updateStrategy: {type: OnDelete},"
	partition := func(n int) string {
		return fmt.Sprintf("replicas: 2, updateStrategy: {rollingUpdate: {partition: %d}},", n)
	}
	running, paused := workload("Deployment", "", 1), workload("Deployment", "paused: true,", 2)
	return []rollout{
		updated("a rolling update", "Deployment", "", watched),
		updated("Recreate", "Deployment", "strategy: {type: Recreate},", watched),
		updated("zero replicas", "Deployment", "replicas: 0,", "wants no pods"),
		updated("a StatefulSet", "StatefulSet", "", watched),
		updated("a partition of some", "StatefulSet", partition(1), watched),
		updated("a partition of all", "StatefulSet", partition(2), "by its partition of 2"),
		updated("a DaemonSet", "DaemonSet", "", watched),
		{name: "a StatefulSet under OnDelete", subject: "sts/app", before: workload("StatefulSet", onDelete, 1),
			change: workload("StatefulSet", onDelete, 2), kubectl: 1, verify: 1, says: "OnDelete"},
		{name: "a DaemonSet under OnDelete", subject: "ds/app", before: workload("DaemonSet", onDelete, 1),
			change: workload("DaemonSet", onDelete, 2), kubectl: 1, verify: 1, says: "OnDelete"},
		{name: "OnDelete with nothing left to do", subject: "sts/app", change: workload("StatefulSet", onDelete, 1), kubectl: 1, says: watched},
		{name: "paused, then resumed", subject: "deploy/app", before: running, change: paused, later: workload("Deployment", "", 2), says: watched},
		{name: "paused", subject: "deploy/app", before: running, change: paused, timeout: "30s", kubectl: 1, verify: 1, says: "still paused"},
		{name: "a Job that is removed", subject: "job/app", change: job("ttlSecondsAfterFinished: 0,", "sleep 5"), says: "succeeded"},
		{name: "a failed Job that is removed", subject: "job/app", change: job("ttlSecondsAfterFinished: 0, backoffLimit: 0,", "sleep 5; exit 3"),
			verify: 2, says: "BackoffLimitExceeded"},
		{name: "a suspended Job", subject: "job/app", change: job("suspend: true,", "true"), timeout: "30s", verify: 1, says: "still suspended"},
		{name: "a Job that is let in", subject: "job/app", change: job("suspend: true,", "true"), later: job("", "true"), says: "succeeded"},
	}
}

func TestVerifyAgreesWithKubectl_Cluster(t *testing.T) {
	t.Parallel()
	shared := harness.ConnectLab(t)
	var rows sync.WaitGroup
	for _, r := range rollouts() {
		rows.Go(func() { t.Run(r.name, func(t *testing.T) { r.play(t, shared.For(t)) }) })
	}
	rows.Wait()
}

func (r rollout) play(t *testing.T, lab *harness.Cluster) {
	namespace := lab.Namespace("rollout")
	flags := []string{"--kubeconfig", lab.Kubeconfig, "-n", namespace, r.subject, "--timeout", "4m"}
	if r.before != "" {
		lab.Apply(namespace, r.before)
		harness.Must(t, podline(t, append([]string{"verify", "--for=0s"}, flags...)...).check(0))
	}
	if r.timeout != "" {
		flags = append(flags, "--timeout", r.timeout)
	}
	lab.Apply(namespace, r.change)

	var said strings.Builder
	command := harness.Command(t, append([]string{"verify", "--for=3s"}, flags...)...)
	command.Stdout = &said
	verify := harness.Start(t, command)
	if r.later != "" {
		verify.AwaitLog("Waiting: 0 ")
		lab.Apply(namespace, r.later)
	}
	if r.subject != "job/app" {
		status := exec.Command("kubectl", append([]string{"rollout", "status"}, flags...)...)
		if err := finish(t, status).check(r.kubectl); err != nil {
			t.Errorf("kubectl: %v", err)
		}
	}
	code := verify.Wait()
	harness.Must(t, outcome{code, said.String(), verify.Log()}.check(r.verify, r.says))
	if r.name == "a Job that is removed" { // and once more, when only its events are left
		harness.Eventually(t, harness.Patience, func() error {
			return podline(t, append([]string{"verify"}, flags...)...).check(0, "has been removed")
		})
	}
}

func TestVerifyTakesAWholeRelease_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	namespace := lab.Namespace("release")
	verify := func(manifests string, args ...string) outcome {
		lab.Apply(namespace, manifests)
		cmd := harness.Command(t, append([]string{"verify", "--kubeconfig", lab.Kubeconfig, "-n", namespace, "--for=3s", "-f", "-"}, args...)...)
		cmd.Stdin = strings.NewReader(manifests)
		return finish(t, cmd)
	}
	good := deployment("web", 1) + deployment("idle", 0) + migration + "---\n"
	harness.Must(t, verify(good).check(0, "Deployment web is rolled out", "Deployment idle wants no pods", "Job migration succeeded"))
	harness.Must(t, verify("").check(1, "nothing is verified"))

	const lastWords = "connect: connection refused"
	faulty := verify(good + deployment("ledger", 1, cannotConnect...))
	harness.Must(t, faulty.check(2, "podline: The new revision of Deployment ledger is faulty"))
	if strings.Contains(faulty.String(), lastWords) {
		t.Errorf("away from a terminal, it quotes a log unasked: %s", faulty)
	}
	harness.Must(t, verify(good, "--logs", "deploy/ledger").check(2, lastWords))
}

func TestVerifyPassesNothingThatItDidNotSee_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	namespace := lab.Namespace("unseen")
	lab.Apply(namespace, deployment("web", 1))
	harness.Must(t, podline(t, "verify", "--kubeconfig", lab.Kubeconfig, "-n", namespace, "deploy/web", "--for=0s").check(0))
	start := func(intercept func(http.ResponseWriter, *http.Request) bool, args ...string) *harness.Process {
		proxy := lab.Proxy()
		proxy.Intercept.Store(&intercept)
		flags := []string{"verify", "--kubeconfig", lab.WriteKubeconfig("", proxy.URL, ""), "-n", namespace, "deploy/web"}
		return harness.Start(t, harness.Command(t, append(flags, args...)...))
	}

	hung := start(func(_ http.ResponseWriter, r *http.Request) bool {
		isWatch := r.FormValue("watch") == "true"
		if isWatch {
			<-r.Context().Done()
		}
		return isWatch
	}, "--for=2s", "--timeout=10s")

	var hasExpired atomic.Bool
	expired := start(func(w http.ResponseWriter, _ *http.Request) bool {
		if !hasExpired.Load() {
			return false
		}
		w.WriteHeader(http.StatusUnauthorized)
		return true
	}, "--for=1h")
	expired.AwaitLog("Rolled out")
	hasExpired.Store(true)

	harness.Must(t, outcome{code: hung.Wait(), stderr: hung.Log()}.check(1, "could not be watched"))
	harness.Must(t, outcome{code: expired.Wait(), stderr: expired.Log()}.check(1, "rejects the credentials"))
}
