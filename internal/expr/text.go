package expr

import (
	"bytes"

	"github.com/clipperhouse/uax29/v2/graphemes"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"
	"golang.org/x/text/unicode/norm"

	"tally/internal/decimal"
	"tally/internal/lex"
	"tally/internal/scan"
)

func lower(c *call) bool {
	if !scan.IsASCII(c.text()) {
		return changeCase(c, cases.Lower)
	}
	c.out = lex.AppendLower(c.out, c.text())
	return true
}

func upper(c *call) bool {
	if !scan.IsASCII(c.text()) {
		return changeCase(c, cases.Upper)
	}
	return give(c, bytes.ToUpper(c.text()))
}

// changeCase changes the case of text that is not ASCII.
func changeCase(c *call, newCaser func(language.Tag, ...cases.Option) cases.Caser) bool {
	if c.caser == nil {
		c.caser = new(newCaser(language.Und))
	}
	return give(c, norm.NFC.Bytes(c.caser.Bytes(c.text())))
}

// characters counts up to so many characters as a reader sees them, and returns where they end.
func characters(text []byte, most int) (count, end int) {
	if scan.IsASCII(text) && bytes.IndexByte(text, '\r') < 0 {
		return min(most, len(text)), min(most, len(text))
	}
	for clusters := graphemes.FromBytes(text); count < most && clusters.Next(); count++ {
		end = clusters.End()
	}
	return count, end
}

func length(c *call) bool {
	count, _ := characters(c.text(), maxCount)
	return c.giveNumber(decimal.Int(int64(count)))
}

func left(c *call) bool {
	_, end := characters(c.text(), c.args[1].int())
	return give(c, c.text()[:end])
}

var tab = []byte("\t")

func part(c *call) bool {
	text, separator, n := c.text(), c.args[1].text, c.args[2].int()
	if string(separator) == `\t` { // as in --split
		separator = tab
	}
	if n < 0 {
		n += bytes.Count(text, separator) + 2
	}
	for piece := range bytes.SplitSeq(text, separator) {
		if n--; n == 0 {
			return give(c, piece)
		}
	}
	return false
}

func extract(c *call) bool {
	for match := range c.regex.Matches(c.text(), &c.groups) {
		return give(c, group(c.text(), match, min(1, len(match)/2-1)))
	}
	return false
}

func group(text []byte, match []int, n int) []byte {
	if 2*n >= len(match) || match[2*n] < 0 {
		return nil
	}
	return text[match[2*n]:match[2*n+1]]
}

// maxGrowth bounds what replace makes of short text, so that nested calls cannot fill the memory.
const maxGrowth = 64 << 10

func replace(c *call) bool {
	text, with := c.text(), c.args[2].text
	limit := max(len(text), maxGrowth)
	copied := 0
	for match := range c.regex.Matches(text, &c.groups) {
		out := scan.Append(c.out, text[copied:match[0]])
		copied = match[1]
		for i := 0; i < len(with) && len(out) <= limit; i++ {
			if (with[i] == '$' || with[i] == '\\') && i+1 < len(with) && lex.IsDigit(with[i+1]) && 2*int(with[i+1]-'0') < len(match) {
				i++
				out = append(out, group(text, match, int(with[i]-'0'))...)
			} else {
				out = append(out, with[i])
			}
		}
		c.out = out
	}
	c.out = scan.Append(c.out, text[copied:])
	return len(c.out) <= limit
}
