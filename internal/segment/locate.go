package segment

import (
	"bytes"
	"slices"

	"tally/internal/job"
)

// A probe is some keys, ready to be looked for in any segment.
type probe struct {
	values [][][]byte // by field, then key
	orders [][]int    // by field, the keys in the order of its values
}

func newProbe(keys [][]byte, fields int) *probe {
	p := &probe{values: make([][][]byte, fields), orders: make([][]int, fields)}
	for field := range fields {
		p.values[field], p.orders[field] = make([][]byte, len(keys)), make([]int, len(keys))
	}
	for i, key := range keys {
		for field := range fields - 1 {
			p.values[field][i], key = job.CutLeadingField(key)
		}
		p.values[fields-1][i] = key
	}
	for field, order := range p.orders {
		for i := range order {
			order[i] = i
		}
		slices.SortFunc(order, func(a, b int) int { return bytes.Compare(p.values[field][a], p.values[field][b]) })
	}
	return p
}

// A place is the least row, or value, that is not below a key.
type place struct {
	number  int
	isFound bool // it is the key's own
}

// locate returns the place of each of a probe's keys among the rows.
func (r *reader) locate(p *probe) []place {
	fields := make([][]place, len(p.values))
	for field, values := range p.values {
		fields[field] = make([]place, len(values))
		for _, i := range p.orders[field] {
			fields[field][i].number, fields[field][i].isFound = r.dictionaries[field].find(values[i])
		}
	}
	rows := fields[0]
	for i := 0; i < len(rows) && len(r.numbers) > 0; i++ {
		from, to := 0, r.counts.len // the rows that have the key's fields so far
		for field := 0; field < len(fields) && from < to; field++ {
			value, numbers := fields[field][i], &r.numbers[field]
			from = numbers.search(from, to, int64(value.number))
			if value.isFound {
				to = numbers.search(from, to, int64(value.number)+1)
			} else {
				to = from
			}
		}
		rows[i] = place{from, from < to}
	}
	return rows
}
