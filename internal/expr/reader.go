package expr

import (
	"bytes"
	"errors"
	"fmt"
	"time"

	"tally/internal/decimal"
	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/scan"
	"tally/internal/stamp"
)

// A reader reads the text that one node gives as numbers, times or durations, and reports its faults.
type reader struct {
	ev         *Evaluator
	of         *node
	notation   number.Notation
	stamps     StampReader
	takesClock bool
	scratch    [16]byte
}

func (ev *Evaluator) newReader(of *node) *reader {
	r := &reader{ev: ev, of: of}
	if ev.reading.NewStamps != nil {
		r.stamps = ev.reading.NewStamps()
	} else {
		r.stamps = stamp.NewReader(ev.zone, "", "")
	}
	for n := range of.all() {
		if n.op == opField && ev.reading.Notation != nil {
			r.notation = ev.reading.Notation(n.field)
			break
		}
	}
	if !of.isField() { // a piece of a field has the source's decimal mark, but a currency of its own
		r.notation.OneUnit = false
	}
	return r
}

func (r *reader) read(kind Kind, row uint32, text []byte) (value decimal.Number, known bool) {
	if kind == Number {
		value, known, err := r.notation.Read(text)
		if err != nil {
			r.faultNumber(row, bytes.TrimSpace(text), err)
		}
		return value, known
	}
	if text = bytes.TrimSpace(text); number.IsMissing(text) {
		return value, false
	}
	var err error
	if kind == Time {
		value, err = r.time(text)
	} else {
		value, err = readDuration(text)
	}
	if err != nil {
		r.ev.fault(r.of, row, fmt.Errorf("%s %w", lex.Quote(text), err), errors.Is(err, stamp.ErrAmbiguous))
	}
	return value, err == nil
}

// faultNumber reports trimmed text that could not be read as a number.
func (r *reader) faultNumber(row uint32, text []byte, err error) {
	if _, notDuration := readDuration(text); notDuration == nil {
		err = fmt.Errorf("%w: for a duration, divide by a unit, as in %s/1s", err, r.ev.written(r.of))
	}
	r.ev.fault(r.of, row, err, number.Is(text))
}

// readAny reads trimmed text as whatever it spells. That is Text if it is none of the other kinds.
func (r *reader) readAny(row uint32, text []byte) (decimal.Number, Kind) {
	if whole, isWhole := scan.Digits(text); isWhole {
		return decimal.Int(whole), Number
	}
	if !hasDigit(text) {
		return decimal.Number{}, Text
	}
	kind := Time
	if number.Is(text) {
		kind = Number
	} else if _, err := r.time(text); err != nil && !errors.Is(err, stamp.ErrAmbiguous) {
		if seconds, err := readDuration(text); err == nil {
			return seconds, Duration
		}
		return decimal.Number{}, Text
	}
	value, known := r.read(kind, row, text)
	if !known {
		return value, Text
	}
	return value, kind
}

func (r *reader) time(text []byte) (decimal.Number, error) {
	const month, shortestEpoch = len("2006-01"), 9
	if unix, isClock := r.clock(text); isClock {
		return decimal.Int(unix), nil
	}
	if len(text) == month && text[4] == '-' { // as the function month gives it
		text = append(append(r.scratch[:0], text...), "-01"...)
	}
	unix, err := r.stamps.Read(text)
	// A short number is a year, a count or a spreadsheet's day, and no moment of the early 1970s.
	if len(text) < shortestEpoch && number.Is(text) && string(decimal.Int(unix).AppendText(r.scratch[:0])) == string(text) {
		err = stamp.ErrSyntax
	}
	return decimal.Int(unix), err
}

// clock puts a time of day that has no date on a day when no zone changed its clocks.
func (r *reader) clock(text []byte) (unix int64, isClock bool) {
	if !r.takesClock || len(text) < 3 || text[1] != ':' && text[2] != ':' {
		return 0, false
	}
	var s stamp.Stamp
	if s.Scan(text) < len(text) || s.HasDate {
		return 0, false
	}
	seconds, isClock := s.Clock()
	return time.Date(2001, time.January, 10, 0, 0, int(seconds), 0, r.ev.zone).Unix(), isClock
}

// KindOf returns the kind of value that trimmed text spells. A date may still need to be told its order.
func KindOf(text []byte) Kind {
	if !hasDigit(text) {
		return Text
	}
	if number.Is(text) {
		return Number
	}
	if _, err := stamp.ParseInstant(string(text), time.UTC); err == nil || errors.Is(err, stamp.ErrAmbiguous) {
		return Time
	}
	if _, err := readDuration(text); err == nil {
		return Duration
	}
	return Text
}
