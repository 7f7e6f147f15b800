package lex

import (
	"math"
	"strconv"
	"testing"
)

func TestAppendIntAgreesWithStrconv(t *testing.T) {
	numbers := []int64{math.MinInt64, -1, 1e8 - 1, 1e8, math.MaxInt64}
	for half := range int64(1e4) { // the two halves of a number are split apart from each other
		numbers = append(numbers, half, half*1e4, half*1e4+9999-half)
	}
	for _, n := range numbers {
		if got := string(AppendInt([]byte("x"), n)); got != "x"+strconv.FormatInt(n, 10) {
			t.Fatalf("%d gives %s", n, got)
		}
	}
}
