package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// limitGarbage keeps a large heap from doubling between collections, as Go would
// let it, until ctx ends. It leaves a small one alone, and yields to GOMEMLIMIT.
func limitGarbage(ctx context.Context) error {
	if os.Getenv("GOMEMLIMIT") != "" {
		return nil
	}
	const least = 256 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for tick := time.Tick(time.Second); ; {
		metrics.Read(live)
		debug.SetMemoryLimit(max(least, int64(live[0].Value.Uint64())*3/2))
		select {
		case <-ctx.Done():
			return nil
		case <-tick:
		}
	}
}
