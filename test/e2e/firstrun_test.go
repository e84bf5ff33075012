package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"podline/test/harness"
)

func TestNoKubeconfigServesTheDemo(t *testing.T) {
	t.Parallel()
	cmd := harness.ServeCommand(t)
	podline := harness.Start(t, cmd).Ready()

	demo := timelineOf(t, podline, "cases")
	if runs := demo.pod("crashes").container("app").Runs; len(runs) < 5 || demo.pod("crashes").Cluster != "demo" {
		t.Errorf("the demo's crashing pod has %d runs", len(runs))
	}
	if code := podline.Stop(); code != 0 {
		t.Errorf("SIGTERM gives exit code %d", code)
	}
	if left, _ := os.ReadDir(cmd.Dir); len(left) > 0 {
		t.Errorf("the demo left %v behind", left)
	}
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	harness.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// closedPort returns an address on loopback where nothing listens.
func closedPort(t *testing.T) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	harness.Must(t, err)
	harness.Must(t, listener.Close())
	return listener.Addr().String()
}

const kubeconfigOfOneServer = `
apiVersion: v1
kind: Config
current-context: down
contexts: [{name: down, context: {cluster: down}}]
clusters: [{name: down, cluster: {server: "https://%s"}}]
`

func TestBadSetupGetsCauseAndRemedy(t *testing.T) {
	t.Parallel()
	unreachable := writeFile(t, fmt.Sprintf(kubeconfigOfOneServer, closedPort(t)))
	for name, test := range map[string]struct {
		args     []string
		variable string
		want     []string
	}{
		"missing":          {args: []string{"--kubeconfig", "absent"}, want: []string{"absent does not exist", "--kubeconfig"}},
		"missing variable": {variable: "KUBECONFIG=absent", want: []string{"absent does not exist", "$KUBECONFIG"}},
		"broken":           {args: []string{"--kubeconfig", writeFile(t, "clusters: [")}, want: []string{"yaml", "Repair"}},
		"empty":            {args: []string{"--kubeconfig", writeFile(t, "")}, want: []string{"has no context"}},
		"unreachable":      {args: []string{"--kubeconfig", unreachable}, want: []string{"connection refused", "Start the cluster", "--no-cluster"}},
		"unknown context":  {args: []string{"--kubeconfig", unreachable, "--context", "up"}, want: []string{`no context "up"`, "--context: down"}},
		"context alone":    {args: []string{"--context", "up"}, want: []string{"needs a kubeconfig"}},
		"namespace":        {args: []string{"--namespace", "a/b"}, want: []string{`--namespace is "a/b"`}},
		"probe source":     {args: []string{"--probe-counters", "yes"}, want: []string{"auto, direct, proxy or off"}},
		"size":             {args: []string{"--max-size", "2"}, want: []string{"--max-size", "2GiB"}},
		"retention":        {args: []string{"--retention", "0"}, want: []string{"--retention"}},
		"open to all":      {args: []string{"--listen", ":0"}, want: []string{"sign-in"}},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := harness.ServeCommand(t, test.args...)
			if test.variable != "" {
				cmd.Env = append(cmd.Env, test.variable)
			}
			podline := harness.Start(t, cmd)
			if code := podline.Wait(); code != 1 {
				t.Errorf("exit code %d", code)
			}
			for _, want := range test.want {
				if !strings.Contains(podline.Log(), want) {
					t.Errorf("the message lacks %q", want)
				}
			}
			if left, _ := os.ReadDir(cmd.Dir); len(left) > 0 {
				t.Errorf("it left %v behind", left)
			}
		})
	}
}

func TestSecondServeIsRefused(t *testing.T) {
	t.Parallel()
	args := []string{"--no-cluster", "--db", filepath.Join(t.TempDir(), "podline.db")}
	first := harness.Serve(t, args...)
	if second := harness.Start(t, harness.ServeCommand(t, args...)); second.Wait() != 1 {
		t.Error("two serve one database")
	}
	first.Get("/healthz")
}
