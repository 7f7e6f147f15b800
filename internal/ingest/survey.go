package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A survey finds out, for every job, which source each input is, and registers those that are new.
type survey struct {
	*session
	// known may vouch that an input holds a source.
	known func(*source.Input, ledger.ID) bool
	// ignores picks files that are not to be counted.
	ignores func(*source.Input) bool
	// continues holds, by job, the source that the one input is.
	continues map[*target]ledger.ID

	stored map[string]string // each known name's reading
	// encoded lists the names that have an encoding, which their rotations share.
	encoded []string

	mu     sync.Mutex
	probes map[[2]string]*source.Input // by path and encoding
}

// survey returns a task for each input with something in some job, and every
// input that it looked at. Held are inputs that the caller has looked at already.
func (s *session) survey(ctx context.Context, paths []string, held []*source.Input, configure ...func(*survey)) (tasks []*task, seen []*source.Input, err error) {
	v := &survey{session: s, stored: map[string]string{}, probes: map[[2]string]*source.Input{}}
	for _, apply := range configure {
		apply(v)
	}
	defer func() { seen = append(slices.Collect(maps.Values(v.probes)), held...) }()
	ledgers := make([][]ledger.Source, len(s.targets))
	for i, t := range s.targets {
		if ledgers[i], err = t.load(ctx, s.bus, codec.ReadSources); err != nil {
			return nil, nil, err
		}
		v.learnEncodings(ledgers[i])
	}
	inputs := append(v.probeAll(paths), held...)
	byInput := map[*source.Input]*task{}
	for i, t := range s.targets {
		lanes, err := v.register(ctx, t, ledgers[i], inputs)
		if err != nil {
			return nil, nil, err
		}
		for _, l := range lanes {
			if byInput[l.input] == nil {
				byInput[l.input] = s.newTask(l.input)
				tasks = append(tasks, byInput[l.input])
			}
			byInput[l.input].lanes = append(byInput[l.input].lanes, l)
		}
	}
	s.surveys++
	return tasks, nil, nil
}

// replaces reports whether --replace applies. Under --follow, what changes later is rotation.
func (v *survey) replaces() bool { return v.Replace && (!v.Follow || v.surveys == 0) }

func (v *survey) learnEncodings(sources []ledger.Source) {
	for i := range sources {
		if s := &sources[i]; !s.Gone {
			if v.stored[s.Name()] = s.Reading; strings.Contains(s.Reading, `"encoding"`) {
				v.encoded = append(v.encoded, s.Name())
			}
		}
	}
}

// probe looks at a file in the encoding that it was counted in, since only then can its checksums match.
func (v *survey) probe(path string) (*source.Input, error) {
	encoding := v.Encoding
	if _, known := v.stored[path]; known {
		encoding = ""
	}
	if i := slices.IndexFunc(v.encoded, func(name string) bool { return strings.HasPrefix(path, name) }); i >= 0 {
		reading, _ := source.ParseReading(v.stored[v.encoded[i]]) // told when the source is described
		encoding = reading.Options.Encoding
	}
	return v.probeAs(path, encoding)
}

func (v *survey) probeAs(path, encoding string) (*source.Input, error) {
	v.mu.Lock()
	in := v.probes[[2]string{path, encoding}]
	v.mu.Unlock()
	if in != nil {
		return in, nil
	}
	in, err := source.Probe(path, encoding, v.Follow)
	if err == nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.probes[[2]string{path, encoding}] = in
	}
	return in, err
}

func (v *survey) probeAll(paths []string) (inputs []*source.Input) {
	found, failures := make([]*source.Input, len(paths)), make([]error, len(paths))
	inParallel(v.Workers, len(paths), func(i int) {
		// An archive that rotation is still writing must not count yet.
		if found[i], failures[i] = v.probe(paths[i]); failures[i] == nil && v.Follow && found[i].IsCompressed && v.stored[paths[i]] == "" {
			failures[i] = found[i].Measure()
		}
	})
	for i, in := range found {
		switch err := failures[i]; {
		case v.Follow && (errors.Is(err, fs.ErrNotExist) || errors.Is(err, io.ErrUnexpectedEOF) || err == nil && in.IsHalfCompressed()):
		case err != nil:
			v.refuse(paths[i], err)
		case v.ignores == nil || !v.ignores(in):
			inputs = append(inputs, in)
		}
	}
	return inputs
}

// inParallel shares n steps among some goroutines.
func inParallel(workers, n int, step func(i int)) {
	var next atomic.Int64
	var running sync.WaitGroup
	work := func() {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			step(i)
		}
	}
	for range min(workers, n) - 1 {
		running.Go(work)
	}
	work()
	running.Wait()
}

// register brings one job's list of sources up to date with the inputs. If
// another run changes the list first, it starts again from what that run left.
func (v *survey) register(ctx context.Context, t *target, sources []ledger.Source, inputs []*source.Input) ([]*lane, error) {
	for {
		verdicts, copies, err := v.judge(t, sources, inputs)
		if err != nil {
			return nil, err
		}
		update, wanted := v.updateFor(verdicts, sources, copies)
		_, expires := t.horizon()
		applied := true
		if !reflect.DeepEqual(update, codec.Update{}) || expires && !t.isNew {
			sources, applied, err = t.commit(ctx, v.bus, update, wanted)
		}
		if applied {
			return v.lanes(t, verdicts, sources), nil
		}
		if err == nil {
			sources, err = t.load(ctx, v.bus, codec.ReadSources)
		}
		if err != nil {
			return nil, err
		}
	}
}

// judge identifies the inputs, and settles how to read each.
func (v *survey) judge(t *target, sources []ledger.Source, inputs []*source.Input) ([]*verdict, map[ledger.ID]ledger.Range, error) {
	id := source.Identifier{Rules: source.Rules{Add: v.Add, Replace: v.replaces(), Follow: v.Follow}, Sources: sources, Probe: v.probe, Known: v.known}
	if own, found := v.continues[t]; found {
		if id.Continues = cmp.Or(named(sources, own.String())...); id.Continues == nil {
			return nil, nil, errForgotten
		}
	} else if v.Source != "" && v.surveys == 0 && len(inputs) == 1 {
		if id.Continues = cmp.Or(named(sources, v.Source)...); id.Continues == nil && !inputs[0].IsPiped() && !t.isNew {
			return nil, nil, fmt.Errorf("--source: job %s has no source %q: `query sources --job %[1]s` lists them", t.Name, v.Source)
		}
	} else if len(inputs) == 1 && inputs[0].IsPiped() {
		id.Sources = nil // a pipe with no name is new each time
	}
	matches, err := id.Identify(inputs)
	if err != nil {
		return nil, nil, err
	}
	verdicts := make([]*verdict, len(matches))
	inParallel(v.Workers, len(matches), func(i int) { verdicts[i] = v.describe(t, matches[i]) })
	return verdicts, id.Copies, nil
}

// updateFor returns the changes that verdicts call for, and the sources that they are about.
func (v *survey) updateFor(verdicts []*verdict, sources []ledger.Source, copies map[ledger.ID]ledger.Range) (update codec.Update, wanted []ledger.ID) {
	left := map[ledger.ID]ledger.Description{} // sources that no input holds
	for i := range sources {
		if shorter, found := copies[sources[i].ID]; found {
			d := sources[i].Description
			d.Copy = shorter
			left[d.ID] = d
		}
	}
	for _, verdict := range verdicts {
		if verdict.Err != nil {
			continue
		}
		if old := verdict.Displaced; old != nil && (v.replaces() || old.End() == 0) {
			update.Forget = append(update.Forget, old.ID)
		} else if old != nil {
			d, found := left[old.ID]
			if !found {
				d = old.Description
			}
			d.Gone, d.Open = true, d.Open && !v.Follow
			left[d.ID] = d
		}
		if verdict.ID == 0 {
			continue
		}
		switch wanted = append(wanted, verdict.ID); {
		case verdict.Source == nil:
			update.Add = append(update.Add, verdict.Description)
		case verdict.Source.ID != verdict.ID:
			update.Add, update.Forget = append(update.Add, verdict.Description), append(update.Forget, verdict.Source.ID)
		case !reflect.DeepEqual(verdict.Description, verdict.Source.Description):
			update.Describe = append(update.Describe, verdict.Description)
		}
	}
	update.Describe = slices.AppendSeq(update.Describe, maps.Values(left))
	return update, wanted
}

// lanes reports the verdicts, and returns a lane for each that has a source.
func (v *survey) lanes(t *target, verdicts []*verdict, sources []ledger.Source) (lanes []*lane) {
	stored := byID(sources)
	for _, verdict := range verdicts {
		if verdict.Err != nil {
			if !v.Follow || !errors.Is(verdict.Err, source.ErrChanged) {
				v.refuse(verdict.Input.Name, verdict.Err)
			}
			continue
		}
		for _, note := range verdict.notes {
			if t.report.note(verdict.Input.Name, note) && v.isLive {
				v.bus.Log().Info().Msg(verdict.Input.Name + ": " + note)
			}
		}
		if s := stored[verdict.ID]; s != nil {
			t.isFed = true
			l := &lane{target: t, input: verdict.Input, source: *s, reading: verdict.reading}
			l.feed = source.Feed{Plan: t.plan, Cutter: verdict.cutter, Newline: verdict.newline, From: verdict.reading.From}
			l.feed.Chunk = codec.Chunk{Job: t.ID, Source: s.ID, Definition: t.Definition, Dialect: string(verdict.reading.Dialect)}
			lanes = append(lanes, l)
		}
	}
	return lanes
}

func byID(sources []ledger.Source) map[ledger.ID]*ledger.Source {
	index := make(map[ledger.ID]*ledger.Source, len(sources))
	for i := range sources {
		index[sources[i].ID] = &sources[i]
	}
	return index
}
