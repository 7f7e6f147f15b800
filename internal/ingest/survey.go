package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"tally/internal/chunk"
	"tally/internal/codec"
	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A survey finds out, for every job, which source each input is, and registers those that are new.
type survey struct {
	*session
	// followed holds the files that a follower has open, by source.
	followed map[ledger.ID]*source.Growth
	// continues holds, by job, the source that the one input is.
	continues map[*target]ledger.ID
	// named is the input that --source names, for the job at hand.
	named *identity.Match

	stored map[string]string // each known name's reading
	// encoded lists the names that have an encoding, which their rotations share.
	encoded []string

	mu     sync.Mutex
	probes map[[2]string]*source.Input // by path and encoding
}

func (s *session) newSurvey() *survey {
	return &survey{session: s, stored: map[string]string{}, probes: map[[2]string]*source.Input{}}
}

// run returns a task for each input with something in some job. It looks at
// the inputs only after the ledger, which is thus never ahead of them.
func (v *survey) run(ctx context.Context, look func() []*source.Input) (tasks []*task, err error) {
	ledgers := make([][]ledger.Source, len(v.targets))
	for i, t := range v.targets {
		if ledgers[i], err = t.load(ctx, v.bus, codec.ReadSources); err != nil {
			return nil, err
		}
		v.learnEncodings(ledgers[i])
	}
	inputs := look()
	byInput := map[*source.Input]*task{}
	for i, t := range v.targets {
		lanes, err := v.register(ctx, t, ledgers[i], inputs)
		if err != nil {
			return nil, err
		}
		for _, l := range lanes {
			if byInput[l.input] == nil {
				byInput[l.input] = v.newTask(l.input)
				tasks = append(tasks, byInput[l.input])
			}
			byInput[l.input].lanes = append(byInput[l.input].lanes, l)
		}
	}
	v.surveys++
	return tasks, nil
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
	encoding := v.ReadAs.Encoding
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
		found[i], failures[i] = v.probe(paths[i])
	})
	for i, in := range found {
		// A follower meets names that have moved on, and archives that are still being written.
		if err := failures[i]; err == nil {
			inputs = append(inputs, in)
		} else if !v.Follow || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, io.ErrUnexpectedEOF) {
			v.refuse(paths[i], err)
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
		if v.followed != nil {
			sources = t.recalled.recall(sources, v.sayForgotten(t))
		}
		verdicts, copies, err := v.judge(t, sources, inputs)
		if err != nil {
			return nil, err
		}
		update, wanted := v.updateFor(verdicts, sources, copies)
		update, recalled := t.recalled.split(update)
		_, expires := t.horizon()
		applied := true
		if !reflect.DeepEqual(update, codec.Update{}) || expires && !t.isNew {
			sources, applied, err = t.commit(ctx, v.bus, update, wanted)
		}
		if applied {
			t.recalled.apply(recalled, sources)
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
	matches, copies, err := v.identify(t, sources, inputs)
	if err != nil {
		return nil, nil, err
	}
	verdicts := make([]*verdict, len(matches))
	inParallel(v.Workers, len(matches), func(i int) { verdicts[i] = v.describe(t, matches[i]) })
	v.liftUnseen(t, verdicts)
	for _, verdict := range verdicts {
		if errors.Is(verdict.Err, source.ErrChanged) {
			return nil, nil, &source.Failure{Name: verdict.Input.Name, Err: verdict.Err}
		}
	}
	return verdicts, copies, nil
}

func (v *survey) identify(t *target, sources []ledger.Source, inputs []*source.Input) ([]*identity.Match, map[ledger.ID]ledger.Range, error) {
	id := identity.Identifier{Sources: sources, Probe: v.probe, Followed: v.followed}
	id.Rules = identity.Rules{Add: v.Add, Replace: v.replaces(), Follow: v.Follow, IsLive: v.isLive}
	isPipe := len(inputs) == 1 && inputs[0].IsPiped()
	switch own, isKnown := v.continues[t]; {
	case isKnown && byID(sources)[own] == nil:
		return nil, nil, errForgotten
	case isKnown:
		return []*identity.Match{{Input: inputs[0], Source: byID(sources)[own]}}, nil, nil
	case v.names(inputs):
		// A name that is new is given to the input, unless it looks like a mistyped path.
		if id.Continues = continued(sources, v.Source); id.Continues == nil && !isPipe && !t.isNew && isOtherPath(v.Source, inputs[0].Path) {
			return nil, nil, fmt.Errorf("--source: job %s has no source %q: `query sources --job %[1]s` lists them", t.Name, v.Source)
		}
	case isPipe:
		id.Sources = nil // a pipe with no name is new each time
	}
	matches, err := id.Identify(inputs)
	if err == nil && v.names(inputs) && matches[0].Input == inputs[0] {
		v.named = matches[0]
	}
	return matches, id.Copies, err
}

// names reports whether --source applies. Under --follow, what comes later is rotation.
func (v *survey) names(inputs []*source.Input) bool {
	return v.Source != "" && len(inputs) == 1 && (v.surveys == 0 || inputs[0].IsPiped())
}

// updateFor returns the changes that verdicts call for, and the sources that they are about.
func (v *survey) updateFor(verdicts []*verdict, sources []ledger.Source, copies map[ledger.ID]ledger.Range) (update codec.Update, wanted []ledger.ID) {
	stored, described := byID(sources), map[ledger.ID]ledger.Description{}
	for _, verdict := range verdicts {
		if verdict.Err != nil {
			continue
		}
		if old := verdict.Displaced; verdict.Replaces {
			update.Forget = append(update.Forget, old.ID)
		} else if old != nil {
			d := old.Description
			d.Gone, d.Open = true, d.Open && !v.Follow
			described[d.ID] = d
		}
		if verdict.ID == 0 {
			continue
		}
		if wanted = append(wanted, verdict.ID); stored[verdict.ID] != nil {
			described[verdict.ID] = verdict.Description
		} else if update.Add = append(update.Add, verdict.Description); verdict.Source != nil {
			update.Forget = append(update.Forget, verdict.Source.ID)
		}
	}
	for id, copied := range copies {
		d, isDescribed := described[id]
		if !isDescribed {
			d = stored[id].Description
		}
		d.Copy = copied
		described[id] = d
	}
	for id, d := range described {
		if !reflect.DeepEqual(d, stored[id].Description) {
			update.Describe = append(update.Describe, d)
		}
	}
	return update, wanted
}

// lanes reports the verdicts, and returns a lane for each that has a source.
func (v *survey) lanes(t *target, verdicts []*verdict, sources []ledger.Source) (lanes []*lane) {
	stored := byID(sources)
	for _, verdict := range verdicts {
		if verdict.Err != nil {
			v.refuse(verdict.Input.Name, verdict.Err)
			continue
		}
		for _, note := range verdict.notes {
			if t.report.note(verdict.Input.Name, note) && v.isLive {
				v.bus.Log().Info().Msg(verdict.Input.Name + ": " + note)
			}
		}
		l := &lane{target: t, input: verdict.Input, reading: verdict.reading, isForgotten: t.recalled.isForgotten(verdict.ID)}
		if verdict.Source != nil {
			l.former = verdict.Source.ID
		}
		if s := stored[verdict.ID]; l.isForgotten {
			l.source.Description, lanes = verdict.Description, append(lanes, l)
		} else if s != nil {
			t.isFed, l.source = true, *s
			l.feed = chunk.Feed{Plan: t.plan, Cutter: verdict.cutter, From: verdict.reading.From}
			l.feed.Chunk = codec.Chunk{Job: t.ID, Source: s.ID, Definition: t.Definition, Dialect: verdict.reading.Dialect.JSON()}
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
