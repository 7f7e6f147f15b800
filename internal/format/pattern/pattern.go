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
		p, err := parsePattern(plan.Pattern)
		return p.names, err
	},
	NewReader: func(l *parse.Layout) parse.Reader {
		p, _ := parsePattern(l.Plan.Pattern) // fields has accepted it
		return &patternReader{pattern: p, picks: l.Picks, fields: make([]parse.Span, len(p.names))}
	},
}

// A pattern is a whole line: a prefix, then fields that each run to the first
// occurrence of the text after them. The last text ends the line.
type pattern struct {
	prefix string
	names  []string
	after  [][]byte
}

var patternEscapes = strings.NewReplacer(`\t`, "\t", `\\`, `\`)

func parsePattern(text string) (p pattern, err error) {
	prefix, rest, more := strings.Cut(patternEscapes.Replace(text), "%{")
	if !more {
		return p, errors.New("--pattern has no field: write each as %{name}, as in '[%{time}] %{who}:%{text}'")
	}
	for p.prefix = prefix; more; {
		name, tail, closed := strings.Cut(rest, "}")
		if name = strings.TrimSpace(name); !closed || strings.Contains(name, "%{") {
			return p, fmt.Errorf("--pattern %s has a %%{ without its }", lex.Quote(text))
		}
		if name != "" && name != "_" && slices.Contains(p.names, name) {
			return p, fmt.Errorf("--pattern names the field %s twice: write %%{} for one that does not matter", lex.Quote(name))
		}
		var after string
		if after, rest, more = strings.Cut(tail, "%{"); more && after == "" {
			return p, fmt.Errorf("--pattern needs some text between the field %s and the next, to tell where it ends", lex.Quote(name))
		}
		if !more {
			after = strings.TrimRight(after, " \t")
		}
		p.names, p.after = append(p.names, name), append(p.after, []byte(after))
	}
	return p, nil
}

type patternReader struct {
	pattern
	picks  []int
	fields []parse.Span
}

func (r *patternReader) Read(b *parse.Batch, lines []parse.Span) {
	for _, line := range lines {
		if r.match(b.Data[:line.End], int(line.Start)) {
			b.Add(line.Start, r.fields, r.picks)
		} else {
			b.Skipped++
		}
	}
}

func (r *patternReader) match(data []byte, start int) bool {
	if !lex.HasPrefix(data[start:], r.prefix) {
		return false
	}
	start += len(r.prefix)
	last := len(r.after) - 1
	for i, after := range r.after[:last] {
		// The first byte of the text nearly always finds it, and is quickest to look for.
		end := lex.Find(data, start, after[0])
		if end == len(data) || len(after) > 1 && !bytes.HasPrefix(data[end:], after) {
			n := bytes.Index(data[end:], after)
			if n < 0 {
				return false
			}
			end += n
		}
		r.fields[i], start = parse.SpanOf(start, end), end+len(after)
	}
	rest, ends := data[start:], true
	if suffix := r.after[last]; len(suffix) > 0 {
		rest, ends = bytes.CutSuffix(bytes.TrimRight(rest, " \t\r"), suffix)
	}
	r.fields[last] = parse.SpanOf(start, start+len(rest))
	return ends
}
