// Package stopword tells the words that say little, by Snowball's lists for a language or by a user's own.
package stopword

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/blevesearch/bleve/v2/analysis/lang/da"
	"github.com/blevesearch/bleve/v2/analysis/lang/de"
	"github.com/blevesearch/bleve/v2/analysis/lang/en"
	"github.com/blevesearch/bleve/v2/analysis/lang/es"
	"github.com/blevesearch/bleve/v2/analysis/lang/fi"
	"github.com/blevesearch/bleve/v2/analysis/lang/fr"
	"github.com/blevesearch/bleve/v2/analysis/lang/hu"
	"github.com/blevesearch/bleve/v2/analysis/lang/it"
	"github.com/blevesearch/bleve/v2/analysis/lang/nl"
	"github.com/blevesearch/bleve/v2/analysis/lang/no"
	"github.com/blevesearch/bleve/v2/analysis/lang/pt"
	"github.com/blevesearch/bleve/v2/analysis/lang/ru"
	"github.com/blevesearch/bleve/v2/analysis/lang/sv"
	"golang.org/x/text/unicode/norm"

	"tally/internal/lex"
	"tally/internal/scan"
)

// MaxList bounds the bytes of a user's own list, which every chunk carries.
const MaxList = 64 << 10

func lists() map[string][]byte {
	return map[string][]byte{
		"da": da.DanishStopWords, "de": de.GermanStopWords, "en": en.EnglishStopWords, "es": es.SpanishStopWords,
		"fi": fi.FinnishStopWords, "fr": fr.FrenchStopWords, "hu": hu.HungarianStopWords, "it": it.ItalianStopWords,
		"nl": nl.DutchStopWords, "no": no.NorwegianStopWords, "pt": pt.PortugueseStopWords, "ru": ru.RussianStopWords,
		"sv": sv.SwedishStopWords,
	}
}

// Languages returns the codes of the languages that have a list.
func Languages() []string { return slices.Sorted(maps.Keys(lists())) }

// IsLanguage reports whether a code is one of the Languages.
func IsLanguage(code string) bool { return lists()[code] != nil }

// Parse returns the words of a list, which white space or commas separate. A comment starts with | or with "# ".
func Parse(list string) (words []string) {
	for line := range strings.Lines(strings.TrimPrefix(list, "\ufeff")) {
		line, _, _ = strings.Cut(line, "|")
		line, _, _ = strings.Cut(line, "# ")
		words = append(words, strings.FieldsFunc(line, func(r rune) bool { return r == ',' || unicode.IsSpace(r) })...)
	}
	return words
}

// A Set matches words in any case. It is for one goroutine.
type Set struct {
	words   map[string]bool
	longest int
	folded  []byte
}

// NewSet takes the codes of languages, and single words. Without any it returns nil.
func NewSet(items []string) *Set {
	if len(items) == 0 {
		return nil
	}
	var words []string
	for _, item := range items {
		if item = strings.TrimSpace(item); IsLanguage(item) {
			words = append(words, Parse(string(lists()[item]))...)
		} else {
			words = append(words, item)
		}
	}
	s := &Set{words: map[string]bool{}}
	for _, word := range words {
		s.words[string(s.fold([]byte(word)))] = true
		s.longest = max(s.longest, len(word))
	}
	return s
}

// Has reports whether a word is in the set.
func (s *Set) Has(word []byte) bool {
	const mostShrinking = 3 // of any text, by fold
	return len(word) <= mostShrinking*s.longest && s.words[string(s.fold(word))]
}

// fold returns a word in lower case and NFC, with plain apostrophes. It is valid until the next call.
func (s *Set) fold(word []byte) []byte {
	if !scan.IsASCII(word) {
		return bytes.ReplaceAll(norm.NFC.Bytes(bytes.ToLower(word)), []byte("’"), []byte("'"))
	}
	s.folded = lex.AppendLower(s.folded[:0], word)
	return s.folded
}
