package format

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"tally/internal/job"
)

// Options are what a user may set per run instead of having it inferred.
type Options struct {
	Delimiter byte `json:"delimiter,omitempty"`
	Header    bool `json:"header,omitempty"`
	NoHeader  bool `json:"no-header,omitempty"`
	Decimal   byte `json:"decimal,omitempty"`
}

// Check refuses options that no source can be read with.
func (o Options) Check() error {
	switch {
	case o.Delimiter != 0 && !isDelimiter(o.Delimiter):
		return fmt.Errorf("--delimiter %s must be an ASCII character other than a quote or a line break", quote([]byte{o.Delimiter}))
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return fmt.Errorf("--decimal %s must be . or ,", quote([]byte{o.Decimal}))
	case o.Header && o.NoHeader:
		return errors.New("--header and --no-header contradict each other: give one")
	}
	return nil
}

// SampleSize is how much of a source Sniff is given, unless the source is shorter.
const SampleSize = 64 << 10

// A Sample is the start of a source, decoded to UTF-8.
type Sample struct {
	Name string // the file's path without a compression suffix; may be empty
	Data []byte
	// Whole says that Data is all there is for now, so that its last line is a record too.
	Whole bool
	// End is the last bytes of a source that is not whole, if they are at hand.
	End []byte
	// Reopen reads the source from its start, for what Data leaves open. It may be nil.
	Reopen func() (io.ReadCloser, error)
}

// ErrTooFewLines marks a refusal that more lines could lift. Sniff returns the
// best dialect so far with it, which a Parser accepts.
var ErrTooFewLines = errors.New("too few lines to tell")

// tooFewLines wraps ErrTooFewLines into a refusal without changing its words.
type tooFewLines struct{ error }

func (e tooFewLines) Unwrap() []error { return []error{e.error, ErrTooFewLines} }

// headLines is how many lines settle what is plain at once.
const headLines = 32

// A sniffer fills in a layout from a sample.
type sniffer struct {
	layout
	sample  Sample
	options Options

	data  []byte // the sample without an unfinished last line, unless that is its only one
	head  []Span // its first lines that are not blank
	cells Text   // the same data, and the unquoted cells of a table's first rows

	notes   []string
	readErr error // of reading past the sample
}

// Sniff settles a source's dialect, and says what it inferred. It refuses a
// source that is plainly not in the plan's format, naming the way out.
func Sniff(plan *job.Plan, sample Sample, options Options) (dialect Dialect, notes []string, err error) {
	f, err := formatOf(plan)
	if err = cmp.Or(err, options.Check(), refuseBinary(sample.Data, options)); err != nil {
		return Dialect{}, nil, err
	}
	s := &sniffer{layout: layout{plan: plan, format: cmp.Or(f, &csvFormat)}, sample: sample, options: options}
	s.readHead()
	if f == nil {
		s.detectFormat()
	}
	s.Format, s.Decimal = s.format.name, options.Decimal
	if s.picks, err = s.format.pick(plan); err != nil {
		return Dialect{}, nil, err
	}
	if f == nil || !f.anyText {
		if err := s.refuseJSON(); err != nil {
			return Dialect{}, nil, err
		}
	}
	for _, step := range []func(*sniffer) error{s.format.sniff, settleDecimal, settleTimeField} {
		if step == nil {
			continue
		}
		refusal := step(s)
		if s.readErr != nil || refusal != nil && !errors.Is(refusal, ErrTooFewLines) {
			return Dialect{}, nil, cmp.Or(s.readErr, refusal)
		}
		err = cmp.Or(err, refusal)
	}
	return s.Dialect, s.notes, err
}

func (s *sniffer) note(format string, arguments ...any) {
	s.notes = append(s.notes, fmt.Sprintf(format, arguments...))
}

func (s *sniffer) text(line Span) []byte { return s.data[line.Start:line.End] }

// afterLine returns the start of the line after the one that holds an offset.
func (s *sniffer) afterLine(offset int) int {
	return min(findFar(s.data, offset, s.Newline)+1, len(s.data))
}

func (s *sniffer) hasWholeLine() bool { return s.sample.Whole || afterLast(s.data, s.Newline) > 0 }

// readHead settles how lines end, and finds the first ones.
func (s *sniffer) readHead() {
	if !s.plan.SplitsLinesAtSpace() {
		s.extendSample()
	}
	s.data = s.sample.Data
	s.Newline = s.newline()
	if end := afterLast(s.data, s.Newline); end > 0 && !s.sample.Whole {
		s.data = s.data[:end]
	}
	s.cells.Data = s.data
	s.head = make([]Span, 0, headLines)
	for line := range s.lines(s.data, 0) {
		if s.head = append(s.head, line); len(s.head) == headLines {
			break
		}
	}
}

// extendSample reads on while the sample does not hold its first line, up to a record's limit.
func (s *sniffer) extendSample() {
	data := s.sample.Data
	if s.sample.Whole || s.sample.Reopen == nil || len(data) < SampleSize || bytes.ContainsAny(data, "\r\n") {
		return
	}
	s.reopen(func(source io.Reader) (err error) {
		s.sample.Data, err = io.ReadAll(io.LimitReader(source, job.MaxRecord+SampleSize))
		s.sample.Whole = len(s.sample.Data) < job.MaxRecord+SampleSize
		return err
	})
}

func (s *sniffer) reopen(read func(io.Reader) error) {
	source, err := s.sample.Reopen()
	if err == nil {
		err = cmp.Or(read(source), source.Close())
	}
	s.readErr = cmp.Or(s.readErr, err)
}

// newline is CR only where that ends the lines: a log may have some within its
// lines, and a spreadsheet that ends its rows with CR may have LF within cells.
func (s *sniffer) newline() byte {
	text := bytes.TrimRight(s.data, "\r\n")
	feed := bytes.IndexByte(s.data, '\n')
	switch {
	case feed < 0 && bytes.IndexByte(text, '\r') >= 0:
		return '\r'
	case feed < 0 || s.format.anyText || bytes.IndexByte(bytes.TrimRight(s.data[:feed], "\r"), '\r') < 0:
		return '\n'
	case bytes.Count(text, []byte("\r")) > bytes.Count(text, []byte("\n")) && !bytes.Contains(text, []byte("\r\n")):
		return '\r'
	}
	return '\n'
}

// detectFormat goes by the file's extension, and else by its first lines.
func (s *sniffer) detectFormat() {
	extension := strings.ToLower(filepath.Ext(s.sample.Name))
	for _, f := range registry {
		if slices.Contains(f.extensions, extension) {
			s.format = f
			s.note("read as %s, by its extension (--format)", f.name)
			return
		}
	}
	if len(s.head) == 0 {
		return
	}
	if i := slices.IndexFunc(registry, func(f *format) bool { return f.detect != nil && f.detect(s) }); i >= 0 {
		s.format = registry[i]
	}
	s.note("read as %s, by its first lines (--format)", s.format.name)
}

// firstLines reports whether most of the first few lines pass a test.
func (s *sniffer) firstLines(test func(line []byte) bool) bool {
	lines, passed := s.head[:min(len(s.head), 8)], 0
	for _, line := range lines {
		passed += one(test(s.text(line)))
	}
	return passed > 0 && 2*passed >= len(lines)
}
