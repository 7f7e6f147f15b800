// Package render writes answers as tables, TSV, CSV, JSON and metrics. In each of them
// users' text stays text: it cannot move a cursor, start a column or run as a formula.
package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"tally/internal/decimal"
)

// A Format is a way to write an answer.
type Format string

// The formats.
const (
	Table Format = "table"
	TSV   Format = "tsv"
	CSV   Format = "csv"
	JSON  Format = "json"
	// Prometheus is its text format, for answers about keys.
	Prometheus Format = "prometheus"
)

// A Style is a format, and what is known of the terminal that it goes to.
type Style struct {
	Format Format
	// Width is the terminal's, or 0 for a pipe or a file.
	Width int
	Color bool
}

// plainBytes need no care in any format.
var plainBytes = func() (plain [256]bool) {
	for b := ' '; b < 0x7f; b++ {
		plain[b] = !strings.ContainsRune(`",\<>&`, b)
	}
	return plain
}()

func isPlain(text []byte) bool {
	for _, b := range text {
		if !plainBytes[b] {
			return false
		}
	}
	return true
}

// appendEscaped appends text with bytes that are not UTF-8 as \xNN, and with the characters that escapes picks as Go would quote them.
func appendEscaped(dst, text []byte, escapes func(rune) bool) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		switch {
		case r == utf8.RuneError && size == 1:
			dst = fmt.Appendf(dst, `\x%02x`, text[0])
		case escapes(r):
			quoted := strconv.QuoteRuneToASCII(r)
			dst = append(dst, quoted[1:len(quoted)-1]...)
		default:
			dst = append(dst, text[:size]...)
		}
		text = text[size:]
	}
	return dst
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029'
}
func isSeparator(r rune) bool { return r == '\t' || r == '\r' || r == '\n' }
func escapesNone(rune) bool   { return false }

// Safe returns text as a terminal may be shown it.
func Safe(text string) string { return string(appendEscaped(nil, []byte(text), isControl)) }

// appendText appends one cell of users' text.
func (s Style) appendText(dst, text []byte) []byte {
	plain := isPlain(text)
	switch {
	case s.Format == JSON && plain:
		return append(append(append(dst, '"'), text...), '"')
	case s.Format == JSON:
		quoted, _ := json.Marshal(string(appendEscaped(nil, text, escapesNone))) // a string cannot fail
		return append(dst, s.forTerminal(quoted)...)
	case s.Format == CSV:
		return s.appendCSV(dst, text, plain)
	case plain:
		return append(dst, text...)
	case s.Format == Table || s.Width > 0:
		return appendEscaped(dst, text, isControl)
	}
	return appendEscaped(dst, text, isSeparator)
}

// forTerminal escapes the control characters that JSON allows as they are.
func (s Style) forTerminal(encoded []byte) []byte {
	if s.Width == 0 {
		return encoded
	}
	var safe []byte
	for _, r := range string(encoded) {
		if r >= 0x7f && isControl(r) {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}

func (s Style) appendCSV(dst, text []byte, plain bool) []byte {
	if !plain && s.Width > 0 {
		text = appendEscaped(nil, text, isControl)
	} else if !plain {
		text = appendEscaped(nil, text, escapesNone)
	}
	if len(text) > 0 && strings.IndexByte("=+-@\t\r", text[0]) >= 0 {
		if _, err := decimal.Parse(text); err != nil { // a spreadsheet would take it for a formula
			text = append([]byte{'\''}, text...)
		}
	}
	// Some spreadsheets split at a semicolon or a tab, which could start a cell of its own.
	if !bytes.ContainsAny(text, "\",;\t\r\n") {
		return append(dst, text...)
	}
	return append(append(append(dst, '"'), bytes.ReplaceAll(text, []byte(`"`), []byte(`""`))...), '"')
}

func (s Style) separator() byte {
	if s.Format == TSV {
		return '\t'
	}
	return ','
}

// ANSI attributes.
const (
	bold, dim, red, green, cyan = "1", "2", "31", "32", "36"
)

func (s Style) paint(attribute, text string) string {
	if !s.Color || text == "" {
		return text
	}
	return "\x1b[" + attribute + "m" + text + "\x1b[0m"
}

// grouped puts commas between the thousands of a number, for people.
func grouped(number string) string {
	start, end := len(number)-len(strings.TrimLeft(number, "+-~")), len(number)
	if point := strings.IndexByte(number, '.'); point >= 0 {
		end = point
	}
	for at := end - 3; at > start && number[start] <= '9'; at -= 3 {
		number = number[:at] + "," + number[at:]
	}
	return number
}

// Count returns a number with its noun, such as "1,200 records".
func Count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
