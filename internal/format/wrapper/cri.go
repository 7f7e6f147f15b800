package wrapper

import (
	"tally/internal/format/parse"
	"tally/internal/lex"
)

// CRI is --unwrap cri.
var CRI = newFormat("cri", "Kubernetes' files of lines such as `2026-03-01T10:00:00Z stdout F text`", splitCRI)

// splitCRI reads: stamp stream tags text. Colons separate the tags, and the first is P for a part or F for the final one.
func splitCRI(t *parse.Text, line parse.Span, p *part) bool {
	const shortestStamp = len("2006-01-02T15:04:05Z")
	data, start := t.Data[:line.End], int(line.Start)
	if start+shortestStamp >= len(data) || data[start+len("2006-01-02")] != 'T' {
		return false
	}
	stampEnd := lex.Find(data, start+shortestStamp, ' ')
	tags := stampEnd + len(" stdout ")
	if tags >= len(data) || data[tags-1] != ' ' || data[tags] != 'F' && data[tags] != 'P' {
		return false
	}
	end := tags + 1
	if end < len(data) && data[end] == ':' {
		end = lex.Find(data, end, ' ')
	}
	p.stamp = parse.SpanOf(start, stampEnd)
	p.stream = streamAt(data[stampEnd+1:])
	p.isOpen = data[tags] == 'P'
	p.text = parse.SpanOf(min(end+1, len(data)), len(data))
	return p.stream >= 0 && (end == len(data) || data[end] == ' ')
}
