package install

import (
	"archive/tar"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"podline/internal/analysis/diagnose"
	"podline/test/harness"
)

// staticBinary is $PODLINE_TEST_STATIC_BINARY, such as the one in a release
// archive, or else the ordinary build linked statically, which is much quicker.
func staticBinary(t *testing.T) []byte {
	path := os.Getenv("PODLINE_TEST_STATIC_BINARY")
	if path == "" {
		path = filepath.Join(t.TempDir(), "podline")
		cmd := exec.Command("go", "build", "-ldflags", "-s -w -linkmode external -extldflags -static", "-o", path, "./cmd/server")
		cmd.Dir = harness.Root()
		run(t, cmd)
	}
	binary, err := os.ReadFile(path)
	harness.Must(t, err)
	return binary
}

func archive(t *testing.T, files map[string][]byte) []byte {
	var packed bytes.Buffer
	w := tar.NewWriter(&packed)
	for name, content := range files {
		harness.Must(t, w.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))}))
		_, err := w.Write(content)
		harness.Must(t, err)
	}
	harness.Must(t, w.Close())
	return packed.Bytes()
}

// loadImage makes an image of the binary alone, as the Dockerfile does, and returns its tag.
func loadImage(t *testing.T, lab *harness.Lab) string {
	layer := archive(t, map[string][]byte{"podline": staticBinary(t)})
	digest := fmt.Sprintf("%x", sha256.Sum256(layer))
	tag := "build-" + digest[:12]
	image := archive(t, map[string][]byte{
		"layer.tar":     layer,
		"manifest.json": fmt.Appendf(nil, `[{"Config":"config.json","RepoTags":["lab/podline:%s"],"Layers":["layer.tar"]}]`, tag),
		"config.json": fmt.Appendf(nil, `{"architecture":%q,"os":"linux","config":{"User":"65532:65532","Entrypoint":["/podline"]},
			"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}`, runtime.GOARCH, digest),
	})
	cmd := lab.Inside(exec.Command("ctr", "-n", "k8s.io", "images", "import", "-"))
	cmd.Stdin = bytes.NewReader(image)
	run(t, cmd)
	return tag
}

// The lab has no provisioner, and without its add-ons no kube-proxy to lead the API server's Service anywhere.
const (
	labValues = `
image: {repository: lab/podline, tag: %s, pullPolicy: Never}
storage: {className: %s}
extraEnv: [{name: KUBERNETES_SERVICE_HOST, value: 10.243.0.1}, {name: KUBERNETES_SERVICE_PORT, value: "6443"}]
`
	labNamespace = `
apiVersion: v1
kind: Namespace
metadata: {name: $NAMESPACE, labels: {pod-security.kubernetes.io/enforce: restricted}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: $NAMESPACE}
spec:
  storageClassName: $NAMESPACE
  capacity: {storage: 5Gi}
  accessModes: [ReadWriteOnce]
  hostPath: {path: %s}
---
apiVersion: v1
kind: Secret
metadata: {name: receivers}
stringData: {webhook: "http://127.0.0.1:8080/absent"} # Podline itself
`
)

// An installation is the chart's pod in the lab.
type installation struct {
	t         *testing.T
	lab       *harness.Lab
	namespace string
	pod       *corev1.Pod
	forward   *harness.Process
}

func install(t *testing.T, lab *harness.Lab, tag, values string, objects ...string) *installation {
	i := &installation{t: t, lab: lab, namespace: lab.Namespace("install")}
	volume := filepath.Join(lab.Dir, "volumes", i.namespace)
	harness.Must(t, cmp.Or(os.MkdirAll(volume, 0o755), os.Chmod(volume, 0o777)))
	t.Cleanup(func() { _ = os.RemoveAll(volume) })
	lab.Apply(i.namespace, strings.Join(append([]string{fmt.Sprintf(labNamespace, volume)}, objects...), "\n---\n"))
	values = fmt.Sprintf(labValues, tag, i.namespace) + strings.ReplaceAll(values, "$NAMESPACE", i.namespace)
	lab.Apply(i.namespace, run(t, helmTemplate(t, i.namespace, values)))

	i.awaitContainer(func(c corev1.ContainerStatus) bool { return c.Ready && c.Name == "podline" })

	forward := `exec kubectl --kubeconfig "$0" -n "$1" port-forward service/podline :8080 >&2`
	i.forward = harness.Start(t, exec.Command("sh", "-c", forward, lab.Kubeconfig, i.namespace))
	i.forward.AwaitLog("-> 8080")
	i.forward.URL = "http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(i.forward.Log())
	return i
}

func (i *installation) awaitContainer(wanted func(corev1.ContainerStatus) bool) {
	i.t.Helper()
	harness.Eventually(i.t, harness.Patience, func() error {
		pods, err := i.lab.Client.CoreV1().Pods(i.namespace).List(i.t.Context(), metav1.ListOptions{})
		if err != nil || len(pods.Items) == 0 {
			return cmp.Or(err, errors.New("there is no pod"))
		}
		if i.pod = &pods.Items[0]; !slices.ContainsFunc(i.pod.Status.ContainerStatuses, wanted) {
			return fmt.Errorf("the pod's status is %v", &i.pod.Status)
		}
		return nil
	})
}

// fromAnotherPod returns the status of a request to the pod's own address.
func (i *installation) fromAnotherPod(portAndPath string) string {
	return run(i.t, i.lab.Inside(exec.Command("curl", "-s", "--noproxy", "*", "-o", "/dev/null", "-w", "%{http_code}", "http://"+i.pod.Status.PodIP+portAndPath)))
}

func (i *installation) await(path, text string) {
	i.t.Helper()
	harness.Eventually(i.t, harness.Patience, func() error {
		if answer, err := i.forward.Fetch(path); err != nil || !strings.Contains(string(answer), text) {
			return fmt.Errorf("%s lacks %q: %.2000s (%w)", path, text, answer, err)
		}
		return nil
	})
}

// checkOwnPod checks that Podline has recorded itself, and finds no fault with its probes.
func (i *installation) checkOwnPod() {
	path := "/api/v1/timeline?namespace=" + i.namespace
	i.await(path, `"state":"ready"`)
	var timeline struct{ Findings []diagnose.Finding }
	harness.Must(i.t, json.Unmarshal(i.forward.Get(path), &timeline))
	for _, finding := range timeline.Findings {
		if finding.Severity != diagnose.Info || !strings.HasPrefix(finding.Code, "probe-noise") && finding.Code != "unschedulable" {
			i.t.Errorf("of its own pod it says %s: %s", finding.Code, finding.Summary)
		}
	}
}

func TestChartInstalls_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	need(t, "helm", "kubernetes-helm")
	need(t, "kubectl", "kubernetes-client")
	tag := loadImage(t, lab)

	t.Run("the whole cluster", func(t *testing.T) {
		t.Parallel()
		authority, err := os.ReadFile(filepath.Join(lab.Dir, "kubelet.crt"))
		harness.Must(t, err)
		i := install(t, lab, tag, "kubelet: {caConfigMap: {name: kubelets}}\nnotify: {secretName: receivers}",
			fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: kubelets}, data: {ca-bundle.crt: %q}}", authority))
		i.checkOwnPod()
		i.await("/api/v1/timeline?namespace="+i.namespace, `"basis":"counted"`)
		if page, metrics := i.fromAnotherPod(":8080/"), i.fromAnotherPod(":8080/metrics"); page != "401" || metrics != "200" {
			t.Errorf("another pod gets %s for the overview and %s for the metrics", page, metrics)
		}

		backup := run(t, exec.Command("kubectl", "--kubeconfig", lab.Kubeconfig, "-n", i.namespace, "exec", "deploy/podline", "--",
			"/podline", "backup", "--db", "/data/podline.db", "-"))
		copied := filepath.Join(t.TempDir(), "monday.db")
		harness.Must(t, os.WriteFile(copied, []byte(backup), 0o600))
		if exported := harness.Run(t, "export", "--db", copied, "-n", i.namespace); !strings.Contains(string(exported), i.pod.Name) {
			t.Errorf("the backup lacks Podline's own pod: %.300s", exported)
		}

		served := string(i.forward.Get("/metrics"))
		if down := regexp.MustCompile(`podline_watch_up\{.*\} 0`).FindString(served); down != "" {
			t.Errorf("its account lacks a right: %s", down)
		}
		alerts, err := os.ReadFile(harness.Root("deploy", "chart", "alerts.yaml"))
		harness.Must(t, err)
		for _, metric := range regexp.MustCompile(`podline_\w+`).FindAllString(string(alerts), -1) {
			if !strings.Contains(served, "# TYPE "+metric+" ") {
				t.Errorf("an alert uses %s, which is not served", metric)
			}
		}
	})
	t.Run("a self-signed kubelet", func(t *testing.T) {
		t.Parallel()
		install(t, lab, tag, "").await("/status", "kubelet.insecureSkipVerify")
	})
	t.Run("one namespace", func(t *testing.T) {
		t.Parallel()
		install(t, lab, tag, "namespaces: [$NAMESPACE]").checkOwnPod()
	})
	t.Run("another namespace", func(t *testing.T) {
		t.Parallel()
		install(t, lab, tag, "namespaces: ["+lab.Namespace("install")+"]").await("/status", "Status")
	})
	t.Run("a sidecar that relays to localhost", func(t *testing.T) {
		t.Parallel()
		i := install(t, lab, tag, fmt.Sprintf(relay, lab.Image))
		if page, metrics := i.fromAnotherPod(":15006/"), i.fromAnotherPod(":15006/metrics"); page != "401" || metrics != "200" {
			t.Errorf("through the sidecar, another pod gets %s for the overview and %s for the metrics", page, metrics)
		}
		if _, err := i.forward.Fetch("/"); err == nil || !strings.Contains(err.Error(), "exec "+i.pod.Name) {
			t.Errorf("a port-forward alone gives %v", err)
		}
		link := run(t, exec.Command("kubectl", "--kubeconfig", lab.Kubeconfig, "-n", i.namespace, "exec", i.pod.Name, "-c", "podline", "--", "/podline", "sign-in"))
		jar, _ := cookiejar.New(nil)
		response, err := (&http.Client{Jar: jar}).Get(strings.Replace(strings.TrimSpace(link), "http://localhost:8080", i.forward.URL, 1))
		harness.Must(t, err)
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK || response.Request.URL.Path != "/" {
			t.Errorf("the link ends at %s with %s", response.Request.URL, response.Status)
		}
	})
}

const relay = `
extraContainers:
- name: mesh
  image: %s
  command: [nc, -ll, -p, "15006", -e, nc, 127.0.0.1, "8080"]
  securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
`

func TestAnInstallWithNoStorageClassSaysWhatToSet_Cluster(t *testing.T) {
	t.Parallel()
	lab := harness.ConnectLab(t)
	need(t, "helm", "kubernetes-helm")
	namespace := lab.Namespace("install")
	lab.Apply(namespace, "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: $NAMESPACE}, provisioner: example.com/none}")
	attempt := func(flags ...string) (string, error) {
		flags = append(flags, "--kubeconfig", lab.Kubeconfig, "--namespace", namespace, "--dry-run=server")
		output, err := exec.Command("helm", append([]string{"install", "podline", harness.Root("deploy", "chart")}, flags...)...).CombinedOutput()
		return string(output), err
	}
	if output, err := attempt(); err == nil || !strings.Contains(output, "Set storage.className") || !strings.Contains(output, namespace) {
		t.Errorf("by default it gives %.400s", output)
	}
	for _, value := range []string{"storage.className=" + namespace, "storage.ephemeral=true"} {
		if output, err := attempt("--set", value); err != nil {
			t.Errorf("%s gives %.400s", value, output)
		}
	}
}
