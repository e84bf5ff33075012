package integrations

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"podline/test/harness"
)

func TestVerifyGatesARollout_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	namespace := lab.Namespace("verify")
	lab.Apply(namespace, deployment("late", 1)+deployment("mended", 1, cannotConnect...)+migration)
	verify := func(subject string, args ...string) (outcome, string) {
		summary := filepath.Join(t.TempDir(), "summary.md")
		cmd := harness.Command(t, append([]string{"verify", "--kubeconfig", lab.Kubeconfig, "-n", namespace, subject}, args...)...)
		cmd.Env = append(cmd.Env, "GITHUB_STEP_SUMMARY="+summary)
		ended := finish(t, cmd)
		written, _ := os.ReadFile(summary)
		return ended, string(written)
	}
	want := func(subject string, args []string, code int, texts ...string) {
		ended, summary := verify(subject, args...)
		if err := ended.check(code, texts...); err != nil {
			t.Errorf("%s: %v", subject, err)
		}
		if heading := []string{"Passed", "Not verified", "Failed"}[code]; !strings.Contains(summary, "Podline: "+heading) {
			t.Errorf("the job summary of %s is %q", subject, summary)
		}
	}
	want("deploy/mended", nil, 2, "app-crash")
	want("deploy/missing", nil, 1, "there is no Deployment missing")

	// The one becomes ready, so that kubectl would pass it, and then crashes. The other replaces pods that crash.
	lab.Apply(namespace, deployment("late", 1, "-exit-after=25s", "-exit-code=3")+deployment("mended", 1))
	var side sync.WaitGroup
	side.Go(func() { want("deploy/late", []string{"--for=4m"}, 2, "app-crash", "Deployment late is faulty") })
	side.Go(func() { want("deploy/mended", []string{"--for=10s"}, 0, "Passed", "1 of 1 pods updated") })
	side.Go(func() { want("job/migration", nil, 0, "Job migration succeeded") })
	side.Wait()

	// It does not pass what it may not watch.
	token := lab.Token(namespace, "reader")
	lab.Apply(namespace, reader)
	limited := lab.WriteKubeconfig("", "", token)
	harness.Eventually(t, harness.Patience, func() error {
		return podline(t, "verify", "--kubeconfig", limited, "-n", namespace, "deploy/mended", "--for=5s").check(1, "missing permission: watch")
	})
}

const migration = `
apiVersion: batch/v1
kind: Job
metadata: {name: migration}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: app, image: $IMAGE, args: [-exit-after=2s, -exit-code=0]}]
`

const hookPod = `
apiVersion: v1
kind: Pod
metadata: {name: test-connection}
spec:
  containers: [{name: wget, image: busybox, ports: [{containerPort: 80}], livenessProbe: {tcpSocket: {port: 80}}}]
`

func TestFailOnChecksManifests(t *testing.T) {
	t.Parallel()
	good := "---\n# Source: shop/templates/web.yaml" + strings.ReplaceAll(deployment("web", 2), "$IMAGE", "shop/web:1")
	const probed, targeted = "/readiness, port: 8080", "ports: [{port: 8080}]"
	for _, c := range []struct {
		name, old, new string
		code           int
		says           string
	}{
		{"as it is", "", "", 0, ""},
		{"a probe on another number", probed, "/readiness, port: 80", 0, "probe-wrong-port"},
		{"a probe on an unknown name", probed, "/readiness, port: http", 2, "probe-wrong-port"},
		{"a slip in the selector", "selector: {app: web}, ports", "selector: {app: wbe}, ports", 2, "selector-mismatch"},
		{"a selector near nothing", "web}\nspec: {selector: {app: web}", "front}\nspec: {selector: {tier: edge}", 0, "selector-mismatch"},
		{"a target on another number", targeted, "ports: [{port: 80}]", 0, "service-wrong-port"},
		{"a target on an unknown name", targeted, "ports: [{port: 80, targetPort: http}]", 2, "service-wrong-port"},
		{"no readiness probe", "readinessProbe", "livenessProbe", 0, "rollout-without-readiness"},
		{"with a test hook", "---\n", hookPod + "---\n", 0, "Passed"},
		{"a pod's probe", "---\n", strings.Replace(hookPod, "port: 80}", "port: web}", 1) + "---\n", 2, "probe-wrong-port"},
		{"helm wrote nothing", good, "", 1, ""},
	} {
		cmd := harness.Command(t, "explain", "--fail-on", "warning", "-")
		cmd.Stdin = strings.NewReader(strings.Replace(good, c.old, c.new, 1))
		if err := finish(t, cmd).check(c.code, c.says); err != nil {
			t.Errorf("%s: %v", c.name, err)
		}
	}
}
