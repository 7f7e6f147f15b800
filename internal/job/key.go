package job

import (
	"bytes"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"tally/internal/scan"
)

// FieldEnd joins the fields of a key. In all fields but the last, the bytes
// 0 and 1 are escaped, so that keys sort as their lists of fields do.
const FieldEnd = 0

const escape = 1

// NeedsEscapes reports whether text has a byte that a leading field would escape.
func NeedsEscapes(text []byte) bool {
	return bytes.IndexByte(text, FieldEnd) >= 0 || bytes.IndexByte(text, escape) >= 0
}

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

var unescape = strings.NewReplacer("\x01\x01", "\x00", "\x01\x02", "\x01")

// SplitKey returns a key's fields.
func (p *Plan) SplitKey(key string) []string {
	fields := strings.SplitN(key, "\x00", len(p.Key))
	for i := range fields[:len(fields)-1] {
		fields[i] = unescape.Replace(fields[i])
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

// A Normalizer gives keys their one spelling. It is for one goroutine.
type Normalizer struct {
	plan  *Plan
	lower cases.Caser
}

// NewNormalizer returns a normalizer for the job's keys.
func (p *Plan) NewNormalizer() *Normalizer {
	n := &Normalizer{plan: p}
	if p.Lower {
		n.lower = cases.Lower(language.Und)
	}
	return n
}

// Append appends key with each field in its one spelling.
func (n *Normalizer) Append(dst, key []byte) []byte {
	last := len(n.plan.Key) - 1
	for field := range last {
		var value []byte
		value, key, _ = bytes.Cut(key, []byte{FieldEnd})
		dst = append(n.AppendField(dst, field, value), FieldEnd)
	}
	return n.AppendField(dst, last, key)
}

// Lowers reports whether a field of the key is put in lower case. With --split, only the pieces are.
func (n *Normalizer) Lowers(field int) bool {
	return n.plan.Lower && (n.plan.Split == "" || field == len(n.plan.Key)-1)
}

// AppendField appends a value of one of the key's fields, trimmed, in NFC and, if the job says so, in lower case.
func (n *Normalizer) AppendField(dst []byte, field int, value []byte) []byte {
	if n.plan.Split != "space" || field < len(n.plan.Key)-1 { // such pieces end at ASCII white space only
		value = bytes.TrimSpace(value)
	}
	return n.appendField(dst, value, n.Lowers(field))
}

func (n *Normalizer) appendField(dst, field []byte, lower bool) []byte {
	if !scan.IsASCII(field) {
		if lower {
			field = n.lower.Bytes(field)
		}
		return append(dst, norm.NFC.Bytes(field)...)
	}
	dst = append(dst, field...)
	if lower {
		for i := len(dst) - len(field); i < len(dst); i++ {
			if dst[i]-'A' < 26 {
				dst[i] += 'a' - 'A'
			}
		}
	}
	return dst
}

// IsEmptyKey reports whether every field of a normalised key is empty.
func (p *Plan) IsEmptyKey(key []byte) bool { return len(key) < len(p.Key) }
