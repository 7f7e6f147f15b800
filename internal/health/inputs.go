package health

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
)

// An Input is the state of one file or stream of a follower.
type Input struct {
	// Path is empty unless the input is a file. Size is then how large that was when it was last counted.
	Path string
	Size int64
	// LastLine is when the last line that is counted came, or zero.
	LastLine time.Time
	// Refusal says why it cannot be counted, and Waits why it is not counted yet.
	Refusal error
	Waits   string
}

// CountedTo says that a file is counted as it was at some size and time of modification.
func (in *Input) CountedTo(size int64, modified time.Time) {
	in.Size, in.LastLine = size, modified
	if size == 0 {
		in.LastLine = time.Time{}
	}
}

// Inputs is where a follower notes the state of its inputs, for others to see even while it is busy or stuck.
// It is safe for concurrent use, and the zero value is ready.
type Inputs struct {
	mu     sync.Mutex
	jobs   []string
	byName map[string]Input
}

// Feed sets the jobs that the inputs go to.
func (w *Inputs) Feed(jobs []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobs = jobs
}

// Note sets the state of one input.
func (w *Inputs) Note(name string, in Input) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byName == nil {
		w.byName = map[string]Input{}
	}
	w.byName[name] = in
}

// Replace sets the state of all inputs. It keeps the map.
func (w *Inputs) Replace(byName map[string]Input) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.byName = byName
}

// Attend makes this ingest show in the list of workers until leave is called. Replaying, if not nil, returns the jobs
// that it is still catching up on. The Inputs are nil for a replay, which follows nothing.
func (w *Inputs) Attend(b *bus.Bus, replaying func() []string) (leave func(), err error) {
	self := bus.NewWorker(bus.IngestRole)
	return b.Workers.Attend(bus.IngestRole, func() codec.Worker {
		worker := self
		if replaying != nil {
			worker.Jobs = replaying()
		}
		if w != nil {
			worker.Following = w.describe(b.Queue.MaxChunk() / 4)
		}
		return worker
	})
}

// describe returns the state of the inputs, listing as many as fit in some bytes.
// It looks at the files itself, so a follower that is stuck is seen to fall behind.
func (w *Inputs) describe(room int) *codec.Following {
	w.mu.Lock()
	following, inputs := &codec.Following{Jobs: w.jobs, Count: len(w.byName)}, maps.Clone(w.byName)
	w.mu.Unlock()
	var all []codec.Followed
	for name, in := range inputs {
		one := in.describe(name)
		if one.Refusal != "" {
			following.Refused++
		}
		following.Behind += one.Behind
		all = append(all, one)
	}
	slices.SortFunc(all, func(a, b codec.Followed) int {
		return cmp.Or(cmp.Compare(b.Refusal, a.Refusal), cmp.Compare(b.Behind, a.Behind), cmp.Compare(b.LastLine, a.LastLine), cmp.Compare(a.Name, b.Name))
	})
	const overhead = 64 // of an input's encoding
	for _, one := range all {
		room -= len(one.Name) + len(one.Refusal) + len(one.Waits) + overhead
		if room < 0 {
			break
		}
		following.Inputs = append(following.Inputs, one)
	}
	slices.SortFunc(following.Inputs, func(a, b codec.Followed) int { return cmp.Compare(a.Name, b.Name) })
	return following
}

func (in Input) describe(name string) codec.Followed {
	one := codec.Followed{Name: name, Waits: in.Waits}
	if in.Refusal != nil {
		one.Refusal = in.Refusal.Error()
	}
	if !in.LastLine.IsZero() {
		one.LastLine = in.LastLine.UnixMilli()
	}
	if info, err := os.Stat(in.Path); err == nil {
		one.Behind = max(info.Size()-in.Size, 0)
	}
	return one
}
