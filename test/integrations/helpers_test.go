// Package integrations uses Podline from a terminal, a pipeline, a chat and an agent, against the lab.
package integrations

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"podline/internal/analysis/diagnose"
	"podline/internal/analysis/document"
	"podline/test/harness"
)

// TestMain lets all the tests wait side by side, however few cores there are.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // package testing defines it
	m.Run()
}

// deployment returns a Deployment and its Service. Its container runs the lab's subject with the arguments, or else sh.
func deployment(name string, replicas int, args ...string) string {
	arguments, _ := json.Marshal(append([]string{}, args...))
	field := "args"
	if slices.Contains(args, "sh") {
		field = "command"
	}
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  replicas: %[2]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 5
      containers:
      - name: app
        image: $IMAGE
        %[4]s: %[3]s
        ports: [{containerPort: 8080}]
        readinessProbe: {httpGet: {path: /readiness, port: 8080}, periodSeconds: 2, timeoutSeconds: 20, failureThreshold: 10}
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {selector: {app: %[1]s}, ports: [{port: 8080}]}
---
`, name, replicas, arguments, field)
}

const deadAddress = "ledger.bank.example:5432"

// cannotConnect exits at once, with last words that name an address. It connects to nothing.
var cannotConnect = []string{"sh", "-c", "echo 'fatal: dial tcp " + deadAddress + ": connect: connection refused'; exit 1"}

// An outcome is how a command ended.
type outcome struct {
	code           int
	stdout, stderr string
}

func (o outcome) String() string { return fmt.Sprintf("exit %d\n%s%s", o.code, o.stderr, o.stdout) }

// check wants an exit code, and some texts in the output however it is wrapped.
func (o outcome) check(code int, texts ...string) error {
	said := strings.Join(strings.Fields(o.stdout+o.stderr), " ")
	if o.code != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(said, text) }) {
		return fmt.Errorf("want exit %d and %q, got %s", code, texts, o)
	}
	return nil
}

func finish(t *testing.T, cmd *exec.Cmd) outcome {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func podline(t *testing.T, args ...string) outcome {
	t.Helper()
	return finish(t, harness.Command(t, args...))
}

// crashIn returns the crash that a command's JSON tells of, once its cause is known.
func crashIn(o outcome) (*diagnose.Finding, error) {
	var doc document.Document
	if err := json.Unmarshal([]byte(o.stdout), &doc); err != nil {
		return nil, fmt.Errorf("%w: %s", err, o)
	}
	i := slices.IndexFunc(doc.Findings, func(f diagnose.Finding) bool { return f.Code == "app-crash" && f.Reason == "cannot-connect" })
	if i < 0 {
		return nil, fmt.Errorf("no crash for want of a connection among %+v", doc.Findings)
	}
	return &doc.Findings[i], nil
}
