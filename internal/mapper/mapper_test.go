package mapper_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"testing"

	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/mapper"
	"tally/internal/segment"
	"tally/internal/state"
	"tally/internal/testbed"
)

// A log adds up what is committed, by source.
type log struct {
	mu       sync.Mutex
	counts   map[string]int64
	ranges   map[ledger.ID]ledger.Ranges
	sections int
}

func (l *log) send(ctx context.Context, commit *codec.Commit, parts []codec.Part) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, section := range commit.Sections {
		l.sections++
		l.ranges[section.Source] = ledger.Union(l.ranges[section.Source], section.Ranges)
		for _, blocks := range parts[0].Sections[i] {
			s, err := segment.FromBlocks(blocks)
			if err != nil {
				return err
			}
			for m := (segment.View{Schema: segment.Schema{Fields: 1}, Segments: []*segment.Segment{s}}).Merge(ctx); m.Next(); {
				l.counts[fmt.Sprint(section.Source, " ", string(m.Key))] += m.Count
			}
		}
	}
	return nil
}

func linesJob(t *testing.T) (job.Definition, parse.Dialect) {
	t.Helper()
	definition := job.Definition{Name: "j", Format: "lines"}
	plan, err := definition.Compile()
	testbed.Check(t, err)
	dialect, _, err := format.Sniff(plan, parse.Sample{Data: []byte("a\n"), Whole: true}, parse.Options{})
	testbed.Check(t, err)
	return definition, dialect
}

func TestAGroupCommitsEachChunkOnce(t *testing.T) {
	const workers, sources, plenty = 3, 2, 1 << 30
	b := testbed.Pipeline(t, t.TempDir(), state.Options{})
	definition, dialect := linesJob(t)

	testbed.Seeds(t, 4, func(t *testing.T, random *rand.Rand) {
		want, ends, chunks := map[string]int64{}, map[ledger.ID]int64{}, make(chan *codec.Chunk, 200)
		for i := range cap(chunks) {
			source := ledger.ID(1 + i*sources/cap(chunks))
			chunk := &codec.Chunk{Job: 1, Source: source, Definition: definition.JSON(), Dialect: dialect.JSON(), Offset: ends[source]}
			for range 1 + random.IntN(1000) {
				key := fmt.Sprint("k", random.IntN(30_000))
				want[fmt.Sprint(source, " ", key)]++
				chunk.Data = append(append(chunk.Data, key...), '\n')
			}
			ends[source] += int64(len(chunk.Data))
			chunks <- chunk
		}
		close(chunks)

		got, memory := &log{counts: map[string]int64{}, ranges: map[ledger.ID]ledger.Ranges{}}, []int{1 << 20, plenty}[random.IntN(2)]
		group := mapper.NewGroup(b, memory, workers)
		group.Send = got.send
		var working sync.WaitGroup
		for i := range workers {
			w := group.NewWorker()
			commitDue := []func(context.Context) error{w.CommitFinished, w.Commit}[i%2]
			working.Go(func() {
				for chunk := range chunks {
					testbed.Check(t, w.Map(chunk))
					if w.IsDue() {
						testbed.Check(t, commitDue(t.Context()))
					}
				}
				testbed.Check(t, w.Commit(t.Context()))
			})
		}
		working.Wait()

		if !maps.Equal(got.counts, want) {
			t.Errorf("got %d keys, want %d, or other counts", len(got.counts), len(want))
		}
		if !maps.EqualFunc(got.ranges, ends, func(r ledger.Ranges, end int64) bool { return len(r) == 1 && r[0].Start == 0 && r[0].End == end }) {
			t.Errorf("the ranges are %+v, want them to end at %v", got.ranges, ends)
		}
		if (got.sections > workers*sources) != (memory < plenty) {
			t.Errorf("%d sections within %d bytes", got.sections, memory)
		}
	})
}

func TestAWorkerKeepsToTheSharedTableWhileAnotherIsAway(t *testing.T) {
	const memory, workers, chunks, keysEach = 4 << 20, 4, 50, 1000 // all keys fit, but not in one worker's part
	definition, dialect := linesJob(t)
	got := &log{counts: map[string]int64{}, ranges: map[ledger.ID]ledger.Ranges{}}
	group := mapper.NewGroup(testbed.Pipeline(t, t.TempDir(), state.Options{}), memory, workers)
	group.Send = got.send
	var end int64
	next := func() *codec.Chunk {
		chunk := &codec.Chunk{Job: 1, Source: 1, Definition: definition.JSON(), Dialect: dialect.JSON(), Offset: end}
		for i := range int64(keysEach) {
			chunk.Data = fmt.Appendln(chunk.Data, end+i)
		}
		end += int64(len(chunk.Data))
		return chunk
	}
	staying, leaving := group.NewWorker(), group.NewWorker()
	testbed.Check(t, staying.Map(next()))
	testbed.Check(t, leaving.Map(next()))
	testbed.Check(t, leaving.Commit(t.Context()))
	for range chunks - 2 {
		testbed.Check(t, staying.Map(next()))
	}
	testbed.Check(t, staying.Commit(t.Context()))
	if got.sections != 1 || len(got.counts) != chunks*keysEach {
		t.Errorf("%d keys in %d sections, want %d in one", len(got.counts), got.sections, chunks*keysEach)
	}
}
