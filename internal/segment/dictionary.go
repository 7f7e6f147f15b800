package segment

import (
	"bytes"
	"sort"

	"tally/internal/lex"
	"tally/internal/scan"
)

// DictionaryLen returns how many values a field has. A few of them may be in no key.
func (s *Segment) DictionaryLen(field int) int { return s.dictionaries[field].len }

// DictionarySize returns the bytes that Dictionary takes.
func (s *Segment) DictionarySize(field int) int {
	return s.dictionaries[field].total + spanSize*s.dictionaries[field].len
}

// Dictionary returns all the values of a field in order, so that a value's position is its number. They must take under 4 GiB.
func (s *Segment) Dictionary(field int) (Values, error) {
	r := s.newReader()
	c := &r.dictionaries[field]
	values := Values{make([]byte, 0, min(c.total, restartEvery*int(c.size))+min(c.len, shortRun)*scan.Short+scan.Slack), make([]lex.Span, 0, c.len)}
	c.readTexts(&values, 0, c.len)
	return values, r.err
}

// Lookup returns the values of a field that have some numbers, which are best in order.
func (s *Segment) Lookup(field int, numbers []uint32) (values Values, err error) {
	r := s.newReader()
	r.dictionaries[field].pickTexts(&values, numbers)
	return values, r.err
}

// Numbers returns the number of each of some values that a field's dictionary has.
func (s *Segment) Numbers(field int, values [][]byte) (numbers []uint32, err error) {
	r := s.newReader()
	for _, value := range values {
		if number, isFound := r.dictionaries[field].find(value); isFound {
			numbers = append(numbers, uint32(number))
		}
	}
	return numbers, r.err
}

// ReadValues passes the values [from, to) of a field's dictionary to each, a batch at a time, with the number of the batch's first value.
func (s *Segment) ReadValues(field, from, to int, each func(first int, values *Values) error) error {
	r := s.newReader()
	c := &r.dictionaries[field]
	var values Values
	for step := itemsWithin(stateBatchSize, c.longest); from < to; from += step {
		if c.readTexts(&values, from, min(from+step, to)); r.err != nil {
			return r.err
		}
		if err := each(from, &values); err != nil {
			return err
		}
	}
	return nil
}

// find returns the number of the least value of a dictionary that is not below value, and whether that is value itself.
func (c *columnReader) find(value []byte) (number int, isFound bool) {
	above := sort.Search(len(c.pages), func(i int) bool { return bytes.Compare(c.pages[i].least, value) > 0 })
	if above == 0 {
		return 0, false
	}
	p := &c.pages[above-1]
	restart := sort.Search((p.end-p.first-1)/restartEvery, func(i int) bool {
		return bytes.Compare(c.text(p.first+(i+1)*restartEvery), value) > 0
	})
	for number = p.first + restart*restartEvery; number < p.end; number++ {
		if order := bytes.Compare(c.text(number), value); order >= 0 {
			return number, order == 0
		}
	}
	return number, false
}
