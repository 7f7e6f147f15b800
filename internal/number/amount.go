package number

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"tally/internal/lex"
)

// An amount is a number's text, taken apart. It has no digits if the text around them makes no sense.
type amount struct {
	digits     []byte // with their grouping, decimal mark and exponent
	unit       []byte
	isNegative bool
}

// splitAmount takes one sign and one unit off trimmed text: -$5, $-5, ($5), $(5), (5) €, 5-, 5 %.
func splitAmount(text []byte) (a amount) {
	start := bytes.IndexAny(text, "0123456789")
	if start < 0 {
		return amount{}
	}
	end := bytes.LastIndexAny(text, "0123456789") + 1
	if start > 0 && isMark(text[start-1]) && (start == 1 || !lex.IsLetter(text[start-2])) { // .5, but not Rs.5
		start--
	}
	if end < len(text) && isMark(text[end]) {
		end++
	}
	before, after := text[:start], text[end:]
	a.digits = text[start:end]

	if rest, opens := cutEdge(before, "("); opens {
		var closes bool
		if after, closes = cutEdge(after, ")"); !closes {
			return amount{}
		}
		before, a.isNegative = rest, true
	} else if rest, found := cutEdge(before, "-", "−", "–"); found {
		before, a.isNegative = rest, true
	} else if rest, found := cutEdge(before, "+"); found {
		before = rest
	} else if lex.IsDigit(text[end-1]) {
		after, a.isNegative = cutEdge(after, "-")
	} else { // a dash may stand for no cents: 5,-
		after, _ = cutEdge(after, "--", "-", "–")
	}

	before, after = bytes.TrimSpace(before), bytes.TrimSpace(after)
	a.unit = before
	if len(before) == 0 {
		a.unit = after
	}
	if len(before) > 0 && len(after) > 0 || len(a.unit) > 0 && !isUnit(a.unit) {
		return amount{}
	}
	return a
}

func isMark(c byte) bool { return c == '.' || c == ',' }

// cutEdge takes one of the signs off either end of text.
func cutEdge(text []byte, signs ...string) (rest []byte, found bool) {
	text = bytes.TrimSpace(text)
	for _, sign := range signs {
		if rest, found = bytes.CutPrefix(text, []byte(sign)); found {
			return rest, true
		}
		if rest, found = bytes.CutSuffix(text, []byte(sign)); found {
			return rest, true
		}
	}
	return text, false
}

// currencyWords are the usual currencies that are written in letters.
const currencyWords = " USD EUR GBP JPY CNY CHF CAD AUD NZD INR BRL MXN SEK NOK DKK PLN CZK HUF RUB TRY ZAR KRW SGD HKD" +
	" AED ARS BGN CLP COP EGP IDR ILS ISK KES MYR NGN PEN PHP PKR RON RSD SAR THB TWD UAH VND" +
	" TL лв лв. kr kr. zł Kč Ft lei Fr. Rs Rs. Rp RM руб руб. грн 円 元 원 "

// isUnit reports whether text is a percent sign or a currency, such as €, US$ or CHF.
func isUnit(text []byte) bool {
	sign, size := utf8.DecodeLastRune(text)
	if unicode.Is(unicode.Sc, sign) {
		country := text[:len(text)-size]
		return len(country) <= 3 && !bytes.ContainsFunc(country, func(r rune) bool { return r < 'A' || r > 'Z' })
	}
	return string(text) == "%" || len(text) > 0 && bytes.IndexByte(text, ' ') < 0 && strings.Contains(currencyWords, " "+string(text)+" ")
}
