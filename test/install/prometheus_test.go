package install

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"podline/test/harness"
)

// scrapeConfig is what the Prometheus Operator makes of a ServiceMonitor: the target gets the namespace of Podline's Service.
const scrapeConfig = `
rule_files: [%q]
scrape_configs:
- job_name: podline
  scrape_interval: 5s
  honor_labels: %t
  static_configs: [{targets: [%q], labels: {namespace: podline}}]
`

func TestPrometheusKeepsAFindingsNamespace_Cluster(t *testing.T) {
	t.Parallel()
	cluster := harness.Connect(t)
	if _, err := exec.LookPath("prometheus"); err != nil {
		t.Skip("needs Prometheus: apt-get install prometheus")
	}
	type serviceMonitor struct {
		APIVersion, Kind string
		Metadata         any
		Spec             struct {
			Selector  any
			Endpoints []struct {
				Port        string
				HonorLabels bool
			}
		}
	}
	monitor := ofKind[serviceMonitor](t, run(t, helmTemplate(t, "podline", "monitoring: {enabled: true}")), "ServiceMonitor")[0]
	namespace := cluster.Namespace("metrics")
	podline := harness.Serve(t, "--kubeconfig", cluster.Kubeconfig, "-n", namespace, "--probe-counters=off")
	cluster.Apply(namespace, `{apiVersion: v1, kind: Pod, metadata: {name: crashes}, spec: {containers: [{name: app, image: "$IMAGE", command: ["false"]}]}}`)

	folder, address := t.TempDir(), harness.UnusedAddress(t)
	config := filepath.Join(folder, "prometheus.yaml")
	harness.Must(t, os.WriteFile(config, fmt.Appendf(nil, scrapeConfig,
		harness.Root("deploy", "chart", "alerts.yaml"), monitor.Spec.Endpoints[0].HonorLabels, strings.TrimPrefix(podline.URL, "http://")), 0o600))
	prometheus := harness.Start(t, exec.Command("prometheus", "--config.file", config, "--storage.tsdb.path", folder, "--web.listen-address", address))
	prometheus.AwaitLog("Server is ready")
	prometheus.URL = "http://" + address

	var found string
	harness.Eventually(t, harness.Patience, func() error {
		if found = string(prometheus.Get("/api/v1/query?query=podline_findings_open")); !strings.Contains(found, `"workload"`) {
			return fmt.Errorf("it has %s", found)
		}
		return nil
	})
	if !strings.Contains(found, `"namespace":"`+namespace+`"`) || strings.Contains(found, "exported_namespace") {
		t.Errorf("it has %.600s", found)
	}
}
