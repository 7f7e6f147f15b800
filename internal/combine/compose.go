package combine

import (
	"tally/internal/format"
	"tally/internal/job"
	"tally/internal/record"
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

// compose joins the fields of each key.
func (c *Combiner) compose(g *record.Group) []format.Span {
	leading, last := g.Fields[:len(g.Fields)-1], g.Fields[len(g.Fields)-1].Spans
	c.composed = scan.Resize(c.composed, len(last))
	text, keys := *g.Text, g.Text.Extra // what keys outgrows stays readable through text
	for i := range last {
		start := len(keys)
		for _, field := range leading {
			keys = job.AppendLeadingField(keys, text.Bytes(field.Spans[i]))
		}
		keys = append(keys, text.Bytes(last[i])...)
		c.composed[i] = format.Span{Start: uint32(len(text.Data) + start), End: uint32(len(text.Data) + len(keys))}
	}
	g.Text.Extra = keys
	return c.composed
}
