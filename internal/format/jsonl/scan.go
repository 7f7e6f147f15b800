package jsonl

import (
	"bytes"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/scan"
)

const (
	maxDepth = 1000
	invalid  = -1 // instead of the offset after a value
)

// stringStops are the bytes that end a plain run within a JSON string.
var stringStops = func() *scan.Set {
	members := []byte{'"', '\\'}
	for c := range byte(' ') {
		members = append(members, c)
	}
	return scan.NewSet(members...)
}()

// A jsonReader checks all of each record, and picks out the plan's fields on the
// way. Its methods take the record's data, which ends where its line does, and
// the offset of a value. They return the offset after it, or invalid.
type jsonReader struct {
	top     *place
	lastKey int // the field whose array gives several keys
	stops   scan.Bitmap
	text    *parse.Text
	shape   shape

	// The record so far.
	parse.Values
	depth    int
	escaped  bool // whether any string since it was cleared has an escape
	elements []parse.Span
	array    int // where the last key's start in elements, or -1
}

func newJSONReader(l *parse.Layout) parse.Reader {
	return newReaderOf(l.Plan.Fields, l.Plan.ArrayField())
}

func newReaderOf(paths []string, lastKey int) *jsonReader {
	return &jsonReader{top: newPlaces(paths), lastKey: lastKey, Values: parse.NewValues(len(paths))}
}

func (r *jsonReader) Begin(chunk parse.Chunk, _ *parse.LineFinder) {
	r.stops = stringStops.Stops(r.stops, chunk.Data)
	r.shape.slots = r.shape.slots[:0]
}

func (r *jsonReader) Read(b *parse.Batch, lines []parse.Span) {
	r.text, r.elements = &b.Text, r.elements[:0]
	for _, line := range lines {
		data, start := b.Data[:line.End], int(line.Start)
		if !r.readAsShaped(data, start) {
			if reason := r.readAndLearn(data, start); reason != "" {
				b.Reject(line, reason)
				continue
			}
		}
		if r.array >= 0 {
			b.Arrays = append(b.Arrays, parse.Array{Row: len(b.Starts), Elements: slices.Clip(r.elements[r.array:])})
		}
		r.AddTo(b, line.Start)
	}
}

func (r *jsonReader) startRecord() {
	r.Reset()
	r.depth, r.array = 0, -1
}

// readAndLearn reads any record and keeps its shape, or says why it cannot be read.
func (r *jsonReader) readAndLearn(data []byte, start int) (reason string) {
	r.startRecord()
	r.shape.slots = r.shape.slots[:0]
	first := skipJSONSpace(data, start)
	r.shape.learning = true
	end := r.value(data, first, r.top, true)
	r.shape.learning = false
	switch {
	case r.depth > maxDepth:
		reason = "JSON nested over 1,000 deep"
	case end == invalid || skipJSONSpace(data, end) < len(data):
		reason = "invalid JSON"
	case data[first] != '{':
		reason = "not a JSON object"
	}
	r.shape.finish(data, start, reason == "")
	return reason
}

// value reads any value. Its place is nil if no path leads there, and exact if
// the record spells each name on the way to it as the plan does.
func (r *jsonReader) value(data []byte, i int, p *place, exact bool) int {
	if uint(i) >= uint(len(data)) {
		return invalid
	}
	switch data[i] {
	case '"':
		return r.string(data, i)
	case '{':
		return r.object(data, i, p, exact)
	case '[':
		return r.list(data, i, p, exact, false)
	case 't':
		return literal(data, i, "true")
	case 'f':
		return literal(data, i, "false")
	case 'n':
		return literal(data, i, "null")
	case 'N':
		return literal(data, i, "NaN") // as Python writes
	case 'I':
		return literal(data, i, "Infinity")
	}
	return number(data, i)
}

// visit is value, and keeps the value if a path ends at its place.
func (r *jsonReader) visit(data []byte, i int, p *place, exact bool) int {
	r.escaped = false
	end := r.value(data, i, p, exact)
	if end == invalid || p == nil || len(p.fields) == 0 {
		return end
	}
	content := r.content(data, i, end)
	for _, field := range p.fields {
		if !r.Set(field, content, exact) || field != r.lastKey {
			continue
		}
		r.array = -1
		if data[i] == '[' {
			r.array = len(r.elements)
			r.list(data, i, nil, false, true)
		}
	}
	return end
}

// content returns a string's text, nothing for null, and any other value as it is written.
func (r *jsonReader) content(data []byte, start, end int) parse.Span {
	switch {
	case data[start] == 'n':
		return parse.SpanOf(end, end)
	case data[start] != '"':
		return parse.SpanOf(start, end)
	case !r.escaped:
		return parse.SpanOf(start+1, end-1)
	}
	mark := len(r.text.Extra)
	r.text.Extra, _ = AppendString(r.text.Extra, data[:end], start+1)
	return r.text.Since(mark)
}

func (r *jsonReader) object(data []byte, i int, p *place, exact bool) int {
	r.depth++
	if r.depth > maxDepth {
		return invalid
	}
	if i = skipJSONSpace(data, i+1); i < len(data) && data[i] == '}' {
		r.depth--
		return i + 1
	}
	for uint(i) < uint(len(data)) && data[i] == '"' {
		// A name without escapes, and a colon right after it, cost no call.
		start := i + 1
		i = r.stops.Next(start)
		name := data[start:i]
		if i+2 < len(data) && data[i] == '"' && data[i+1] == ':' {
			i = skipJSONSpace(data, i+2)
		} else if name, i = r.memberName(data, start-1); i == invalid {
			break
		}

		end := r.member(data, i, name, p, exact)
		if end == invalid {
			break
		}
		if i = skipJSONSpace(data, end); i < len(data) && data[i] == '}' {
			r.depth--
			return i + 1
		}
		if i >= len(data) || data[i] != ',' {
			break
		}
		i = skipJSONSpace(data, i+1)
	}
	return invalid
}

// memberName reads a name and its colon.
func (r *jsonReader) memberName(data []byte, start int) (name []byte, value int) {
	end := r.string(data, start)
	if end == invalid {
		return nil, invalid
	}
	if name = data[start+1 : end-1]; bytes.IndexByte(name, '\\') >= 0 {
		name = r.text.Bytes(r.content(data, start, end))
	}
	return name, after(data, end, ':')
}

// member reads the value of an object's member, by each step that has its name.
func (r *jsonReader) member(data []byte, i int, name []byte, p *place, exact bool) (end int) {
	if p != nil {
		for s := range p.steps {
			step := &p.steps[s]
			if !lex.MayBeSameName(name, step.name) {
				continue
			}
			if same := string(name) == step.name; same || lex.SameName(lex.View(name), step.name) {
				if end = r.slot(data, i, step.to, exact && same); end == invalid {
					break
				}
			}
		}
	}
	if end == 0 {
		return r.slot(data, i, nil, false)
	}
	return end
}

// list reads an array, and may collect its elements.
func (r *jsonReader) list(data []byte, i int, p *place, exact, collect bool) int {
	r.depth++
	if r.depth > maxDepth {
		return invalid
	}
	if i = skipJSONSpace(data, i+1); i < len(data) && data[i] == ']' {
		r.depth--
		return i + 1
	}
	for index := 0; i != invalid; index++ {
		end := 0
		for s := 0; p != nil && s < len(p.steps) && end != invalid; s++ {
			if p.steps[s].index == index {
				end = r.visit(data, i, p.steps[s].to, exact)
			}
		}
		if end == 0 {
			end = r.visit(data, i, nil, false)
		}
		if end == invalid {
			break
		}
		if collect {
			r.elements = append(r.elements, r.content(data, i, end))
		}
		if i = skipJSONSpace(data, end); i < len(data) && data[i] == ']' {
			r.depth--
			return i + 1
		}
		i = after(data, i, ',')
	}
	return invalid
}

func (r *jsonReader) string(data []byte, i int) int {
	for i++; ; r.escaped = true {
		switch i = r.stops.Next(i); {
		case i < len(data) && data[i] == '"':
			return i + 1
		case i+1 >= len(data) || data[i] != '\\':
			return invalid
		case escapes[data[i+1]] != 0:
			i += 2
		case codeUnit(data[i:]) >= 0:
			i += 6
		default:
			return invalid
		}
	}
}
