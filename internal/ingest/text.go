package ingest

import (
	"cmp"
	"errors"
	"io"
	"time"

	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A text is an input as an identity.Text.
type text struct {
	in    *source.Input
	open  OpenFiles // or nil
	whole *ledger.Range
	isCut bool
	err   error // the first failure other than being cut short
}

// fileOf returns an input as identity sees it.
func (v *survey) fileOf(in *source.Input) *identity.File {
	return &identity.File{
		Name: in.Name, Path: cmp.Or(in.Path, in.Name), Stamp: in.Stamp, Born: in.Born, Head: in.LedgerHead(),
		Idle:         v.now.Sub(time.Unix(0, max(in.Stamp.Modified, in.Stamp.Changed))),
		Age:          v.now.Sub(time.Unix(0, cmp.Or(in.Born, in.Stamp.Modified))),
		IsCompressed: in.IsCompressed, IsPiped: in.IsPiped(), IsChat: in.IsChat(),
		Text: &text{in: in, open: v.open},
	}
}

func textOf(f *identity.File) *text { return f.Text.(*text) }

func (t *text) check(err error) {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		t.isCut = true
	} else if t.err == nil {
		t.err = err
	}
}

func (t *text) Length() int64 {
	if !t.isCut && t.err == nil {
		t.check(t.in.Measure())
	}
	return t.in.Length()
}

func (t *text) Whole() ledger.Range {
	if t.whole == nil {
		whole, err := t.in.Whole()
		t.check(err)
		t.whole = &whole
	}
	return *t.whole
}

// HasRanges reports whether the text has the counted ranges. If it has them only with what
// was appended after the probe, that probe is too old to compare, and the text fails with ErrChanged.
func (t *text) HasRanges(ranges ledger.Ranges) bool {
	has, err := t.in.HasRanges(ranges)
	if err == nil && !has && 0 <= t.in.Length() && t.in.Length() < ranges[len(ranges)-1].End {
		var later *source.Input
		if later, err = t.in.Again(); err == nil && later.Stamp.Size > t.in.Stamp.Size {
			if hasNow, _ := later.HasRanges(ranges); hasNow { // a fault is met again when the input is read
				err = source.ErrChanged
			}
		}
	}
	t.check(err)
	return has
}

func (t *text) OffsetAfter(want []byte) int64 {
	offset, err := t.in.OffsetAfter(want)
	t.check(err)
	return offset
}

func (t *text) HasOnlyGrown(id ledger.ID) bool {
	return t.open != nil && t.open.HasOnlyGrown(t.in, id)
}

func (t *text) EndingOf(s *ledger.Source) identity.Ending {
	if t.open == nil {
		return identity.Ending{}
	}
	ending, err := t.open.EndingOf(s, t.in)
	t.check(err)
	return ending
}
