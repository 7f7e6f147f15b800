package format

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf8"
)

var logfmtFormat = format{
	name:       "logfmt",
	extensions: []string{".logfmt"},
	detect: func(s *sniffer) bool {
		return s.needsHeader(maxColumns) && !linesFormat.detect(s) && s.firstLines(isLogfmtLine)
	},
	sniff: func(s *sniffer) error {
		return s.requireKeys(func(line []byte, add func(name string)) {
			for i := skipSpace(line, 0); i < len(line); {
				var p pair
				if p, i = nextPair(line, i); p.assigned {
					add(string(line[p.key.Start:p.key.End]))
				}
			}
		})
	},
	newReader: func(l *layout) reader {
		return &logfmtReader{names: l.plan.Fields, values: newValues(len(l.plan.Fields))}
	},
}

// A pair is key=value, key="quoted value", or a word alone.
type pair struct {
	key, value       Span
	assigned, quoted bool
}

// nextPair reads the pair at data[i], and returns where the next one starts.
func nextPair(data []byte, i int) (p pair, next int) {
	start := i
	for i < len(data) && data[i] != '=' && !isSpace(data[i]) {
		i++
	}
	if p.key = span(start, i); i == len(data) || data[i] != '=' {
		return p, skipSpace(data, i)
	}
	p.assigned = i > start
	i++
	if i < len(data) && data[i] == '"' {
		if end := closingQuote(data, i+1); end < len(data) {
			p.value, p.quoted = span(i+1, end), true
			return p, skipSpace(data, end+1)
		}
	}
	for start = i; i < len(data) && !isSpace(data[i]); {
		i++
	}
	p.value = span(start, i)
	return p, skipSpace(data, i)
}

// isLogfmtLine reports whether a line is mostly pairs whose keys are plain words.
func isLogfmtLine(line []byte) bool {
	balance := 0
	for i := skipSpace(line, 0); i < len(line); {
		var p pair
		if p, i = nextPair(line, i); p.assigned && !bytes.ContainsAny(line[p.key.Start:p.key.End], `,;|?"`) {
			balance += 2
		} else {
			balance--
		}
	}
	return balance > 0 && !hasPrefix(line, "sep=")
}

type logfmtReader struct {
	names []string
	values
}

func (r *logfmtReader) read(b *Batch, lines []Span) {
	for _, line := range lines {
		r.reset()
		data, hasPairs := b.Data[:line.End], false
		for i := skipSpace(data, int(line.Start)); i < len(data); {
			var p pair
			if p, i = nextPair(data, i); !p.assigned {
				continue
			}
			hasPairs = true
			key := data[p.key.Start:p.key.End]
			for field, name := range r.names {
				if !mayBeSameName(key, name) {
					continue
				}
				if exact := string(key) == name; exact || sameName(view(key), name) {
					r.set(field, p.content(&b.Text), exact)
				}
			}
		}
		if hasPairs {
			b.add(line.Start, r.spans, r.picks)
		} else {
			b.reject(line, "no key=value pair")
		}
	}
}

// content returns a pair's value with Go's escapes resolved. An unknown escape stays as it is.
func (p pair) content(t *Text) Span {
	text := view(t.Data[p.value.Start:p.value.End])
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
