package job

import (
	"bytes"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"tally/internal/lex"
	"tally/internal/scan"
)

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
	if lower {
		return lex.AppendLower(dst, field)
	}
	return append(dst, field...)
}
