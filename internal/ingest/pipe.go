package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/ledger"
	"tally/internal/source"
)

// pipeSample is how much of a pipe may settle its dialect, where a file could be read to its end.
const pipeSample = 4 << 20

// A pipe is counted in rounds. Its bytes cannot be read again, so those of a
// round are kept until the ledger has them, while the next round's come in.
type pipe struct {
	*session
	name  string
	spool *source.Spool
	task  *task
}

func (s *session) openPipe(path string) (raw io.ReadCloser, name string, err error) {
	if path == source.Stdin {
		widenPipe(s.Stdin)
		return io.NopCloser(s.Stdin), "stdin", nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, path, err
	}
	widenPipe(file)
	return file, path, nil
}

func (s *session) pipe(ctx context.Context, path string) error {
	raw, name, err := s.openPipe(path)
	if err != nil {
		s.refuse(name, err)
		return nil
	}
	defer raw.Close()
	p := &pipe{session: s, name: cmp.Or(s.Source, name)}
	err = p.run(ctx, raw)
	if failure := (*source.Failure)(nil); errors.As(err, &failure) {
		s.refuse(p.name, failure.Err)
		return nil
	}
	return err
}

// failed marks an error as the input's, and not the run's.
func (p *pipe) failed(err error) error {
	if err == nil {
		return nil
	}
	return &source.Failure{Name: p.name, Err: err}
}

func (p *pipe) run(ctx context.Context, raw io.Reader) error {
	text := source.NewPipe(raw, p.Encoding)
	known, discard, err := p.readKnownPart(ctx, text)
	defer discard()
	if err != nil {
		return err
	}
	if known != nil {
		again, _ := known.Text(nil) // a pipe's text is open already
		text = io.MultiReader(again, text)
	}
	window := int64(min(p.Memory/6, 64<<20))
	p.spool = source.NewSpool(io.NopCloser(text), window)
	defer p.spool.Close()
	if p.isLive = p.Follow; p.Follow {
		if err := p.keepUp(ctx); err != nil {
			return err
		}
		p.CaughtUp()
	}
	if known != nil {
		if err := p.register(ctx, known); err != nil || p.task == nil {
			return err
		}
	}
	return p.rounds(ctx, window)
}

func (p *pipe) rounds(ctx context.Context, window int64) error {
	for seen, ends := int64(0), false; !ends; {
		want, wait := seen+window, time.Second
		if p.Follow {
			want = seen + 1
		} else if p.task == nil {
			want, wait = pipeSample, 0
		}
		have, atEnd, failure := p.spool.Await(p.stopping, want, wait)
		isStopping := p.stopping.Err() != nil
		if isStopping && !p.Follow {
			return context.Cause(p.stopping)
		}
		if have > seen || atEnd || len(p.heldSince) > 0 {
			if err := p.round(ctx, have, atEnd); err != nil || p.task == nil && have > 0 {
				return err
			}
		}
		if seen, ends = have, atEnd || isStopping; failure != nil {
			return p.failed(failure)
		}
		if p.Follow {
			if err := p.keepUp(ctx); err != nil {
				return err
			}
		}
	}
	if p.task == nil {
		return nil
	}
	return p.closeSources(ctx, []*task{p.task})
}

func (p *pipe) round(ctx context.Context, have int64, atEnd bool) error {
	if p.task == nil || p.task.isProvisional() {
		start := make([]byte, min(have, pipeSample))
		if err := p.spool.Fill(start, 0); err != nil {
			return err
		}
		in, _ := source.Piped(p.name, bytes.NewReader(start), int64(len(start))) // memory cannot fail
		in.IsDetached = atEnd
		if err := p.register(ctx, in); err != nil || p.task == nil {
			return err
		}
	}
	t := p.task
	t.length, t.isLast, t.isInMemory = have, atEnd, true
	t.open = func() (source.Content, error) { return source.Window{Spool: p.spool, End: have}, nil }
	if err := p.deliver(ctx, []*task{t}); err != nil {
		return err
	}
	if p.Progress.Done.Store(have); !t.isProvisional() {
		p.spool.Release(t.firstUncounted())
	}
	return p.failed(t.err)
}

// register makes or keeps the pipe's sources. It leaves no task if every job refuses the input.
func (p *pipe) register(ctx context.Context, in *source.Input) error {
	tasks, _, err := p.survey(ctx, nil, []*source.Input{in}, func(v *survey) {
		if p.task != nil {
			v.continues, v.known = map[*target]ledger.ID{}, func(*source.Input, ledger.ID) bool { return true }
			for _, l := range p.task.lanes {
				v.continues[l.target] = l.source.ID
			}
		}
	})
	if errors.Is(err, errForgotten) {
		return p.failed(err)
	}
	p.task = cmp.Or(tasks...)
	return err
}

// readKnownPart keeps, in a temporary file, as much of a named pipe as its source has counted, so that the two can be compared.
func (p *pipe) readKnownPart(ctx context.Context, text io.Reader) (known *source.Input, discard func(), err error) {
	var old *ledger.Source
	for _, t := range p.targets {
		if p.Source == "" {
			break
		}
		sources, err := t.load(ctx, p.bus, codec.ReadSources)
		if err != nil {
			return nil, func() {}, err
		}
		if s := cmp.Or(named(sources, p.Source)...); s != nil && (old == nil || s.End() > old.End()) {
			old = s
		}
	}
	if old == nil {
		return nil, func() {}, nil
	}
	file, err := os.CreateTemp(p.DataDir, "pipe-")
	if err != nil {
		return nil, func() {}, err
	}
	_ = os.Remove(file.Name()) // where an open file can be, so that no crash leaves it
	discard = func() { _, _ = file.Close(), os.Remove(file.Name()) }
	var start bytes.Buffer
	length, err := io.CopyN(io.MultiWriter(file, &start), text, int64(len(old.Head.Start)))
	want := old.End()
	if start.String() != old.Head.Start { // it is other content, and a live pipe may never grow that long
		want = length
	}
	if !p.Follow {
		want = max(want, format.SampleSize)
	}
	if err == nil {
		var more int64
		more, err = io.CopyN(file, text, want-length)
		length += more
	}
	if err == nil || errors.Is(err, io.EOF) {
		known, err = source.Piped(p.name, file, length)
	}
	return known, discard, p.failed(err)
}
