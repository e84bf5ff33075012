package harness

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// InsideServer is the API server's address for a command inside the lab.
const InsideServer = "https://127.0.0.1:6443"

// A Lab is a test cluster that is the lab.
type Lab struct {
	*Cluster
	Dir string

	port string
}

// ConnectLab returns the lab, or skips the test.
func ConnectLab(t testing.TB) *Lab {
	t.Helper()
	return connectLab(t, os.Getenv("LAB_DIR"), os.Getenv("LAB_PORT"), syscall.LOCK_SH)
}

// OwnLab is ConnectLab for a test that breaks the lab. It waits until no other uses it.
// If $SPARE_LAB_DIR and $SPARE_LAB_PORT name a second lab it takes that, and holds no other test up.
func OwnLab(t testing.TB) *Lab {
	t.Helper()
	dir, port := cmp.Or(os.Getenv("SPARE_LAB_DIR"), os.Getenv("LAB_DIR")), cmp.Or(os.Getenv("SPARE_LAB_PORT"), os.Getenv("LAB_PORT"))
	return connectLab(t, dir, port, syscall.LOCK_EX)
}

// NewLab starts a lab of several nodes, with its add-ons, for one test alone. It skips the test where no lab runs already.
func NewLab(t testing.TB, nodes int) *Lab {
	t.Helper()
	if os.Getenv("LAB_DIR") == "" {
		t.Skip("needs a machine that can run the lab: set LAB_DIR (see test/lab/README.md)")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Must(t, err)
	port := strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
	Must(t, listener.Close())

	l := &Lab{Cluster: &Cluster{t: t}, Dir: "/var/tmp/podline-lab-" + port, port: port}
	t.Cleanup(func() {
		l.Do("down")
		Must(t, os.RemoveAll(l.Dir))
	})
	up := l.script(new(exec.Cmd), "up")
	up.Env = append(up.Env, "LAB_NODES="+strconv.Itoa(nodes), "LAB_ADDONS=1")
	if output, err := up.CombinedOutput(); err != nil {
		t.Fatalf("lab up: %v\n%s", err, output)
	}
	return connectLab(t, l.Dir, port, syscall.LOCK_EX)
}

func connectLab(t testing.TB, dir, port string, lock int) *Lab {
	t.Helper()
	if dir == "" {
		t.Skip("needs the lab: set LAB_DIR and PODLINE_TEST_KUBECONFIG (see test/lab/README.md)")
	}
	return &Lab{Cluster: connect(t, filepath.Join(dir, "kubeconfig"), dir, lock), Dir: dir, port: port}
}

// script makes a command one of this lab's.
func (l *Lab) script(cmd *exec.Cmd, args ...string) *exec.Cmd {
	cmd.Path = Root("test", "lab", "lab")
	cmd.Args = append([]string{cmd.Path}, args...)
	cmd.Env = append(cmd.Environ(), "LAB_DIR="+l.Dir, "LAB_PORT="+l.port)
	return cmd
}

// Do runs a command of the lab, such as "cut" or "stop kubelet".
func (l *Lab) Do(args ...string) {
	l.t.Helper()
	if output, err := l.script(new(exec.Cmd), args...).CombinedOutput(); err != nil {
		l.t.Fatalf("lab %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

// AwaitAPI waits until the API server is ready.
func (l *Lab) AwaitAPI() {
	l.t.Helper()
	Eventually(l.t, Patience, func() error {
		return l.Client.Discovery().RESTClient().Get().AbsPath("/readyz").Do(l.t.Context()).Error()
	})
}

// Inside makes a command run in the lab's network, where it can reach the
// kubelet. Its paths must be absolute.
func (l *Lab) Inside(cmd *exec.Cmd) *exec.Cmd {
	return l.script(cmd, append([]string{"exec"}, cmd.Args...)...)
}

// Manifests returns a file of test/lab, such as scenarios.yaml.
func (l *Lab) Manifests(name string) string {
	l.t.Helper()
	text, err := os.ReadFile(Root("test", "lab", name))
	Must(l.t, err)
	return string(text)
}

// ApplyWithTruth is Apply for subjects, whose truth it keeps apart from that of
// other namespaces.
func (l *Lab) ApplyWithTruth(namespace, manifests string) {
	l.t.Helper()
	Must(l.t, os.MkdirAll(filepath.Join(l.Dir, "truth", namespace), 0o777))
	l.Apply(namespace, strings.ReplaceAll(manifests, "/run/truth", "/run/truth/"+namespace))
}

// A Fact is something that a subject says happened to it.
type Fact struct {
	Time           time.Time
	Event          string // start, listen, probe, sigterm or exit
	Pod, Container string
	Kind, Answer   string // of a probe
}

// Truth returns what has happened so far to the subjects of ApplyWithTruth.
func (l *Lab) Truth(namespace string) []Fact {
	l.t.Helper()
	text, err := os.ReadFile(filepath.Join(l.Dir, "truth", namespace, "truth.jsonl"))
	if !errors.Is(err, fs.ErrNotExist) {
		Must(l.t, err)
	}
	var facts []Fact
	for line := range bytes.Lines(text) {
		if bytes.HasSuffix(line, []byte("\n")) { // the last may be half written
			var fact Fact
			Must(l.t, json.Unmarshal(line, &fact))
			facts = append(facts, fact)
		}
	}
	return facts
}
