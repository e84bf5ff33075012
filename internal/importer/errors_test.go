package importer

import (
	"bytes"
	"strings"
	"testing"

	"podline/internal/analysis/document"
	"podline/internal/render/export"
)

func TestWhatKubectlSaysInPlaceOfAnAnswer(t *testing.T) {
	const (
		header  = "NAME    READY   STATUS    RESTARTS   AGE\n"
		well    = header + "web-0   1/1     Running   0          3h\n"
		logs    = "$ kubectl logs web-0\n"
		waiting = `Error from server (BadRequest): container "app" in pod "web-0" is waiting to start: `
		stuck   = `error: deployment "web" exceeded its progress deadline`
		timeout = `Error from server: Get "https://10.0.0.4:10250/containerLogs/default/web-0/app": dial tcp 10.0.0.4:10250: i/o timeout`
	)
	for _, c := range []struct {
		name, text string
		state      document.State
		lead       string
	}{
		{"no image", logs + waiting + "trying and failing to pull image", document.Failing, "image-pull"},
		{"no configuration", waiting + "CreateContainerConfigError", document.Failing, "config-error"},
		{"a start that has since succeeded", waiting + "ContainerCreating\n\n" + well, document.Healthy, ""},
		{"a stuck rollout", stuck, document.Failing, "rollout-stuck"},
		{"a stuck rollout whose old pod serves", well + "\n" + stuck, document.Failing, "rollout-stuck"},
		{"a kubelet out of reach", well + logs + timeout, document.Failing, "condition-failed"},
		{"a refusal", well + "\n" + `Error from server (Forbidden): pods "big" is forbidden: exceeded quota: small`, document.Failing, "condition-failed"},
		{"a mistyped name", well + "\n" + `Error from server (NotFound): pods "wbe-0" not found`, document.Healthy, ""},
		{"a missing right", well + "\n" + `Error from server (Forbidden): nodes is forbidden: User "ann" cannot list resource "nodes"`, document.Healthy, ""},
		{"a Warning about any kind", well + "\nLAST SEEN   TYPE      REASON   OBJECT        MESSAGE\n" +
			"2m          Warning   Sync     ingress/web   no backend\n", document.Failing, "condition-failed"},
		{"a Job's row", "NAME   STATUS   COMPLETIONS   DURATION   AGE\nonce   Failed   0/1           3h         3h\n", document.Failing, "unexplained"},
		{"containers that a reboot ended", header + "web-0   0/1     Unknown   2          9d\n", document.Failing, "insufficient-evidence"},
		{"a pod on a silent node", header + "web-0   1/1     Unknown   2          9d\n", document.Failing, "node-lost"},
	} {
		observations, report := mustRead(t, c.text, Options{})
		d := report.Request.Derive(observations, report.Now)
		lead := ""
		if d.Lead() != nil {
			lead = d.Lead().Code
		}
		if d.Verdict.State != c.state || lead != c.lead || strings.Contains(d.Verdict.Summary, " .") {
			t.Errorf("%s: got %+v and %q, want %s and %q", c.name, d.Verdict, lead, c.state, c.lead)
		}

		var exported bytes.Buffer
		d.Observations = observations
		if err := export.JSON(&exported, d); err != nil {
			t.Fatal(err)
		}
		if again := explain(t, exported.String(), Options{}).Verdict; again != d.Verdict {
			t.Errorf("%s: its export gives %+v", c.name, again)
		}
	}
}
