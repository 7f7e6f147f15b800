package format

// A shape is the last record with its values cut out. Records of one log mostly
// differ only in their values, and comparing the text between those is quicker
// than parsing it. That text is known to be valid, and stays so around any values.
type shape struct {
	slots    []slot // none if there is no shape
	tail     Span   // after the last slot
	learning bool
}

// A slot is where a value was.
type slot struct {
	before Span // the text since the slot before; while learning, the value itself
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
	r.shape.slots = append(r.shape.slots, slot{span(i, end), p, exact, r.depth})
	return end
}

// finish turns the values that were cut out of a record into the text between them.
func (s *shape) finish(record Span, valid bool) {
	s.tail = record
	for i := range s.slots {
		value := s.slots[i].before
		// Two paths that differ only in case read a value twice, which no shape can say.
		if valid = valid && value.Start >= s.tail.Start; !valid {
			s.slots = s.slots[:0]
			return
		}
		s.slots[i].before, s.tail.Start = Span{s.tail.Start, value.Start}, value.End
	}
}

// readAsShaped reads a record if it has the shape of the last one.
func (r *jsonReader) readAsShaped(data []byte, i int) bool {
	r.startRecord()
	slots, tail := r.shape.slots, r.shape.tail
	for s := range slots {
		slot := &slots[s]
		before := data[slot.before.Start:slot.before.End]
		start := i + len(before)
		if start >= len(data) || string(data[i:start]) != string(before) {
			return false
		}
		if slot.place == nil && data[start] == '"' {
			if i = r.stops.Next(start + 1); i < len(data) && data[i] == '"' {
				i++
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
	return len(slots) > 0 && string(data[i:]) == string(data[tail.Start:tail.End])
}
