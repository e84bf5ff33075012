package backend

import (
	"flag"
	"os"
	"testing"
)

// TestMain keeps the property tests quick and repeatable. -rapid.seed and -rapid.checks explore further.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "8")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}
