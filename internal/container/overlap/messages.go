package overlap

import (
	"bytes"
	"io"
	"math"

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
	// isDecoded says that the text is rows. Those have only the job's fields, and so may lack author and text.
	isDecoded bool
}

// NewReader returns a reader of a chat that a job reads in some dialect.
func NewReader(plan *job.Plan, dialect parse.Dialect) (_ Reader, err error) {
	r := Reader{isDecoded: dialect.Format == rows.Chat.Name}
	if !r.isDecoded {
		plan, err = job.Definition{Name: plan.Name, Format: "chat", Key: job.List{"author", "text"}, Timezone: plan.Timezone}.Compile()
		if err != nil {
			return r, err
		}
	}
	r.parser, err = format.NewParser(plan, dialect)
	return r, err
}

// WithDates returns a dialect in which an export has dates even if none shows whether its day or its month comes first,
// as when it covers a week early in a month. It takes the order that gives the shorter period. That guess
// only serves to compare exports, and dates no totals. Open returns the export's text.
func WithDates(plan *job.Plan, dialect parse.Dialect, open func() (io.ReadCloser, error)) (parse.Dialect, error) {
	if dialect.Dates != "" {
		return dialect, nil
	}
	dialect.Dates = parse.DatedByStamp
	best, shortest := dialect, int64(math.MaxInt64)
	for _, order := range []stamp.Order{stamp.DayFirst, stamp.MonthFirst} {
		dialect.Order = order
		length, err := lengthOfPeriod(plan, dialect, open)
		if err != nil {
			return dialect, err
		}
		if length < shortest {
			best, shortest = dialect, length
		}
	}
	return best, nil
}

// lengthOfPeriod returns the seconds from a text's earliest message to its latest.
func lengthOfPeriod(plan *job.Plan, dialect parse.Dialect, open func() (io.ReadCloser, error)) (int64, error) {
	r, err := NewReader(plan, dialect)
	if err != nil {
		return 0, err
	}
	text, err := open()
	if err != nil {
		return 0, err
	}
	defer text.Close()
	var e ledger.Export
	if _, err := r.Describe(text, &e); err != nil || len(e.Marks) == 0 {
		return 0, err
	}
	return e.Last - e.First, nil
}

// each shows visit the dated messages of a text, with their numbers from 0 and their offsets.
func (r Reader) each(text io.Reader, visit func(m ledger.Mark, number, offset int64)) error {
	var number, latest int64
	repeats := map[ledger.Mark]uint32{} // of the messages that have the latest time
	return r.parser.ParseAll(text, func(b *parse.Batch, chunkOffset int64) {
		for row, at := range b.Times {
			if at <= parse.BadTime {
				continue
			}
			if at != latest {
				clear(repeats)
				latest = at
			}
			m := r.markOf(b, row)
			repeats[m]++
			m.Text += repeats[m] // tells "ok" from the same person's second "ok" in that minute
			visit(m, number, chunkOffset+int64(b.Starts[row]))
			number++
		}
	})
}

func (r Reader) markOf(b *parse.Batch, row int) ledger.Mark {
	m := ledger.Mark{Time: b.Times[row]}
	if r.isDecoded {
		m.Text = hashOfLine(b.Data[b.Starts[row]:])
	} else {
		m.Author = hashOfLine(b.Bytes(b.Columns[0][row]))
		m.Text = hashOfLine(b.Bytes(b.Columns[1][row]))
	}
	return m
}

func hashOfLine(text []byte) uint32 {
	line, _, _ := bytes.Cut(text, []byte{'\n'})
	return uint32(xxh3.Hash(bytes.TrimSpace(line)))
}

// Describe sets an export's period and marks from the messages of its text that it does not skip.
// It returns the offset of the first of those.
func (r Reader) Describe(text io.Reader, e *ledger.Export) (from int64, err error) {
	most := 128
	if r.isDecoded { // these have a name to go by, and there may be many thousands
		most = 16
	}
	e.First, e.Last, e.Marks = math.MaxInt64, math.MinInt64, nil
	step := int64(1)
	var last ledger.Mark
	err = r.each(text, func(m ledger.Mark, number, offset int64) {
		if number < e.Skipped {
			return
		}
		if number == e.Skipped && number > 0 {
			from = offset
		}
		e.First, e.Last = min(e.First, m.Time), max(e.Last, m.Time)
		last = m
		if (number-e.Skipped)%step != 0 {
			return
		}
		if len(e.Marks) == most {
			e.Marks = everyOther(e.Marks)
			step *= 2
		}
		e.Marks = append(e.Marks, m)
	})
	if n := len(e.Marks); n > 0 && e.Marks[n-1] != last {
		e.Marks = append(e.Marks, last)
	}
	e.IsSampled = step > 1
	return from, err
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
