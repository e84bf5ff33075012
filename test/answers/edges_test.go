package answers

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"podline/internal/analysis/document"
	"podline/internal/analysis/timeline"
	"podline/test/harness"
)

// These are the parts of each case's "why" that test/score cannot check.

func TestPatchesAreSafe(t *testing.T) {
	for file, want := range map[string]struct{ has, lacks string }{
		"describe-exec-patch.txt": {lacks: "exec"},
		"istio-patch.json":        {lacks: "15020"},
		"injected-patch.jsonl":    {lacks: "linkerd-proxy"},
		"udp-readiness.json":      {lacks: "tcpSocket"},
		"operator-patch.json":     {lacks: "template"},
		"probe-host.json":         {has: `(?s)host: 127\.0\.0\.1.*timeoutSeconds`, lacks: "livenessProbe"},
		"control-slow-start.json": {has: "startupProbe", lacks: "livenessProbe"},
	} {
		var patches string
		for _, f := range explain(t, "edge-cases", file).Findings {
			if f.Patch != nil {
				patches += f.Patch.YAML
			}
		}
		if strings.Contains(patches, want.lacks) || !regexp.MustCompile(want.has).MatchString(patches) {
			t.Errorf("%s has the patches %q, want %+v", file, patches, want)
		}
	}
}

func TestEdgeCasesAreReadAsUpstreamMeansThem(t *testing.T) {
	lastCause := func(d *document.Document) timeline.Cause { return d.Pods[0].Containers[0].Runs[0].Cause }
	oneContainer := func(d *document.Document) bool { return len(d.Pods[0].Containers) == 1 }
	for file, holds := range map[string]func(*document.Document) bool{
		"describe-seccomp-container.txt": oneContainer,
		"describe-seccomp-both.txt":      oneContainer,
		"describe-pod-resources.txt":     oneContainer,
		"reboot-error-255.jsonl":         func(d *document.Document) bool { return lastCause(d) == timeline.CauseNode },
		"operator-rollouts.jsonl":        func(d *document.Document) bool { return len(d.Workloads[0].Rollouts) == 0 },
		"oom-as-error.jsonl":             func(d *document.Document) bool { return strings.Contains(d.Lead().Headline(), "memory") },
		"pod-level-cpu.json":             func(d *document.Document) bool { return strings.Contains(d.Lead().Summary, "100m") },
	} {
		if doc := explain(t, "edge-cases", file); !holds(doc) {
			t.Errorf("%s is misread: %+v", file, doc.Findings)
		}
	}
}

// Each of these reports is of something broken.
func TestNoReportOfAFailureIsCalledHealthy(t *testing.T) {
	const onlyHealthy = "r58.txt"
	for _, folder := range []string{"pastes", "pastes-field"} {
		files, err := filepath.Glob(harness.Root("test", folder, "*.txt"))
		harness.Must(t, err)
		for _, file := range files {
			name := filepath.Base(file)
			if verdict := explain(t, folder, name).Verdict; (verdict.State == document.Healthy) != (name == onlyHealthy) {
				t.Errorf("%s is %s: %s", name, verdict.State, verdict.Summary)
			}
		}
	}
}
