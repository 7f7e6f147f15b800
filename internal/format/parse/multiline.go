package parse

import (
	"errors"
	"fmt"

	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/regex"
	"tally/internal/scan"
)

// Under --multiline a record runs from a line that matches to the last line before the next
// match that is not blank. Lines before the first match belong to no record, and are skipped.

// TooLong is the reason for rejecting a record that is past job.MaxRecord.
const TooLong = "the record is longer than 16 MiB"

// CheckMultiline refuses a --multiline that is no regex, or that a format cannot take. The format may be nil.
func CheckMultiline(plan *job.Plan, f *Format) error {
	if plan.Multiline == "" {
		return nil
	}
	if _, err := regex.Cached(plan.Multiline); err != nil {
		return fmt.Errorf("--multiline: %w", err)
	}
	if f != nil && (f.joinsLines() || f.NewTracker != nil && !f.AnyText) {
		return fmt.Errorf("--multiline does not go with the %s format, which says itself where a record ends: give --format lines, --pattern or --regex", f.Name)
	}
	return nil
}

// joinsLines reports whether the format has records of several lines by a rule of its own.
func (f *Format) joinsLines() bool { return f.Cut != nil && !f.AnyText }

// opener returns the --multiline expression, or nil.
func (l *Layout) opener() *regex.Regexp {
	if l.Plan == nil || l.Plan.Multiline == "" {
		return nil
	}
	re, _ := regex.Cached(l.Plan.Multiline) // CheckMultiline has accepted it
	return re
}

// opens reports whether the line data[start:end] starts a record.
func opens(opener *regex.Regexp, data []byte, start, end int) bool {
	return opener.Match(TrimMarks(data[start:WithoutReturn(data, start, end).End]))
}

// cutBeforeOpener holds the last record back, since it may go on.
func cutBeforeOpener(opener *regex.Regexp, data []byte, newline byte) int {
	whole := lex.AfterLast(data, newline)
	for end := whole; end > 0; {
		start := lex.AfterLast(data[:end-1], newline)
		if opens(opener, data, start, end-1) {
			return start
		}
		end = start
	}
	return whole
}

// joinLines clears the line breaks within records, and sets aside the lines that are in none.
func (s *LineFinder) joinLines(opener *regex.Regexp) {
	// Lines are joined by LF, however the file ends them. Records keep their offsets in the copy.
	hasReturns := lex.AfterLast(s.data, '\r') > 0
	if hasReturns {
		s.copied = append(s.copied[:0], s.data...)
		s.data = s.copied
	}
	const step = 64      // words
	first, last := -1, 0 // the open record's start and end
	start := s.Start
	for w := start / 64; w < len(s.Breaks); w += step {
		s.ends = scan.Positions(s.ends[:0], s.Breaks[w:min(w+step, len(s.Breaks))], uint32(64*w))
		for _, at := range s.ends {
			end := int(at)
			if start == len(s.data) {
				break
			}
			switch c := s.data[start]; {
			case (opener.MayStartWith(c) || c < ' ' && c != '\t' || c == BOM[0]) && opens(opener, s.data, start, end):
				s.join(first, last, hasReturns)
				first, last = start, end
			case IsBlank(TrimMarks(s.data[start:end]), 0):
			case first < 0:
				s.drop(start, end)
				s.aside.Skipped++
			default:
				last = end
			}
			start = end + 1
		}
	}
	s.join(first, last, hasReturns)
}

// join makes one line of data[start:end], unless start is negative.
func (s *LineFinder) join(start, end int, hasReturns bool) {
	switch {
	case start < 0:
	case end-start > job.MaxRecord:
		s.rejectLong(start, end)
	case hasReturns:
		joined := start + len(withLineFeeds(s.data[start:end], s.layout.Newline))
		s.Breaks.Clear(start, joined)
		s.drop(joined, end)
	default:
		s.Breaks.Clear(start, end)
	}
}

// rejectLong rejects a record's first line and skips the rest, as happens where such a record does not come whole.
func (s *LineFinder) rejectLong(start, end int) {
	s.aside.Reject(SpanOf(start, end), TooLong)
	for line := range s.From(s.padded.Next(start)) {
		if int(line.Start) >= end {
			break
		}
		s.aside.Skipped++
	}
	s.drop(start, end)
}

// drop turns data[start:end] into empty lines.
func (s *LineFinder) drop(start, end int) {
	for i := start; i < end; i++ {
		s.Breaks.Set(i)
	}
}

// withLineFeeds rewrites text in place, so that LF alone ends each line but the last.
func withLineFeeds(text []byte, newline byte) []byte {
	kept := text[:0]
	for i, c := range text {
		switch {
		case c == newline:
			kept = append(kept, '\n')
		case c != '\r' || i+1 < len(text) && text[i+1] != '\n':
			kept = append(kept, c)
		}
	}
	return kept
}

// settleMultiline refuses a source in which no record starts.
func settleMultiline(s *Sniffer) error {
	if err := CheckMultiline(s.Plan, s.Syntax); err != nil || len(s.Head) > 0 || s.finder.aside.Skipped == 0 {
		return err
	}
	return TooFewLines(errors.New("none of its first lines matches --multiline " + lex.Quote(s.Plan.Multiline) + ", which must match the line that starts a record"))
}
