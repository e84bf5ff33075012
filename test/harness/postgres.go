package harness

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
)

// A Postgres is a server of one test's own, which that may stop.
type Postgres struct {
	URL string

	t         testing.TB
	dir, port string
}

// StartPostgres starts one, or skips the test.
func StartPostgres(t testing.TB) *Postgres {
	t.Helper()
	if os.Getenv("PODLINE_TEST_POSTGRES") == "" {
		t.Skip("needs PostgreSQL: set PODLINE_TEST_POSTGRES, as test/run does")
	}
	// The server runs as another user, who could not enter the test's own folder.
	dir, err := os.MkdirTemp("", "podline-postgres-") //nolint:usetesting // see above
	Must(t, err)
	p := &Postgres{t: t, dir: dir, port: fmt.Sprint(unassignedPort(t))}
	t.Cleanup(func() { p.do("down") })
	p.Start()
	return p
}

// UnusedAddress returns one on loopback for a server that starts later, or twice.
func UnusedAddress(t testing.TB) string { return fmt.Sprint("127.0.0.1:", unassignedPort(t)) }

// portsGiven keeps tests that run side by side from getting the same port.
var portsGiven atomic.Int32

// unassignedPort is below the ports that the system hands out, so that no client takes it while the server is stopped.
func unassignedPort(t testing.TB) int {
	t.Helper()
	for range 100 {
		port := 20000 + os.Getpid()%500*20 + int(portsGiven.Add(1))
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			Must(t, listener.Close())
			return port
		}
	}
	t.Fatal("no port is free")
	return 0
}

// Start starts it again.
func (p *Postgres) Start() { p.URL = strings.TrimSpace(p.do("up")) }

// Stop ends every session and stops it.
func (p *Postgres) Stop() { p.do("stop") }

func (p *Postgres) do(command string) string {
	p.t.Helper()
	cmd := exec.Command(Root("test", "postgres"), command, p.dir, p.port)
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	Must(p.t, err)
	return string(output)
}
