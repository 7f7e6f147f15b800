package regex

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func agreeWithRegexp(t *testing.T, expression string, texts ...string) {
	t.Helper()
	standard, refusal := regexp.Compile(expression)
	re, err := Compile(expression)
	if (err == nil) != (refusal == nil) {
		t.Fatalf("%q: got error %v, want %v", expression, err, refusal)
	}
	for i := 0; i < len(texts) && err == nil; i++ {
		text, groups := append([]byte(texts[i]), strings.Repeat("a", i%2*20)...)[:len(texts[i])], make([]int, 2*len(re.Names()))
		want := standard.FindSubmatchIndex(text)
		if found := re.Find(text, groups); found != (want != nil) || found != re.Match(text) || found && !slices.Equal(groups, want[2:]) {
			t.Fatalf("%q in %.80q: got %v %v, want %v", expression, text, found, groups, want)
		}
		if want != nil && len(text) > 0 && !re.MayStartWith(text[0]) {
			t.Fatalf("%q rules out %.80q", expression, text)
		}
		var all [][]int
		for match := range re.Matches(text, &groups) {
			all = append(all, slices.Clone(match))
		}
		if want := standard.FindAllSubmatchIndex(text, -1); !slices.EqualFunc(all, want, slices.Equal) {
			t.Fatalf("%q in %.80q: got the matches %v, want %v", expression, text, all, want)
		}
	}
}

func randomExpression(random *rand.Rand, depth int) string {
	pick := func(items ...string) string { return items[random.IntN(len(items))] }
	var expression string
	for range 1 + random.IntN(4) {
		switch n := random.IntN(10); {
		case n < 2 && depth > 0:
			expression += pick("(", "(", "(?:", "(?i:") + randomExpression(random, depth-1) + ")"
		case n < 3 && depth > 0:
			expression += "(" + randomExpression(random, depth-1) + "|" + pick("", randomExpression(random, depth-1)) + ")"
		default:
			expression += pick("a", "b", "k", "é", " ", ".", "(?s:.)", `\w`, `\W`, `\S`, "[ab]", "[^a]", `\pL`, `\x{fffd}`, `[^\x00-\x{10ffff}]`, "^", "$", "(?m:^)", `\b`, `\B`)
		}
		expression += pick("", "", "", "*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{0}")
	}
	return expression
}

func TestAgreesWithRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"a", "a", "b", "K", "\u212a", "é", "€", " ", "\n", "\xff", "\xe2\x82"}
	for range 4000 {
		texts := make([]string, 20)
		for i := range texts {
			for range random.IntN(10) {
				texts[i] += pieces[random.IntN(len(pieces))]
			}
		}
		agreeWithRegexp(t, []string{"", "^"}[random.IntN(2)]+randomExpression(random, random.IntN(3)), texts...)
	}
}

// Backtracking alone would never finish these.
func TestHardExpressionsEnd(t *testing.T) {
	long := strings.Repeat("a", 5000)
	for _, expression := range []string{`^(a+)+$`, `(a|aa)*c`, `(a*)*(b)`, `(.*)(.*)(.*)(.*)c`, `(\w{600})(\w{600})b`, `\w*-`} {
		agreeWithRegexp(t, expression, long, long+"b")
	}
}

func FuzzFind(f *testing.F) {
	f.Add(`^\[[^]]*\] (?P<who>\w+):`, "[10:00] fox: hi")
	f.Add(`(?i)user=(\S+).*?(\d+)$`, "USER=é 12")
	f.Fuzz(func(t *testing.T, expression, text string) { agreeWithRegexp(t, expression, text) })
}
