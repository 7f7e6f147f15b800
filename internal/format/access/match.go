package access

import (
	"bytes"
	"slices"
	"strings"

	"tally/internal/format/logformat"
	"tally/internal/lex"
	"tally/internal/scan"
)

// A step reads one variable of a --log-format, and the text after it.
type step struct {
	logformat.Variable
	kind     logformat.Kind
	after    lex.Expected
	mismatch string // the reason for rejecting a line here

	stop    byte // the first of the next text, or 0 at the line's end
	skips   int  // how many stops the value itself has
	opening byte // the first of the next value, where no text is between them

	isPlain   bool // the value just runs to the stop
	isFused   bool // no text stands between it and a neighbour, so it cannot be read
	isLoose   bool // it may have its stop byte in it, so it is made longer until the rest of the line fits
	isChecked bool // each line's value must fit its kind
	isRequest bool
	hasQuery  bool // it is a path, whose URL goes on to the end of the step lastOfURL
	lastOfURL int
}

func stepsOf(line logformat.Line) []step {
	steps := make([]step, len(line.Variables))
	var stop byte
	for i, v := range slices.Backward(line.Variables) {
		s := &steps[i]
		if v.After != "" {
			stop = v.After[0]
		}
		*s = step{Variable: v, kind: v.Kind(), after: lex.Expect([]byte(v.After)), stop: stop, isRequest: v.Name == "request", lastOfURL: i}
		s.mismatch = "it does not match --log-format at " + v.Name
		s.skips = strings.Count(v.Example(), string(stop))
		if v.After == "" && i+1 < len(steps) {
			s.precede(&steps[i+1])
		}
		s.isLoose = s.kind == logformat.Prose && strings.TrimSpace(v.After) == "" && stop == ' '
		s.isPlain = stop != 0 && v.After != "" && s.skips == 0 && s.kind != logformat.List
	}
	followsLoose := false
	for i := range steps {
		s := &steps[i]
		s.isChecked = !s.isFused && (s.kind == logformat.Status || followsLoose || s.stop == 0)
		followsLoose = followsLoose || s.isLoose
	}
	return steps
}

// precede settles a step that the next follows with no text between, as in $host$request_uri.
func (s *step) precede(next *step) {
	s.opening = next.Opening()
	s.lastOfURL = next.lastOfURL
	s.hasQuery = s.opening == '?'
	if s.opening == 0 && s.Name != "is_args" {
		s.isFused, next.isFused = true, true
	}
}

// fits reports whether a value is of the step's kind, as far as a quick look tells.
func (s *step) fits(value []byte) bool {
	switch s.kind {
	case logformat.Status:
		return len(value) == 3 && lex.IsDigit(value[0]) && lex.IsDigit(value[1]) && lex.IsDigit(value[2]) || string(value) == "-"
	case logformat.Number:
		for _, c := range value {
			if !lex.IsDigit(c) && c != '.' && c != '-' {
				return false
			}
		}
	case logformat.Word, logformat.Address:
		return bytes.IndexByte(value, ' ') < 0
	}
	return true
}

// A matcher finds the values of a --log-format in a line.
type matcher struct {
	*custom
	marks
	spaces scan.Bitmap
	values []value
}

var spaceSet = scan.NewSet(' ', '\n', '\r')

// begin starts on a chunk.
func (m *matcher) begin(data []byte) {
	m.find(data)
	m.spaces = spaceSet.Stops(m.spaces, data)
}

type value struct {
	start, end int
	isPlain    bool // it is known to have no escape and no question mark
}

// match fills in the values of the line data[start:]. It returns the step at which that failed, or -1.
func (m *matcher) match(data []byte, start int) (failed int) {
	const mostTries = 64 // keeps the work linear
	if !lex.HasPrefix(data[start:], m.prefix) {
		return 0
	}
	start += len(m.prefix)
	first := m.matchFrom(data, 0, start, start)
	for failed, tries := first, 0; failed >= 0; tries++ {
		loose := failed - 1
		for loose >= 0 && (!m.steps[loose].isLoose || m.values[loose].end == len(data)) {
			loose--
		}
		if loose < 0 || tries == mostTries {
			return first
		}
		failed = m.matchFrom(data, loose, m.values[loose].start, m.values[loose].end+1)
	}
	return -1
}

// matchFrom is match from one step on, whose value is at least data[start:from].
func (m *matcher) matchFrom(data []byte, first, start, from int) (failed int) {
	steps, values := m.steps, m.values[:len(m.steps)]
	for i := first; i < len(steps); i++ {
		s, v := &steps[i], &values[i]
		// Most values end at the next space or quote, and cost no call.
		end := len(data)
		v.isPlain = false
		switch {
		case !s.isPlain:
		case s.stop == ' ':
			end = m.spaces.Next(from)
		default:
			end = m.Next(from)
			v.isPlain = true
		}
		if end >= len(data) || data[end] != s.stop || s.after.Len() > 1 && !s.after.IsAt(data, end) {
			v.isPlain = false
			if end = s.endOf(data, from); end < 0 {
				return i
			}
		}
		if s.isChecked && !s.fits(data[start:end]) {
			return i
		}
		v.start, v.end = start, end
		start = end + s.after.Len()
		from = start
	}
	if start < len(data) && lex.SkipSpace(data, start) < len(data) {
		return len(steps) - 1
	}
	return -1
}

// endOf returns the end of a value that goes on to data[from] at least, or -1 if the step's text does not follow.
func (s *step) endOf(data []byte, from int) int {
	if s.After == "" {
		return s.endOfAdjoining(data, from)
	}
	for skips := s.skips; from < len(data); skips-- {
		end := lex.Find(data, from, s.stop)
		if s.stop == '"' {
			end = lex.ClosingQuote(data, from)
		}
		switch {
		case skips > 0 || end == len(data):
		case s.kind == logformat.List && s.stop == ' ' && end > from && data[end-1] == ',':
		case s.kind == logformat.List && lex.HasPrefix(data[end:], " : ") && !strings.HasPrefix(s.After, " :"):
			end += len(" :")
		case s.after.IsAt(data, end):
			return end
		}
		from = end + 1
	}
	return -1
}

// endOfAdjoining returns the end of a value that the next one follows directly, or the line's end.
func (s *step) endOfAdjoining(data []byte, from int) int {
	end := len(data)
	if s.stop != 0 {
		end = lex.Find(data, from, s.stop)
	}
	for s.stop == 0 && end > from && lex.IsSpace(data[end-1]) {
		end--
	}
	switch {
	case s.Name == "is_args":
		return from + lex.One(from < end && data[from] == '?')
	case s.opening != 0:
		return lex.Find(data[:end], from, s.opening)
	}
	return end
}
