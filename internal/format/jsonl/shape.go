package jsonl

import (
	"tally/internal/format/parse"
	"tally/internal/lex"
)

// A shape is the last record with its values cut out. Records of one log mostly
// differ only in their values, and comparing the text between those is quicker
// than parsing it. That text is known to be valid, and stays so around any values.
type shape struct {
	slots    []slot       // none if there is no shape
	tail     lex.Expected // after the last slot
	learning bool
}

// A slot is where a value was.
type slot struct {
	value  parse.Span   // in the record that was learnt
	before lex.Expected // the text since the slot before
	place  *place
	exact  bool
	depth  int
}

// slot visits a member's value. While learning, it cuts the value out of the
// shape, unless it is an object whose own members can be.
func (r *jsonReader) slot(data []byte, i int, p *place, exact bool) int {
	if !r.shape.learning || i < len(data) && data[i] == '{' && (p == nil || len(p.fields) == 0) {
		return r.visit(data, i, p, exact)
	}
	r.shape.learning = false
	end := r.visit(data, i, p, exact)
	r.shape.learning = true
	r.shape.slots = append(r.shape.slots, slot{value: parse.SpanOf(i, end), place: p, exact: exact, depth: r.depth})
	return end
}

// finish turns the values that were cut out of a record into the text between them.
func (s *shape) finish(data []byte, start int, valid bool) {
	for i := range s.slots {
		value := s.slots[i].value
		// Two paths that differ only in case read a value twice, which no shape can say.
		if valid = valid && int(value.Start) >= start; !valid {
			s.slots = s.slots[:0]
			return
		}
		s.slots[i].before, start = lex.Expect(data[start:value.Start]), int(value.End)
	}
	s.tail = lex.Expect(data[start:])
}

// readAsShaped reads a record if it has the shape of the last one.
func (r *jsonReader) readAsShaped(data []byte, i int) bool {
	r.startRecord()
	slots, tail := r.shape.slots, &r.shape.tail
	for s := range slots {
		slot := &slots[s]
		start := i + slot.before.Len()
		if start >= len(data) || !slot.before.IsAt(data, i) {
			return false
		}
		// Most values are strings without escapes, or whole numbers, and cost no call.
		switch first := data[start]; {
		case first == '"':
			if i = r.stops.Next(start + 1); i < len(data) && data[i] == '"' {
				if slot.place != nil {
					r.keepText(slot, parse.SpanOf(start+1, i))
				}
				i++
				continue
			}
		case first-'1' < 9 && slot.place == nil:
			if i = lex.SkipDigits(data, start); i < len(data) && data[i] != '.' && data[i]|0x20 != 'e' {
				continue
			}
		}
		r.depth = slot.depth
		if slot.place == nil {
			i = r.value(data, start, nil, false)
		} else {
			i = r.visit(data, start, slot.place, slot.exact)
		}
		if i == invalid {
			return false
		}
	}
	return len(slots) > 0 && i+tail.Len() == len(data) && tail.IsAt(data, i)
}

// keepText is visit for a string that has been read.
func (r *jsonReader) keepText(slot *slot, text parse.Span) {
	for _, field := range slot.place.fields {
		if r.Set(field, text, slot.exact) && field == r.lastKey {
			r.array = -1
		}
	}
}
