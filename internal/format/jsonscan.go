package format

import (
	"bytes"
	"unicode/utf16"
	"unicode/utf8"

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
	text    *Text

	// The record so far.
	values
	depth    int
	escaped  bool // whether any string since it was cleared has an escape
	elements []Span
	array    int // where the last key's start in elements, or -1
}

func newJSONReader(l *layout) (reader, error) {
	plan := l.plan
	return &jsonReader{top: newPlaces(plan.Fields), lastKey: plan.KeyFields[len(plan.KeyFields)-1], values: newValues(len(plan.Fields))}, nil
}

func (r *jsonReader) begin(chunk Chunk, _ *splitter) {
	r.stops = stringStops.Bitmap(r.stops, chunk.Data)
	r.stops.Set(len(chunk.Data))
}

func (r *jsonReader) read(b *Batch, lines []Span) {
	r.text, r.elements = &b.Text, r.elements[:0]
	for _, line := range lines {
		r.reset()
		r.depth, r.array = 0, -1
		data := b.Data[:line.End]
		start := skipJSONSpace(data, int(line.Start))
		switch end := r.value(data, start, r.top, true); {
		case r.depth > maxDepth:
			b.reject(line, "JSON nested over 1,000 deep")
		case end == invalid || skipJSONSpace(data, end) < len(data):
			b.reject(line, "invalid JSON")
		case data[start] != '{':
			b.reject(line, "not a JSON object")
		default:
			if r.array >= 0 {
				b.Arrays = append(b.Arrays, Array{len(b.Starts), r.elements[r.array:len(r.elements):len(r.elements)]})
			}
			b.add(line.Start, r.spans, r.picks)
		}
	}
}

func skipJSONSpace(data []byte, i int) int {
	for i < len(data) && data[i] <= ' ' && (data[i] == ' ' || data[i] == '\t' || data[i] == '\r' || data[i] == '\n') {
		i++
	}
	return i
}

// after returns the offset of what follows the mark c at data[i], with white space around it.
func after(data []byte, i int, c byte) int {
	if i = skipJSONSpace(data, i); i >= len(data) || data[i] != c {
		return invalid
	}
	return skipJSONSpace(data, i+1)
}

// value reads any value. Its place is nil if no path leads there, and exact if
// the record spells the way to it as the plan does.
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
	}
	return number(data, i)
}

// visit reads a value that a path leads to or through.
func (r *jsonReader) visit(data []byte, i int, p *place, exact bool) int {
	r.escaped = false
	end := r.value(data, i, p, exact)
	if end == invalid || len(p.fields) == 0 {
		return end
	}
	content := r.content(data, i, end)
	for _, field := range p.fields {
		if !r.set(field, content, exact) || field != r.lastKey {
			continue
		}
		if r.array = -1; data[i] == '[' {
			r.array = len(r.elements)
			r.list(data, i, nil, false, true)
		}
	}
	return end
}

// content returns a string's text, nothing for null, and any other value as it is written.
func (r *jsonReader) content(data []byte, start, end int) Span {
	switch {
	case data[start] == 'n':
		return span(end, end)
	case data[start] != '"':
		return span(start, end)
	case !r.escaped:
		return span(start+1, end-1)
	}
	mark := len(r.text.Extra)
	r.text.Extra = appendUnescaped(r.text.Extra, data[start+1:end-1])
	return r.text.Since(mark)
}

func (r *jsonReader) object(data []byte, i int, p *place, exact bool) int {
	if r.depth++; r.depth > maxDepth {
		return invalid
	}
	if i = skipJSONSpace(data, i+1); i < len(data) && data[i] == '}' {
		r.depth--
		return i + 1
	}
	for uint(i) < uint(len(data)) && data[i] == '"' {
		// Plain strings and marks without spaces are the rule, so they cost no call.
		start := i + 1
		i = r.stops.Next(start)
		name := data[start:i]
		if i+2 < len(data) && data[i] == '"' && data[i+1] == ':' {
			i = skipJSONSpace(data, i+2)
		} else if name, i = r.memberName(data, start-1); i == invalid {
			break
		}

		end := 0
		if p != nil {
			for s := range p.steps {
				if step := &p.steps[s]; mayBeSameName(name, step.name) {
					end = r.member(data, i, name, p.steps[s:], exact)
					break
				}
			}
		}
		if end == 0 && i < len(data) && data[i] == '"' {
			if stop := r.stops.Next(i + 1); stop < len(data) && data[stop] == '"' {
				end = stop + 1
			}
		}
		if end == 0 {
			end = r.value(data, i, nil, false)
		}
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

// member visits a member's value by each step of its name, or returns 0 if there is none.
func (r *jsonReader) member(data []byte, i int, name []byte, steps []step, exact bool) (end int) {
	for _, step := range steps {
		if same := string(name) == step.name; same || sameName(view(name), step.name) {
			if end = r.visit(data, i, step.to, exact && same); end == invalid {
				break
			}
		}
	}
	return end
}

// list reads an array, and may collect its elements.
func (r *jsonReader) list(data []byte, i int, p *place, exact, collect bool) int {
	if r.depth++; r.depth > maxDepth {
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
			r.escaped = false
			end = r.value(data, i, nil, false)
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

func literal(data []byte, i int, word string) int {
	if !hasPrefix(data[i:], word) {
		return invalid
	}
	return i + len(word)
}

func number(data []byte, i int) int {
	if data[i] == '-' {
		i++
	}
	if i < len(data) && data[i] == '0' {
		i++
	} else if i = digits(data, i); i == invalid {
		return invalid
	}
	if i < len(data) && data[i] == '.' {
		if i = digits(data, i+1); i == invalid {
			return invalid
		}
	}
	if i < len(data) && data[i]|0x20 == 'e' {
		if i++; i < len(data) && (data[i] == '+' || data[i] == '-') {
			i++
		}
		return digits(data, i)
	}
	return i
}

// digits reads one or more.
func digits(data []byte, start int) int {
	i := start
	for i < len(data) && isDigit(data[i]) {
		i++
	}
	if i == start {
		return invalid
	}
	return i
}

var escapes = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// codeUnit returns the value of the \uXXXX that text starts with, or -1.
func codeUnit(text []byte) (unit rune) {
	if len(text) < 6 || text[0] != '\\' || text[1] != 'u' {
		return -1
	}
	for _, c := range text[2:6] {
		switch letter := (c | 0x20) - 'a'; {
		case isDigit(c):
			unit = unit<<4 | rune(c-'0')
		case letter < 6:
			unit = unit<<4 | rune(letter+10)
		default:
			return -1
		}
	}
	return unit
}

// appendUnescaped appends the text of a valid string. Half a surrogate pair becomes U+FFFD.
func appendUnescaped(dst, text []byte) []byte {
	for {
		i := find(text, 0, '\\')
		if dst, text = append(dst, text[:i]...), text[i:]; len(text) == 0 {
			return dst
		}
		char := codeUnit(text)
		if char < 0 {
			dst, text = append(dst, escapes[text[1]]), text[2:]
			continue
		}
		if text = text[6:]; utf16.IsSurrogate(char) {
			if char = utf16.DecodeRune(char, codeUnit(text)); char != utf8.RuneError {
				text = text[6:]
			}
		}
		dst = utf8.AppendRune(dst, char)
	}
}
