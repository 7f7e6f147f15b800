package totals

import (
	"bytes"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"tally/internal/lex"
	"tally/internal/scan"
)

const (
	// totalsWords mean a total wherever they stand. Those that end in a star may start a longer word. The first that fits counts.
	totalsWords = "total général,total general,total geral,totale complessivo,suma końcowa," +
		"total,totals,subtotal,subtotals,totale,totali,totales,totaux,totais,subtotale,totaal,eindtotaal,subtotaal,totalt,totalsumma,delsumma," +
		"summe,zwischensumme,endsumme,gesamt*,insgesamt,ergebnis,i alt,yhteensä,razem,ogółem,celkem,součet,spolu,összesen,végösszeg,ukupno,skupaj," +
		"toplam,jumlah,σύνολο,итог,итого,всего,разом,всього,المجموع,الإجمالي,合計,合计,总计,總計,総計,小計,小计,集計,汇总,합계,총합계,소계"
	// commonWords may mean a total, but are also in many titles and names.
	commonWords = "all,overall,sum,summa,suma," + meanWords + "," + statisticWords
	// statisticWords are also names, so they are no sign of totals by themselves.
	statisticWords = "max,maximum,min,minimum,median,count"
	meanWords      = "average,averages,avg,mean,durchschnitt,mittelwert,moyenne,promedio,média,media,gemiddelde,среднее,平均"
)

// A wordList finds its words in text, in any letter case.
type wordList struct {
	starts startSet
	common scan.Needles // what Total, Subtotal, Totale, Summe and their like have in them
	words  []string
}

var labelWords = sync.OnceValue(func() *wordList {
	l := &wordList{words: strings.Split(totalsWords+","+commonWords, ",")}
	for _, word := range l.words {
		first, size := utf8.DecodeRuneInString(word)
		for _, form := range []string{word, strings.ToUpper(word), string(unicode.ToUpper(first)) + word[size:]} {
			l.starts.add(form)
		}
	}
	l.common.Set(0, [...]string{"oO", "tT", "aA", "lL"})
	l.common.Set(1, [...]string{"sS", "uU", "mM", "mM"})
	return l
})

// at returns the word that text starts with, or nothing. It is slow, so callers ask starts first.
func (l *wordList) at(text []byte) []byte {
	end := func(i int) int {
		for i < len(text) && isInWord(text[i]) {
			i++
		}
		return i
	}
	for _, word := range l.words {
		if text[0] < utf8.RuneSelf && text[0]|0x20 != word[0]|0x20 {
			continue
		}
		stem, isStem := strings.CutSuffix(word, "*")
		if n := len(stem); n <= len(text) && strings.EqualFold(lex.View(text[:n]), stem) && (isStem || end(n) == n) {
			return text[:end(n)]
		}
	}
	return nil
}

func isInWord(c byte) bool { return lex.IsLetter(c) || c >= utf8.RuneSelf }

// last returns the last of the words in text, and what follows it.
func (l *wordList) last(text []byte) (word, rest []byte) {
	for i := 0; i < len(text); i++ {
		if !isInWord(text[i]) {
			continue
		}
		if l.starts.mayHave(text[i:]) {
			if found := l.at(text[i:]); found != nil {
				word, rest = found, text[i+len(found):]
			}
		}
		for i < len(text) && isInWord(text[i]) {
			i++
		}
	}
	return word, rest
}

// MayBeIn reports whether text has a word that labels totals.
func MayBeIn(text []byte) bool {
	word, _ := labelWords().last(text)
	return word != nil
}

// A label is a cell with a word for a total.
type label struct {
	text      []byte
	isPlain   bool   // it ends in that word, unlike "Total Recall"
	isBare    bool   // it has no other word
	isCommon  bool   // the word is one of commonWords
	isMean    bool   // it is one of meanWords or statisticWords
	statistic string // the word in lower case, if it is one of the latter
}

// labelOf reads a trimmed cell. The text of the result is nil if it is no label.
func labelOf(cell []byte) label {
	const longest, marks = 64, " :*()."
	if len(cell) > longest {
		return label{}
	}
	word, rest := labelWords().last(cell)
	if word == nil {
		return label{}
	}
	l := label{
		text: bytes.Clone(cell), isPlain: len(bytes.Trim(rest, marks)) == 0, isBare: len(bytes.Trim(cell, marks)) == len(word),
		isCommon: isListed(word, commonWords), isMean: isListed(word, meanWords),
	}
	if isListed(word, statisticWords) {
		l.isMean, l.statistic = true, strings.ToLower(string(word))
	}
	return l
}

func isListed(word []byte, list string) bool {
	return strings.Contains(","+list+",", ","+strings.ToLower(string(word))+",")
}

func (l label) isGrand() bool {
	return bytes.EqualFold(bytes.TrimRight(l.text, ":"), []byte("grand total"))
}

// A startSet rules out most text that starts with none of some words, by a hash of the
// first three bytes. It takes ASCII letters in either case.
type startSet [1 << 12]bool

func hashOfStart(text []byte) uint32 {
	first := uint32(text[0]) | uint32(text[1])<<8 | uint32(text[2])<<16
	return (first | 0x202020) << 8 * 0x9e3779b1 >> 20
}

// add takes a word of at least three bytes.
func (s *startSet) add(word string) { s[hashOfStart([]byte(word))] = true }

func (s *startSet) mayHave(text []byte) bool {
	return len(text) >= 3 && s[hashOfStart(text)]
}
