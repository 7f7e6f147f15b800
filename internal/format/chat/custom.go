package chat

import (
	"bytes"
	"slices"
	"unicode"

	"tally/internal/format/parse"
	"tally/internal/format/pattern"
	"tally/internal/job"
	"tally/internal/lex"
)

// A customLine reads the first line of a message by the user's --pattern.
type customLine struct {
	pattern pattern.Pattern
	spans   []parse.Span
	places  [chatFields]int // among the spans, or -1
}

func newCustomLine(text string) *customLine {
	p, _ := pattern.Parse(text) // fieldsOf has accepted it
	c := &customLine{pattern: p, spans: make([]parse.Span, len(p.Names))}
	for field, name := range chatNames {
		c.places[field] = lex.IndexOfName(p.Names, name)
	}
	return c
}

// fieldsOf refuses a --pattern that lacks one of a chat's fields which the job reads.
func fieldsOf(plan *job.Plan) ([]string, error) {
	if plan.Pattern == "" {
		return chatNames, nil
	}
	p, err := pattern.Parse(plan.Pattern)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(plan.Fields, func(field string) bool { return lex.IndexOfName(p.Names, field) < 0 }); i >= 0 {
		return nil, parse.NoField(plan.Fields[i], p.Names, "--pattern has no field %s, only %s: a chat's are %%{time}, %%{author} and %%{text}")
	}
	return chatNames, nil
}

// readCustom is read under a pattern. A line that opens with a stamp as the messages do, but does not match, is a notice.
func (c *chatLine) readCustom(data []byte, start int) lineKind {
	custom := c.custom
	if !custom.pattern.Match(data, start, custom.spans) {
		rest, opens := bytes.CutPrefix(data[start:], []byte(custom.pattern.Prefix))
		if opens && custom.places[chatTime] == 0 && c.stamp.Scan(rest) > 0 && c.stamp.HasClock {
			return nameless
		}
		return c.style.unstamped(data[start:])
	}
	for field, place := range custom.places {
		c.fields[field] = parse.SpanOf(len(data), len(data))
		if place >= 0 {
			c.fields[field] = custom.spans[place]
		}
	}
	time := data[c.fields[chatTime].Start:c.fields[chatTime].End]
	if custom.places[chatTime] >= 0 && !bytes.ContainsFunc(time, unicode.IsDigit) {
		return continuation
	}
	c.stamp.ScanAll(bytes.TrimSpace(time))
	c.stamped = true
	return message
}
