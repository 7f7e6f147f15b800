// Package heap tells Go's garbage collector when to run, so that a process is quick and stays within its budget.
package heap

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
	"time"

	"tally/internal/scan"
)

const (
	// firstHeap is the size at which garbage is first collected. A short command never gets there.
	firstHeap = 96 << 20
	// A process churns if it makes churnRate bytes of garbage a second, and keeps less than half of churnHeap.
	churnRate, churnHeap = 1500 << 20, 256 << 20
)

// Pace keeps the process within a budget, of which a part is left for what is not Go's to count.
func Pace(budget int64, willChurn bool) {
	const spare = 24 << 20 // or the least budgets would be spent on collecting garbage
	limit := budget/16*13 + spare
	runtime.MemProfileRate = 0 // linking pprof turns on the sampling of allocations, which nothing reads
	p := &pacer{limit: limit}
	collectAt(min(firstHeap, limit))
	if willChurn && p.hasRoom() {
		p.fix(0)
	}
	go p.run()
	go freeWhenIdle()
}

// hasHugePages says that Expect has been called.
var hasHugePages atomic.Bool

// Expect has the next bytes by which the heap grows come in huge pages, which are far quicker to touch for the first time.
// Go has no such setting, but it fills freed addresses first, and the system's advice stays with them. Only the first call counts.
func Expect(size int) {
	if !hasHugePages.Swap(true) {
		scan.Large[byte](size)
		runtime.GC()
	}
}

// collectAt has garbage collected only when the heap reaches a size.
func collectAt(size int64) {
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(size)
}

// A pacer chooses, after each garbage collection, when the next is due. Usually that is when the heap has tripled.
//
// But NATS allocates every message four times, so lines on their way through the broker are gigabytes of garbage
// beside a small heap. One that grows and shrinks with each collection then spends a quarter of the time
// on page faults. So a process that churns gets a heap of fixed size, in huge pages.
type pacer struct {
	limit int64
	fixed int64 // the heap's size while the process churns, or else 0
}

func (p *pacer) run() {
	for before := (heapState{at: time.Now()}); ; before = readHeap() {
		var calm <-chan time.Time
		if p.fixed > 0 { // such a heap is never collected once the churn has ended
			calm = time.After(time.Second)
		}
		select {
		case <-nextCollection():
		case <-calm:
		}
		now := readHeap()
		rate := float64(now.garbage-before.garbage) / now.at.Sub(before.at).Seconds()
		// A heap that grows is taking in a large commit. That is soon over, and touching the huge pages would stall other jobs' answers.
		isGrowing := now.live-before.live > (now.garbage-before.garbage)/16
		starts := rate >= churnRate && now.live < churnHeap/2 && !isGrowing
		goesOn := p.fixed > 0 && rate >= churnRate/4
		if p.hasRoom() && (starts || goesOn) {
			p.fix(2 * now.live)
			continue
		}
		p.fixed = 0
		debug.SetGCPercent(200)
		debug.SetMemoryLimit(p.limit)
	}
}

func (p *pacer) hasRoom() bool { return p.limit >= 2*churnHeap }

// fix gives the heap a fixed size, of at least some bytes. It never shrinks it.
func (p *pacer) fix(least int64) {
	collectAt(p.limit)
	Expect(churnHeap)
	p.fixed = min(max(p.fixed, least, churnHeap), p.limit)
	collectAt(p.fixed)
}

// nextCollection returns a channel that is closed after the next garbage collection.
func nextCollection() <-chan struct{} {
	done := make(chan struct{})
	runtime.AddCleanup(new([64]byte), func(done chan struct{}) { close(done) }, done)
	return done
}

// A heapState is the bytes that the last collection kept, and all others that were ever allocated.
type heapState struct {
	at            time.Time
	live, garbage int64
}

func readHeap() heapState {
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(samples)
	live, allocated := int64(samples[0].Value.Uint64()), int64(samples[1].Value.Uint64())
	return heapState{time.Now(), live, allocated - live}
}

// freeWhenIdle gives back the memory of a burst of work once that is over. An idle process would not collect it for minutes.
func freeWhenIdle() {
	const interval, idle, burst = 5 * time.Second, 4 << 20, 64 << 20 // the last two in bytes allocated
	var atTick, atFree int64
	for range time.Tick(interval) {
		heap := readHeap()
		allocated := heap.live + heap.garbage
		if allocated-atTick < idle && allocated-atFree > burst {
			runtime.GC() // what is in a sync.Pool goes only with the second collection
			debug.FreeOSMemory()
			atFree = allocated
		}
		atTick = allocated
	}
}
