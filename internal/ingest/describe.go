package ingest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"tally/internal/codec"
	"tally/internal/combine"
	"tally/internal/format"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A verdict is what a survey makes of one input for one job. Its description
// has no ID if there is nothing to count, and a new one if the source is new or
// has to be counted afresh.
type verdict struct {
	*source.Match
	ledger.Description
	reading source.Reading
	cutter  *format.Cutter
	newline byte
	notes   []string
}

// keptNames bounds a source's names, which daily rotation would add to for ever.
const keptNames = 4

func (v *survey) describe(t *target, match *source.Match) *verdict {
	d := &verdict{Match: match}
	switch {
	case match.Err != nil:
	case match.IsCopy:
		d.notes = []string{"a copy of what is counted under another name"}
	case match.Source == nil && match.Input.Length() == 0 && v.Follow:
	default:
		if d.Err = v.settleReading(t, d); d.Err == nil {
			d.cutter, d.newline, d.Err = d.reading.Cuts(t.plan)
		}
		if d.Err == nil {
			v.settleDescription(d)
		}
	}
	return d
}

var samples = sync.Pool{New: func() any { return new([format.SampleSize]byte) }}

// settleReading keeps a source's reading unless the user has set other options,
// or it was settled by so few lines that more could tell otherwise.
func (v *survey) settleReading(t *target, d *verdict) (err error) {
	old, firstName := d.Source, d.Input.Name
	if old != nil {
		if d.reading, err = source.ParseReading(old.Reading); err != nil {
			return err
		}
		d.Description, firstName = old.Description, old.Names[0]
	}
	stored := d.reading
	options := v.Options.Options.Over(stored.Options)
	if old != nil && options == stored.Options && (!stored.IsProvisional() || d.Input.Length() == int64(stored.Sampled)) {
		return nil
	}
	if !d.IsPiped() && options.Encoding != d.Input.Encoding {
		if d.Input, err = v.probeAs(d.Path, options.Encoding); err != nil {
			return err
		}
	}
	buffer := samples.Get().(*[format.SampleSize]byte) //nolint:forcetypeassert // the pool's own
	defer samples.Put(buffer)
	sample, err := d.Sample(buffer[:])
	if err != nil {
		return err
	}
	sample.Name, sample.IsLive = firstName, v.Follow && !d.IsRotated(firstName)
	// A live log must not be refused for what its next lines may put right.
	lenient := v.Follow && (old != nil || len(sample.Data) < format.SampleSize)
	reading, notes, err := source.Sniff(t.plan, sample, options)
	if err == nil && old == nil {
		err = tryFirstRecords(t, reading, sample, lenient)
	}
	switch {
	case lenient && errors.Is(err, format.ErrTooFewLines):
		if len(sample.Lines()) > 0 {
			d.notes = append(d.notes, "so far, "+err.Error())
		}
	case err != nil && lenient && old != nil && options == stored.Options:
		reading, notes = stored, old.Notes
		reading.Sampled = len(sample.Lines())
	case err != nil:
		return err
	}

	reading.From = stored.From
	if old == nil && v.FromEnd && !v.isLive {
		if err := d.Measure(); err != nil {
			return err
		}
		reading.From = d.Input.Length()
	}
	if d.reading = reading; old == nil || options.Encoding != stored.Options.Encoding || !bytes.Equal(reading.Dialect, stored.Dialect) {
		d.Description = ledger.Description{ID: ledger.NewID(), Names: d.Names, Kind: d.Kind, Gone: d.Gone}
		if d.notes = append(d.notes, notes...); old != nil && old.End() > 0 && !v.isLive {
			d.notes = append(d.notes, "counted afresh, since it is now read another way")
		}
	} else if v.isLive && reading.IsProvisional() && options == stored.Options {
		return nil // not worth a commit for each line
	}
	d.Reading, d.Notes = reading.String(), notes
	return nil
}

var trials = sync.Pool{New: func() any { return &combine.Combiner{} }}

// tryFirstRecords refuses a source if most of its first records are rejected.
func tryFirstRecords(t *target, reading source.Reading, sample source.Sample, lenient bool) error {
	const trialSize, tooFewToTell = 8 << 10, 10
	if t.plan.SplitsLinesAtSpace() {
		return nil
	}
	cutter, _, err := reading.Cuts(t.plan)
	if err != nil {
		return err
	}
	data := sample.Lines()
	combiner := trials.Get().(*combine.Combiner) //nolint:forcetypeassert // the pool's own
	defer trials.Put(combiner)
	// A few bad records at the very start do not condemn a file, so a failed trial is made again on the whole sample.
	for _, size := range []int{trialSize, len(data)} {
		first := data
		if size < len(data) || len(data) == format.SampleSize {
			first = data[:cutter.Cut(data[:size], 0)]
		}
		if len(first) == 0 {
			continue
		}
		if err := combiner.Add(&codec.Chunk{Definition: t.Definition, Dialect: string(reading.Dialect), Data: first}); err != nil {
			return err
		}
		result := combiner.Flush(1)
		if 2*result.Receipt.Rejected <= result.Receipt.Read() || lenient && result.Receipt.Read() < tooFewToTell {
			return nil
		}
		reject := result.Ranges[0].Rejects[0]
		err = fmt.Errorf("%d of its first %d records cannot be read by job %s (line %d: %s). Check the job, --format and --delimiter; --dry-run shows how records are read",
			result.Receipt.Rejected, result.Receipt.Read(), t.Name, reject.Line+1, reject.Reason)
	}
	return err
}

// settleDescription records where the source is now, and opens it if it is to be replayed.
func (v *survey) settleDescription(d *verdict) {
	in, isNew := d.Input, d.Source == nil || d.Source.ID != d.ID
	switch {
	case d.Source != nil && in.IsPiped():
	case in.IsPiped() && v.Source == "":
		d.Kind, d.Names = ledger.Pipe, []string{in.Name}
	case in.IsPiped():
		d.Kind, d.Names = ledger.Named, []string{in.Name}
	case !in.IsDetached || d.Source == nil:
		if d.Gone = false; d.Description.Name() != in.Name {
			if d.Names = append(slices.Clone(d.Names), in.Name); len(d.Names) > keptNames {
				d.Names = slices.Delete(d.Names, 1, 2)
			}
			if d.Source != nil && d.Kind == ledger.File {
				d.notes = append(d.notes, "the source that was "+d.Source.Name())
			}
		}
		d.Kind = ledger.File
	}
	d.Head = in.Head()
	if !isNew && source.IsUnchanged(in.Stamp, in.Path, d.Source) && d.Source.IsComplete() {
		return
	}
	if !in.IsPiped() && (!v.isLive || isNew || !in.Stamp.SameInode(d.Description.Stamp) || in.IsCompressed) {
		d.Description.Stamp, d.Description.Born, d.Description.Vouches = in.Stamp, in.Born, false
	}
	switch {
	case in.IsPiped() || v.Follow && !in.IsCompressed: // its end is not where counting will end
		d.Open, d.Description.Vouches = !v.isLive && (!v.Follow || !in.IsPiped()), false
	case in.Length() < 0:
		d.Open = true
	default:
		d.Open, d.Description.Length, d.Description.Vouches = false, in.Length(), in.Vouches
	}
}

// closeSources ends the replay of the sources that were opened without a length.
func (s *session) closeSources(ctx context.Context, tasks []*task) error {
	updates := map[*target]*codec.Update{}
	for _, task := range tasks {
		for _, l := range task.lanes {
			// A follower that meets rotation finds the rest under another name, or there is none.
			if !l.source.Open || l.isForgotten || task.isCutShort || task.err != nil && !(s.Follow && errors.Is(task.err, source.ErrChanged)) {
				continue
			}
			d := l.source.Description
			if d.Open = false; task.err == nil && l.feed.Ending == source.CountRest {
				d.Length, d.Vouches = task.length, task.input.Vouches && d.Stamp == task.input.Stamp
			}
			updates[l.target] = cmp.Or(updates[l.target], &codec.Update{})
			updates[l.target].Describe, l.source.Description = append(updates[l.target].Describe, d), d
		}
	}
	for t, update := range updates {
		if _, _, err := t.commit(ctx, s.bus, *update, nil); err != nil {
			return err
		}
	}
	return nil
}
