package state

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"tally/internal/codec"
	"tally/internal/decimal"
	"tally/internal/dict"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/memtable"
	"tally/internal/segment"
)

// The jobs rank by a sum that goes up and down, and keep a minimum, which cannot be subtracted.
var (
	definition = job.Definition{Name: "j", Key: job.List{"k"}, Time: "t", Measure: job.List{"sum:v", "min:v"}}
	plan, _    = definition.Compile()
	jobNames   = []string{"j", "other"}
)

type event struct {
	key           string
	value, bucket int64
}

type totals struct{ count, sum, least int64 }

// totalsOf counts the events in a window by the obvious method.
func totalsOf(events []event, window segment.Window) map[string]totals {
	all := map[string]totals{}
	for _, e := range events {
		if e.bucket < window.From || e.bucket >= window.To {
			continue
		}
		t, seen := all[e.key]
		if !seen || e.value < t.least {
			t.least = e.value
		}
		all[e.key] = totals{t.count + 1, t.sum + e.value, t.least}
	}
	return all
}

func segmentOf(events []event) codec.Blocks {
	table, columns := memtable.New(segment.SchemaOf(plan)), measure.NewColumns(plan.Measures)
	for _, e := range events {
		columns.Single()
		for _, column := range columns.Each {
			column.Add([]measure.Input{{Number: decimal.Int(e.value)}})
		}
		state := columns.Append(nil, 0)
		if err := cmp.Or(table.Add([]byte(e.key), 1, state), table.AddDated(e.bucket, []byte(e.key), 1, state)); err != nil {
			panic(err)
		}
	}
	return table.Segment()
}

// longEvents returns events whose segment has about some bytes.
func longEvents(random *rand.Rand, size int, now int64) []event {
	events := make([]event, 64)
	for i := range events {
		var key strings.Builder
		for text := rand.New(rand.NewPCG(random.Uint64N(1000), 0)); key.Len() < size/len(events); {
			fmt.Fprintf(&key, "%x", text.Uint64())
		}
		events[i] = event{key.String(), random.Int64N(200) - 120, now - random.Int64N(20)}
	}
	return events
}

// A step is an entry of the log, and what each job holds after it.
type step struct {
	entry *codec.Entry
	want  map[string]outcome
}

type outcome struct {
	codec.Job
	events  []event
	sources []ledger.ID
}

// A model writes a log, and keeps what it should come to.
type model struct {
	random       *rand.Rand
	steps        []step
	commits      []*codec.Entry // whole
	jobs, staged map[string]*modelJob
	lastID       ledger.ID
}

type modelJob struct {
	codec.Job
	sources []*modelSource
}

type modelSource struct {
	id            ledger.ID
	end, tailEnd  int64
	settled, tail []event
}

func (m *model) newID() ledger.ID {
	m.lastID++
	return m.lastID
}

func (m *model) now() int64 { return int64(len(m.steps)) }

// history makes a log of jobs, generations, sources, appends, tails, bundles, duplicates, expiry and forgetting.
// Some of its commits come in fragments, and its segments have all sizes.
func history(random *rand.Rand, length int) []step {
	m := &model{random: random, jobs: map[string]*modelJob{}, staged: map[string]*modelJob{}}
	for len(m.steps) < length {
		m.change(jobNames[random.IntN(4)/3])
	}
	return m.steps
}

func (m *model) change(name string) {
	j := m.jobs[name]
	if m.staged[name] != nil && m.random.IntN(2) == 0 {
		j = m.staged[name]
	}
	switch choice := m.random.IntN(40); {
	case j == nil:
		m.define(m.jobs, codec.Job{Name: name})
	case j.IsStaged && choice < 10:
		old := m.jobs[name]
		swap := codec.Swap{Job: j.ID, Replaces: old.ID, Version: old.Version + uint64(choice%2)}
		m.commit(codec.Commit{Swaps: []codec.Swap{swap}}, nil, func() {
			if swap.Version == old.Version {
				j.IsStaged = false
				m.jobs[name], m.staged[name] = j, nil
			}
		})
		m.commits = m.commits[:len(m.commits)-1] // it might apply the second time
	case len(j.sources) == 0 || choice < 4:
		source := &modelSource{id: m.newID()}
		m.update(j, codec.Update{Add: []ledger.Description{describe(source.id)}}, func() {
			j.sources = append(j.sources, source)
			j.Version++
		})
	case choice < 6:
		i := m.random.IntN(len(j.sources))
		m.update(j, codec.Update{Forget: []ledger.ID{j.sources[i].id}}, func() {
			j.sources = slices.Delete(j.sources, i, i+1)
			j.Version++
		})
		m.commits = m.commits[:len(m.commits)-1] // it would raise the version again
	case choice < 9:
		horizon := m.now() - m.random.Int64N(30)
		m.update(j, codec.Update{Expire: true, Horizon: horizon}, func() { j.Horizon = max(j.Horizon, horizon) })
	case choice < 12:
		m.append(m.commits[m.random.IntN(len(m.commits))], func() {})
	case choice == 12:
		m.define(m.staged, codec.Job{Name: name, IsStaged: true})
	case choice == 13 && name != "j":
		m.commit(codec.Commit{Drop: []ledger.ID{m.jobs[name].ID}}, nil, func() { m.jobs[name], m.staged[name] = nil, nil })
	case choice < 20:
		m.bundle(j, choice%2 == 0)
	default:
		m.count(j, j.sources[m.random.IntN(len(j.sources))], choice > 32)
	}
}

func describe(id ledger.ID) ledger.Description {
	return ledger.Description{ID: id, Names: []string{fmt.Sprint("/logs/", id)}}
}

func (m *model) define(among map[string]*modelJob, j codec.Job) {
	j.ID, j.Definition, j.Horizon = m.newID(), definition.JSON(), segment.FirstBucket
	m.commit(codec.Commit{Define: []codec.Job{j}}, nil, func() { among[j.Name] = &modelJob{Job: j} })
}

func (m *model) update(j *modelJob, update codec.Update, effect func()) {
	update.Job, update.Version = j.ID, j.Version
	m.commit(codec.Commit{Updates: []codec.Update{update}}, nil, effect)
}

func (m *model) count(j *modelJob, from *modelSource, isTail bool) {
	events := m.events()
	if choice := m.random.IntN(16); choice < 6 {
		events = longEvents(m.random, []int{5 << 20, 600 << 10}[min(choice, 1)]/shrunk, m.now())
	}
	segments := []codec.Blocks{segmentOf(events[:len(events)/2]), segmentOf(events[len(events)/2:])}
	m.commit(codec.Commit{Sections: []ledger.Section{from.next(j, isTail)}}, segments, func() { from.gain(events, isTail) })
}

// bundle counts some events of each of a few sources together.
func (m *model) bundle(j *modelJob, isTail bool) {
	bundle := codec.Bundle{Measures: definition.Measure}
	table := memtable.New(segment.SchemaOf(plan))
	gains := map[*modelSource][]event{}
	for member, i := range m.random.Perm(len(j.sources))[:min(len(j.sources), 3)] {
		from := j.sources[i]
		gains[from] = m.events()
		bundle.Sections = append(bundle.Sections, from.next(j, isTail))
		for _, e := range gains[from] {
			key := []dict.Column{{Spans: []lex.Span{{End: uint32(len(e.key))}}}}
			columns, slots := table.Count(&lex.Text{Data: []byte(e.key)}, key, table.Tags(member, []int64{e.bucket}, 1), 1)
			for _, column := range columns.Each {
				column.Add([]measure.Input{{Slot: slots[0], Number: decimal.Int(e.value)}})
			}
		}
	}
	totals, breakdowns, _ := table.FlushBundle(plan.NewNormalizer(), 1, len(gains))
	m.commit(codec.Commit{Bundles: []codec.Bundle{bundle}}, append(totals, breakdowns...), func() {
		for from, events := range gains {
			from.gain(events, isTail)
		}
	})
}

func (m *model) events() []event {
	events := make([]event, 2+m.random.IntN(1<<m.random.IntN(11)))
	for i := range events {
		events[i] = event{fmt.Sprint(m.random.IntN(3000)), m.random.Int64N(200) - 120, m.now() - m.random.Int64N(20)}
	}
	return events
}

// next returns the section that takes the place of a source's tail.
func (s *modelSource) next(j *modelJob, isTail bool) ledger.Section {
	return ledger.Section{Job: j.ID, Source: s.id, IsTail: isTail, Ranges: ledger.Ranges{{Start: s.end, End: s.tailEnd + 1}}}
}

func (s *modelSource) gain(events []event, isTail bool) {
	s.tail = events
	s.tailEnd++
	if !isTail {
		s.settled, s.tail, s.end = append(s.settled, events...), nil, s.tailEnd
	}
}

func (m *model) commit(commit codec.Commit, segments []codec.Blocks, effect func()) {
	entry := codec.EntryOf(&commit, codec.Part{Sections: [][]codec.Blocks{segments}})
	m.commits = append(m.commits, entry)
	m.append(entry, effect)
}

// append puts a commit into the log, at times in two fragments. It has its effect with the last.
func (m *model) append(whole *codec.Entry, effect func()) {
	last := codec.Entry{Commit: whole.Commit, Part: slices.Clone(whole.Part)}
	if m.random.IntN(4) == 0 {
		last.Fragment = codec.Fragment{Commit: m.newID(), Index: 1, IsLast: true}
		m.step(codec.Entry{Fragment: codec.Fragment{Commit: last.Fragment.Commit}, Part: last.Part.Cut(last.Part.Len() / 2)})
	}
	effect()
	m.step(last)
}

func (m *model) step(entry codec.Entry) {
	entry.ID, entry.At = m.newID(), codec.Position{Stream: 1, Sequence: uint64(len(m.steps) + 1)}
	want := map[string]outcome{}
	for j := range maps.Values(m.jobs) {
		if j == nil {
			continue
		}
		o := outcome{Job: j.Job}
		for _, source := range j.sources {
			o.events = slices.Concat(o.events, source.settled, source.tail)
			o.sources = append(o.sources, source.id)
		}
		want[j.Name] = o
	}
	m.steps = append(m.steps, step{&entry, want})
}
