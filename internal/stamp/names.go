package stamp

import (
	"bytes"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"tally/internal/lex"
)

var (
	months   = strings.Fields("january february march april may june july august september october november december")
	weekdays = strings.Fields("monday tuesday wednesday thursday friday saturday sunday")
)

// shortestName is the number of letters to which a name may be cut.
const shortestName = 3

// name reads one of the names or its start, and returns its number from 1, or 0.
func (c *cursor) name(names []string) int {
	n := 0
	for lex.IsLetter(c.peek(n)) {
		n++
	}
	if next, _ := utf8.DecodeRune(c.text[c.at+n:]); n < shortestName || unicode.IsLetter(next) {
		return 0
	}
	word := c.text[c.at : c.at+n]
	for i, name := range names {
		if n <= len(name) && word[0]|0x20 == name[0] && bytes.EqualFold(word, []byte(name[:n])) {
			c.at += n
			c.skip('.')
			return i + 1
		}
	}
	return 0
}

// monthName reads a month's name or its start, in English or one of otherMonths, and returns its number, or 0.
func (c *cursor) monthName() int {
	if month := c.name(months); month > 0 {
		return month
	}
	const longest = 20
	var room [longest + utf8.UTFMax]byte
	word, end := room[:0], c.at
	for len(word) <= longest {
		letter, size := utf8.DecodeRune(c.text[end:])
		if !unicode.IsLetter(letter) {
			break
		}
		word = utf8.AppendRune(word, unicode.ToLower(letter))
		end += size
	}
	if len(word) < shortestName {
		return 0
	}
	month := otherMonthsByStart()[string(word)]
	if month > 0 {
		c.at = end
		c.skip('.')
	}
	return month
}

// otherMonths has a line for each month, with the names that spreadsheets and journalctl write
// in German, Dutch, the Scandinavian languages, French, Spanish, Portuguese, Italian and Russian.
const otherMonths = `januar jänner januari janvier enero janeiro gennaio января январь
februar februari février febrero fevereiro febbraio февраля февраль
märz mrz maart mrt marts mars marzo março марта
april avril abril aprile апреля апрель
mai mei maj mayo maio maggio мая май
juni juin junio junho giugno июня июнь
juli juillet julio julho luglio июля июль
augustus augusti août agosto августа
septembre septiembre setembro settembre сентября сентябрь
oktober octobre octubre outubro ottobre октября октябрь
novembre noviembre novembro ноября ноябрь
dezember desember décembre diciembre dezembro dicembre декабря декабрь`

// otherMonthsByStart has each start of those names. One that two months share, such as "jui", stands for none.
var otherMonthsByStart = sync.OnceValue(func() map[string]int {
	starts := map[string]int{}
	for i, line := range strings.Split(otherMonths, "\n") {
		for name := range strings.FieldsSeq(line) {
			letters := []rune(name)
			for n := shortestName; n <= len(letters); n++ {
				start := string(letters[:n])
				if other, isTaken := starts[start]; isTaken && other != i+1 {
					starts[start] = 0
				} else {
					starts[start] = i + 1
				}
			}
		}
	}
	return starts
})
