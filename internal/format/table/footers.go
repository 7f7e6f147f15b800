package table

import (
	"bytes"
	"slices"
	"unicode"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/regex"
)

// isToolsLine reports whether a line is one that a program has put around a table's rows: a database's
// "(3 rows)", the "==> a.csv <==" of head and tail, a box's edge, or the Ctrl-Z that ends a file from DOS.
func isToolsLine(d *parse.Dialect, line []byte) bool {
	switch {
	case line[0] == 0x1a:
		return len(line) == 1
	case d.Width < 2 || bytes.IndexByte(line, d.Delimiter) >= 0:
		return false
	case line[0] == '(':
		return len(line) > 2 && lex.IsDigit(line[1]) && line[len(line)-1] == ')' && lex.ContainsAny(line, " ")
	}
	return lex.HasPrefix(line, "==> ") || lex.HasPrefix(line, "+-") && isRule(line, d.Delimiter)
}

// isRule reports whether a line is drawn across a table, as under the header in Markdown or a database's shell.
func isRule(line []byte, delimiter byte) bool {
	return lex.ContainsAny(line, "--", "==", "|-", ":-") && len(bytes.Trim(line, "-=+:| \t"+string(delimiter))) == 0
}

// isLaterRule knows the rule under a later header, which starts as the one under the first does.
func isLaterRule(l *parse.Layout, line []byte) bool {
	return len(l.Cues) > 0 && len(l.Headings) > 1 && l.Headings[0].First == line[0] && isRule(line, l.Delimiter)
}

// findClosingLines has a database's last words skipped: "2 rows selected.", "(2 rows affected)", "3 rows in set (0.01 sec)" or "Time: 0.5 ms".
func (s *sniffer) findClosingLines() {
	foot := bytes.TrimRight(s.Foot(), " \r\n")
	line := foot[lex.AfterLast(foot, s.Newline):]
	isCount := rowCount().Match(line)
	isTime := lex.HasPrefix(line, "Time: ") && bytes.HasSuffix(line, []byte(" ms"))
	if (isCount || isTime) && s.header.filled > 1 && bytes.IndexByte(line, s.Delimiter) < 0 {
		s.Totals = append(s.Totals, parse.FingerprintOf(line))
	}
}

var rowCount = regex.Lazy(`^\(?\d+ rows?(?: selected| in set| affected|\))`)

// findFootnotes has the phrases skipped that a blank row sets off from the end of a table, such as "Source: the census".
func (s *sniffer) findFootnotes() {
	if s.Width < 2 {
		return
	}
	const most = 32
	var notes [][]byte // from the last one up
	setOff := 0
	isHeaded := false // the notes so far start with one word, such as "Notes", which only a blank row may precede
	for rest := s.Foot(); len(rest) > 0 && len(notes) < most; {
		start := lex.AfterLast(rest[:len(rest)-1], s.Newline)
		line := bytes.TrimRight(rest[start:], "\r\n")
		rest = rest[:start]
		if parse.IsBlank(line, s.Delimiter) {
			setOff = len(notes)
			isHeaded = false
			continue
		}
		if isHeaded {
			break
		}
		isHeaded = len(notes) > setOff && s.isWord(line)
		if !isHeaded && !s.isPhrase(line) {
			break
		}
		notes = append(notes, line)
	}
	// A name alone is a row whose other cells are empty.
	notes = notes[:setOff]
	if !slices.ContainsFunc(notes, func(line []byte) bool { return lex.ContainsAny(line, ":", "©", "*") || len(bytes.Fields(line)) > 3 }) {
		return
	}
	s.Note("the notes under the table are skipped, from %s on", lex.Quote(notes[setOff-1]))
	for _, line := range notes {
		s.Totals = append(s.Totals, parse.FingerprintOf(line))
	}
}

// isPhrase reports whether a line has only a first cell, with several words.
func (s *sniffer) isPhrase(line []byte) bool {
	text := bytes.TrimRight(line, " "+string(s.Delimiter))
	if len(text) > 1 && text[0] == '"' && text[len(text)-1] == '"' && !lex.ContainsAny(text[1:], string(s.Delimiter)+`"`) {
		return lex.ContainsAny(text, " ")
	}
	delimiters := bytes.Count(text, []byte{s.Delimiter})
	isProse := delimiters == bytes.Count(text, []byte{s.Delimiter, ' '}) && delimiters != s.Width-1
	return lex.ContainsAny(text, " ", ":") && isProse
}

// isWord reports whether a line has only a first cell, with one word.
func (s *sniffer) isWord(line []byte) bool {
	text := bytes.Trim(bytes.TrimRight(line, " "+string(s.Delimiter)), `"`)
	return len(text) > 0 && !bytes.ContainsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) })
}
