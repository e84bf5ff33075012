package backend

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestOnlyTheWiringDependsOnSQLite(t *testing.T) {
	for _, name := range []string{"internal/access/auth", "web/templates", "internal/query/history", "internal/summary", "internal/store/retention"} {
		listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", "podline/"+name).Output()
		must(t, err)
		for _, forbidden := range []string{"podline/internal/store", "github.com/mattn/go-sqlite3"} {
			if slices.Contains(strings.Fields(string(listed)), forbidden) {
				t.Errorf("%s depends on %s", name, forbidden)
			}
		}
	}
}
