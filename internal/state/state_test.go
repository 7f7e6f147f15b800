package state

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"tally/internal/codec"
	"tally/internal/decimal"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/run"
)

// The job ranks by a sum that goes up and down, and keeps a minimum, which cannot be subtracted.
var (
	definition = job.Definition{Name: "j", Key: job.List{"k"}, Measure: job.List{"sum:v", "min:v"}}
	plan, _    = definition.Compile()
)

const jobID = 1

type event struct {
	key   string
	value int64
}

type totals struct{ count, sum, least int64 }

// A step is a commit, and the totals after it by the obvious method.
type step struct {
	commit codec.Commit
	runs   [][][]byte
	want   map[string]totals
}

func add(all map[string]totals, events []event) {
	for _, e := range events {
		t, seen := all[e.key]
		if !seen || e.value < t.least {
			t.least = e.value
		}
		all[e.key] = totals{t.count + 1, t.sum + e.value, t.least}
	}
}

func pagesOf(events []event) [][]byte {
	slices.SortFunc(events, func(a, b event) int { return strings.Compare(a.key, b.key) })
	var w run.Writer
	for columns := measure.NewColumns(plan.Measures); len(events) > 0; {
		n := 0
		for columns.Single(); n < len(events) && events[n].key == events[0].key; n++ {
			for _, column := range columns.Each {
				column.Add([]measure.Input{{Number: decimal.Int(events[n].value)}})
			}
		}
		w.Add(append(slices.Clip(run.AllTime), events[0].key...), int64(n), columns.Append(nil, 0))
		events = events[n:]
	}
	return w.Finish()
}

// history makes a log of new sources, appends, tails, duplicates and forgetting. Some of its runs are large enough for tables of their own.
func history(random *rand.Rand, length int) []step {
	type source struct {
		id            ledger.ID
		end, tailEnd  int64
		settled, tail []event
	}
	steps := []step{{commit: codec.Commit{Define: []codec.Job{{ID: jobID, Name: "j", Definition: definition.JSON()}}}, want: map[string]totals{}}}
	var sources []*source
	var version uint64
	for id := ledger.ID(2); len(steps) < length; id++ {
		var s step
		switch choice := random.IntN(12); {
		case len(sources) == 0 || choice == 0:
			s.commit.Updates = []codec.Update{{Job: jobID, Version: version, Add: []ledger.Description{{ID: id}}}}
			sources, version = append(sources, &source{id: id}), version+1
		case choice == 1:
			i := random.IntN(len(sources))
			s.commit.Updates = []codec.Update{{Job: jobID, Forget: []ledger.ID{sources[i].id}}}
			sources, version = slices.Delete(sources, i, i+1), version+1
		case choice == 2:
			again := steps[random.IntN(len(steps))]
			s.commit.Sections, s.runs = again.commit.Sections, again.runs
		default:
			from, padding := sources[random.IntN(len(sources))], ""
			events := make([]event, 1+random.IntN(1<<random.IntN(11)))
			if len(steps)%11 == 5 || choice == 3 {
				events, padding = make([]event, 300), strings.Repeat("-", 8000)
			}
			for i := range events {
				events[i] = event{fmt.Sprint(random.IntN(3000), padding), random.Int64N(200) - 120}
			}
			section := ledger.Section{Job: jobID, Source: from.id, IsTail: choice > 9, Ranges: ledger.Ranges{{Start: from.end, End: from.tailEnd + 1}}}
			if from.tail, from.tailEnd = events, from.tailEnd+1; !section.IsTail {
				from.settled, from.tail, from.end = append(from.settled, events...), nil, from.tailEnd
			}
			s.commit.Sections, s.runs = []ledger.Section{section}, [][][]byte{pagesOf(events)}
		}
		s.want = map[string]totals{}
		for _, from := range sources {
			add(s.want, from.settled)
			add(s.want, from.tail)
		}
		steps = append(steps, s)
	}
	return steps
}

func open(t *testing.T, fs vfs.FS) *Store {
	t.Helper()
	s, err := Open("store", Options{FS: fs, Memory: 8 << 20, Changed: func(string) {}, Fail: func(err error) { t.Error(err) }})
	check(t, err)
	return s
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// apply applies the steps that the store lacks, up to a sequence. The nth step has sequence n, from 1.
func apply(t *testing.T, s *Store, steps []step, until int) {
	t.Helper()
	for i := int(s.Head().Cursor.Sequence); i < until; i++ {
		check(t, s.Apply(codec.Position{Stream: 1, Sequence: uint64(i + 1)}, ledger.ID(i), &steps[i].commit, steps[i].runs))
	}
}

func read(t *testing.T, s *Store, r codec.Read) (answer codec.Answer, pages [][]byte) {
	t.Helper()
	r.Job = "j"
	check(t, s.Read(&r, func(frame []byte) error { pages = append(pages, bytes.Clone(frame)); return nil }))
	check(t, codec.Decode(pages[0], &answer))
	return answer, pages[1:]
}

func expect(t *testing.T, s *Store, want map[string]totals) {
	t.Helper()
	_, pages := read(t, s, codec.Read{Kind: codec.ReadDump})
	got, columns := map[string]totals{}, measure.NewColumns(plan.Measures)
	var sum int64
	for c := run.FromPages(pages).Cursor(nil); c.Next(); sum += c.Count {
		values, err := columns.Values(nil, c.State)
		check(t, err)
		got[string(c.Key)] = totals{c.Count, int64(values[0].Float()), int64(values[1].Float())}
	}
	if !maps.Equal(got, want) {
		t.Fatalf("at %d: got %d keys, and they are not the %d wanted", s.Head().Cursor.Sequence, len(got), len(want))
	}
	best := slices.SortedFunc(maps.Keys(want), func(a, b string) int { return cmp.Or(cmp.Compare(want[b].sum, want[a].sum), cmp.Compare(a, b)) })
	for _, n := range []int{10, 900} {
		top, _ := read(t, s, codec.Read{Kind: codec.ReadTop, Question: rank.Question{N: n}})
		isRight := func(r run.Record, key string) bool { return string(r.Key) == key && r.Count == want[key].count }
		if top.Census != (run.Census{Keys: int64(len(want)), Sum: sum}) || !slices.EqualFunc(top.Records, best[:min(n, len(best))], isRight) {
			t.Fatalf("at %d: the top %d of %+v is wrong", s.Head().Cursor.Sequence, n, top.Census)
		}
	}
}

// expectNoWaste drops the job, after which no page may be left.
func expectNoWaste(t *testing.T, s *Store) {
	t.Helper()
	check(t, s.Apply(codec.Position{}, 0, &codec.Commit{Drop: []ledger.ID{jobID}}, nil))
	check(t, s.Flush())
	iterator, err := s.shelf.db.NewIter(&pebble.IterOptions{LowerBound: key(headKey + 1)})
	check(t, err)
	if iterator.First() {
		t.Errorf("%q is left", iterator.Key())
	}
	check(t, iterator.Close())
	check(t, s.Close())
}

func TestTotalsMatchTheObviousMethod(t *testing.T) {
	for seed := range uint64(2) {
		random := rand.New(rand.NewPCG(seed, 0))
		steps, fs := history(random, 80), vfs.NewMem()
		s := open(t, fs)
		for i := range steps {
			switch apply(t, s, steps, i+1); random.IntN(8) {
			case 0:
				check(t, s.Flush())
				check(t, s.Close())
				s = open(t, fs)
			case 1, 2:
			case 3:
				s = throughSnapshot(t, s, &fs)
			default:
				expect(t, s, steps[i].want)
			}
		}
		expectNoWaste(t, s)
	}
}

func throughSnapshot(t *testing.T, s *Store, fs **vfs.MemFS) *Store {
	t.Helper()
	snapshot, err := s.Snapshot()
	check(t, err)
	var copied bytes.Buffer
	check(t, snapshot.Write(&copied))
	snapshot.Close()
	check(t, s.Close())
	*fs = vfs.NewMem()
	s = open(t, *fs)
	check(t, s.Restore(&copied))
	return s
}

func TestPowerLossAtEverySync(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 0))
	steps, disk := history(random, 24), vfs.NewCrashableMem()
	type cut struct {
		disk         *vfs.MemFS
		acknowledged int
	}
	var mu sync.Mutex
	var cuts []cut
	var acknowledged int
	var hasLargeRun bool
	cutPower := func() {
		mu.Lock()
		defer mu.Unlock()
		kept := vfs.CrashCloneCfg{UnsyncedDataPercent: 50 * (len(cuts) % 2), RNG: rand.New(rand.NewPCG(uint64(len(cuts)), 0))}
		cuts = append(cuts, cut{disk.CrashClone(kept), acknowledged})
	}
	s := open(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileSync || op.Kind == errorfs.OpFileSyncData {
			cutPower()
		}
		return nil
	})))
	for i := range steps {
		if apply(t, s, steps, i+1); i%2 == 1 {
			check(t, s.Flush())
			mu.Lock()
			acknowledged = i + 1
			mu.Unlock()
			cutPower()
			hasLargeRun = hasLargeRun || slices.ContainsFunc(s.jobs[jobID].totals.settled, func(r *storedRun) bool { return r.Alone })
		}
	}
	if check(t, s.Close()); !hasLargeRun {
		t.Fatal("the history has no run for a table of its own")
	}

	for i, c := range cuts {
		s := open(t, c.disk)
		if at := int(s.Head().Cursor.Sequence); at < c.acknowledged {
			t.Fatalf("cut %d: the store is at %d, and %d was acknowledged", i, at, c.acknowledged)
		} else if at > 0 {
			expect(t, s, steps[at-1].want)
		}
		apply(t, s, steps, len(steps))
		expect(t, s, steps[len(steps)-1].want)
		expectNoWaste(t, s)
		cuts[i] = cut{}
	}
}

func TestADumpOutlastsForgetting(t *testing.T) {
	var events []event
	for i := range 600 {
		events = append(events, event{fmt.Sprint(i, strings.Repeat("-", 20_000)), 1})
	}
	s := open(t, vfs.NewMem())
	apply(t, s, []step{{commit: codec.Commit{
		Define:   []codec.Job{{ID: jobID, Name: "j", Definition: definition.JSON()}},
		Updates:  []codec.Update{{Job: jobID, Add: []ledger.Description{{ID: 2}}}},
		Sections: []ledger.Section{{Job: jobID, Source: 2, Ranges: ledger.Ranges{{End: 1}}}},
	}, runs: [][][]byte{pagesOf(events)}}}, 1)
	var frames [][]byte
	check(t, s.Read(&codec.Read{Kind: codec.ReadDump, Job: "j"}, func(frame []byte) error {
		if frames = append(frames, bytes.Clone(frame)); len(frames) == 1 {
			check(t, s.Apply(codec.Position{}, 0, &codec.Commit{Updates: []codec.Update{{Job: jobID, Forget: []ledger.ID{2}}}}, nil))
			expect(t, s, map[string]totals{})
		}
		return nil
	}))
	if total, err := run.NewView([]*run.Run{run.FromPages(frames[1:])}, nil, plan.Measures).Total(); err != nil || total.Count != 600 {
		t.Fatalf("the dump has %d records, %v", total.Count, err)
	}
	expectNoWaste(t, s)
}

func TestAPushKeyLastsAnHour(t *testing.T) {
	fs := vfs.NewMem()
	s := open(t, fs)
	check(t, s.Apply(codec.Position{}, 0, &codec.Commit{
		Define:  []codec.Job{{ID: jobID, Name: "j", Definition: definition.JSON()}},
		Updates: []codec.Update{{Job: jobID, Add: []ledger.Description{{ID: 2, Kind: ledger.Pushes}}}},
	}, nil))
	const start = 1_000_000
	for _, c := range []struct{ clock, count int64 }{{start, 1}, {start + 3600, 1}, {start + 3601, 2}, {start + 3602, 2}} {
		section := ledger.Section{Job: jobID, Source: 2, PushKey: "k", Ranges: ledger.Ranges{{End: 5}}}
		pages := pagesOf([]event{{"a", 1}})
		check(t, s.Apply(codec.Position{}, 0, &codec.Commit{Clock: c.clock, Sections: []ledger.Section{section, section}}, [][][]byte{pages, pages}))
		expect(t, s, map[string]totals{"a": {c.count, c.count, 1}})
		check(t, s.Close())
		s = open(t, fs)
	}
	check(t, s.Apply(codec.Position{}, 0, &codec.Commit{Clock: start + 3*3600}, nil))
	check(t, s.Flush())
	iterator, err := s.shelf.db.NewIter(&pebble.IterOptions{LowerBound: key(pushKey), UpperBound: key(pushExpiryKey + 1)})
	check(t, err)
	if iterator.First() {
		t.Errorf("%q is left after its hour", iterator.Key())
	}
	check(t, iterator.Close())
	check(t, s.Close())
}

func TestAFurtherReplayRaisesTheVersion(t *testing.T) {
	s := open(t, vfs.NewMem())
	check(t, s.Apply(codec.Position{}, 0, &codec.Commit{
		Define:  []codec.Job{{ID: jobID, Name: "j", Definition: definition.JSON()}},
		Updates: []codec.Update{{Job: jobID, Add: []ledger.Description{{ID: 2}}}},
	}, nil))
	for _, c := range []struct {
		length  int64
		version uint64
	}{{0, 1}, {5, 2}, {5, 2}} {
		check(t, s.Apply(codec.Position{}, 0, &codec.Commit{Updates: []codec.Update{{Job: jobID, Describe: []ledger.Description{{ID: 2, Length: c.length}}}}}, nil))
		if answer, _ := read(t, s, codec.Read{}); answer.Jobs[0].Version != c.version {
			t.Errorf("at length %d the version is %d, want %d", c.length, answer.Jobs[0].Version, c.version)
		}
	}
	check(t, s.Close())
}

// Any of a directory's unsynced entries may be lost, whatever their order.
func TestPowerLossWhileOpening(t *testing.T) {
	disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 0))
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
