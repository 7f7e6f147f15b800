package overlap

import (
	"bytes"
	"io"
	"math"
	"time"

	"github.com/zeebo/xxh3"

	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/format/rows"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/stamp"
)

// A Reader reads the messages of one export's text as marks.
type Reader struct {
	parser *parse.Parser
	zone   *time.Location
	order  stamp.Order
	// isDecoded says that the text is rows. Those have only the job's fields, and so may lack author and text.
	isDecoded bool
	// isUndated says that the dates could have the day or the month first. The parser takes the day first.
	isUndated bool
}

// NewReader returns a reader of a chat that a job reads in some dialect.
func NewReader(plan *job.Plan, dialect parse.Dialect) (_ Reader, err error) {
	r := Reader{zone: plan.Calendar.Zone, isDecoded: dialect.Format == rows.Chat.Name, isUndated: dialect.Dates == ""}
	if r.isUndated {
		dialect.Dates, dialect.Order = parse.DatedByStamp, stamp.DayFirst
	}
	r.order = dialect.Order
	if !r.isDecoded {
		plan, err = job.Definition{Name: plan.Name, Format: "chat", Key: job.List{"author", "text", "time"}, Timezone: plan.Timezone}.Compile()
		if err != nil {
			return r, err
		}
	}
	r.parser, err = format.NewParser(plan, dialect)
	return r, err
}

// A message is one that has a date. Its number counts those from 0, and its offset is in the text.
type message struct {
	ledger.Mark
	number, offset int64
	// isDistinctive says that nobody is likely to send it twice within one stamp's time.
	isDistinctive bool
}

// each shows visit the messages of a text.
func (r Reader) each(text io.Reader, visit func(message)) error {
	var number, latest int64
	repeats := map[ledger.Mark]uint32{} // of the messages that have the latest time
	return r.parser.ParseAll(text, func(b *parse.Batch, chunkOffset int64) {
		for row := range b.Times {
			m := r.messageAt(b, row)
			if m.Time <= parse.BadTime {
				continue
			}
			if m.Time != latest {
				clear(repeats)
				latest = m.Time
			}
			m.number, m.offset = number, chunkOffset+int64(b.Starts[row])
			earlier := repeats[m.Mark]
			repeats[m.Mark]++
			m.Repeat = earlier
			visit(m)
			number++
		}
	})
}

func (r Reader) messageAt(b *parse.Batch, row int) message {
	const distinctiveLength = 12
	m := message{Mark: ledger.Mark{Time: b.Times[row]}}
	if r.isDecoded {
		// Telegram and Slack end an export at a whole second, and Discord's rows have milliseconds.
		m.Text, m.isDistinctive = hash(firstLine(b.Data[b.Starts[row]:])), true
		return m
	}
	text := firstLine(b.Bytes(b.Columns[1][row])) // an excerpt may lack the others
	m.Author, m.Text = hash(b.Bytes(b.Columns[0][row])), hash(text)
	m.isDistinctive = len(text) >= distinctiveLength
	if m.Time <= parse.BadTime {
		written := b.Bytes(b.Columns[2][row])
		m.Time = r.startOfDay(written)
		m.Text ^= hash(written)
	}
	return m
}

// startOfDay stands in for the time of a stamp whose hour is in doubt, since an unknown word in it may mean "evening".
func (r Reader) startOfDay(written []byte) int64 {
	var s stamp.Stamp
	if !s.ScanAll(written) || !s.HasDate {
		return parse.BadTime
	}
	days, err := s.Days(r.order)
	if err != nil {
		return parse.BadTime
	}
	return time.Date(1970, time.January, 1+int(days), 0, 0, 0, 0, r.zone).Unix()
}

func hash(text []byte) uint32 { return uint32(xxh3.Hash(text)) }

func firstLine(text []byte) []byte {
	line, _, _ := bytes.Cut(text, []byte{'\n'})
	return bytes.TrimSpace(line)
}

// Describe sets an export's period and marks from the messages of its text that it does not skip.
// It returns the offset of the first of those, or 0 if it skips none.
func (r Reader) Describe(text io.Reader, e *ledger.Export) (from int64, err error) {
	most := 128
	if r.isDecoded { // these have an id to go by, and there may be many thousands
		most = 16
	}
	e.First, e.Last, e.Marks = math.MaxInt64, math.MinInt64, nil
	step := int64(1)
	var last ledger.Mark
	err = r.each(text, func(m message) {
		if m.number < e.Skipped {
			return
		}
		if m.number == e.Skipped && m.number > 0 {
			from = m.offset
		}
		e.First, e.Last = min(e.First, m.Time), max(e.Last, m.Time)
		last = m.Mark
		if (m.number-e.Skipped)%step != 0 {
			return
		}
		if len(e.Marks) == most {
			e.Marks = everyOther(e.Marks)
			step *= 2
		}
		e.Marks = append(e.Marks, m.Mark)
	})
	if err != nil || len(e.Marks) == 0 {
		return 0, err
	}
	if e.Marks[len(e.Marks)-1] != last {
		e.Marks = append(e.Marks, last)
	}
	e.IsSampled = step > 1
	if r.isUndated {
		guessOrder(e, r.zone)
	}
	return from, nil
}

func everyOther(marks []ledger.Mark) []ledger.Mark {
	for i := range len(marks) / 2 {
		marks[i] = marks[2*i]
	}
	return marks[:len(marks)/2]
}

// LongText is the length from which Describe should be given a text's Excerpts, so that it need not read all of it.
const LongText = 32 << 20

// Excerpts returns whole lines from evenly spaced places of a long text, and from its start and its end.
func Excerpts(fill func(p []byte, offset int64) error, length int64) (text []byte, _ error) {
	const count, size = 128, 16 << 10
	buffer := make([]byte, size)
	for i := range int64(count + 1) {
		lines := buffer
		if err := fill(lines, (length-size)*i/count); err != nil {
			return nil, err
		}
		if i > 0 {
			_, lines, _ = bytes.Cut(lines, []byte{'\n'})
		}
		if i < count {
			lines = lines[:bytes.LastIndexByte(lines, '\n')+1]
		}
		text = append(text, lines...)
	}
	return text, nil
}
