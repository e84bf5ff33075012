package harness

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// A Cluster is the test cluster, as its administrator.
type Cluster struct {
	Kubeconfig string
	Config     *rest.Config
	Client     kubernetes.Interface

	// Image has sh and the other busybox tools: $PODLINE_TEST_IMAGE, or a default.
	Image string

	t testing.TB
}

// Connect returns the test cluster, or skips the test. No test breaks the
// cluster while this one lasts.
func Connect(t testing.TB) *Cluster {
	t.Helper()
	return connect(t, os.Getenv("PODLINE_TEST_KUBECONFIG"), os.Getenv("LAB_DIR"), syscall.LOCK_SH)
}

// connect takes the lab's folder, if the cluster is a lab.
func connect(t testing.TB, kubeconfig, labDir string, lock int) *Cluster {
	t.Helper()
	if test, _, _ := strings.Cut(t.Name(), "/"); !strings.HasSuffix(test, "_Cluster") {
		t.Fatal("a test that uses a cluster needs a name that ends in _Cluster, by which test/run tells it from the rest")
	}
	c := &Cluster{t: t, Kubeconfig: kubeconfig, Image: "busybox:1.37"}
	if c.Kubeconfig == "" {
		t.Skip("needs a cluster: set PODLINE_TEST_KUBECONFIG (see test/lab/README.md)")
	}
	if labDir != "" {
		hold(t, filepath.Join(labDir, "tests.lock"), lock)
		// Tests begin one after another, since a hundred pods at once leave the kubelet half a minute behind.
		const headStart = 4 * time.Second
		time.AfterFunc(headStart, hold(t, filepath.Join(labDir, "start.lock"), syscall.LOCK_EX))
		c.Image = "lab/subject:1"
	}
	c.Image = cmp.Or(os.Getenv("PODLINE_TEST_IMAGE"), c.Image)

	var err error
	c.Config, err = clientcmd.BuildConfigFromFlags("", c.Kubeconfig)
	Must(t, err)
	c.Config.QPS, c.Config.Timeout, c.Config.WarningHandler = -1, Patience, rest.NoWarnings{}
	c.Client, err = kubernetes.NewForConfig(c.Config)
	Must(t, err)
	return c
}

// For returns the cluster for a subtest, which shares its parent's turn.
func (c *Cluster) For(t testing.TB) *Cluster {
	own := *c
	own.t = t
	return &own
}

// hold locks a file until the test ends or releases it. The tests of other packages are other processes.
func hold(t testing.TB, path string, lock int) (release func()) {
	t.Helper()
	file, err := os.Create(path)
	Must(t, err)
	release = func() { _ = file.Close() }
	t.Cleanup(release)
	Must(t, syscall.Flock(int(file.Fd()), lock))
	return release
}

// Namespace returns a new namespace, which is deleted when the test ends.
func (c *Cluster) Namespace(prefix string) string {
	c.t.Helper()
	core := c.Client.CoreV1()
	made, err := core.Namespaces().Create(c.t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: prefix + "-"}}, metav1.CreateOptions{})
	Must(c.t, err)
	c.t.Cleanup(func() { _ = core.Namespaces().Delete(context.Background(), made.Name, metav1.DeleteOptions{}) })
	Eventually(c.t, Patience, func() error { // pods are refused until it has one
		_, err := core.ServiceAccounts(made.Name).Get(c.t.Context(), "default", metav1.GetOptions{})
		return err
	})
	return made.Name
}

// Apply applies YAML documents, in which $NAMESPACE and $IMAGE are filled in.
// Objects outside the namespace are deleted when the test ends.
func (c *Cluster) Apply(namespace, manifests string) {
	c.t.Helper()
	groups, err := restmapper.GetAPIGroupResources(c.Client.Discovery())
	Must(c.t, err)
	mapper, client := restmapper.NewDiscoveryRESTMapper(groups), dynamic.NewForConfigOrDie(c.Config)

	manifests = strings.NewReplacer("$NAMESPACE", namespace, "$IMAGE", c.Image).Replace(manifests)
	for documents := yaml.NewYAMLOrJSONDecoder(strings.NewReader(manifests), 4096); ; {
		var object unstructured.Unstructured
		err := documents.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return
		}
		if Must(c.t, err); len(object.Object) == 0 {
			continue
		}
		kind := object.GroupVersionKind()
		mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
		Must(c.t, err)
		resource := client.Resource(mapping.Resource).Namespace(cmp.Or(object.GetNamespace(), namespace))
		if mapping.Scope.Name() == meta.RESTScopeNameRoot {
			resource = client.Resource(mapping.Resource)
			c.t.Cleanup(func() { _ = resource.Delete(context.Background(), object.GetName(), metav1.DeleteOptions{}) })
		}
		_, err = resource.Apply(c.t.Context(), object.GetName(), &object, metav1.ApplyOptions{FieldManager: "podline-test", Force: true})
		Must(c.t, err)
	}
}

// Token returns a token of a service account, which it makes if need be. With no audience it is for the API server.
func (c *Cluster) Token(namespace, account string, audiences ...string) string {
	c.t.Helper()
	c.Apply(namespace, "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: "+account+"}")
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{Audiences: audiences}}
	request, err := c.Client.CoreV1().ServiceAccounts(namespace).CreateToken(c.t.Context(), account, request, metav1.CreateOptions{})
	Must(c.t, err)
	return request.Status.Token
}

// WriteKubeconfig writes a kubeconfig with the context "test", and returns its
// path. An empty server is the cluster's own address, and an empty path a new file.
func (c *Cluster) WriteKubeconfig(path, server, token string) string {
	c.t.Helper()
	if path == "" {
		path = filepath.Join(c.t.TempDir(), "kubeconfig")
	}
	address, _, err := rest.DefaultServerUrlFor(c.Config)
	Must(c.t, err)
	Must(c.t, clientcmd.WriteToFile(clientcmdapi.Config{
		CurrentContext: "test",
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: token}},
		Clusters: map[string]*clientcmdapi.Cluster{"test": {
			Server: cmp.Or(server, c.Config.Host), TLSServerName: cmp.Or(c.Config.ServerName, address.Hostname()),
			CertificateAuthority: c.Config.CAFile, CertificateAuthorityData: c.Config.CAData,
		}},
	}, path))
	return path
}
