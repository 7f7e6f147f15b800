package parse

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"tally/internal/job"
	"tally/internal/lex"
)

// HeadLines is how many of a source's first lines a Sniffer holds in Head. They settle most dialects.
const HeadLines = 32

// A Sniffer fills in a layout from a sample. It holds what every format needs
// of the sample, and can parse the source under the layout as it stands so far.
type Sniffer struct {
	Layout
	Sample  Sample
	Options Options

	Data []byte // the sample without an unfinished last line, unless that is its only one
	Head []Span // its first lines that are not blank

	// ListNames is set by a format whose sources name their own fields.
	ListNames func() []string
	// FirstCells is set by a table. It yields the first rows' values, read by the job or not, as evidence of the decimal mark.
	FirstCells iter.Seq[[]byte]

	Notes   []string
	finder  LineFinder // over Data
	readErr error      // of reading past the sample
}

// NewSniffer finds a sample's first lines, as a format has them. The caller may then choose another format.
func NewSniffer(f *Format, plan *job.Plan, sample Sample, options Options) *Sniffer {
	s := &Sniffer{Layout: Layout{Plan: plan, Syntax: f}, Sample: sample, Options: options}
	s.readHead()
	return s
}

// Settle fills in the dialect. After a refusal that wraps ErrTooFewLines, it is the best so far.
func (s *Sniffer) Settle() (err error) {
	s.Format = s.Syntax.Name
	s.Decimal = s.Options.Decimal
	s.bindSource()
	for _, step := range []func(*Sniffer) error{settleMultiline, settleFields, bindStamps, settleNumbers, settleTimeField, settleReadTimes, checkExpressions} {
		refusal := step(s)
		if s.readErr != nil || refusal != nil && !errors.Is(refusal, ErrTooFewLines) {
			return cmp.Or(s.readErr, refusal)
		}
		err = cmp.Or(err, refusal)
	}
	return err
}

// settleFields finds the plan's fields in the source.
func settleFields(s *Sniffer) (err error) {
	if s.Picks, err = s.Syntax.Pick(s.Plan); err == nil && s.Syntax.Sniff != nil {
		err = s.Syntax.Sniff(s)
	}
	return s.bindNames(err)
}

// WantsLines reports whether the job reads nothing but whole lines.
func (s *Sniffer) WantsLines() bool {
	return !slices.ContainsFunc(s.Plan.Fields, func(field string) bool { return !lex.SameName(field, "line") })
}

// Note tells the user of something that was inferred.
func (s *Sniffer) Note(format string, arguments ...any) {
	s.Notes = append(s.Notes, fmt.Sprintf(format, arguments...))
}

// Text returns a span of the sample.
func (s *Sniffer) Text(line Span) []byte { return s.Data[line.Start:line.End] }

// Lines yields the lines of Data that are not blank, from an offset on.
func (s *Sniffer) Lines(start int) iter.Seq[Span] { return s.finder.From(start) }

// LinesIn is Lines for more of the source than Data holds.
func (s *Sniffer) LinesIn(data []byte) iter.Seq[Span] {
	finder := LineFinder{layout: &s.Layout}
	finder.lookAt(data)
	return finder.From(0)
}

// AfterLine returns the start of the line after the one that holds an offset.
func (s *Sniffer) AfterLine(offset int) int {
	return min(lex.FindFar(s.Data, offset, s.Newline)+1, len(s.Data))
}

// HasWholeLine reports whether the sample holds the end of a line.
func (s *Sniffer) HasWholeLine() bool { return s.Sample.Whole || lex.AfterLast(s.Data, s.Newline) > 0 }

// readHead settles how lines end, and finds the first ones.
func (s *Sniffer) readHead() {
	s.extendSample()
	s.Data = s.Sample.Data
	s.Newline = cmp.Or(s.Sample.Newline, s.newline())
	if end := lex.AfterLast(s.Data, s.Newline); end > 0 && !s.Sample.Whole {
		s.Data = s.Data[:end]
	}
	s.finder.layout = &s.Layout
	s.Data = s.finder.lookAt(s.Data)
	s.Head = make([]Span, 0, HeadLines)
	for line := range s.Lines(0) {
		s.Head = append(s.Head, line)
		if len(s.Head) == HeadLines {
			break
		}
	}
}

// extendSample reads on while the sample does not hold its first line that is no comment, up to a record's limit.
func (s *Sniffer) extendSample() {
	data := s.Sample.Data
	if s.Sample.Whole || s.Sample.Reopen == nil || len(data) < SampleSize || holdsFirstRow(data) {
		return
	}
	s.Reopen(func(source io.Reader) (err error) {
		s.Sample.Data, err = io.ReadAll(io.LimitReader(source, job.MaxRecord+SampleSize))
		s.Sample.Whole = len(s.Sample.Data) < job.MaxRecord+SampleSize
		return err
	})
}

func holdsFirstRow(data []byte) bool {
	for len(data) > 0 && data[0] == '#' && bytes.IndexByte(data, '\n') >= 0 {
		data = data[bytes.IndexByte(data, '\n')+1:]
	}
	return bytes.ContainsAny(data, "\r\n")
}

// Reopen reads the source from its start. An error refuses the source.
func (s *Sniffer) Reopen(read func(io.Reader) error) {
	source, err := s.Sample.Reopen()
	if err == nil {
		err = cmp.Or(read(source), source.Close())
	}
	s.readErr = cmp.Or(s.readErr, err)
}

// newline is CR only where that ends the lines: a log may have some within its
// lines, and a spreadsheet that ends its rows with CR may have LF within cells.
func (s *Sniffer) newline() byte {
	text := bytes.TrimRight(s.Data, "\r\n")
	feed := bytes.IndexByte(s.Data, '\n')
	switch {
	case feed < 0 && bytes.IndexByte(text, '\r') >= 0:
		return '\r'
	case feed < 0 || s.Syntax.AnyText || bytes.IndexByte(bytes.TrimRight(s.Data[:feed], "\r"), '\r') < 0:
		return '\n'
	case bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\n")) && !bytes.Contains(text, []byte("\r\n")):
		return '\r'
	}
	return '\n'
}

// FirstLines reports whether most of the first few lines pass a test, comments aside.
func (s *Sniffer) FirstLines(test func(line []byte) bool) bool {
	const few = 8
	tried, passed := 0, 0
	for line := range s.Lines(0) {
		if text := s.Text(line); text[0] != '#' {
			tried++
			passed += lex.One(test(text))
		}
		if tried == few {
			break
		}
	}
	return passed > 0 && 2*passed >= tried
}

// IsName reports whether a field is a name, rather than the number of one of so many columns.
func IsName(field string, width int) bool {
	return lex.Position(field) < 0 || lex.Position(field) >= width
}

// NeedsHeader reports whether the job has a field that only a header can place.
func (s *Sniffer) NeedsHeader(width int) bool {
	return slices.ContainsFunc(s.Plan.Fields, func(field string) bool {
		return IsName(field, width) && lex.IndexOfName(s.Plan.Columns, field) < 0
	})
}

// AddHeading leaves a line of the sample out wherever it recurs.
func (s *Sniffer) AddHeading(line Span) {
	if len(s.Headings) < maxHeadings && line.End > line.Start {
		s.Headings = append(s.Headings, FingerprintOf(s.Text(line)))
	}
}

// EndSize is how much of a long source's end Sniff looks at.
const EndSize = 4 << 10

// Foot returns the last whole lines of the source's body, if they are at hand.
func (s *Sniffer) Foot() []byte {
	end := s.Sample.End
	if s.Sample.Whole {
		end = s.Data[s.Body:]
		if len(end) <= EndSize {
			return end
		}
		end = end[len(end)-EndSize:]
	}
	return end[lex.FindFar(end, 0, s.Newline):]
}
