package cli

import (
	"runtime"
	"runtime/debug"

	"tally/internal/scan"
)

// firstHeap is the size at which garbage is first collected. A short command never gets there.
const firstHeap = 96 << 20

// preferHugePages has the heap grow into huge pages, which are several times quicker to touch for the first time. It is for
// commands that end, since the system takes such pages back unwillingly. Go cannot be asked for that, but it uses
// the lowest free addresses first, and the advice stays with them. It must be called before budgetMemory.
func preferHugePages(budget int64) {
	const small, most = 16 << 20, 512 << 20 // a short command stays within small, and is quicker in small pages
	debug.SetGCPercent(-1)
	first := make([]byte, small)
	scan.Large[byte](int(min(budget/2, most)))
	runtime.KeepAlive(first)
	debug.FreeOSMemory()
}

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
