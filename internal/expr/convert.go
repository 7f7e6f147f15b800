package expr

import (
	"bytes"
	"fmt"
	"math"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"tally/internal/decimal"
	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/scan"
)

func (ev *Evaluator) convertLoop(n *node, arg step) loop {
	switch from := n.args[0].kind; {
	case from == Text && n.kind == Text:
		return ev.normalLoop(arg)
	case n.kind == Text:
		return ev.writeLoop(from, arg)
	case from == Condition:
		return oneOrZeroLoop(arg)
	case n.kind == Condition:
		return ev.truthLoop(n, arg)
	}
	return ev.readLoop(n, arg)
}

// normalLoop spells a field as a key would be spelled: trimmed, and in NFC.
func (ev *Evaluator) normalLoop(field step) loop {
	return func(out *Column, rows []uint32) {
		in := field(rows)
		for _, row := range rows {
			span := in.Spans[row]
			text := ev.text.Bytes(span)
			if !scan.IsASCII(text) && norm.NFC.QuickSpan(text) < len(text) {
				span = ev.add(norm.NFC.Bytes(bytes.TrimSpace(text)))
			} else if !isTrimmed(text) {
				span = ev.trimmed(span)
			}
			out.Spans[row] = span
		}
	}
}

// isTrimmed is a quick test that most text passes: it starts and ends with visible ASCII.
func isTrimmed(text []byte) bool {
	const first, count = ' ' + 1, utf8.RuneSelf - ' ' - 1
	return len(text) == 0 || text[0]-first < count && text[len(text)-1]-first < count
}

func (ev *Evaluator) trimmed(span lex.Span) lex.Span {
	return lex.Trimmed(ev.text.Bytes(span), span.Start)
}

func (ev *Evaluator) writeLoop(from Kind, arg step) loop {
	return func(out *Column, rows []uint32) {
		in := arg(rows)
		for _, row := range rows {
			start := len(ev.text.Extra)
			ev.text.Extra = in.appendText(ev.text.Extra, from, row, ev.zone)
			out.Spans[row] = ev.text.Since(start)
		}
	}
}

func oneOrZeroLoop(condition step) loop {
	return func(out *Column, rows []uint32) {
		in := condition(rows)
		for _, row := range rows {
			var n int64
			if in.Truths[row] {
				n = 1
			}
			out.Numbers[row] = decimal.Int(n)
			out.Known[row] = true
		}
	}
}

func (ev *Evaluator) truthLoop(n *node, arg step) loop {
	return func(out *Column, rows []uint32) {
		in := arg(rows)
		for _, row := range rows {
			text := bytes.TrimSpace(ev.bytes(in, row))
			truth, isTruth := number.Truth(text)
			if !isTruth && !number.IsAbsent(text) {
				ev.fault(n, row, fmt.Errorf("%s is neither true nor false", lex.Quote(text)), true)
			}
			out.Truths[row] = truth
		}
	}
}

// readLoop reads text as a Number, Time or Duration.
func (ev *Evaluator) readLoop(n *node, arg step) loop {
	r := ev.newReader(n.args[0])
	r.takesClock = n.takesClock
	var picked []lex.Span
	var wholes []float64
	var others []uint32
	return func(out *Column, rows []uint32) {
		in := arg(rows)
		numbers, known, spans := out.Numbers, out.Known, in.Spans
		if n.kind == Number { // most are only a few digits
			wholes = scan.Wholes(wholes, ev.text.Data, ev.spansOf(in, rows, &picked))
			others = others[:0]
			for i, row := range rows {
				if math.IsNaN(wholes[i]) {
					others = append(others, row)
				} else {
					numbers[row], known[row] = decimal.Int(int64(wholes[i])), true
				}
			}
			rows = others
		}
		hasStamps := n.kind == Time && len(in.Stamps) > 0
		for _, row := range rows {
			if hasStamps && in.Stamps[row] >= Undated {
				numbers[row], known[row] = decimal.Int(in.Stamps[row]), true
			} else {
				numbers[row], known[row] = r.read(n.kind, row, ev.text.Bytes(spans[row]))
			}
		}
	}
}
