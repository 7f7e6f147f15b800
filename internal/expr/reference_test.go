package expr

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/unicode/norm"

	"tally/internal/dict"
	"tally/internal/lex"
)

// The reference builds an expression's text and, beside it, a function that
// computes it for one record with math/big, regexp and time. No value is nil or "".

type record map[string]string

type term[T any] struct {
	text string
	eval func(record) T
}

type (
	numberTerm    = term[*big.Rat]
	textTerm      = term[string]
	conditionTerm = term[bool]
)

type generator struct {
	*rand.Rand
	zone *time.Location
}

func oneOf[T any](g generator, options ...T) T { return options[g.IntN(len(options))] }

func (g generator) record() record {
	number := func() string {
		return oneOf(g, "", "-", "oops", "0", fmt.Sprint(g.IntN(12)), fmt.Sprint(g.IntN(2e9)), fmt.Sprintf(" %d ", -g.IntN(50)),
			fmt.Sprintf("%d.%02d", g.IntN(30), g.IntN(100)), "94906267", "94906265", "9223372036854775807", "0.000000000000000000007")
	}
	text := func() string {
		return oneOf(g, "", "ab", " ab ", "Ab", "a/b/c", "b", "caf\u00e9", "cafe\u0301", "\u00a0ab", "x1/y22", fmt.Sprint("k", g.IntN(300)))
	}
	at := time.Unix(1_700_000_000+g.Int64N(40_000_000), 0).UTC()
	return record{"m": number(), "n": number(), "s": text(), "t": text(), "at": oneOf(g, "", "soon", at.Format(time.RFC3339), at.Format(time.RFC3339))}
}

func rat(text string) *big.Rat {
	r, _ := new(big.Rat).SetString(strings.TrimSpace(text))
	return r
}

func floorOf(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }

// quotient keeps 15 significant digits, or 6 decimals if that is more.
func quotient(x, y *big.Rat) *big.Rat {
	if y.Sign() == 0 {
		return nil
	}
	exact := new(big.Rat).Quo(x, y)
	decimals := 6
	for exact.Sign() != 0 && new(big.Rat).Abs(exact).Cmp(rat(fmt.Sprint("1e", 14-decimals))) < 0 {
		decimals++
	}
	return rat(exact.FloatString(decimals))
}

func (g generator) time(r record) (time.Time, bool) {
	at, err := time.Parse(time.RFC3339, r["at"])
	return at.In(g.zone), err == nil
}

func (g generator) number(depth int) numberTerm {
	if depth == 0 {
		if name := oneOf(g, "m", "n", ""); name != "" {
			return numberTerm{name, func(r record) *big.Rat { return rat(r[name]) }}
		}
		constant := oneOf(g, "0.5", "3.0", "10.25", "1e3", "0.0", "9007199515875289.0")
		return numberTerm{constant, func(record) *big.Rat { return rat(constant) }}
	}
	a, b := g.number(depth-1), g.number(g.IntN(depth))
	unary := func(format string, f func(x *big.Rat) *big.Rat) numberTerm {
		return numberTerm{fmt.Sprintf(format, a.text), func(r record) *big.Rat {
			if x := a.eval(r); x != nil {
				return f(x)
			}
			return nil
		}}
	}
	binary := func(sign string, f func(z, x, y *big.Rat) *big.Rat) numberTerm {
		return numberTerm{fmt.Sprintf("(%s %s %s)", a.text, sign, b.text), func(r record) *big.Rat {
			if x, y := a.eval(r), b.eval(r); x != nil && y != nil {
				return f(new(big.Rat), x, y)
			}
			return nil
		}}
	}
	c, s := g.condition(depth-1), g.text(depth-1)
	return oneOf(g,
		binary("+", (*big.Rat).Add), binary("-", (*big.Rat).Sub), binary("*", (*big.Rat).Mul),
		binary("/", func(_, x, y *big.Rat) *big.Rat { return quotient(x, y) }),
		unary("abs(%s)", func(x *big.Rat) *big.Rat { return new(big.Rat).Abs(x) }),
		unary("floor(%s)", floorOf),
		unary("round(%s, 1)", func(x *big.Rat) *big.Rat { return rat(x.FloatString(1)) }),
		unary("bin(%s, 2.5)", func(x *big.Rat) *big.Rat {
			return new(big.Rat).Mul(floorOf(new(big.Rat).Quo(x, rat("2.5"))), rat("2.5"))
		}),
		numberTerm{"length(" + s.text + ")", func(r record) *big.Rat { return big.NewRat(int64(len([]rune(s.eval(r)))), 1) }},
		numberTerm{"hour(at)", func(r record) *big.Rat {
			if at, isTime := g.time(r); isTime {
				return big.NewRat(int64(at.Hour()), 1)
			}
			return nil
		}},
		numberTerm{fmt.Sprintf("(1.0 * if(%s, %s, %s))", c.text, a.text, b.text), func(r record) *big.Rat { return either(c.eval(r), a, b).eval(r) }},
		numberTerm{fmt.Sprintf("(1.0 * coalesce(%s, %s))", a.text, b.text), func(r record) *big.Rat { return either(a.eval(r) != nil, a, b).eval(r) }},
	)
}

func either[T any](isFirst bool, first, second T) T {
	if isFirst {
		return first
	}
	return second
}

func (g generator) text(depth int) textTerm {
	if depth == 0 {
		name := oneOf(g, "s", "t")
		return textTerm{name, func(r record) string { return norm.NFC.String(strings.TrimSpace(r[name])) }}
	}
	a, b, c := g.text(depth-1), g.text(g.IntN(depth)), g.condition(depth-1)
	unary := func(format string, f func(string) string) textTerm {
		return textTerm{fmt.Sprintf(format, a.text), func(r record) string { return either(a.eval(r) == "", "", f(a.eval(r))) }}
	}
	formatted := func(name, layout string) textTerm {
		return textTerm{name + "(at)", func(r record) string {
			at, isTime := g.time(r)
			return either(isTime, at.Format(layout), "")
		}}
	}
	return oneOf(g,
		unary("lower(%s)", strings.ToLower), unary("upper(%s)", strings.ToUpper),
		unary("left(%s, 4)", func(s string) string { return string([]rune(s)[:min(4, len([]rune(s)))]) }),
		unary(`part(%s, "/", 2)`, func(s string) string { return strings.Split(s+"/", "/")[1] }),
		unary(`part(%s, "/", -1)`, func(s string) string { return s[strings.LastIndex(s, "/")+1:] }),
		unary(`extract(%s, "\d+")`, digits.FindString),
		unary(`replace(%s, "\d+", "<$0>")`, func(s string) string { return digits.ReplaceAllString(s, "<$0>") }),
		formatted("month", "2006-01"), formatted("date", time.DateOnly), formatted("weekday", "Mon"),
		textTerm{fmt.Sprintf("if(%s, %s, %s)", c.text, a.text, b.text), func(r record) string { return either(c.eval(r), a, b).eval(r) }},
		textTerm{fmt.Sprintf("coalesce(%s, %s)", a.text, b.text), func(r record) string { return either(a.eval(r) != "", a, b).eval(r) }},
	)
}

var digits = regexp.MustCompile(`\d+`)

func holds(sign string, order int) bool { return strings.Contains(sign, string("<=>"[order+1])) }

func (g generator) condition(depth int) conditionTerm {
	x, y, s := g.number(depth), g.number(0), g.text(0)
	if depth > 0 {
		s = textTerm{"lower(" + s.text + ")", func(eval func(record) string) func(record) string {
			return func(r record) string { return strings.ToLower(eval(r)) }
		}(s.eval)}
	}
	sign, word := oneOf(g, "<", "<=", ">", ">="), oneOf(g, "ab", "b", "café", "k7")
	options := []conditionTerm{
		{"(" + x.text + " * 1.0)" + sign + y.text, func(r record) bool {
			a, b := x.eval(r), y.eval(r)
			return a != nil && b != nil && holds(sign, a.Cmp(b))
		}},
		{"m != 3", func(r record) bool { return rat(r["m"]) == nil || rat(r["m"]).Cmp(rat("3")) != 0 }},
		{s.text + "=" + word, func(r record) bool { return s.eval(r) == word }},
		{s.text + sign + QuoteText(word), func(r record) bool { return holds(sign, strings.Compare(s.eval(r), word)) }},
		{s.text + " not in (ab, b, k1, k2, k3)", func(r record) bool { return !slices.Contains([]string{"ab", "b", "k1", "k2", "k3"}, s.eval(r)) }},
		{s.text + `~\d+`, func(r record) bool { return digits.MatchString(s.eval(r)) }},
		{"at" + sign + "2024-06", func(r record) bool {
			at, isTime := g.time(r)
			return isTime && holds(sign, strings.Compare(at.Format("2006-01"), "2024-06"))
		}},
	}
	if depth > 0 {
		a, b, c := g.condition(depth-1), g.condition(0), g.condition(0)
		options = append(options,
			conditionTerm{fmt.Sprintf("(%s or %s AND %s)", a.text, b.text, c.text), func(r record) bool { return a.eval(r) || b.eval(r) && c.eval(r) }},
			conditionTerm{fmt.Sprintf("(not %s && %s)", a.text, b.text), func(r record) bool { return !a.eval(r) && b.eval(r) }},
		)
		options = append(options, options[len(options)-2:]...)
	}
	return oneOf(g, options...)
}

// batchOf lays records out as a format would, with some fields in Extra.
func batchOf(fields []Field, records []record) Batch {
	b := Batch{Text: &lex.Text{}, Columns: make([]Column, len(fields))}
	for _, isExtra := range []bool{false, true} {
		for i, field := range fields {
			b.Columns[i].Resize(Text, len(records))
			for row, r := range records {
				if (row%5 == 4) != isExtra {
					continue
				}
				start, to := len(b.Text.Data)+len(b.Text.Extra), either(isExtra, &b.Text.Extra, &b.Text.Data)
				*to = append(*to, r[field.Name]...)
				b.Columns[i].Spans[row] = lex.Span{Start: uint32(start), End: uint32(start + len(r[field.Name]))}
			}
		}
	}
	return b
}

func (g generator) anyTerm() textTerm {
	n, c := g.number(1+g.IntN(3)), g.condition(g.IntN(3))
	return oneOf(g, g.text(1+g.IntN(3)),
		textTerm{c.text, func(r record) string { return fmt.Sprint(c.eval(r)) }},
		textTerm{n.text, func(r record) string {
			if x := n.eval(r); x != nil {
				decimals, _ := x.FloatPrec()
				return x.FloatString(decimals)
			}
			return ""
		}})
}

func TestRandomExpressionsMatchTheReference(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(1000) {
		g := generator{rand.New(rand.NewPCG(seed, 0)), zone}
		want := g.anyTerm()
		scope := Scope{Zone: zone, Fields: []Field{{Name: "m"}, {Name: "n"}, {Name: "s"}, {Name: "t"}, {Name: "at"}}}
		e, err := scope.ParseAs(want.text, Text)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		evaluator := e.NewEvaluator(Reading{})
		for range 3 { // later batches meet what earlier ones left behind
			records := make([]record, g.IntN(40))
			var rows []uint32
			for row := range records {
				if records[row] = g.record(); g.IntN(4) > 0 {
					rows = append(rows, uint32(row))
				}
			}
			batch := batchOf(scope.Fields, records)
			var column dict.Column
			if g.IntN(2) == 0 {
				column = evaluator.Encode(batch, rows)
			}
			if column.Book == nil {
				column.Spans = evaluator.Eval(batch, rows).Spans
			}
			for _, row := range rows {
				if got := string(column.Value(batch.Text, int(row))); got != want.eval(records[row]) {
					t.Fatalf("seed %d: %s of %q is %q, want %q", seed, want.text, records[row], got, want.eval(records[row]))
				}
			}
		}
	}
}
