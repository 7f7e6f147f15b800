package job

import (
	"bytes"

	"tally/internal/expr"
	"tally/internal/lex"
)

// Rekeyed returns the plan of the same totals under other key fields, as a roll-up has them. It serves to read and print them, and not to count.
func (p *Plan) Rekeyed(fields []string) *Plan {
	rekeyed := *p
	rekeyed.Key, rekeyed.Lower = fields, false
	return &rekeyed
}

// KeyColumns returns the key's fields, as the expressions of a question see them.
func (p *Plan) KeyColumns() (columns []expr.Field) {
	normalizer := p.NewNormalizer()
	for i, name := range p.Key {
		columns = append(columns, expr.Field{Name: name, IsLower: normalizer.Lowers(i)})
	}
	return columns
}

// WithoutMeasures returns the plan of the same counts alone. Like a rekeyed one, it serves to read and print them.
func (p *Plan) WithoutMeasures() *Plan {
	counts := *p
	counts.Measures = nil
	return &counts
}

// AppendField appends one of a key's fields, which must come in order.
func AppendField(key, field []byte, isLast bool) []byte {
	if isLast {
		return append(key, field...)
	}
	return AppendLeadingField(key, field)
}

// AppendUnescaped appends the text of a key field that is not the last.
func AppendUnescaped(dst, field []byte) []byte {
	for i := bytes.IndexByte(field, escape); i >= 0 && i+1 < len(field); i = bytes.IndexByte(field, escape) {
		dst = append(append(dst, field[:i]...), field[i+1]-1)
		field = field[i+2:]
	}
	return append(dst, field...)
}

// CutField returns the first field of a key in text.Data, and the rest of the key. It is not for the last field.
func CutField(text *lex.Text, key lex.Span) (field, rest lex.Span) {
	stored, _, _ := bytes.Cut(text.Bytes(key), []byte{FieldEnd})
	end := key.Start + uint32(len(stored))
	rest = lex.Span{Start: min(end+1, key.End), End: key.End}
	if bytes.IndexByte(stored, escape) < 0 {
		return lex.Span{Start: key.Start, End: end}, rest
	}
	start := len(text.Extra)
	text.Extra = AppendUnescaped(text.Extra, stored)
	return text.Since(start), rest
}
