package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"podline/test/harness"
)

// Each of these tests has a broken object, and beside it a twin that is well.

// told is the findings above info of a document or a list.
type told []struct {
	Code, Reason, Severity, Summary string
	Subject                         struct{ Kind, Name string }
}

func toldIn(t *testing.T, text []byte) told {
	t.Helper()
	var answer struct{ Findings, Items told }
	harness.Must(t, json.Unmarshal(text, &answer))
	var above told
	for _, f := range slices.Concat(answer.Findings, answer.Items) {
		if f.Severity != "info" {
			above = append(above, f)
		}
	}
	return above
}

// check wants a finding of the code that says all the words, and none about a twin.
func (all told) check(code string, words ...string) error {
	var found bool
	for _, f := range all {
		if strings.Contains(f.Subject.Name, "twin") {
			return fmt.Errorf("the twin has %+v", f)
		}
		lacks := func(word string) bool { return !strings.Contains(f.Summary, word) }
		found = found || f.Code == code && !slices.ContainsFunc(words, lacks)
	}
	if !found {
		return fmt.Errorf("no %s says %q among %+v", code, words, all)
	}
	return nil
}

// A scene is a namespace that a Podline records.
type scene struct {
	*harness.Cluster
	t         *testing.T
	namespace string
	podline   *harness.Process
}

func newScene(t *testing.T, cluster *harness.Cluster, name string) scene {
	t.Helper()
	namespace := cluster.Namespace(name)
	podline := harness.Serve(t, "--kubeconfig", cluster.Kubeconfig, "-n", namespace, "--db", filepath.Join(t.TempDir(), "podline.db"))
	return scene{cluster, t, namespace, podline}
}

func (s scene) apply(manifests ...string) {
	s.Apply(s.namespace, "---\n"+strings.Join(manifests, "\n---\n"))
}

// await wants the finding in the list, and in the document of each subject.
func (s scene) await(subjects []string, code string, words ...string) {
	s.t.Helper()
	paths := []string{"/api/v1/findings?namespace=" + s.namespace}
	for _, subject := range subjects {
		paths = append(paths, "/api/v1/timeline?namespace="+s.namespace+"&"+subject)
	}
	for _, path := range paths {
		harness.Eventually(s.t, 5*time.Minute, func() error { return toldIn(s.t, s.podline.Get(path)).check(code, words...) })
	}
}

func (s scene) wantExplained(subject, code string, words ...string) {
	s.t.Helper()
	answer := harness.Run(s.t, "explain", "--kubeconfig", s.Kubeconfig, "-n", s.namespace, "-o", "json", subject)
	if err := toldIn(s.t, answer).check(code, words...); err != nil {
		s.t.Errorf("explain %s: %v", subject, err)
	}
}

func (s scene) awaitReady(name string) {
	s.t.Helper()
	harness.Eventually(s.t, harness.Patience, func() error {
		deployment, err := s.Client.AppsV1().Deployments(s.namespace).Get(s.t.Context(), name, metav1.GetOptions{})
		if err == nil && deployment.Status.ReadyReplicas == 0 {
			return fmt.Errorf("%s has %+v", name, deployment.Status)
		}
		return err
	})
}

const idles = `trap exit TERM; sleep 3600 & wait`

// deploymentOf takes more fields for the pod's spec and the container.
func deploymentOf(name, script, ofPod, ofContainer string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %[1]s}, spec: {selector: {matchLabels: {app: %[1]s}},
  template: {metadata: {labels: {app: %[1]s}}, spec: {%[3]s containers: [{name: app, image: $IMAGE, %[4]s command: [sh, -c, %[2]q]}]}}}}`,
		name, script, ofPod, ofContainer)
}

func autoscalerOf(name string, percent int) string {
	return fmt.Sprintf(`{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: %[1]s}, spec: {maxReplicas: 2,
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: %[1]s},
  metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: %[2]d}}}]}}`, name, percent)
}

func sceneWithMetrics(t *testing.T, name string) scene {
	t.Helper()
	cluster := harness.Connect(t)
	if _, err := cluster.Client.Discovery().ServerResourcesForGroupVersion("metrics.k8s.io/v1beta1"); err != nil {
		t.Skip("needs the metrics API, which the lab has with LAB_ADDONS=1: ", err)
	}
	return newScene(t, cluster, name)
}

const tenMillicores = `resources: {requests: {cpu: 10m}, limits: {cpu: 30m}},`

func TestAnAutoscalerThatWantsMoreIsFailing_Cluster(t *testing.T) {
	t.Parallel()
	s := sceneWithMetrics(t, "peak")
	s.apply(deploymentOf("worker", "trap exit TERM; while :; do :; done", "", tenMillicores), autoscalerOf("worker", 50),
		deploymentOf("twin", idles, "", tenMillicores), autoscalerOf("twin", 500))
	s.await([]string{"workload=deploy/worker", "object=hpa/worker"}, "autoscaler-limited", "maximum of 2 pods", "wants more")
	s.wantExplained("deploy/worker", "autoscaler-limited", "wants more")
}

func TestAnAutoscalerLosesItsMetricWithTheRequest_Cluster(t *testing.T) {
	t.Parallel()
	s := sceneWithMetrics(t, "metric")
	s.apply(deploymentOf("thumbs", idles, "", tenMillicores), autoscalerOf("thumbs", 500),
		deploymentOf("twin", idles, "", tenMillicores), autoscalerOf("twin", 500))
	s.awaitReady("thumbs")
	s.apply(deploymentOf("thumbs", idles, "", ""), deploymentOf("twin", idles+" # changed", "", tenMillicores))
	s.await([]string{"workload=deploy/thumbs"}, "autoscaler-limited", "no metric since revision 2", "missing request for cpu")
	s.wantExplained("hpa/thumbs", "autoscaler-limited", "missing request for cpu")
}

func TestABudgetBlocksADrain_Cluster(t *testing.T) {
	t.Parallel()
	const node, there = "lab-node-5", "nodeSelector: {kubernetes.io/hostname: lab-node-5},"
	lab := harness.OwnLab(t)
	t.Cleanup(func() { lab.Do("node", "remove", "5") })
	lab.Do("node", "start", "5")
	s := newScene(t, lab.Cluster, "drain")
	budget := func(name, terms string) string {
		return fmt.Sprintf(`{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: %[1]s}, spec: {%[2]s, selector: {matchLabels: {app: %[1]s}}}}`,
			name, terms)
	}
	s.apply(deploymentOf("ledger", idles, there, ""), budget("ledger", "minAvailable: 1"),
		deploymentOf("twin", idles, there, ""), budget("twin", "maxUnavailable: 1"))
	s.awaitReady("ledger")
	s.awaitReady("twin")

	_, err := s.Client.CoreV1().Nodes().Patch(t.Context(), node, types.MergePatchType, []byte(`{"spec":{"unschedulable":true}}`), metav1.PatchOptions{})
	harness.Must(t, err)
	pods, err := s.Client.CoreV1().Pods(s.namespace).List(t.Context(), metav1.ListOptions{LabelSelector: "app=ledger"})
	harness.Must(t, err)
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: pods.Items[0].Name, Namespace: s.namespace}}
	if err := s.Client.PolicyV1().Evictions(s.namespace).Evict(t.Context(), eviction); !apierrors.IsTooManyRequests(err) {
		t.Fatalf("the eviction was not refused: %v", err)
	}
	s.await([]string{"workload=deploy/ledger", "node=" + node}, "drain-blocked", node, "budget ledger", "minAvailable 1")
	s.wantExplained("node/"+node, "drain-blocked", "budget ledger")
}

func TestAnIngressNamesWhatDoesNotExist_Cluster(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.Connect(t), "route")
	ingress := func(name, service string, port int) string {
		return fmt.Sprintf(`{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: %s}, spec: {rules: [{host: shop.example, http: {paths: [
  {path: /, pathType: Prefix, backend: {service: {name: %s, port: {name: http}}}},
  {path: /pay, pathType: Prefix, backend: {service: {name: web, port: {number: %d}}}}]}}]}}`, name, service, port)
	}
	s.apply(ingress("shop", "web", 80), ingress("twin", "web", 80), deploymentOf("web", idles, "", ""),
		`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: 8443}]}}`)
	s.awaitReady("web")
	s.apply(ingress("shop", "web-v2", 8443))
	s.await([]string{"object=ingress/shop", "service=web"}, "route-broken", "Service web-v2", "port 8443 of Service web", "shop.example/pay")
	s.wantExplained("ing/shop", "route-broken", "web-v2", "8443")
	if page := string(s.podline.Get("/objects/" + s.namespace + "/Ingress/shop")); !strings.Contains(page, "routes to Service web-v2") {
		t.Error("the Ingress's page does not say where it leads")
	}
}

// The test stands in for the operator, and installs the definition while Podline runs.
func TestACustomResourceThatOwnsPodsIsDegraded_Cluster(t *testing.T) {
	t.Parallel()
	s := newScene(t, harness.Connect(t), "custom")
	group := s.namespace + ".example.org"
	kind := "Canary" + s.namespace[strings.LastIndex(s.namespace, "-")+1:]
	plural := strings.ToLower(kind) + "s"
	s.apply(fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s},
  spec: {group: %[1]s, scope: Namespaced, names: {kind: %[2]s, plural: %[3]s}, versions: [{name: v1alpha1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, group, kind, plural))
	harness.Eventually(t, harness.Patience, func() error {
		_, err := s.Client.Discovery().ServerResourcesForGroupVersion(group + "/v1alpha1")
		return err
	})
	report := func(name, status string) {
		s.apply(fmt.Sprintf(`{apiVersion: %s/v1alpha1, kind: %s, metadata: {name: %s}, spec: {password: %s}, status: {%s}}`, group, kind, name, planted, status))
	}
	rollOut := func(name, hash, variable string) {
		var owner metav1.PartialObjectMetadata
		text, err := s.Client.Discovery().RESTClient().Get().AbsPath("/apis", group, "v1alpha1/namespaces", s.namespace, plural, name).DoRaw(t.Context())
		harness.Must(t, errors.Join(err, json.Unmarshal(text, &owner)))
		s.apply(fmt.Sprintf(`{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: %[1]s-%[2]s,
  ownerReferences: [{apiVersion: %[4]s/v1alpha1, kind: %[5]s, name: %[1]s, uid: %[6]s, controller: true}]},
  spec: {selector: {matchLabels: {app: %[1]s, hash: %[2]s}}, template: {metadata: {labels: {app: %[1]s, hash: %[2]s}}, spec: {containers: [{name: app,
  image: $IMAGE, env: [{name: %[3]s, value: x}], command: [sh, -c, '[ -n "$PAYMENTS_URL" ] || exit 3; %[7]s']}]}}}}`,
			name, hash, variable, group, kind, owner.UID, idles))
	}
	for _, name := range []string{"checkout", "twin"} {
		report(name, "phase: Healthy")
		rollOut(name, "one", "PAYMENTS_URL")
	}
	harness.Eventually(t, harness.Patience, func() error {
		if text, _ := s.podline.Fetch("/api/v1/timeline?namespace=" + s.namespace + "&object=" + kind + "/checkout"); !strings.Contains(string(text), "1 of 1 ready") {
			return errors.New("its pod is not ready")
		}
		return nil
	})
	time.Sleep(10 * time.Second) // Kubernetes cuts times to the second, and a change is blamed only if all was well before it
	rollOut("checkout", "two", "PAYMENT_URL")
	report("checkout", `phase: Degraded, conditions: [{type: Progressing, status: "False", reason: RolloutAborted, message: the canary did not become ready}]`)

	s.await([]string{"object=" + kind + "/checkout"}, "condition-failed", "RolloutAborted", "the canary did not become ready")
	s.await(nil, "change-broke", "PAYMENTS_URL")
	s.wantExplained(strings.ToLower(kind)+"/checkout", "condition-failed", "RolloutAborted")
	if strings.Contains(string(s.podline.Get("/api/v1/timeline?observations=true&namespace="+s.namespace)), planted) {
		t.Error("its spec was kept")
	}
}
