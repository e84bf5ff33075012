package script

import (
	"fmt"
	"strings"
	"time"
)

// CrashLoop returns the script of a pod that its liveness probe has killed so many times, at the longest backoff.
func CrashLoop(restarts int) string {
	var text strings.Builder
	text.WriteString("counters\nservice web\ncontainer app port=8080 liveness=9090\n")
	for run := range restarts {
		at := func(seconds int) time.Duration { return time.Duration(run*330+seconds) * time.Second }
		fmt.Fprintf(&text, "%s start\n%s endpoint web ready\n", at(0), at(1))
		for probe := 1; probe <= 3; probe++ {
			fmt.Fprintf(&text, "%s probes liveness since=%s fail=1\n", at(10*probe), at(10*probe-5))
		}
		fmt.Fprintf(&text, "%s event Unhealthy x%d Liveness probe failed: connect: connection refused\n", at(29), 3*run+3)
		fmt.Fprintf(&text, "%s exit 0\n%s endpoint web not-ready\n%s backoff 300\n", at(30), at(31), at(32))
	}
	fmt.Fprintf(&text, "%s start\n", time.Duration(restarts*330)*time.Second)
	return text.String()
}
