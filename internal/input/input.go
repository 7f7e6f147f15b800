// Package input turns a command's arguments into a run of ingest. Each kind of
// input has a package below this one, which feeds the run's session.
package input

import (
	"context"
	"errors"
	"fmt"
	"time"

	"tally/internal/bus"
	"tally/internal/format/parse"
	"tally/internal/ingest"
	"tally/internal/input/file"
	"tally/internal/input/pipe"
	"tally/internal/input/stream"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/source"
)

// Run counts the inputs. When it returns no error, everything in the report is durable.
// A follower runs until ctx ends, and then finishes what it has read.
func Run(ctx context.Context, b *bus.Bus, options ingest.Options) (*ingest.Report, error) {
	report, err := ingest.Run(ctx, b, options, feed)
	if errors.Is(err, job.ErrNoKey) && len(options.Jobs) == 1 && options.Stream.Name == "" {
		found := make(chan []string, 1)
		go func() { found <- fieldNames(ctx, b, options) }()
		select {
		case names := <-found:
			if len(names) > 0 {
				return nil, fmt.Errorf("%w. The fields are %s", err, lex.List(names))
			}
		case <-time.After(3 * time.Second): // a pipe may stay silent
		}
	}
	return report, err
}

// fieldNames lists the fields of the first input. It makes a dry run with a key that no input has, whose error names them.
func fieldNames(ctx context.Context, b *bus.Bus, options ingest.Options) []string {
	definition := options.Jobs[0]
	definition.Key = job.List{parse.AbsentField}
	options.Jobs, options.Inputs = []job.Definition{definition}, options.Inputs[:min(len(options.Inputs), 1)]
	_, refused, err := DryRun(ctx, b, options)
	if len(refused) > 0 {
		err = refused[0]
	}
	if missing := (*parse.NoFieldError)(nil); errors.As(err, &missing) {
		return missing.Known
	}
	return nil
}

func feed(ctx context.Context, s *ingest.Session) error {
	if s.Stream.Name != "" {
		return stream.Count(ctx, s)
	}
	found := source.Find(s.Inputs, s.DataDir)
	switch count := len(found.Files) + len(found.Pipes); {
	case s.Source != "" && count > 1:
		return job.Mistakef("--source names one input, and there are %d", count)
	case s.Follow && len(found.Pipes) > 0 && len(s.Inputs) > 1:
		return job.Mistakef("--follow takes files or one pipe: run another ingest for each pipe")
	case s.Follow && len(found.Pipes) == 0:
		return file.Follow(ctx, s)
	}
	if err := file.Replay(ctx, s, found); err != nil {
		return err
	}
	for _, path := range found.Pipes {
		if err := pipe.Count(ctx, s, path); err != nil {
			return err
		}
	}
	return nil
}

// previewedInputs bounds a dry run.
const previewedInputs = 10

// DryRun shows how the first inputs would be read. It stores nothing.
func DryRun(ctx context.Context, b *bus.Bus, options ingest.Options) (previews []ingest.Preview, refused []*source.Failure, err error) {
	previewer, err := ingest.NewPreviewer(ctx, b, options)
	if err != nil {
		return nil, nil, err
	}
	if options.Stream.Name != "" {
		start, err := stream.Start(ctx, &options, *b.Logger())
		if err == nil {
			previews, err = previewer.PreviewStream(start)
		}
		if err != nil {
			refused = append(refused, &source.Failure{Name: "stream:" + options.Stream.Name, Err: err})
		}
		return previews, refused, nil
	}
	found := source.Find(options.Inputs, options.DataDir)
	refused = found.Failures
	show := func(name, part string, in *source.Input, err error) {
		if err == nil {
			var more []ingest.Preview
			more, err = previewer.Preview(in, part)
			previews = append(previews, more...)
		}
		if err != nil {
			refused = append(refused, &source.Failure{Name: name, Err: err})
		}
	}
	pipes := found.Pipes[:min(len(found.Pipes), previewedInputs)]
	for _, path := range pipes {
		in, err := pipe.Start(ctx, &options, path, previewer.MustBeWhole)
		show(path, "", in, err)
	}
	for _, one := range found.Files[:min(len(found.Files), previewedInputs-len(pipes))] {
		in, err := source.Probe(one, options.ReadAs.Encoding)
		show(one.Name, one.Part, in, err)
	}
	return previews, refused, nil
}
