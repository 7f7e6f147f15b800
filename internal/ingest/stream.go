package ingest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/dustin/go-humanize"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A StreamTask counts a user's stream in the jobs of a run. Its sequences do what offsets do for a file.
type StreamTask struct {
	session *Session
	stream  *bus.UserStream
	name    string
	lanes   []*streamLane

	dropped   map[*JobReport]int64 // messages that the run found gone
	forgotten map[ledger.ID]bool   // the jobs in which its source was forgotten
}

// A streamLane is one job's source in a StreamTask.
type streamLane struct {
	*pushTarget
	ledger ledger.Source // as last read
	// reading has the dialect of the messages of one line, unless its Format is empty.
	reading source.Reading
	sample  []byte // those that settled it in this run

	// The source is registered with its first messages, so that nothing is stored if they are refused.
	isNew  bool
	change codec.Update // of other sources, at that time
}

// A StreamRefusal says why a stream cannot be counted.
type StreamRefusal struct{ Cause error }

func (r StreamRefusal) Error() string { return r.Cause.Error() }
func (r StreamRefusal) Unwrap() error { return r.Cause }

func refuseStream(format string, arguments ...any) error {
	return StreamRefusal{fmt.Errorf(format, arguments...)}
}

// NewStreamTask returns a task that has yet to be surveyed.
func (s *Session) NewStreamTask(stream *bus.UserStream) *StreamTask {
	name := ledger.Selection{Name: stream.Name, Subject: stream.Subject}.String()
	return &StreamTask{session: s, stream: stream, name: name, dropped: map[*JobReport]int64{}, forgotten: map[ledger.ID]bool{}}
}

// Survey finds the stream's source in each job, or readies a new one.
func (t *StreamTask) Survey(ctx context.Context, state bus.StreamState) error {
	s := t.session
	t.lanes = nil
	for _, target := range s.targets {
		if err := target.load(ctx, s.bus); err != nil {
			return err
		}
		if t.forgotten[target.ID] {
			continue
		}
		c := newCatalog(ctx, s.bus, target)
		l, err := t.identify(ctx, c, state)
		if err = errors.Join(c.err, err); err != nil {
			return interruptIfOvertaken(err)
		}
		t.lanes = append(t.lanes, l)
	}
	return nil
}

// interruptIfOvertaken turns errOvertaken into bus.ErrInterrupted, on which the caller surveys the stream again.
func interruptIfOvertaken(err error) error {
	if errors.Is(err, errOvertaken) {
		return fmt.Errorf("%w: %w", bus.ErrInterrupted, err)
	}
	return err
}

func (t *StreamTask) identify(ctx context.Context, c *catalog, state bus.StreamState) (*streamLane, error) {
	s, selection := t.session, ledger.Selection{Name: t.stream.Name, Subject: t.stream.Subject, Created: state.Created}
	l := &streamLane{pushTarget: &pushTarget{target: c.target}, isNew: true}
	others := slices.DeleteFunc(slices.Clone(c.lookUp([]string{ledger.StreamKey(selection.Name)})), func(other ledger.Source) bool {
		return other.Stream.Name != selection.Name || !bus.SubjectsOverlap(other.Stream.Subject, selection.Subject)
	})
	if own := slices.IndexFunc(others, func(other ledger.Source) bool { return other.Stream == selection }); own >= 0 {
		err := t.resume(ctx, l, others[own], state)
		if errors.As(err, new(StreamRefusal)) && s.Replace && !s.isLive {
			l.change.Forget = []ledger.ID{others[own].ID}
			l.reading = source.Reading{}
		} else if err != nil {
			return nil, err
		}
	} else if err := t.settleOtherSources(l, others, state); err != nil {
		return nil, err
	}
	leaving := map[ledger.ID]bool{}
	for _, id := range l.change.Forget {
		leaving[id] = true
	}
	l.units = storedUnits(c, leaving)
	if l.isNew {
		l.ledger.Description = ledger.Description{ID: ledger.NewID(), Kind: ledger.Stream, Names: []string{t.name}, Stream: selection, Host: s.host}
		l.reading.Options = s.ReadAs
		if s.FromEnd && !s.isLive {
			l.reading.From = state.Last
		}
	}
	l.source, l.description = l.ledger.ID, l.ledger.Description
	l.description.Length = state.Last
	l.description.Gone = false
	l.description.Server = t.stream.PublicURLs()
	return l, nil
}

// resume makes a lane go on with a source, unless that would give wrong totals.
func (t *StreamTask) resume(ctx context.Context, l *streamLane, own ledger.Source, state bus.StreamState) (err error) {
	if l.reading, err = source.ParseReading(own.Reading); err != nil {
		return StreamRefusal{err}
	}
	if t.session.ReadAs.Over(l.reading.Options) != l.reading.Options {
		return refuseStream("job %s has read it with other options: leave them out, or give --replace to count afresh what the stream still has", l.Name)
	}
	if err := t.checkSequences(ctx, &own, state); errors.Is(err, ErrRolledBack) {
		return refuseStream("%w: give --replace to count afresh in job %s what the stream has now", err, l.Name)
	} else if err != nil {
		return err
	}
	l.ledger = own
	l.isNew = false
	return nil
}

// ErrRolledBack is a stream whose sequences no longer stand for the messages that were counted.
var ErrRolledBack = errors.New("it has lost messages that were counted and uses their sequences again, as after a restore or a power failure")

func (t *StreamTask) checkSequences(ctx context.Context, s *ledger.Source, state bus.StreamState) error {
	if state.Last < s.End() {
		return ErrRolledBack
	}
	if len(s.Counted) == 0 {
		return nil
	}
	stored, err := t.stream.TimeAt(ctx, s.End())
	if counted := s.Counted[len(s.Counted)-1].Context; stored != 0 && counted != 0 && stored != counted {
		return ErrRolledBack
	}
	return err
}

// settleOtherSources decides what a new source means for the job's others with the same stream name and an overlapping
// filter. They are replaced, or marked as gone, or the new source is refused because messages could count twice.
func (t *StreamTask) settleOtherSources(l *streamLane, others []ledger.Source, state bus.StreamState) error {
	s := t.session
	for _, other := range others {
		isSameStream := other.Stream.Created == state.Created
		hasOldMessages := state.Oldest != 0 && other.End() > 0 && state.Oldest < state.Created
		switch {
		case s.Replace && !s.isLive:
			l.change.Forget = append(l.change.Forget, other.ID)
		case s.Add:
		case isSameStream:
			return refuseStream("job %s has %s, which may have the same messages: give a --subject that does not overlap it, "+
				"--replace to take its counts out, or --add to count such messages twice", l.Name, other.Name())
		case hasOldMessages:
			return refuseStream("it is not the stream that job %s has counted as %s, but has messages from before it was made, as a mirror or a copy does: "+
				"give --replace to take the old counts out, or --add if the messages are other ones", l.Name, other.Name())
		case !other.Gone:
			gone := other.Description
			gone.Gone = true
			l.change.Describe = append(l.change.Describe, gone)
			t.session.note(l.target, t.name, "the stream has been made again, and is a new source")
		}
	}
	return nil
}

// FirstUncounted returns the sequence up to which no job needs the stream's messages.
func (t *StreamTask) FirstUncounted() int64 {
	first := int64(math.MaxInt64 - 1)
	for _, l := range t.lanes {
		first = min(first, max(l.ledger.Missing(math.MaxInt64)[0].Start, l.reading.From))
	}
	return first
}

// Deliver sends what the ledger lacks of a batch until it lacks nothing. Batches come in order, from FirstUncounted on.
func (t *StreamTask) Deliver(ctx context.Context, batch bus.StreamBatch) error {
	for _, l := range t.lanes {
		if err := t.settleReading(l, batch); err != nil {
			return err
		}
	}
	for _, l := range t.lanes {
		if err := t.register(ctx, l, batch); err != nil {
			return interruptIfOvertaken(err)
		}
	}
	return reconcile(func() (isDone, hasProgressed bool, err error) {
		if t.FirstUncounted() < batch.After {
			return false, false, fmt.Errorf("%w: the ledger lacks earlier messages", bus.ErrInterrupted)
		}
		parts := t.missingParts(batch)
		if len(parts) == 0 {
			return true, false, nil
		}
		indexes := sharedIndexes(len(parts))
		err = t.session.sender.each(ctx, int64(batch.Size*len(t.lanes)), func(ctx context.Context, w *worker) error {
			for i := range indexes {
				if err := parts[i].send(ctx, w, i < len(parts)-1); err != nil {
					return err
				}
			}
			return nil
		})
		if err == nil {
			hasProgressed, err = t.refresh(ctx)
		}
		return false, hasProgressed, err
	})
}

// register stores what has changed of a lane's source. A new one waits for its first messages, if the stream has any.
func (t *StreamTask) register(ctx context.Context, l *streamLane, batch bus.StreamBatch) error {
	if l.isNew && len(batch.Messages) == 0 && batch.End < l.description.Length {
		return nil
	}
	l.description.Reading = l.reading.String()
	l.description.HasUnits = len(l.reading.Dialect.Units) > 0
	update := l.change
	if l.isNew {
		update.Add = []ledger.Description{l.description}
	} else if !reflect.DeepEqual(l.description, l.ledger.Description) {
		update.Describe = []ledger.Description{l.description}
	}
	if len(update.Add)+len(update.Describe) > 0 {
		if err := l.commit(ctx, t.session.bus, update); err != nil {
			return err
		}
	}
	l.isNew = false
	l.isFed = true
	l.change = codec.Update{}
	l.ledger.Description = l.description
	l.report.meet(&l.ledger)
	return nil
}

// refresh reads the lanes' sources again. It reports whether any has changed, or the log is a new one.
func (t *StreamTask) refresh(ctx context.Context) (hasProgressed bool, err error) {
	s := t.session
	for _, l := range t.lanes {
		if l.isNew {
			continue
		}
		answer, err := gather.Ledger(ctx, s.bus, l.sourcesRead([]ledger.ID{l.source}))
		if err == nil {
			err = l.update(answer)
		}
		if err != nil {
			return false, err
		}
		if len(answer.Sources) == 0 {
			return false, t.forget(l)
		}
		now := answer.Sources[0]
		hasProgressed = hasProgressed || answer.At.Stream != s.log || !slices.Equal(now.Missing(math.MaxInt64), l.ledger.Missing(math.MaxInt64))
		s.log = answer.At.Stream
		if dropped := now.Dropped() - l.ledger.Dropped(); dropped > 0 {
			t.dropped[l.report] += dropped
			if s.isLive {
				s.Log().Warn().Msgf("%s, job %s: %s", t.name, l.Name, t.describeDropped(dropped))
			}
		}
		l.report.add(&l.ledger, &now)
		l.ledger = now
		l.reading, _ = source.ParseReading(l.description.Reading) // our own, which may have gained units
	}
	return hasProgressed, nil
}

// forget goes on without a lane whose source is gone, if the run follows and has others.
func (t *StreamTask) forget(l *streamLane) error {
	if !t.session.Follow || len(t.lanes) == 1 {
		return StreamRefusal{errForgotten}
	}
	t.session.Log().Warn().Msgf("%s was forgotten in job %s, so this run counts no more of it", t.name, l.Name)
	t.forgotten[l.ID] = true
	t.lanes = slices.DeleteFunc(t.lanes, func(other *streamLane) bool { return other == l })
	return nil
}

// Conclude completes the report of the run.
func (t *StreamTask) Conclude() {
	for report, dropped := range t.dropped {
		report.Notes = append(report.Notes, &Note{Source: t.name, Text: t.describeDropped(dropped)})
	}
}

func (t *StreamTask) describeDropped(count int64) string {
	text := "the stream dropped " + humanize.Comma(count) + " of its messages before they were read"
	if t.stream.Subject != "" {
		text += ", which may have had any subject"
	}
	return text
}
