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

// Inputs is where a follower notes how its inputs stand, for others to see while it is busy or stuck.
// It is safe for concurrent use, and the zero value is ready.
type Inputs struct {
	mu     sync.Mutex
	jobs   []string
	byName map[string]input
}

type input struct {
	refusal  error
	isFile   bool
	counted  int64
	lastLine time.Time
}

func (w *Inputs) update(name string, change func(*input)) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byName == nil {
		w.byName = map[string]input{}
	}
	in := w.byName[name]
	change(&in)
	w.byName[name] = in
}

// Feed notes the jobs that the inputs go to.
func (w *Inputs) Feed(jobs []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.jobs = jobs
}

// Counted notes that the file at a path is counted up to a size, and when the last of that was written. It clears a refusal.
func (w *Inputs) Counted(path string, size int64, lastLine time.Time) {
	w.update(path, func(in *input) { *in = input{isFile: true, counted: size, lastLine: lastLine} })
}

// Received notes that lines of an input that is no file, such as a pipe, have just been counted.
func (w *Inputs) Received(name string) {
	w.update(name, func(in *input) { *in = input{lastLine: time.Now()} })
}

// Refuse notes why an input is not being counted.
func (w *Inputs) Refuse(name string, cause error) {
	w.update(name, func(in *input) { in.refusal = cause })
}

// Retain forgets the inputs that keep reports false for.
func (w *Inputs) Retain(keep func(name string) bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.byName, func(name string, _ input) bool { return !keep(name) })
}

// Attend answers roll calls as an ingest until leave is called. Replaying, if not nil, returns the jobs that it is still catching up on.
// An ingest that does not stay has nil for its Inputs.
func (w *Inputs) Attend(b *bus.Bus, replaying func() []string) (leave func(), err error) {
	self := bus.NewWorker(bus.IngestRole)
	return b.Attend(bus.IngestRole, func() codec.Worker {
		worker := self
		if replaying != nil {
			worker.Jobs = replaying()
		}
		if w != nil {
			worker.Following = w.describe(b.MaxChunk() / 4)
		}
		return worker
	})
}

// describe returns how the inputs stand, listing as many as fit in some bytes.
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
		if room -= len(one.Name) + len(one.Refusal) + overhead; room < 0 {
			break
		}
		following.Inputs = append(following.Inputs, one)
	}
	slices.SortFunc(following.Inputs, func(a, b codec.Followed) int { return cmp.Compare(a.Name, b.Name) })
	return following
}

func (in input) describe(name string) codec.Followed {
	one := codec.Followed{Name: name}
	if in.refusal != nil {
		one.Refusal = in.refusal.Error()
	}
	if !in.lastLine.IsZero() {
		one.LastLine = in.lastLine.UnixMilli()
	}
	if !in.isFile {
		return one
	}
	if info, err := os.Stat(name); err == nil {
		one.Behind = max(info.Size()-in.counted, 0)
	}
	return one
}
