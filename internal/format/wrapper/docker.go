package wrapper

import (
	"bytes"
	"encoding/json"
	"strings"

	"tally/internal/format/jsonl"
	"tally/internal/format/parse"
	"tally/internal/lex"
)

// Docker is --unwrap docker, for the json-file driver. A line goes on if its "log" does not end in a line break.
var Docker = newFormat("docker", `Docker's files of lines such as {"log":"text\n","stream":"stdout","time":"…"}`, splitDocker)

func splitDocker(t *parse.Text, line parse.Span, p *part) bool {
	if !splitAsWritten(t, line, p) && !splitAnyOrder(t, line, p) {
		return false
	}
	text := t.Bytes(p.text)
	p.isOpen = len(text) == 0 || text[len(text)-1] != '\n'
	p.text.End -= uint32(lex.One(!p.isOpen))
	return true
}

// splitAsWritten reads the members in Docker's own order, between which only "attrs" may stand.
func splitAsWritten(t *parse.Text, line parse.Span, p *part) bool {
	// Comparing a slice with a constant of its length compiles to a few instructions.
	const (
		opening, beforeStream, beforeTime, closing = `{"log":"`, `","stream":"`, `,"time":"`, `"}`
		shortestRest                               = len(beforeStream + `stdout"` + beforeTime + closing)
	)
	data, start, mark := t.Data[:line.End], int(line.Start), len(t.Extra)
	if start+len(opening)+shortestRest > len(data) || string(data[start:][:len(opening)]) != opening {
		return false
	}
	var end int
	t.Extra, end = jsonl.AppendString(t.Extra, data, start+len(opening))
	if end+shortestRest > len(data) || string(data[end:][:len(beforeStream)]) != beforeStream {
		return false
	}
	p.text = t.Since(mark)
	p.stream = streamAt(data[end+len(beforeStream):])
	next := end + len(beforeStream+`stdout"`)
	if string(data[next:][:len(beforeTime)]) != beforeTime {
		attrsEnd := bytes.LastIndex(data[next:], []byte(`}`+beforeTime))
		if attrsEnd < 0 {
			return false
		}
		next += attrsEnd + 1
	}
	stamp := next + len(beforeTime)
	end = lex.FindFar(data, stamp, '"')
	p.stamp = parse.SpanOf(stamp, end)
	return p.stream >= 0 && string(data[end:]) == closing
}

// splitAnyOrder reads a line that another program has written again.
func splitAnyOrder(t *parse.Text, line parse.Span, p *part) bool {
	var entry struct {
		Log          *string
		Stream, Time string
	}
	if json.Unmarshal(t.Bytes(line), &entry) != nil || entry.Log == nil {
		return false
	}
	p.text, p.stamp = t.Append(*entry.Log), t.Append(entry.Time)
	p.stream = lex.One(strings.EqualFold(entry.Stream, "stderr"))
	return true
}
