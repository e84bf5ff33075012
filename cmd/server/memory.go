package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceGC overrules Go's habit of letting the heap double between collections: that is too often
// for a small heap, and too much memory for a large one. It yields to GOGC and GOMEMLIMIT.
func paceGC() {
	if os.Getenv("GOGC")+os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	const leastGarbage, leastLimit = 16 << 20, 240 << 20
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/memory/classes/heap/unused:bytes"}}
	metrics.Read(samples)
	live, holes := max(int64(samples[0].Value.Uint64()), 4<<20), int64(samples[1].Value.Uint64())
	debug.SetGCPercent(int(max(100, 100*leastGarbage/live)))

	// The holes between objects count against the limit. Without room for them, collections would run back to back.
	debug.SetMemoryLimit(max(leastLimit, live*4/3+holes))

	// The next collection frees this object, and so has the pace set again.
	runtime.AddCleanup(new(*byte), func(struct{}) { paceGC() }, struct{}{})
}
