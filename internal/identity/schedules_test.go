package identity

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math/big"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tally/internal/ledger"
	"tally/internal/logname"
)

// A naming is how the command line leads to the log.
type naming string

const (
	byFile      naming = "the file"
	byGlob      naming = "a glob"
	byDirectory naming = "the directory"
	byLink      naming = "a link"
)

func (n naming) files(m *moment) (named []*File) {
	for _, path := range m.List("/logs") {
		if path == logPath || n == byDirectory || n == byGlob && strings.HasPrefix(path, logPath) {
			named = append(named, m.File(path))
		}
	}
	if n == byLink && len(named) > 0 {
		named[0].Name = "/links/current.log"
	}
	return named
}

// An action is what ingest does between two steps of a history.
type action string

const (
	lag     action = "lag"
	drain   action = "read the open files"
	look    action = "look"
	restart action = "restart"
	crash   action = "look, and die before counting"
	replay  action = "replay"
)

var actions = []action{lag, drain, look, restart, crash, replay}

// A modelSource is an entry of the model's ledger.
type modelSource struct {
	ledger.Source
	keys  []string
	lines string // the numbers of those that it has counted
	held  int64  // the birth of the file that a follower has open for it, or 0
}

// A run is where some schedules have led. Those that lead to the same place go on as one.
type run struct {
	host    string
	sources []modelSource
	// truncations is how many a look has come after.
	truncations int
	// isBlind says that the log was truncated unseen, and then started with all that it had held.
	isBlind      bool
	hasLostTrack bool
	wasRefused   bool
	refusals     []string // of the last look

	schedules *big.Int
	previous  *run
	step      string
	action    action
}

func (r *run) key() string {
	key := fmt.Append(r.ledgerKey(), r.truncations, r.isBlind, r.hasLostTrack, r.wasRefused)
	for i := range r.sources {
		key = append(binary.AppendVarint(key, r.sources[i].held), r.sources[i].lines...)
	}
	return string(key)
}

func (r *run) ledgerKey() []byte {
	key := make([]byte, 0, 512)
	for i := range r.sources {
		s := &r.sources[i]
		for _, n := range []int64{int64(s.Copy.CRC), s.Born, s.Stamp.Modified, s.History, s.Stamp.Size, s.Copy.End, s.End(), int64(min(2, len(s.Names)))} {
			key = binary.AppendVarint(key, n)
		}
		key = append(append(append(key, s.Names[0]...), s.Name()...), s.Head.Lines...)
		if s.Gone {
			key = append(key, '!')
		}
	}
	return key
}

func (r *run) lookup(keys []string) (found []ledger.Source) {
	for i := range r.sources {
		if slices.ContainsFunc(r.sources[i].keys, func(key string) bool { return slices.Contains(keys, key) }) {
			found = append(found, r.sources[i].Source)
		}
	}
	return found
}

func (s *modelSource) count(f *modelFile) {
	if int64(len(f.text)) <= s.End() {
		return
	}
	added := f.lines[s.End()/lineSize:]
	s.lines += added
	s.Counted = ledger.Ranges{f.Whole()}
	s.Receipt.Counted += int64(len(added) - strings.Count(added, string(rune(header))))
}

// drain is the follower's reading of files that only grew. It reads a short one only if a look has found it under no name.
func (r *run) drain(m *moment, isNameless func(*modelFile) bool) {
	for i := range r.sources {
		s := &r.sources[i]
		switch f := m.inodes[s.held]; {
		case f == nil:
		case !f.HasRanges(s.Counted) || s.End() == 0 && s.Path() != logPath && m.paths[s.Path()] != f:
			s.held = 0
		case IsDistinctive(&s.Source) || isNameless(f):
			s.count(f)
			if !s.Head.Extends(f.head) {
				s.Head = f.head
				s.keys = s.IndexKeys()
			}
		}
	}
}

func (r *run) find(id ledger.ID) int {
	return slices.IndexFunc(r.sources, func(s modelSource) bool { return s.ID == id })
}

// look identifies the files, and does with the verdicts what ingest does.
func (r *run) look(m *moment, n naming, a action) {
	rules := Rules{Host: r.host, Follow: a != replay}
	key := string(strconv.AppendBool(r.ledgerKey(), rules.Follow))
	verdicts, isKnown := m.verdicts[key]
	if !isKnown {
		verdicts = Identify(n.files(m), m, r.lookup, rules)
		m.verdicts[key] = verdicts
	}
	defer func() { // equal ledgers get equal ids
		for i := range r.sources {
			r.sources[i].ID = ledger.ID(i + 1)
		}
	}()
	for _, v := range verdicts {
		if v.Outcome == IsRefused {
			r.refusals = append(r.refusals, v.Name+": "+v.Reason)
		}
		if v.Displaced != nil {
			i := r.find(v.Displaced.ID)
			r.sources[i].Gone = true
			r.sources[i].keys = r.sources[i].IndexKeys()
			if v.Replaces {
				r.sources = slices.Delete(r.sources, i, i+1)
			}
		}
		if v.Outcome != Counts {
			continue
		}
		i := len(r.sources)
		if v.Source != nil {
			i = r.find(v.Source.ID)
		} else {
			r.sources = append(r.sources, modelSource{})
		}
		s, f := &r.sources[i], m.paths[v.Path]
		v.Record(&s.Description, r.host)
		s.keys = s.IndexKeys()
		if a == crash {
			continue
		}
		s.count(f)
		if a != replay && !f.isCompressed {
			r.release(f.born)
			s.held = f.born
		}
	}
}

// release closes a file, or with 0 all of them.
func (r *run) release(born int64) {
	for i := range r.sources {
		if born == 0 || r.sources[i].held == born {
			r.sources[i].held = 0
		}
	}
}

func (r *run) after(h *history, m *moment, n naming, a action) *run {
	next := &run{host: r.host, sources: slices.Clone(r.sources), truncations: r.truncations, isBlind: r.isBlind, hasLostTrack: r.hasLostTrack, wasRefused: r.wasRefused, schedules: r.schedules, previous: r, step: m.step, action: a}
	if a == lag {
		return next
	}
	if log := m.paths[logPath]; h.content == identical && log != nil {
		hasRegrown := func(length int) bool { return 0 < length && length <= len(log.lines) }
		next.isBlind = r.isBlind || slices.ContainsFunc(m.truncated[r.truncations:], hasRegrown)
	}
	for i := range r.sources { // a temporary file that was counted has been renamed and replaced unseen
		s := &r.sources[i]
		next.hasLostTrack = next.hasLostTrack || s.End() > 0 && !strings.HasPrefix(s.Path(), logPath) && m.paths[s.Path()] != m.inodes[s.Born] && m.paths[logPath] != m.inodes[s.Born]
	}
	for i := range r.sources { // it was dropped unseen, and a later generation with the same lines has a name that it could have
		s := &r.sources[i]
		isKept := slices.Contains([]string{logPath + ".1", logPath + ".2"}, logname.WithoutCompression(s.Path()))
		isDropped := isKept && !s.Gone && s.lines != "" && !m.hasLine(s.lines[0])
		next.isBlind = next.isBlind || h.content == identical && isDropped
	}
	if a == drain || a == look {
		next.drain(m, func(f *modelFile) bool {
			return a == look && !slices.ContainsFunc(n.files(m), func(named *File) bool { return named.Born == f.born })
		})
	} else {
		next.release(0)
	}
	if a != drain {
		next.look(m, n, a)
		next.wasRefused = r.wasRefused || h.content == identical && len(next.refusals) > 0
		next.truncations = len(m.truncated)
	}
	return next
}

// fault says what is wrong with the totals at the end. Lines may be missing only after a refusal, or if no reader could know.
func (r *run) fault(h *history) string {
	counts := make([]int, len(h.fates))
	for i := range r.sources {
		for _, number := range []byte(r.sources[i].lines) {
			counts[number]++
		}
	}
	counts[header] = 0
	fates := h.fates
	if h.content == identical { // only their number can be told
		var sum fate
		total := 0
		for number, f := range fates {
			sum = fate{sum.least + f.least, sum.most + f.most}
			total += counts[number]
		}
		counts, fates = []int{total}, []fate{sum}
	}
	for number, f := range fates {
		if counts[number] > f.most && !r.hasLostTrack || counts[number] < f.least && !r.isBlind && !r.wasRefused {
			return fmt.Sprintf("line %d counts %d times, and not %v", number, counts[number], f)
		}
	}
	return ""
}

func (r *run) String() string {
	var steps []string
	for ; r.previous != nil; r = r.previous {
		step := r.step + ": " + string(r.action)
		if r.action != lag {
			for i := range r.sources {
				s := &r.sources[i]
				step += fmt.Sprintf(" [%s %d gone=%v]", s.Name(), len(s.lines), s.Gone)
			}
		}
		steps = append(steps, strings.Join(append([]string{step}, r.refusals...), "\n\t"))
	}
	slices.Reverse(steps)
	return strings.Join(steps, "\n")
}

// explore tries every action at every moment of a history, and returns how many schedules that makes.
func explore(t *testing.T, h *history, n naming) (schedules, blind *big.Int) {
	runs := []*run{{host: "here", schedules: big.NewInt(1)}}
	for i, m := range h.moments {
		possible := actions
		if i == 0 || i == len(h.moments)-1 {
			possible = []action{look, restart, replay}
		}
		m.verdicts = map[string][]*Verdict{}
		var merged []*run
		places := map[string]*run{}
		for _, r := range runs {
			for _, a := range possible {
				next := r.after(h, m, n, a)
				key := next.key()
				if i == len(h.moments)-1 {
					key += string(a)
				}
				if same := places[key]; same != nil {
					same.schedules = new(big.Int).Add(same.schedules, next.schedules)
				} else {
					places[key] = next
					merged = append(merged, next)
				}
			}
		}
		runs = merged
	}
	schedules, blind = new(big.Int), new(big.Int)
	for _, r := range runs {
		fault := r.fault(h)
		// A replay asks about a file that repeats another. A follower has nobody to ask.
		if len(r.refusals) > 0 && (h.content != identical || r.action != replay) && !r.isBlind && !r.hasLostTrack {
			fault = "a file is refused"
		}
		if fault != "" {
			t.Fatalf("%s, after\n%s", fault, r)
		}
		schedules.Add(schedules, r.schedules)
		if r.isBlind {
			blind.Add(blind, r.schedules)
		}
	}
	return schedules, blind
}

// TestEverySchedule runs a spread of the scenarios, or with TALLY_SEEDS all of them.
func TestEverySchedule(t *testing.T) {
	sizes := []int{0, 4, 44} // lines: none, under 1 KiB, and each half over 4 KiB
	stride := 101
	if os.Getenv("TALLY_SEEDS") != "" {
		stride = 1
	}
	scenarios, ran := 0, 0
	total, totalBlind := new(big.Int), new(big.Int)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(rotations)), slices.Sorted(maps.Keys(rewrites))) {
		for _, c := range []content{distinct, sameHeader, identical} {
			for _, n := range []naming{byFile, byGlob, byDirectory, byLink} {
				for i := range 27 {
					if scenarios++; scenarios%stride != 0 {
						continue
					}
					three := [3]int{sizes[i/9], sizes[i/3%3], sizes[i%3]}
					t.Run(fmt.Sprintf("%s/%s/%s/%v", name, c, n, three), func(t *testing.T) {
						schedules, blind := explore(t, historyOf(name, c, n, three), n)
						total.Add(total, schedules)
						totalBlind.Add(totalBlind, blind)
						ran++
					})
				}
			}
		}
	}
	t.Logf("%d of %d scenarios, with %s schedules; in %s of them a log regrew unseen", ran, scenarios, total, totalBlind)
}

func historyOf(name string, c content, n naming, sizes [3]int) *history {
	switch {
	case rewrites[name] != nil:
		return rewritten(rewrites[name], c, sizes)
	case n == byGlob || n == byDirectory:
		return rotated(rotations[name], c, sizes, once)
	case name == "kubelet" && (sizes[0] == 0 || c != distinct): // its time does not show that it is older
		return rotated(rotations[name], c, sizes, ifSeen)
	}
	return rotated(rotations[name], c, sizes, never)
}
