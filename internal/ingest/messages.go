package ingest

import (
	"bytes"
	"cmp"
	"context"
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
	"tally/internal/codec"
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
		t.note(l, note)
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

// A streamPart is some sequences that a lane lacks, and about a chunk's worth of their messages.
type streamPart struct {
	*streamLane
	after, end int64
	messages   []bus.StreamMessage
	trimmed    int64 // see bus.StreamBatch
}

func (t *StreamTask) missingParts(batch bus.StreamBatch) (parts []streamPart) {
	const messageSize = 16 // of a codec.Message, but for its subject
	for _, l := range t.lanes {
		if l.isNew {
			continue
		}
		for _, gap := range l.ledger.Missing(batch.End) {
			messages := messagesIn(batch.Messages, max(gap.Start, l.reading.From), gap.End)
			after, first, size := gap.Start, 0, 0
			for i, m := range messages {
				size += len(m.Data) + len(m.Subject) + messageSize
				if size > t.session.sender.blockSize() && i > first {
					parts = append(parts, streamPart{l, after, messages[i-1].Sequence, messages[first:i], batch.Trimmed})
					after = messages[i-1].Sequence
					first = i
					size = len(m.Data)
				}
			}
			parts = append(parts, streamPart{l, after, gap.End, messages[first:], batch.Trimmed})
		}
	}
	return parts
}

// A readMessage is a message's text and its dialect, or why it cannot be read.
type readMessage struct {
	text    []byte
	dialect *parse.Dialect // the lane's lines', or else the message's own; nil if it has no text
	refusal error
}

func (l *streamLane) read(m *bus.StreamMessage, lines *lineDialect) readMessage {
	text, isLine, err := l.textOf(m)
	switch {
	case err != nil || len(text) == 0:
		return readMessage{refusal: err}
	case isLine && l.sharesDialect(text):
		lines.dateUpTo(m.Time)
		return readMessage{text: text, dialect: &lines.Dialect}
	}
	own, err := l.sniffBody(text, m)
	if err != nil {
		return readMessage{refusal: err}
	}
	return readMessage{text: text, dialect: &own}
}

// appendTo adds a message to a chunk, with its subject if that is wanted.
func (r readMessage) appendTo(chunk *codec.Chunk, m *bus.StreamMessage, keepsSubject bool) {
	entry := codec.Message{Place: m.Sequence - 1 - chunk.Offset, Arrival: m.Time / int64(time.Second)}
	if r.refusal != nil {
		entry.Refusal = r.refusal.Error()
	}
	if len(r.text) > 0 {
		chunk.Data = append(chunk.Data, r.text...)
		if newline := r.dialect.Newline; r.text[len(r.text)-1] != newline {
			chunk.Data = append(chunk.Data, newline)
		}
	}
	if keepsSubject {
		entry.Subject = m.Subject
	}
	entry.End = len(chunk.Data)
	chunk.Messages = append(chunk.Messages, entry)
}

// send sends the part as one chunk for each run of messages that have the same dialect.
func (p *streamPart) send(ctx context.Context, w *worker, isMore bool) error {
	piece := &w.piece
	piece.Chunk = codec.Chunk{Job: p.ID, Source: p.source, Definition: p.Definition, Offset: p.after, Data: piece.Data[:0], Messages: piece.Messages[:0]}
	readsSubject := p.plan.ReadsColumn(job.SubjectColumn)
	lines := p.lineDialect()
	for i := range p.messages {
		m := &p.messages[i]
		read, dialect := p.read(m, &lines), piece.Dialect
		if read.dialect == &lines.Dialect {
			dialect = lines.json
		} else if read.dialect != nil {
			switch refusal, err := p.claimUnits(ctx, w.bus, read.dialect.Units); {
			case err != nil:
				return err
			case refusal != nil:
				read = readMessage{refusal: refusal}
			default:
				dialect = read.dialect.JSON()
			}
		}
		if len(piece.Data) > 0 && (dialect != piece.Dialect || len(piece.Data) > w.blockSize()) {
			if err := p.flush(ctx, w, m.Sequence-1, true); err != nil {
				return err
			}
		}
		read.appendTo(&piece.Chunk, m, readsSubject)
		piece.Dialect = dialect
		piece.After = m.Time
	}
	return p.flush(ctx, w, p.end, isMore)
}

// flush sends the worker's piece as all up to a sequence, and starts the next.
func (p *streamPart) flush(ctx context.Context, w *worker, end int64, isMore bool) error {
	piece := &w.piece
	piece.Sequences = end - piece.Offset
	piece.More = isMore
	piece.IsVoid = len(piece.Data) == 0
	if n := len(piece.Messages); n == 0 || piece.Messages[n-1].Place < piece.Sequences-1 {
		piece.After = 0
	}
	after, upTo := max(piece.Offset, p.reading.From), min(end, p.trimmed)
	piece.Dropped = max(upTo-after, 0) - int64(len(messagesIn(p.messages, after, upTo)))
	err := w.put(ctx, piece)
	piece.Offset = end
	piece.Data = piece.Data[:0]
	piece.Messages = piece.Messages[:0]
	return err
}

// A lineDialect is the dialect of a lane's lines. It puts stamps that have no year in the twelve months up to their message's time.
type lineDialect struct {
	parse.Dialect
	zone *time.Location
	json string
}

func (l *streamLane) lineDialect() lineDialect {
	return lineDialect{Dialect: l.reading.Dialect, zone: l.plan.Calendar.Zone, json: l.reading.Dialect.JSON()}
}

func (d *lineDialect) dateUpTo(unixNano int64) {
	if moved, isOther := d.MoveOn(time.Unix(0, unixNano), d.zone); isOther {
		d.Dialect = moved
		d.json = moved.JSON()
	}
}
