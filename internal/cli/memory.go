package cli

import (
	"runtime"
	"runtime/debug"
)

// firstHeap is the size at which garbage is first collected. A short command never gets there.
const firstHeap = 96 << 20

// budgetMemory keeps the process within a budget, of which a part is left for what is not Go's to count.
func budgetMemory(budget int64) {
	const spare = 24 << 20 // or the least budgets would be spent on collecting garbage
	limit := budget/16*13 + spare
	runtime.MemProfileRate = 0 // linking pprof turns on the sampling of allocations, which nothing reads
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(min(firstHeap, limit))
	runtime.AddCleanup(new([64]byte), func(limit int64) {
		// Lines on their way through the broker are much garbage beside a small heap.
		debug.SetGCPercent(200)
		debug.SetMemoryLimit(limit)
	}, limit)
}
