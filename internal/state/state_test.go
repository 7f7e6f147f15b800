package state

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/segment"
)

// shrunk is how many times smaller than in a real store the sizes are at which segments are treated differently.
const shrunk = 16

func TestMain(m *testing.M) {
	smallSegment /= shrunk
	tableBytes /= shrunk
	largeSegment /= shrunk
	m.Run()
}

func open(t *testing.T, fs vfs.FS) *Store { return openWith(t, Options{FS: fs, KeepsCursor: true}) }

func openWith(t *testing.T, options Options) *Store {
	t.Helper()
	options.Memory = cmp.Or(options.Memory, 32<<20)
	options.Changed, options.Fail = func(string) {}, func(err error) { t.Error(err) }
	s, err := Open("store", options)
	check(t, err)
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eachSeed runs a test with a few seeds, or with as many as TALLY_SEEDS says.
func eachSeed(t *testing.T, few int, test func(*testing.T, *rand.Rand)) {
	count, _ := strconv.Atoi(os.Getenv("TALLY_SEEDS"))
	for seed := range cmp.Or(count, few) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, rand.New(rand.NewPCG(uint64(seed), 0))) })
	}
}

// apply applies the steps that the store lacks, up to a sequence. The nth step has sequence n, from 1.
func apply(t *testing.T, s *Store, steps []step, until int) {
	t.Helper()
	for i := int(s.Head().Cursor.Sequence); i < until; i++ {
		check(t, s.Apply(steps[i].entry))
	}
}

func commit(t *testing.T, s *Store, c codec.Commit, sections ...[]codec.Blocks) {
	t.Helper()
	check(t, s.Apply(codec.EntryOf(&c, codec.Part{Sections: sections})))
}

func compact(t *testing.T, s *Store) {
	t.Helper()
	check(t, s.Flush())
	_, err := s.compactAll(t.Context(), 0)
	check(t, err)
}

func read(t *testing.T, s *Store, r codec.Read) (answer codec.Answer, pages [][]byte) {
	t.Helper()
	r.Job = cmp.Or(r.Job, "j")
	check(t, s.Read(t.Context(), &r, func(frame []byte) error { pages = append(pages, bytes.Clone(frame)); return nil }))
	check(t, codec.Decode(pages[0], &answer))
	return answer, pages[1:]
}

func totalsIn(t *testing.T, pages [][]byte) map[string]totals {
	t.Helper()
	next := func() (page []byte, err error) {
		if len(pages) == 0 {
			return nil, io.EOF
		}
		page, pages = pages[0], pages[1:]
		return page, nil
	}
	got, columns := map[string]totals{}, measure.NewColumns(plan.Measures)
	m := segment.MergePages([]func() ([]byte, error){next}, plan.Measures)
	for m.Next() {
		values, err := columns.Values(nil, m.State)
		check(t, err)
		got[string(m.Key)] = totals{m.Count, int64(values[0].Float()), int64(values[1].Float())}
	}
	check(t, m.Err())
	return got
}

var allTime = segment.Window{From: segment.FirstBucket, To: segment.EndBucket}

func expect(t *testing.T, s *Store, jobs map[string]outcome) {
	t.Helper()
	for _, name := range jobNames {
		want, exists := jobs[name]
		answer, _ := read(t, s, codec.Read{Kind: codec.ReadJobs, Job: name})
		if len(answer.Jobs) > 0 != exists || exists && (answer.Jobs[0].Job != want.Job || answer.Jobs[0].Sources != len(want.sources)) {
			t.Fatalf("at %d: job %s is %+v, want %+v", answer.At.Sequence, name, answer.Jobs, want.Job)
		}
		if exists {
			expectSources(t, s, want)
			expectTotals(t, s, want)
		}
	}
}

func expectSources(t *testing.T, s *Store, want outcome) {
	t.Helper()
	lookup := codec.Read{Kind: codec.ReadSources, Job: want.Name}
	for id := range ledger.ID(300) {
		lookup.Lookup = append(lookup.Lookup, ledger.NameKeys(describe(id).Names[0])...)
	}
	for _, r := range []codec.Read{lookup, {Kind: codec.ReadSources, Job: want.Name}} {
		answer, _ := read(t, s, r)
		if !slices.EqualFunc(answer.Sources, want.sources, func(got ledger.Source, id ledger.ID) bool { return got.ID == id }) {
			t.Fatalf("at %d: got %d sources, want %v", answer.At.Sequence, len(answer.Sources), want.sources)
		}
	}
}

func expectTotals(t *testing.T, s *Store, j outcome) {
	t.Helper()
	at := int64(s.Head().Cursor.Sequence)
	_, pages := read(t, s, codec.Read{Kind: codec.ReadDump, Job: j.Name, Edges: []int64{at - 40, at - 5}})
	if !maps.Equal(totalsIn(t, pages), totalsOf(j.events, segment.Window{From: max(at-40, j.Horizon), To: at - 5})) {
		t.Fatalf("at %d: a window of job %s is wrong", at, j.Name)
	}
	want := totalsOf(j.events, allTime)
	if _, pages = read(t, s, codec.Read{Kind: codec.ReadDump, Job: j.Name}); !maps.Equal(totalsIn(t, pages), want) {
		t.Fatalf("at %d: job %s has not the %d keys wanted", at, j.Name, len(want))
	}
	best := slices.SortedFunc(maps.Keys(want), func(a, b string) int { return cmp.Or(cmp.Compare(want[b].sum, want[a].sum), cmp.Compare(a, b)) })
	top, _ := read(t, s, codec.Read{Kind: codec.ReadTop, Job: j.Name, Question: rank.Question{N: 20}})
	isRight := func(r segment.Record, key string) bool { return string(r.Key) == key && r.Count == want[key].count }
	if top.Census != (segment.Census{Keys: int64(len(want)), Sum: int64(len(j.events))}) || !slices.EqualFunc(top.Records, best[:min(20, len(best))], isRight) {
		t.Fatalf("at %d: the top of job %s, with %+v, is wrong", at, j.Name, top.Census)
	}
}

// expectNoWaste closes the store. Each stored block must be of a segment that is named and has not expired,
// and once the jobs are dropped nothing may be left.
func expectNoWaste(t *testing.T, s *Store) {
	t.Helper()
	check(t, s.Flush())
	check(t, s.Close())
	s = openWith(t, s.options)
	var jobs []ledger.ID
	named := map[string]bool{}
	check(t, each(s.db, []byte{jobKey}, func(_ []byte, j *codec.StoredJob) error {
		jobs = append(jobs, j.ID)
		note := func(segments []codec.Segment) {
			for _, stored := range segments {
				if stored.Oldest < j.Horizon {
					t.Errorf("a segment has bucket %d, and the horizon is %d", stored.Oldest, j.Horizon)
				}
				for i := range stored.Blocks {
					named[string(blockKey(j.ID, stored, i))] = true
				}
			}
		}
		note(segmentsOf(j.Totals))
		return each(s.db, key(sourceKey, j.ID), func(_ []byte, source *codec.StoredShare) error { note(namedBy(source)); return nil })
	}))
	if blocks := keysOf(t, s, smallBlockKey, largeBlockKey); !slices.Equal(blocks, slices.Sorted(maps.Keys(named))) {
		t.Errorf("%d blocks are stored, and %d named", len(blocks), len(named))
	}
	commit(t, s, codec.Commit{Drop: jobs})
	check(t, s.Flush())
	check(t, s.Close())
	s = openWith(t, s.options)
	if left := keysOf(t, s, expiryKey, garbageKey, indexKey, jobKey, summaryKey, smallBlockKey, sourceKey, largeBlockKey); len(left) > 0 {
		t.Errorf("%q is left", left[0])
	}
	check(t, s.Close())
}

func keysOf(t *testing.T, s *Store, kinds ...byte) (keys []string) {
	t.Helper()
	for _, kind := range kinds {
		check(t, scan(s.db, prefixed([]byte{kind}), func(k, _ []byte) error { keys = append(keys, string(k)); return nil }))
	}
	return keys
}

func TestTotalsMatchTheObviousMethod(t *testing.T) {
	eachSeed(t, 1, func(t *testing.T, random *rand.Rand) {
		steps := history(random, 90)
		s := open(t, vfs.NewMem())
		for i := range steps {
			apply(t, s, steps, i+1)
			switch random.IntN(12) {
			case 0:
				check(t, s.Flush())
				check(t, s.Close())
				s = openWith(t, s.options)
			case 1:
				s = throughSnapshot(t, s)
			case 2:
				compact(t, s)
			case 3, 4, 5, 6:
				expect(t, s, steps[i].want)
			}
		}
		expectNoWaste(t, s)
	})
}

func throughSnapshot(t *testing.T, s *Store) *Store {
	t.Helper()
	snapshot, err := s.Snapshot()
	check(t, err)
	var copied bytes.Buffer
	check(t, snapshot.Write(&copied))
	snapshot.Close()
	check(t, s.Close())
	s = open(t, vfs.NewMem())
	check(t, s.Restore(&copied))
	return s
}

// Jobs are written on their own here, as they are when embedded.
func TestReadsAndCompactionBesideWrites(t *testing.T) {
	eachSeed(t, 1, func(t *testing.T, random *rand.Rand) {
		steps, s := history(random, 90), openWith(t, Options{FS: vfs.NewMem()})
		var others sync.WaitGroup
		for i := range steps {
			apply(t, s, steps, i+1)
			if i%3 == 0 {
				expect(t, s, steps[i].want)
			}
			others.Go(func() {
				top := &codec.Read{Kind: codec.ReadTop, Job: "j", Question: rank.Question{N: 5}}
				_, err := s.compactAll(t.Context(), 0)
				if err := cmp.Or(err, s.Read(t.Context(), top, func([]byte) error { return nil })); err != nil {
					t.Error(err)
				}
			})
		}
		others.Wait()
		expect(t, s, steps[len(steps)-1].want)
		expectNoWaste(t, s)
	})
}

func TestPowerLossAtEverySync(t *testing.T) {
	eachSeed(t, 1, func(t *testing.T, random *rand.Rand) {
		steps, disk := history(random, 24), NewCrashFS()
		type cut struct {
			disk         *vfs.MemFS
			acknowledged int
		}
		var mu sync.Mutex
		var cuts []cut
		var acknowledged, inCompaction int
		cutPower := func() int {
			mu.Lock()
			defer mu.Unlock()
			kept := vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * (len(cuts) % 2), RNG: rand.New(rand.NewPCG(uint64(len(cuts)), 0))}
			cuts = append(cuts, cut{disk.CrashClone(kept), acknowledged})
			return len(cuts)
		}
		s := open(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
			if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
				cutPower()
			}
			return nil
		})))
		for i := 8; i <= len(steps); i += 8 {
			apply(t, s, steps, i)
			check(t, s.Flush())
			mu.Lock()
			acknowledged = i
			mu.Unlock()
			before := cutPower()
			compact(t, s)
			inCompaction += cutPower() - before - 1
		}
		check(t, s.Close())
		if inCompaction == 0 {
			t.Log("the history needs no compaction")
		}

		for i, c := range cuts {
			s := open(t, c.disk)
			at := int(s.Head().Cursor.Sequence)
			if at < c.acknowledged {
				t.Fatalf("cut %d: the store is at %d, and %d was acknowledged", i, at, c.acknowledged)
			} else if at > 0 {
				expect(t, s, steps[at-1].want)
			}
			if further := min(at+4, len(steps)); i%4 == 0 {
				apply(t, s, steps, further)
				expect(t, s, steps[further-1].want)
			}
			expectNoWaste(t, s)
			cuts[i] = cut{}
		}
	})
}

const jobID, sourceID = 1, 2

// withJob returns a store whose job j has one source.
func withJob(t *testing.T, options Options, definition string, kind ledger.Kind) *Store {
	t.Helper()
	options.FS = cmp.Or[vfs.FS](options.FS, vfs.NewMem())
	s := openWith(t, options)
	commit(t, s, codec.Commit{
		Define:  []codec.Job{{ID: jobID, Name: "j", Definition: definition}},
		Updates: []codec.Update{{Job: jobID, Add: []ledger.Description{{ID: sourceID, Kind: kind}}}},
	})
	return s
}

func count(t *testing.T, s *Store, source ledger.ID, events []event) {
	t.Helper()
	section := ledger.Section{Job: jobID, Source: source, Ranges: ledger.Ranges{{End: 1}}}
	commit(t, s, codec.Commit{Sections: []ledger.Section{section}}, []codec.Blocks{segmentOf(events)})
}

func TestADumpOutlastsForgettingAndEndsWithItsContext(t *testing.T) {
	s, events := withJob(t, Options{}, definition.JSON(), ledger.File), longEvents(rand.New(rand.NewPCG(1, 0)), 4<<20/shrunk, 20)
	count(t, s, sourceID, events)
	dump := &codec.Read{Kind: codec.ReadDump, Job: "j"}
	ctx, cancel := context.WithCancel(t.Context())
	if err := s.Read(ctx, dump, func([]byte) error { cancel(); return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled dump: got %v", err)
	}
	var frames [][]byte
	check(t, s.Read(t.Context(), dump, func(frame []byte) error {
		frames = append(frames, bytes.Clone(frame))
		if len(frames) == 1 {
			commit(t, s, codec.Commit{Updates: []codec.Update{{Job: jobID, Forget: []ledger.ID{sourceID}}}})
			expectTotals(t, s, outcome{})
		}
		return nil
	}))
	if !maps.Equal(totalsIn(t, frames[1:]), totalsOf(events, allTime)) {
		t.Error("the dump is not of the totals that it began with")
	}
	expectNoWaste(t, s)
}

func TestAReadDoesNotWaitForAnotherJobsWrites(t *testing.T) {
	writing, resume := make(chan struct{}), make(chan struct{})
	stall := sync.OnceFunc(func() {
		close(writing)
		<-resume
	})
	fs := errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpCreate && strings.Contains(op.Path, incomingPrefix) {
			stall()
		}
		return nil
	}))
	s := withJob(t, Options{FS: fs, Memory: 2 << 20}, definition.JSON(), ledger.File)
	count(t, s, sourceID, longEvents(rand.New(rand.NewPCG(1, 0)), 1200<<10, 20)) // more than may wait
	<-writing
	commit(t, s, codec.Commit{Define: []codec.Job{{ID: 3, Name: "other", Definition: definition.JSON()}}})
	expectTotals(t, s, outcome{Job: codec.Job{Name: "other"}})
	close(resume)
	expectNoWaste(t, s)
}

func TestManySourcesMakeFewSegments(t *testing.T) {
	s := withJob(t, Options{}, definition.JSON(), ledger.File)
	var want outcome
	for i := range 400 {
		id, events := ledger.ID(10+i), []event{{fmt.Sprint(i % 70), int64(i), 1}}
		want.events = append(want.events, events...)
		commit(t, s, codec.Commit{
			Updates:  []codec.Update{{Job: jobID, Version: uint64(1 + i), Add: []ledger.Description{{ID: id}}}},
			Sections: []ledger.Section{{Job: jobID, Source: id, IsTail: i%2 == 1, Ranges: ledger.Ranges{{End: 1}}}},
		}, []codec.Blocks{segmentOf(events)})
		if i > 350 {
			check(t, s.Flush())
		}
	}
	count(t, s, 11, want.events[1:2]) // in place of a tail that is merged with others
	expectTotals(t, s, want)
	if segments := len(s.queues["j"].jobs[jobID].handles); segments > mostSegments {
		t.Errorf("the totals have %d segments", segments)
	}
	expectNoWaste(t, s)
}

func TestAJobThatDoesNotCompileHarmsNoOther(t *testing.T) {
	s := withJob(t, Options{}, `{"name":"j","key":["k"],"timezone":"Mars/Base"}`, ledger.File)
	count(t, s, sourceID, []event{{"a", 1, 1}})
	commit(t, s, codec.Commit{Define: []codec.Job{{ID: 3, Name: "other", Definition: definition.JSON()}}})
	check(t, s.Flush())
	check(t, s.Close())
	s = openWith(t, s.options)
	for _, kind := range []codec.ReadKind{codec.ReadSources, codec.ReadTop} {
		if err := s.Read(t.Context(), &codec.Read{Kind: kind, Job: "j"}, nil); err == nil || !strings.Contains(err.Error(), "Mars/Base") {
			t.Errorf("got %v", err)
		}
	}
	if answer, _ := read(t, s, codec.Read{Kind: codec.ReadJobs}); len(answer.Jobs) != 1 {
		t.Error("the job is not listed")
	}
	expectTotals(t, s, outcome{Job: codec.Job{Name: "other"}})
	expectNoWaste(t, s)
}

func TestAnImportCountsOnce(t *testing.T) {
	s, events := withJob(t, Options{}, definition.JSON(), ledger.File), []event{{"a", 1, 1}}
	for _, index := range []int{0, 0, 2, 1} {
		imported := codec.Import{Job: jobID, Index: index, Source: ledger.Source{Description: describe(5), Receipt: ledger.Receipt{Counted: 2}}}
		commit(t, s, codec.Commit{Imports: []codec.Import{imported}}, []codec.Blocks{segmentOf(events)})
	}
	expectTotals(t, s, outcome{events: slices.Repeat(events, 2)})
	if answer, _ := read(t, s, codec.Read{}); answer.Jobs[0].Sources != 2 || answer.Jobs[0].Receipt.Counted != 2 {
		t.Errorf("got %+v", answer.Jobs)
	}
	expectNoWaste(t, s)
}

func TestAPushKeyLastsAnHour(t *testing.T) {
	s, events := withJob(t, Options{}, definition.JSON(), ledger.Pushes), []event{{"a", 1, 1}}
	const start = 1_000_000
	for _, c := range []struct {
		clock int64
		count int
	}{{start, 1}, {start + 3600, 1}, {start + 3601, 2}, {start + 3702, 2}, {start + 3703, 2}} {
		section := ledger.Section{Job: jobID, Source: sourceID, PushKey: "k", Ranges: ledger.Ranges{{End: 5}}}
		segments := []codec.Blocks{segmentOf(events)}
		commit(t, s, codec.Commit{Clock: c.clock, Sections: []ledger.Section{section, section}}, segments, segments)
		expectTotals(t, s, outcome{events: slices.Repeat(events, c.count)})
		check(t, s.Close())
		s = openWith(t, s.options)
	}
	commit(t, s, codec.Commit{Clock: start + 3*3600})
	check(t, s.Flush())
	if left := keysOf(t, s, pushKey, pushExpiryKey); len(left) > 0 {
		t.Errorf("%q is left after its hour", left[0])
	}
	check(t, s.Close())
}

func TestAFurtherReplayRaisesTheVersion(t *testing.T) {
	s := withJob(t, Options{}, definition.JSON(), ledger.File)
	for _, c := range []struct {
		length  int64
		version uint64
	}{{0, 1}, {5, 2}, {5, 2}} {
		commit(t, s, codec.Commit{Updates: []codec.Update{{Job: jobID, Describe: []ledger.Description{{ID: sourceID, Length: c.length}}}}})
		if answer, _ := read(t, s, codec.Read{}); answer.Jobs[0].Version != c.version {
			t.Errorf("at length %d the version is %d, want %d", c.length, answer.Jobs[0].Version, c.version)
		}
	}
	check(t, s.Close())
}

// Any of a directory's unsynced entries may be lost, whatever their order.
func TestPowerLossWhileOpening(t *testing.T) {
	disk, random := NewCrashFS(), rand.New(rand.NewPCG(1, 0))
	var mu sync.Mutex
	var cuts []*vfs.MemFS
	fs := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		for i := 0; i < 12 && op.Kind == errorfs.OpFileSync; i++ {
			cuts = append(cuts, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 50, RNG: random}))
		}
		return nil
	}))
	for range 2 {
		check(t, open(t, fs).Close())
	}
	for _, cut := range cuts {
		check(t, open(t, cut).Close())
	}
}
