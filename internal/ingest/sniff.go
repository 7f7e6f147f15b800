package ingest

import (
	"errors"
	"slices"
	"time"

	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/parallel"
	"tally/internal/source"
)

// settleReading decides how to decode and parse a source. It keeps the stored reading, and sniffs again only if:
//
//   - the user has given other options;
//   - the reading was inferred from too few lines, and there are more now;
//   - the source has new doubts, has shrunk, or turns out to be what was left of a trimmed log;
//   - its new lines may be totals, or fall in another month.
//
// If the new reading would read the counted lines differently, the source is counted afresh.
func (v *survey) settleReading(t *target, d *draft) (err error) {
	old := d.Source
	if old != nil {
		if d.reading, err = source.ParseReading(old.Reading); err != nil {
			return err
		}
	}
	stored := d.reading
	options := v.ReadAs.Over(stored.Options)
	isAsBefore := old != nil && options == stored.Options
	// A source never gets shorter, so a file that lost bytes which were not counted yet becomes a new one.
	hasShrunk := old != nil && !d.IsPiped() && 0 <= d.Input.Length() && d.Input.Length() < old.Length
	hasDoubts := old != nil && hasNewDoubts(d.Input, old)
	isTrimmed := d.found.From > stored.From
	isSettled := isAsBefore && !hasDoubts && !hasShrunk && !isTrimmed && (!stored.IsProvisional() || d.Input.Length() == int64(stored.Sampled))
	if d.found.Copy.End > 0 || isSettled && !mayHaveGainedTotals(d) && !hasGainedMonths(t, d) {
		return nil
	}
	in, isOtherText, err := v.look.ApplyOptions(d.Input, source.Use{Plan: t.plan, Options: options, IsLive: v.Follow})
	if err != nil {
		return err
	}
	if in != d.Input {
		d.Input = in
		d.found.Head = in.LedgerHead()
	}
	notes, err := v.sniff(t, d, options)
	if err != nil {
		return err
	}
	d.reading.From = max(stored.From, d.found.From)
	if isTrimmed {
		d.notes = append(d.notes, "it has lost its first lines, and those that it kept are counted already")
	}
	if old == nil && v.FromEnd && !v.isLive && !d.found.IsSuccessor {
		if err := d.Measure(); err != nil {
			return err
		}
		d.reading.From = d.Input.Length()
	}
	isReadAnew := old != nil && (isOtherText || options.Encoding != stored.Options.Encoding || !d.reading.Dialect.Continues(stored.Dialect))
	isReadAnew = isReadAnew || hasDoubts && d.reading.Dialect.JSON() != stored.Dialect.JSON()
	if old == nil || hasShrunk || isTrimmed || isReadAnew {
		d.renew()
		d.settlesDoubts = hasDoubts
		d.notes = append(d.notes, notes...)
		if isReadAnew && old.End() > 0 && !v.isLive && !hasDoubts {
			d.notes = append(d.notes, "counted afresh, since it is now read another way")
		}
	} else if v.isLive && isAsBefore && (d.reading.IsProvisional() || isSettled) {
		return nil // not worth a commit for each line
	} else {
		d.reading.Doubts = countDoubts(old)
	}
	d.Reading = d.reading.String()
	d.Notes = notes
	d.HasUnits = len(d.reading.Dialect.Units) > 0
	return nil
}

// mayHaveGainedTotals reports whether a table has grown, and now has the label of a row of totals at its foot.
func mayHaveGainedTotals(d *draft) bool {
	if d.reading.Dialect.Width < 2 || d.IsPiped() || d.Input.Length() <= d.Source.End() {
		return false
	}
	buffer := samples.Get()
	defer samples.Put(buffer)
	sample, err := d.Sample(buffer) // an error comes again when the file is counted
	return err == nil && format.MayEndInTotals(sample.End)
}

// hasGainedMonths reports whether a log whose stamps have no year has grown in another month than it was sniffed in.
func hasGainedMonths(t *target, d *draft) bool {
	_, isOther := d.reading.Dialect.MoveOn(time.Unix(0, d.Input.Stamp.Modified), t.plan.Calendar.Zone)
	return isOther && !d.IsPiped() && d.Input.Length() > d.Source.End()
}

var samples parallel.Pool[source.SampleBuffer]

// sniff sets the draft's reading from the input's first lines, and returns what it inferred.
func (v *survey) sniff(t *target, d *draft, options source.Options) (notes []string, err error) {
	buffer := samples.Get()
	defer samples.Put(buffer)
	sample, err := d.Sample(buffer)
	if err != nil {
		return nil, err
	}
	old := d.Source
	if old != nil || d.former != nil {
		sample.Name = d.Names[0]
	}
	if old != nil {
		sample.Before = d.reading.Dialect
	}
	sample.HasDoubts = d.reading.HasHadDoubts || old != nil && countDoubts(old) > 0
	sample.File = d.File()
	sample.Host = d.Host
	isFollowed := d.former != nil && wasFollowed(d.former.Source)
	sample.IsLive = (v.Follow || isFollowed) && !isRotated(d.Input, sample.Name)
	sample.IsJobProven = t.isProven
	// A live log must not be refused for what its next lines may put right.
	lenient := v.Follow && (old != nil || len(sample.Data) < parse.SampleSize)
	lenient = lenient || isFollowed && len(sample.Data) < parse.SampleSize && (sample.IsJobProven || d.former.Total().Counted == 0)
	reading, notes, err := source.Sniff(t.plan, sample, options)
	if err == nil && old == nil {
		if d.dialect, err = v.dialectOf(t, reading.Dialect); err == nil {
			err = d.dialect.try(t, reading, sample, lenient)
		}
	}
	switch {
	case lenient && errors.Is(err, parse.ErrTooFewLines):
		if len(sample.Lines()) > 0 {
			d.notes = append(d.notes, "so far, "+err.Error())
		}
	case err != nil && lenient && old != nil && options == d.reading.Options && !errors.As(err, new(*parse.UnseenError)):
		reading = d.reading
		notes = old.Notes
		reading.Sampled = len(sample.Lines())
	case err != nil:
		return nil, err
	}
	d.reading = reading
	return notes, nil
}

// retryUnseen tries again the inputs that were refused because none of their records has some field or value.
// That check is there to catch typing errors in a new job. If another input has passed it, the job has none.
func (v *survey) retryUnseen(t *target, drafts []*draft) {
	if !slices.ContainsFunc(drafts, func(d *draft) bool { return d.err == nil && d.reading.Sampled > 0 }) {
		return
	}
	t.isProven = true
	for _, d := range drafts {
		if unseen := (*parse.UnseenError)(nil); errors.As(d.err, &unseen) {
			*d = draft{Input: d.Input, found: d.found, Source: d.Source, isContinued: d.isContinued, alias: d.alias, former: d.former, newID: d.newID}
			v.describe(t, d)
		}
	}
}

// A dialect is what all sources of a job that are parsed alike can share.
type dialect struct {
	json   string
	cutter *parse.Cutter
}

type dialectKey struct {
	target *target
	json   string
}

func newDialect(t *target, d parse.Dialect) (*dialect, error) {
	cutter, err := format.NewCutter(t.plan, d)
	return &dialect{d.JSON(), cutter}, err
}

// dialectOf is newDialect, once for each dialect in a survey.
func (v *survey) dialectOf(t *target, d parse.Dialect) (*dialect, error) {
	key := dialectKey{t, d.JSON()}
	if known, isKnown := v.dialects.Load(key); isKnown {
		return known.(*dialect), nil // as stored below
	}
	made, err := newDialect(t, d)
	if err == nil {
		v.dialects.Store(key, made)
	}
	return made, err
}
