package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// paceGC overrules Go's habit of letting the heap double between collections,
// until ctx ends: that is too often for a small heap, and too much memory for a
// large one. It yields to GOGC and GOMEMLIMIT.
func paceGC(ctx context.Context) error {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	const leastGarbage, leastLimit = 16 << 20, 240 << 20
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick := time.Tick(time.Second); ; {
		metrics.Read(sample)
		live := max(int64(sample[0].Value.Uint64()), 4<<20)
		debug.SetGCPercent(int(max(100, 100*leastGarbage/live)))
		debug.SetMemoryLimit(max(leastLimit, live*4/3))
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}
