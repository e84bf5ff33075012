package harness

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const pgBouncerConfig = `
[databases]
* = host=%s port=%s user=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = any
%s
`

// PgBouncer starts one with some settings before a database, and returns the database's address through it. Without one it skips the test.
func PgBouncer(t testing.TB, address, settings string) string {
	t.Helper()
	if _, err := exec.LookPath("pgbouncer"); err != nil {
		t.Skip("needs PgBouncer: apt-get install pgbouncer")
	}
	database, err := url.Parse(address)
	Must(t, err)
	port, config := unassignedPort(t), filepath.Join(t.TempDir(), "pgbouncer.ini")
	if os.Getuid() == 0 {
		settings += "\nuser = nobody" // it refuses to run as root
	}
	Must(t, os.WriteFile(config, fmt.Appendf(nil, pgBouncerConfig, database.Hostname(), database.Port(), database.User.Username(), port, settings), 0o600))
	Start(t, exec.Command("pgbouncer", config)).AwaitLog("process up")
	return strings.Replace(address, database.Host, fmt.Sprint("127.0.0.1:", port), 1)
}
