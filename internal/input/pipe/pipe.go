// Package pipe feeds a run from standard input or a FIFO, which can be read only once.
package pipe

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"time"

	"tally/internal/format/parse"
	"tally/internal/health"
	"tally/internal/ingest"
	"tally/internal/source"
)

// pipeSample is how much of a pipe may settle its dialect, where a file could be read to its end.
const pipeSample = 4 << 20

// cachedBytes is how far reading runs ahead of a pipe that is counted as it comes.
const cachedBytes = 2 << 20

// A pipe is counted in rounds. Its bytes cannot be read again, so those of a
// round are kept until the ledger has them, while the next round's come in. On the local
// route, most are counted between the rounds instead, and only their totals are kept.
type pipe struct {
	*ingest.Session
	name  string
	spool *source.Spool
	task  *ingest.Task
}

// open returns a pipe's bytes and its name. They must be read, and not spliced onward, though that is a little
// faster: a writer that uses vmsplice has only lent its pages, and fills them again once they have left its pipe.
func open(stopping context.Context, options *ingest.Options, path string) (raw io.ReadCloser, name string, err error) {
	if path == source.Stdin {
		widenPipe(options.Stdin)
		return io.NopCloser(options.Stdin), "stdin", nil
	}
	file, err := unlessStopped(stopping, func() (*os.File, error) { return os.Open(path) }) // a FIFO waits for its writer
	if err != nil {
		return nil, path, err
	}
	widenPipe(file)
	return file, path, nil
}

// Start reads the start of a pipe's text, or all of it if mustKeep says so of that start.
func Start(ctx context.Context, options *ingest.Options, path string, mustKeep func(head []byte) bool) (*source.Input, error) {
	raw, name, err := open(ctx, options, path)
	if err != nil {
		return nil, err
	}
	defer raw.Close()
	text, whole, err := keepContainer(name, source.NewPipe(raw, options.ReadAs.Encoding), mustKeep)
	if text == nil {
		return whole, err
	}
	start, err := io.ReadAll(io.LimitReader(text, parse.SampleSize))
	if err != nil {
		return nil, err
	}
	return source.Piped(name, bytes.NewReader(start), int64(len(start)))
}

// keepContainer returns either a pipe's text, or if that is a container all of it, kept in a temporary file.
func keepContainer(name string, text io.Reader, mustKeep func(head []byte) bool) (_ io.Reader, whole *source.Input, _ error) {
	head, err := io.ReadAll(io.LimitReader(text, parse.SampleSize))
	if err != nil {
		return io.MultiReader(bytes.NewReader(head), failing{err}), nil, nil //nolint:nilerr // what came before the fault still counts
	}
	text = io.MultiReader(bytes.NewReader(head), text)
	if !mustKeep(head) {
		return text, nil, nil
	}
	whole, err = source.CopyPipe(name, text)
	return nil, whole, err
}

// failing is a reader that only returns an error.
type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

// Count counts a pipe to its end, or until the session stops.
func Count(ctx context.Context, s *ingest.Session, path string) error {
	p := &pipe{Session: s}
	raw, name, err := open(s.Stopping, &s.Options, path)
	p.name = cmp.Or(s.Source, name)
	if err == nil {
		defer raw.Close()
		err = p.run(ctx, raw)
	} else {
		err = p.failed(err)
	}
	switch failure := (*source.Failure)(nil); {
	case !errors.As(err, &failure):
		return err
	case s.Stopping.Err() == nil || !errors.Is(err, context.Cause(s.Stopping)):
		s.Refuse(p.name, failure.Err)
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
	if !p.Follow {
		var whole *source.Input
		rest, err := unlessStopped(p.Stopping, func() (rest io.Reader, err error) {
			rest, whole, err = keepContainer(p.name, text, p.MustBeWhole)
			return rest, err
		})
		if err != nil {
			return p.failed(err)
		}
		if rest == nil {
			return p.countKept(ctx, whole)
		}
		text = rest
	}
	old, err := p.Continued(ctx)
	if err == nil && p.Follow {
		p.Health.Note(p.name, health.Input{})
		err = p.GoLive(ctx)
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
	ahead := window
	if p.streams() {
		ahead = cachedBytes
	}
	p.spool = source.NewSpool(io.NopCloser(text), ahead)
	defer p.spool.Close()
	return p.rounds(ctx, window)
}

func (p *pipe) countKept(ctx context.Context, whole *source.Input) error {
	findings, err := p.SurveyWholePipe(ctx, whole)
	if err != nil {
		return err
	}
	return p.CountFindings(ctx, findings)
}

func (p *pipe) rounds(ctx context.Context, window int64) error {
	for seen, ends := int64(0), false; !ends; {
		have, atEnd, failure := p.await(seen, window)
		if p.streams() && p.task != nil && !p.task.IsProvisional() && have >= seen+cachedBytes && !atEnd {
			if err := p.stream(ctx); err != nil {
				return err
			}
			have, atEnd, failure = p.spool.Extent(0) // the round takes what is left over
		}
		isStopping := p.Stopping.Err() != nil
		if isStopping && !p.Follow {
			return context.Cause(p.Stopping)
		}
		if have > seen || atEnd || p.task != nil && p.task.HoldsLines() {
			if err := p.roundWithRetries(ctx, have, atEnd); err != nil || p.task == nil && have > 0 {
				return err
			}
		}
		if p.Follow && have > seen {
			p.Health.Note(p.name, health.Input{LastLine: time.Now()})
		}
		if failure != nil {
			return p.failed(failure)
		}
		seen, ends = have, atEnd || isStopping
		if p.Follow {
			if err := p.AdoptJobChanges(ctx, p.KeepUp(ctx)); err != nil {
				return err
			}
		}
	}
	if p.task == nil {
		return nil
	}
	return p.CloseSources(ctx, []*ingest.Task{p.task})
}

// await waits until enough has come for the next round.
func (p *pipe) await(seen, window int64) (have int64, atEnd bool, err error) {
	switch {
	case p.Follow:
		return p.spool.Await(p.Stopping, seen+1, time.Second)
	case p.task == nil:
		return p.spool.Await(p.Stopping, pipeSample, 0)
	case p.streams() && !p.task.IsProvisional():
		window = cachedBytes
	}
	return p.spool.Await(p.Stopping, seen+window, time.Second)
}

// streams reports whether the pipe's bytes can be let go as soon as they are mapped.
func (p *pipe) streams() bool { return !p.Follow && p.MapsHere() }

// stream counts what comes within a second, as it comes, while it is still in the processor's cache.
func (p *pipe) stream(ctx context.Context) error {
	second, cancel := context.WithTimeout(p.Stopping, time.Second)
	defer cancel()
	if err := p.DeliverOnce(ctx, p.task, p.spool.Until(second)); err != nil {
		return err
	}
	return p.failed(p.task.Err)
}

// roundWithRetries has a follower make the round again whenever its jobs have changed meanwhile.
func (p *pipe) roundWithRetries(ctx context.Context, have int64, atEnd bool) error {
	for {
		err := p.round(ctx, have, atEnd)
		if err == nil || !p.Follow {
			return err
		}
		if err := p.AdoptJobChanges(ctx, err); err != nil {
			return err
		}
	}
}

// round counts the pipe's first bytes, as many as it has.
func (p *pipe) round(ctx context.Context, have int64, atEnd bool) error {
	if p.task != nil && p.task.IsStale() {
		if err := p.adopt(p.ContinueAfterRecount(ctx, p.task)); err != nil || p.task == nil {
			return err
		}
	}
	if p.task == nil || p.task.IsProvisional() {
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
	t.Offer(source.Window{Spool: p.spool, End: have}, have, atEnd)
	if err := p.Deliver(ctx, []*ingest.Task{t}); err != nil {
		return err
	}
	p.Progress.Done.Store(have)
	if !t.IsProvisional() {
		p.spool.Release(t.FirstUncounted())
	}
	return p.failed(t.Err)
}

// register makes or keeps the pipe's sources. It leaves no task if every job refuses the input.
func (p *pipe) register(ctx context.Context, in *source.Input) error {
	if p.task == nil {
		return p.adopt(p.SurveyPipe(ctx, in))
	}
	return p.adopt(p.Continue(ctx, p.task, in))
}

// adopt takes its task from what a survey returned.
func (p *pipe) adopt(findings *ingest.Findings, err error) error {
	if ingest.IsOutdated(err) {
		return p.failed(err)
	} else if err != nil {
		return err
	}
	for _, passed := range findings.Passed {
		if passed.Err != nil {
			p.Refuse(passed.Name, passed.Err)
		}
	}
	p.task = cmp.Or(findings.Tasks...)
	return nil
}

// unlessStopped returns the result of a call that may block on a pipe's writer. If stopping ends first, it abandons the call.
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
