package rows

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/zeebo/xxh3"
)

// The marks of the format.
const (
	magic = "\x1erows "
	// CellEnd follows each cell, so that no row is a blank line.
	CellEnd = '\x1f'
	// Notice is the line of a record that is skipped, such as a chat's word that someone joined.
	Notice = "\x1e\n"
	// weightMark, followed by a digit from weightZero on, starts a row that counts 2 to the power of that digit times.
	weightMark, weightZero = '\x1d', 'A'
	// escape, followed by a byte with its flipped bit, stands for a byte that a cell cannot hold.
	escape  = '\x1b'
	flipped = 0x40
)

// A Header is the first line.
type Header struct {
	// Origin tells tables apart whose kept columns are alike. It is written as a hash, and not read back.
	Origin []byte `json:"-"`
	// Names lists all of the table's columns, and Kept those that each row has a cell for.
	Names []string `json:"names"`
	Kept  []int    `json:"kept"`
	// HasPoints says that some cells are numbers with a decimal point, whatever mark the user expects.
	HasPoints bool `json:"points,omitempty"`
	// IsChat says that the rows are messages, whose first cell is their time.
	IsChat bool `json:"chat,omitempty"`
	// ChatID is the id that the export gives its chat, if any.
	ChatID string `json:"id,omitempty"`
}

const originDigits = 16

// Line returns the header as it is written.
func (h Header) Line() []byte {
	text, _ := json.Marshal(h) // plain data
	return fmt.Appendf(nil, "%s%0*x%s\n", magic, originDigits, xxh3.Hash(h.Origin), text)
}

func needsEscape(c byte) bool {
	const marks = 1<<0 | 1<<'\n' | 1<<'\r' | 1<<escape | 1<<weightMark | 1<<0x1e | 1<<CellEnd
	return c < ' ' && uint32(marks)>>c&1 != 0
}

// NeedsEscapes reports whether some text has a byte that a cell cannot hold as it is.
func NeedsEscapes(text []byte) bool {
	const ones, tops = 0x0101010101010101, 0x8080808080808080
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		if hasControl := (word-' '*ones)&^word&tops != 0; hasControl && slices.ContainsFunc(text[:8], needsEscape) {
			return true
		}
	}
	return slices.ContainsFunc(text, needsEscape)
}

// MaxExponent bounds a row's weight, so that no count overflows within one batch.
const MaxExponent = 20

// AppendWeight starts a row that stands for 2^exponent records.
func AppendWeight(text []byte, exponent int) []byte {
	if exponent == 0 {
		return text
	}
	return append(text, weightMark, weightZero+byte(exponent))
}

// AppendCell appends a cell with any text.
func AppendCell(row []byte, text string) []byte { return EndCell(append(row, text...), len(row)) }

// EndCell makes a cell of the text that has been appended to a row since it had some length.
func EndCell(row []byte, start int) []byte {
	if NeedsEscapes(row[start:]) {
		rest := string(row[start:])
		row = row[:start]
		for i := range len(rest) {
			if needsEscape(rest[i]) {
				row = append(row, escape, rest[i]^flipped)
			} else {
				row = append(row, rest[i])
			}
		}
	}
	return append(row, CellEnd)
}
