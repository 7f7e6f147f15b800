package ingest

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"
	"time"
	"unicode/utf8"

	"tally/internal/bus"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/source"
)

// A stream's message is read as a pushed body is. Most are one line, and sniffing each of those would cost far more
// than counting it. So they share a dialect, which the first ones settle as a file's first lines do.

// textOf returns a message decoded, and whether it is just one line. The text may lack its last newline.
func (l *streamLane) textOf(m *bus.StreamMessage) (text []byte, isLine bool, err error) {
	text = m.Data
	if l.reading.Options.Encoding == "" && isPrintableASCII(text) {
		return text, true, nil
	}
	// Whatever is compressed or is UTF-16 is no valid UTF-8, or has a zero.
	if encoding := l.reading.Options.Encoding; encoding != "" || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 || bytes.HasPrefix(text, []byte("\ufeff")) {
		if text, err = source.DecodeAll(text, encoding, job.MaxRecord); errors.Is(err, source.ErrPastLimit) {
			err = errors.New(parse.TooLong)
		}
		if err != nil || bytes.IndexByte(text, 0) >= 0 {
			return text, false, err
		}
	}
	line := bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r"))
	if bytes.IndexByte(line, '\n') < 0 && bytes.IndexByte(line, '\r') < 0 {
		return line, true, nil
	}
	if isObject(text) && !format.ReadsAnyText(l.plan) {
		var compact bytes.Buffer
		if json.Compact(&compact, text) == nil { // one object, indented
			return compact.Bytes(), true, nil
		}
	}
	return text, false, nil
}

// isPrintableASCII tells in one pass that a message is one line and needs no decoding, as most are. It may miss a short one.
func isPrintableASCII(text []byte) bool {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	if len(text) < 8 {
		return false
	}
	word := binary.LittleEndian.Uint64(text[len(text)-8:])
	others := word | (word - ' '*ones) // has the top bit of each byte that is too high or too low
	for ; len(text) >= 8; text = text[8:] {
		word = binary.LittleEndian.Uint64(text)
		others |= word | (word - ' '*ones)
	}
	return others&tops == 0
}

func isObject(text []byte) bool { return len(text) > 0 && text[0] == '{' }

// settleReading learns the dialect of a lane's lines from a batch, while too few have been seen.
// It refuses a new source whose first messages the job cannot read.
func (t *StreamTask) settleReading(l *streamLane, batch bus.StreamBatch) error {
	if !l.reading.IsProvisional() || len(batch.Messages) == 0 {
		return nil
	}
	messages := messagesIn(batch.Messages, l.reading.From, batch.End)
	var lines, objects []byte
	for i := 0; i < len(messages) && max(len(lines), len(objects)) < parse.SampleSize; i++ {
		switch text, isLine, _ := l.textOf(&messages[i]); {
		case isLine && isObject(text):
			objects = append(append(objects, text...), '\n')
		case isLine && len(text) > 0:
			lines = append(append(lines, text...), '\n')
		}
	}
	if len(objects) > len(lines) {
		lines = objects
	}
	var err error
	if len(lines) > 0 {
		err = t.sniffLines(l, slices.Concat(l.sample, lines))
	} else if l.isNew {
		err = l.tryBodies(messages)
	}
	if err != nil && l.isNew {
		return StreamRefusal{err}
	}
	return nil
}

// sniffLines makes the dialect of a sample that of a lane's lines, unless the job cannot read it.
func (t *StreamTask) sniffLines(l *streamLane, lines []byte) error {
	before, options := l.reading.Dialect, l.reading.Options
	options.Header = false
	options.NoHeader = true
	options.Decimal = cmp.Or(options.Decimal, before.Decimal)
	sample := sampleOfBody(lines)
	sample.File = t.name
	sample.Host = l.description.Host
	sample.IsJobProven = l.isProven
	reading, notes, err := source.Sniff(l.plan, sample, options)
	isLenient := t.session.Follow || !l.isNew
	if isLenient && errors.Is(err, parse.ErrTooFewLines) {
		err = nil
	}
	if err == nil {
		err = tryFirstRecords(l.target, reading, sample, isLenient)
	}
	if err == nil {
		err = l.units.admit(l.plan, t.name, reading.Dialect.Units)
	}
	if err != nil {
		return err
	}
	notes = slices.DeleteFunc(notes, func(note string) bool { return strings.Contains(note, "the file's time") }) // see lineDialect
	d := reading.Dialect
	// The lines are separate messages, so none is a title, a header or a total of the others.
	d.Body, d.Preamble = 0, 0
	d.Headings, d.Totals = nil, nil
	d.Floors = nil
	d.Subtotals = ""
	d.Eras = nil
	if d.Wrapper != nil {
		d.Wrapper.Eras = nil
	}
	d.Order = cmp.Or(before.Order, d.Order)
	if len(d.Units) < len(before.Units) {
		d.Units = before.Units
	}
	// A change is a commit, and more lines of the same dialect are not worth one.
	l.sample = lines
	if d.JSON() != before.JSON() || !reading.IsProvisional() {
		l.reading.Dialect = d
		l.reading.Sampled = reading.Sampled
		l.description.Notes = notes
	}
	for _, note := range notes {
		t.session.note(l.target, t.name, note)
	}
	return nil
}

// tryBodies fails if the job refuses all of the first few messages.
func (l *streamLane) tryBodies(messages []bus.StreamMessage) (refusal error) {
	const few = 10
	for i := range messages[:min(len(messages), few)] {
		text, _, err := l.textOf(&messages[i])
		if err == nil && len(text) > 0 {
			if _, err = l.sniffBody(text, &messages[i]); err == nil {
				return nil
			}
		}
		if err != nil && refusal == nil {
			refusal = fmt.Errorf("message %d: %w", messages[i].Sequence, err)
		}
	}
	return refusal
}

// sniffBody settles the dialect of a message that is read on its own.
func (l *streamLane) sniffBody(text []byte, m *bus.StreamMessage) (parse.Dialect, error) {
	sample := sampleOfBody(text)
	sample.File = l.ledger.Name()
	sample.Host = l.ledger.Host
	sample.Modified = time.Unix(0, m.Time)
	reading, _, err := sniffBody(l.target, sample, l.reading.Options)
	if err == nil {
		err = l.units.admit(l.plan, "an earlier message", reading.Dialect.Units)
	}
	return reading.Dialect, err
}

// sharesDialect reports whether a line is read as the lane's others are. Where the format was inferred,
// JSON and other lines may be mixed, and one of the rarer kind is read on its own if it has the job's fields.
func (l *streamLane) sharesDialect(line []byte) bool {
	d := &l.reading.Dialect
	isInferred := l.plan.Format == "" && d.Wrapper == nil && slices.Contains([]string{"jsonl", "logfmt", "csv", "tsv"}, d.Format)
	if !isInferred || isObject(line) == (d.Format == "jsonl") {
		return d.Format != ""
	}
	_, _, err := source.Sniff(l.plan, sampleOfBody(line), l.reading.Options)
	return err != nil && !isObject(line)
}

// messagesIn returns the messages after one sequence, up to and with another.
func messagesIn(messages []bus.StreamMessage, after, end int64) []bus.StreamMessage {
	count := func(upTo int64) int {
		return sort.Search(len(messages), func(i int) bool { return messages[i].Sequence > upTo })
	}
	return messages[min(count(after), count(end)):count(end)]
}
