package lex

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// SameName reports whether two names differ at most in case, outer spaces and Unicode form.
func SameName(a, b string) bool {
	return MayBeSameName(a, b) && strings.EqualFold(canonical(a), canonical(b))
}

func canonical(name string) string { return norm.NFC.String(strings.TrimSpace(name)) }

// MayBeSameName cheaply rules out names that first differ in a visible ASCII character.
func MayBeSameName[Name string | []byte](a Name, b string) bool {
	i := 0
	for i < len(a) && i < len(b) && a[i]|0x20 == b[i]|0x20 {
		i++
	}
	return i < len(a) && !isVisibleASCII(a[i]) || i < len(b) && !isVisibleASCII(b[i]) || len(a) == i && len(b) == i
}

func isVisibleASCII(c byte) bool { return c > ' ' && c < utf8.RuneSelf }

// IndexOfName returns the position of a name, preferring its exact spelling, or -1.
func IndexOfName(names []string, name string) int {
	if i := slices.Index(names, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(names, func(other string) bool { return SameName(other, name) })
}

// MaxColumns bounds the work of finding a column by its number.
const MaxColumns = 1 << 20

// Position returns the column, from 0, of a field that is named by its number, or -1.
func Position(field string) int {
	if field == "" || !IsDigit(field[0]) {
		return -1
	}
	n, err := strconv.Atoi(field)
	if err != nil || n > MaxColumns {
		return -1
	}
	return n - 1
}

// Quote returns a user's text for a message, cut short.
func Quote[Text string | []byte](text Text) string {
	end := 60
	if len(text) <= end {
		return strconv.Quote(string(text))
	}
	for end > 56 && !utf8.RuneStart(text[end]) {
		end--
	}
	return strconv.Quote(string(text[:end])) + "…"
}

// List returns names for a message, cut short.
func List(names []string) string {
	const most = 40
	var quoted []string
	for _, name := range names[:min(len(names), most)] {
		quoted = append(quoted, Quote(name))
	}
	if len(names) > most {
		quoted = append(quoted, "and "+strconv.Itoa(len(names)-most)+" more")
	}
	return strings.Join(quoted, ", ")
}
