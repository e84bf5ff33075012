package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"podline/test/harness"
)

// onEachNode is a DaemonSet that ends as soon as it cannot reach an address.
const onEachNode = `
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      terminationGracePeriodSeconds: 1
      containers: [{name: app, image: $IMAGE, command: [subject, -needs, "%[2]s"]}]
`

const database = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      nodeSelector: {kubernetes.io/hostname: lab-node}
      containers: [{name: db, image: $IMAGE, command: [subject], readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}}]
---
apiVersion: v1
kind: Service
metadata: {name: db}
spec: {selector: {app: db}, ports: [{port: 8080}]}
`

// TestSharedCauses_Cluster is a short form of test/lab/day, with default settings and no logs.
func TestSharedCauses_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.NewLab(t, 2)
	data, shop := lab.Namespace("data"), lab.Namespace("shop")
	apps, ctx := lab.Client.AppsV1(), t.Context()
	changeDNS := func(spec string) {
		_, err := apps.Deployments("kube-system").Patch(ctx, "coredns", types.MergePatchType, []byte(`{"spec":`+spec+`}`), metav1.PatchOptions{})
		harness.Must(t, err)
	}
	// With a DNS server on the bad node, pods would fail everywhere.
	changeDNS(`{"template":{"spec":{"nodeSelector":{"kubernetes.io/hostname":"lab-node"}}}}`)
	lab.Apply(data, database)
	harness.Eventually(t, harness.Patience, func() error {
		if pods, err := lab.Client.CoreV1().Pods("kube-system").List(ctx, metav1.ListOptions{FieldSelector: "spec.nodeName=lab-node-2"}); err != nil || len(pods.Items) > 0 {
			return fmt.Errorf("DNS has not moved: %w", err)
		}
		if db, err := apps.Deployments(data).Get(ctx, "db", metav1.GetOptions{}); err != nil || db.Status.ReadyReplicas == 0 {
			return fmt.Errorf("db is not ready: %w", err)
		}
		return nil
	})
	podline := harness.Serve(t, "--kubeconfig", lab.Kubeconfig, "--db", filepath.Join(t.TempDir(), "podline.db"))
	startClients := func(names ...string) {
		for _, name := range names {
			lab.Apply(shop, fmt.Sprintf(onEachNode, name, "db."+data+":8080"))
		}
		harness.Eventually(t, harness.Patience, func() error {
			for _, name := range names {
				if set, err := apps.DaemonSets(shop).Get(ctx, name, metav1.GetOptions{}); err != nil || set.Status.NumberReady < 2 {
					return fmt.Errorf("%s is not ready: %w", name, err)
				}
			}
			return nil
		})
	}
	awaitStory := func(root, code string, affected ...string) {
		t.Helper()
		harness.Eventually(t, 2*harness.Patience, func() error { return hasStory(podline.Get("/api/v1/stories"), root, code, affected) })
	}

	startClients("cart", "orders")
	lab.Do("node", "exec", "2", "iptables", "-I", "FORWARD", "-j", "DROP")
	awaitStory("lab-node-2", "node-faulty", "cart", "orders")
	harness.Must(t, apps.DaemonSets(shop).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	lab.Do("node", "exec", "2", "iptables", "-D", "FORWARD", "-j", "DROP")

	startClients("mailer", "reports")
	changeDNS(`{"replicas":0}`)
	awaitStory("coredns", "scaled-to-zero", "mailer", "reports")

	harness.Eventually(t, harness.Patience, func() error {
		text, _ := harness.Command(t, "explain", "--kubeconfig", lab.Kubeconfig, "-n", shop, "daemonset/mailer").CombinedOutput()
		if !strings.Contains(string(text), "coredns is scaled to zero") {
			return fmt.Errorf("explain says:\n%s", text)
		}
		return nil
	})
}

func TestARecordingKeepsAConfigMapsReference_Cluster(t *testing.T) {
	t.Parallel()
	cluster := harness.Connect(t)
	namespace := cluster.Namespace("references")
	cluster.Apply(namespace, `---
{apiVersion: v1, kind: ConfigMap, metadata: {name: cart}, data: {URL: "redis://:hunter2@cache:6379"}}
---
{apiVersion: v1, kind: Service, metadata: {name: cache}, spec: {ports: [{port: 6379}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec:
  replicas: 0
  selector: {matchLabels: {app: cart}}
  template:
    metadata: {labels: {app: cart}}
    spec: {containers: [{name: app, image: $IMAGE, envFrom: [{configMapRef: {name: cart}}]}]}
`)
	text := string(harness.Run(t, "record", "--kubeconfig", cluster.Kubeconfig, "-n", namespace, "--duration", "10s", "-"))
	host := regexp.MustCompile(`"fingerprints of hosts":"([^"]+)"`).FindStringSubmatch(text)
	if host == nil || !strings.Contains(text, `"hosts":["`+host[1]+`"]`) || strings.Contains(text, "hunter2") {
		t.Errorf("the ConfigMap does not name the Service, or shows its value:\n%s", text)
	}
}

func hasStory(text []byte, root, code string, affected []string) error {
	type subject struct{ Name string }
	var stories struct {
		Items []struct {
			Subject  subject
			Code     string
			Affected []subject
		}
	}
	if err := json.Unmarshal(text, &stories); err != nil {
		return err
	}
	for _, story := range stories.Items {
		var names []string
		for _, s := range story.Affected {
			names = append(names, s.Name)
		}
		if slices.Sort(names); story.Subject.Name == root && story.Code == code && slices.Equal(names, affected) {
			return nil
		}
	}
	return fmt.Errorf("no %s of %s reaches just %q among %+v", code, root, affected, stories.Items)
}
