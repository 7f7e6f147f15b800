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
	const opening, beforeStream, beforeTime = `{"log":"`, `","stream":"`, `,"time":"`
	data, mark := t.Data[:line.End], len(t.Extra)
	if !lex.HasPrefix(data[line.Start:], opening) || !bytes.HasSuffix(data, []byte(`"}`)) {
		return false
	}
	var end int
	t.Extra, end = jsonl.AppendString(t.Extra, data, int(line.Start)+len(opening))
	if !lex.HasPrefix(data[end:], beforeStream) {
		return false
	}
	p.text = t.Since(mark)
	p.stream = streamAt(data[end+len(beforeStream):])
	if p.stream < 0 {
		return false
	}
	next := min(end+len(beforeStream)+len(`stdout"`), len(data))
	if lex.HasPrefix(data[next:], `,"attrs":{`) {
		next += bytes.LastIndex(data[next:], []byte(`}`+beforeTime)) + 1
	}
	stamp := next + len(beforeTime)
	if !lex.HasPrefix(data[next:], beforeTime) || lex.FindFar(data, stamp, '"') != len(data)-len(`"}`) {
		return false
	}
	p.stamp = parse.SpanOf(stamp, len(data)-len(`"}`))
	return true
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
