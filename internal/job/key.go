package job

import (
	"bytes"
	"strings"

	"tally/internal/lex"
)

// FieldEnd joins the fields of a key. In all fields but the last, the bytes
// 0 and 1 are escaped, so that keys sort as their lists of fields do.
const FieldEnd = 0

const escape = 1

// HasEscapes reports whether text, which is fields joined as they are at some number of places, may need escapes.
func HasEscapes(text []byte, joins int) bool {
	return bytes.Count(text, []byte{FieldEnd}) != joins || bytes.IndexByte(text, escape) >= 0
}

// CutLeadingField returns the first field of a key that has more, without escapes, and the others.
func CutLeadingField(key []byte) (field, rest []byte) {
	field, rest, _ = bytes.Cut(key, []byte{FieldEnd})
	if bytes.IndexByte(field, escape) >= 0 {
		field = AppendUnescaped(nil, field)
	}
	return field, rest
}

// AppendLeadingField appends a key field that is not the last.
func AppendLeadingField(key, field []byte) []byte {
	start := len(key)
	key = append(key, field...)
	for i, b := range field {
		if b > escape {
			continue
		}
		key = key[:start+i]
		for _, b := range field[i:] {
			if b <= escape {
				key = append(key, escape)
				b++
			}
			key = append(key, b)
		}
		break
	}
	return append(key, FieldEnd)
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

// KeyField returns one field of a key as it is stored, escapes and all.
func (p *Plan) KeyField(key []byte, field int) []byte {
	for range field {
		key = key[bytes.IndexByte(key, FieldEnd)+1:]
	}
	if field < len(p.Key)-1 {
		key, _, _ = bytes.Cut(key, []byte{FieldEnd})
	}
	return key
}

// SplitKey returns a key's fields.
func (p *Plan) SplitKey(key string) []string {
	fields := strings.SplitN(key, "\x00", len(p.Key))
	for i := range fields[:len(fields)-1] {
		if strings.IndexByte(fields[i], escape) >= 0 {
			fields[i] = string(AppendUnescaped(nil, []byte(fields[i])))
		}
	}
	return fields
}

// JoinKey returns the key that fields count under.
func (p *Plan) JoinKey(fields []string) string {
	var raw []byte
	for _, field := range fields[:len(fields)-1] {
		raw = AppendLeadingField(raw, []byte(field))
	}
	return string(p.NewNormalizer().Append(nil, append(raw, fields[len(fields)-1]...)))
}
