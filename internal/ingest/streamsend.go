package ingest

import (
	"context"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/format/parse"
	"tally/internal/job"
)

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
