package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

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
	file, err := unlessStopped(s.stopping, func() (*os.File, error) { return os.Open(path) }) // a FIFO waits for its writer
	if err != nil {
		return nil, path, err
	}
	widenPipe(file)
	return file, path, nil
}

func (s *session) pipe(ctx context.Context, path string) error {
	p := &pipe{session: s}
	raw, name, err := s.openPipe(path)
	if p.name = cmp.Or(s.Source, name); err == nil {
		defer raw.Close()
		err = p.run(ctx, raw)
	} else {
		err = p.failed(err)
	}
	switch failure := (*source.Failure)(nil); {
	case !errors.As(err, &failure):
		return err
	case s.stopping.Err() == nil || !errors.Is(err, context.Cause(s.stopping)):
		s.refuse(p.name, failure.Err)
	case !s.Follow:
		return failure.Err
	}
	return nil
}

// failed marks an error as the input's, and not the run's.
func (p *pipe) failed(err error) error {
	if err == nil {
		return nil
	}
	return &source.Failure{Name: p.name, Err: err}
}

func (p *pipe) run(ctx context.Context, raw io.Reader) error {
	text := source.NewPipe(raw, p.ReadAs.Encoding)
	old, err := p.longestKnown(ctx)
	if err == nil && p.Follow {
		p.isLive, err = true, p.keepUp(ctx)
		p.CaughtUp()
	}
	if err != nil {
		return err
	}
	if old != nil {
		known, discard, err := p.resume(ctx, text, old)
		defer discard()
		if err != nil || p.task == nil {
			return err
		}
		text = io.MultiReader(known, text)
	}
	window := int64(min(p.Memory/6, 64<<20))
	p.spool = source.NewSpool(io.NopCloser(text), window)
	defer p.spool.Close()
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
	t.length, t.isLast, t.mustFinish = have, atEnd, true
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
	v := p.newSurvey()
	if p.task != nil {
		v.continues = map[*target]ledger.ID{}
		for _, l := range p.task.lanes {
			v.continues[l.target] = l.source.ID
		}
	}
	tasks, err := v.run(ctx, func() []*source.Input { return []*source.Input{in} })
	if errors.Is(err, errForgotten) {
		return p.failed(err)
	}
	p.task = cmp.Or(tasks...)
	return err
}

// unlessStopped returns what a call that waits for a pipe's writer does, or leaves it behind when stopping ends.
func unlessStopped[T any](stopping context.Context, call func() (T, error)) (none T, _ error) {
	var result T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = call()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-stopping.Done():
		return none, context.Cause(stopping)
	}
}
