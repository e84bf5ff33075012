// Package harness runs the built podline binary, and real clusters, for tests.
//
// $PODLINE_TEST_KUBECONFIG names a cluster that tests may create namespaces and
// roles in. If it is the lab (see test/lab), $LAB_DIR says so, and tests may
// also break it. A test that lacks what it needs is skipped.
package harness

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Root returns the path of a file in the repository.
func Root(path ...string) string {
	_, here, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(here), "..", ".."}, path...)...)
}

var build = sync.OnceValues(func() (string, error) {
	binary := Root("test", "harness", ".bin", "podline")
	cmd := exec.Command("go", "build", "-o", binary, "./cmd/server")
	cmd.Dir = Root()
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building podline: %w\n%s", err, output)
	}
	return binary, nil
})

// Binary returns the path of podline: $PODLINE_TEST_BINARY, or else one built now.
func Binary(t testing.TB) string {
	t.Helper()
	if binary := os.Getenv("PODLINE_TEST_BINARY"); binary != "" {
		return binary
	}
	binary, err := build()
	Must(t, err)
	return binary
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Patience is how long to wait for what must happen. It is long, since all the tests may share two cores.
const Patience = 4 * time.Minute

// Eventually waits until check passes, and ends the test with its last error if it never does.
func Eventually(t testing.TB, limit time.Duration, check func() error) {
	t.Helper()
	for end := time.Now().Add(limit); ; time.Sleep(250 * time.Millisecond) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(end) {
			t.Fatalf("after %s: %v", limit, err)
		}
	}
}

// Command returns podline in an empty folder, which is also its home and $TMPDIR, where it finds no cluster unasked.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "KUBE") || strings.HasPrefix(variable, "PODLINE_")
	})
	cmd.Env = append(cmd.Env, "HOME="+cmd.Dir, "TMPDIR="+cmd.Dir)
	return cmd
}

// Run runs podline to its end, which must be a success, and returns its output.
func Run(t testing.TB, args ...string) []byte {
	t.Helper()
	cmd := Command(t, args...)
	var log bytes.Buffer
	cmd.Stderr = &log
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("podline %s: %v\n%s", strings.Join(args, " "), err, &log)
	}
	return output
}

// A Process is a podline in the background. It ends with its test.
type Process struct {
	URL    string      // where it serves, once Ready has returned
	Header http.Header // goes with each request

	t      testing.TB
	cmd    *exec.Cmd
	log    lockedBuffer
	exited chan struct{}
}

// Start runs a command in the background, and shows its log if the test fails.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stderr, cmd.SysProcAttr = &p.log, &syscall.SysProcAttr{Setpgid: true}
	Must(t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		if p.Kill(); t.Failed() {
			t.Logf("%s:\n%s", strings.Join(cmd.Args[1:], " "), p.Log())
		}
	})
	return p
}

// Serve starts podline serve on a free port, and waits until it is ready.
func Serve(t testing.TB, args ...string) *Process {
	t.Helper()
	return Start(t, ServeCommand(t, args...)).Ready()
}

// ServeCommand returns podline serve on a free port.
func ServeCommand(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return Command(t, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
}

var servingAt = regexp.MustCompile(`msg=serving url=(http://[^/\s]+)`)

// Ready waits until /readyz answers 200.
func (p *Process) Ready() *Process {
	p.t.Helper()
	p.AwaitLog("msg=serving")
	p.URL = servingAt.FindStringSubmatch(p.Log())[1]
	Eventually(p.t, Patience, func() error {
		_, err := p.Fetch("/readyz")
		return err
	})
	return p
}

// Log returns what it has written to standard error.
func (p *Process) Log() string { return p.log.String() }

// AwaitLog waits until the log holds text.
func (p *Process) AwaitLog(text string) {
	p.t.Helper()
	Eventually(p.t, Patience, func() error {
		exited := p.hasExited()
		if strings.Contains(p.Log(), text) {
			return nil
		}
		if exited {
			p.t.Fatalf("podline exited before it logged %q", text)
		}
		return fmt.Errorf("the log lacks %q", text)
	})
}

// Fetch returns the body of a GET, or an error for any answer but 200.
func (p *Process) Fetch(path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet, p.URL+path, nil)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, p.Header)
	response, err := (&http.Client{Timeout: Patience}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = cmp.Or(err, fmt.Errorf("GET %s: %s: %.300s", path, response.Status, body))
	}
	return body, err
}

// Get is Fetch for a request that must succeed.
func (p *Process) Get(path string) []byte {
	p.t.Helper()
	body, err := p.Fetch(path)
	Must(p.t, err)
	return body
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Signal signals it, through any wrapper that it runs under.
func (p *Process) Signal(signal syscall.Signal) {
	if !p.hasExited() {
		_ = syscall.Kill(-p.cmd.Process.Pid, signal)
	}
}

// Kill ends it as kill -9 does.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Stop sends SIGTERM, and returns the exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Wait returns the exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatal("podline does not exit")
	}
	return p.cmd.ProcessState.ExitCode()
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
