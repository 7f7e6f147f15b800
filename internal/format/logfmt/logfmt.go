// Package logfmt reads lines of key=value pairs.
package logfmt

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// Format is --format logfmt.
var Format = &parse.Format{
	Name:       "logfmt",
	Extensions: []string{".logfmt"},
	Detect: func(s *parse.Sniffer) bool {
		return s.NeedsHeader(lex.MaxColumns) && !s.WantsLines() && s.FirstLines(isLogfmtLine)
	},
	Sniff: func(s *parse.Sniffer) error {
		return s.RequireKeys(func(line []byte, add func(name string)) {
			for i := lex.SkipSpace(line, 0); i < len(line); {
				var p pair
				if p, i = nextPair(line, i); p.assigned {
					add(string(line[p.key.Start:p.key.End]))
				}
			}
		})
	},
	NewReader: func(l *parse.Layout) parse.Reader {
		return &logfmtReader{names: l.Plan.Fields, Values: parse.NewValues(len(l.Plan.Fields))}
	},
}

// A pair is key=value, key="quoted value", key='quoted value', or a word alone.
type pair struct {
	key, value       parse.Span
	assigned, quoted bool
}

// nextPair reads the pair at data[i], and returns where the next one starts.
func nextPair(data []byte, i int) (p pair, next int) {
	start := i
	for i < len(data) && data[i] != '=' && !lex.IsSpace(data[i]) {
		i++
	}
	p.key = parse.SpanOf(start, i)
	if i == len(data) || data[i] != '=' {
		return p, lex.SkipSpace(data, i)
	}
	p.assigned = i > start
	i++
	if i < len(data) && data[i] == '"' {
		if end := lex.ClosingQuote(data, i+1); end < len(data) {
			p.value, p.quoted = parse.SpanOf(i+1, end), true
			return p, lex.SkipSpace(data, end+1)
		}
	}
	if i < len(data) && data[i] == '\'' { // as Python writes
		if end := lex.FindUnescaped(data, i+1, '\''); end+1 == len(data) || end < len(data) && lex.HasAnyPrefix(data[end+1:], " ", ", ") {
			p.value = parse.SpanOf(i+1, end)
			return p, lex.SkipSpace(data, end+1)
		}
	}
	for start = i; i < len(data) && !lex.IsSpace(data[i]); {
		i++
	}
	next = lex.SkipSpace(data, i)
	if data[i-1] == ',' && next < len(data) { // a comma between pairs, as in "a=1, b=2"
		i--
	}
	p.value = parse.SpanOf(start, i)
	return p, next
}

// isLogfmtLine reports whether a line is mostly pairs whose keys are plain words.
func isLogfmtLine(line []byte) bool {
	balance := 0
	for i := lex.SkipSpace(line, 0); i < len(line); {
		var p pair
		if p, i = nextPair(line, i); p.assigned && !bytes.ContainsAny(line[p.key.Start:p.key.End], `,;|?"`) {
			balance += 2
		} else {
			balance--
		}
	}
	return balance > 0 && !lex.HasPrefix(line, "sep=")
}

type logfmtReader struct {
	names []string
	parse.Values
}

func (r *logfmtReader) Read(b *parse.Batch, lines []parse.Span) {
	for _, line := range lines {
		r.Reset()
		data, hasPairs := b.Data[:line.End], false
		for i := lex.SkipSpace(data, int(line.Start)); i < len(data); {
			var p pair
			if p, i = nextPair(data, i); !p.assigned {
				continue
			}
			hasPairs = true
			key := data[p.key.Start:p.key.End]
			for field, name := range r.names {
				if !lex.MayBeSameName(key, name) {
					continue
				}
				if exact := string(key) == name; exact || lex.SameName(lex.View(key), name) {
					r.Set(field, p.content(&b.Text), exact)
				}
			}
		}
		if hasPairs {
			r.AddTo(b, line.Start)
		} else {
			b.Reject(line, "no key=value pair")
		}
	}
}

// content returns a pair's value with Go's escapes resolved. An unknown escape stays as it is.
func (p pair) content(t *parse.Text) parse.Span {
	text := lex.View(t.Data[p.value.Start:p.value.End])
	if !p.quoted || !strings.Contains(text, `\`) {
		return p.value
	}
	mark := len(t.Extra)
	for text != "" {
		char, multibyte, rest, err := strconv.UnquoteChar(text, '"')
		switch {
		case err != nil || text[0] != '\\':
			t.Extra, rest = append(t.Extra, text[0]), text[1:]
		case multibyte:
			t.Extra = utf8.AppendRune(t.Extra, char)
		default:
			t.Extra = append(t.Extra, byte(char))
		}
		text = rest
	}
	return t.Since(mark)
}
