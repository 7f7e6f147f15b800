package combine

import (
	"slices"

	"tally/internal/format"
	"tally/internal/job"
	"tally/internal/scan"
)

// appendField appends a field to a key that has room for a block after it.
func appendField(key, field []byte) []byte {
	if n := len(key); len(field) <= scan.Short && cap(field) >= scan.Short {
		scan.CopyShort(key[n:], field)
		return key[:n+len(field)]
	}
	return append(key, field...)
}

// compose puts its row's leading key fields before each last field.
func (c *Combiner) compose(last []format.Span, rows []uint32) []format.Span {
	b, leading := c.batch, c.plan.KeyFields[:len(c.plan.KeyFields)-1]
	c.composed = scan.Resize(c.composed, len(last))
	if len(rows) == 0 {
		return c.composed
	}
	isPlain := c.needsNoEscapes(rows)
	text, keys, base := b.Text, b.Extra, len(b.Data) // what keys outgrows stays readable through text
	for i, row := range rows {
		start := len(keys)
		for _, field := range leading {
			if value := text.Bytes(b.Columns[field][row]); isPlain {
				keys = append(appendField(slices.Grow(keys, scan.Short), value), job.FieldEnd)
			} else {
				keys = job.AppendLeadingField(keys, value)
			}
		}
		keys = appendField(slices.Grow(keys, scan.Short), text.Bytes(last[i]))
		c.composed[i] = format.Span{Start: uint32(base + start), End: uint32(base + len(keys))}
	}
	b.Extra = keys
	return c.composed
}

// needsNoEscapes reports whether no field of the rows can have a byte that a key escapes.
func (c *Combiner) needsNoEscapes(rows []uint32) bool {
	const worthALook = 1 << 20
	b, first, end := c.batch, c.batch.Starts[rows[0]], uint32(0)
	for _, field := range c.plan.KeyFields {
		if last := b.Columns[field][rows[len(rows)-1]].End; int(last) <= len(b.Data) {
			end = max(end, last)
		}
	}
	text := b.Data[first:max(end, b.Starts[rows[len(rows)-1]])]
	return len(text)+len(b.Extra) < worthALook && !job.NeedsEscapes(text) && !job.NeedsEscapes(b.Extra)
}
