package decimal

import (
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"testing"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"0": "0", "-0.0": "0", "12.0": "12", "+.50": "0.5", "5.": "5", "1e3": "1000", "-1.5E-3": "-0.0015", "100": "100",
		"1.2345678901234567e-05": "0.000012345678901234567", "-9223372036854775808": "-9223372036854775808", "0e999": "0",
	} {
		if got, err := Parse([]byte(text)); err != nil || got.String() != want {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
	for text, want := range map[string]error{
		"": ErrSyntax, "-": ErrSyntax, ".": ErrSyntax, "1.2.3": ErrSyntax, "1e": ErrSyntax, ".e1": ErrSyntax, "NaN": ErrSyntax,
		"1,000": ErrSyntax, "1234567890x1234567890": ErrSyntax, "1e401": ErrOverflow, "1e-401": ErrOverflow, "1e99999999999": ErrOverflow,
	} {
		if _, err := Parse([]byte(text)); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

func TestArithmeticMatchesRationals(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	rational := func(text string) *big.Rat {
		r, _ := new(big.Rat).SetString(text)
		return r
	}
	for range 2000 {
		sum, want := Number{}, new(big.Rat)
		for range 5 {
			text := fmt.Sprintf("%de%d", int64(random.Uint64())>>random.IntN(64), random.IntN(4)*(random.IntN(12)-8))
			n, err := Parse([]byte(text))
			if err != nil {
				t.Fatal(text, err)
			}
			if got := sum.Compare(n); got != want.Cmp(rational(text)) {
				t.Fatalf("%v against %v: got %d", sum, n, got)
			}
			if sum, err = Decode(sum.Add(n).Append(nil)); err != nil || rational(sum.String()).Cmp(want.Add(want, rational(text))) != 0 {
				t.Fatalf("got %v, %v; want %s", sum, err, want.FloatString(30))
			}
			if third, _ := new(big.Rat).Quo(want, big.NewRat(3, 1)).Float64(); sum.Over(3) != third {
				t.Fatalf("%v / 3: got %v, want %v", sum, sum.Over(3), third)
			}
		}
	}
}
