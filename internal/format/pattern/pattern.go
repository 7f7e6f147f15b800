// Package pattern reads lines as a user describes them, by a pattern or a regex.
package pattern

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/lex"
)

// Format is chosen by --pattern.
var Format = &parse.Format{
	Name:        "pattern",
	ChosenBy:    func(plan *job.Plan) bool { return plan.Pattern != "" },
	KeepsFences: true,
	AnyText:     true,
	Fields: func(plan *job.Plan) ([]string, error) {
		p, err := Parse(plan.Pattern)
		return p.Names, err
	},
	NewReader: func(l *parse.Layout) parse.Reader {
		p, _ := Parse(l.Plan.Pattern) // Fields has accepted it
		return &patternReader{pattern: p, picks: l.Picks, fields: make([]parse.Span, len(p.Names))}
	},
}

// A Pattern is a whole line: a prefix, then fields that each run to the first
// occurrence of the text after them. The last text ends the line.
type Pattern struct {
	Prefix string
	Names  []string
	after  [][]byte
}

var patternEscapes = strings.NewReplacer(`\t`, "\t", `\\`, `\`)

// Parse reads the text of --pattern.
func Parse(text string) (p Pattern, err error) {
	prefix, rest, more := strings.Cut(patternEscapes.Replace(text), "%{")
	if !more {
		return p, errors.New("--pattern has no field: write each as %{name}, as in '[%{time}] %{who}:%{text}'")
	}
	p.Prefix = prefix
	for more {
		name, tail, closed := strings.Cut(rest, "}")
		if name = strings.TrimSpace(name); !closed || strings.Contains(name, "%{") {
			return p, fmt.Errorf("--pattern %s has a %%{ without its }", lex.Quote(text))
		}
		if name != "" && name != "_" && slices.Contains(p.Names, name) {
			return p, fmt.Errorf("--pattern names the field %s twice: write %%{} for one that does not matter", lex.Quote(name))
		}
		var after string
		if after, rest, more = strings.Cut(tail, "%{"); more && after == "" {
			return p, fmt.Errorf("--pattern needs some text between the field %s and the next, to tell where it ends", lex.Quote(name))
		}
		if !more {
			after = strings.TrimRight(after, " \t")
		}
		p.Names, p.after = append(p.Names, name), append(p.after, []byte(after))
	}
	return p, nil
}

type patternReader struct {
	pattern Pattern
	picks   []int
	fields  []parse.Span
}

func (r *patternReader) Read(b *parse.Batch, lines []parse.Span) {
	for _, line := range lines {
		if r.pattern.Match(b.Data[:line.End], int(line.Start), r.fields) {
			b.Add(line.Start, r.fields, r.picks)
		} else {
			b.Skipped++
		}
	}
}

// Match reports whether the line data[start:] matches, and if so fills in a span for each name.
func (p *Pattern) Match(data []byte, start int, fields []parse.Span) bool {
	if !lex.HasPrefix(data[start:], p.Prefix) {
		return false
	}
	start += len(p.Prefix)
	last := len(p.after) - 1
	for i, after := range p.after[:last] {
		// The first byte of the text nearly always finds it, and is quickest to look for.
		end := lex.Find(data, start, after[0])
		if end == len(data) || len(after) > 1 && !bytes.HasPrefix(data[end:], after) {
			n := bytes.Index(data[end:], after)
			if n < 0 {
				return false
			}
			end += n
		}
		fields[i], start = parse.SpanOf(start, end), end+len(after)
	}
	rest, ends := data[start:], true
	if suffix := p.after[last]; len(suffix) > 0 {
		rest, ends = bytes.CutSuffix(bytes.TrimRight(rest, " \t\r"), suffix)
	}
	fields[last] = parse.SpanOf(start, start+len(rest))
	return ends
}
