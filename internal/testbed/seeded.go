package testbed

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"
)

// Seeds runs a subtest for each of the first few seeds, or of as many as TALLY_SEEDS says.
func Seeds(t *testing.T, few int, test func(t *testing.T, random *rand.Rand)) {
	t.Helper()
	count, err := strconv.Atoi(cmp.Or(os.Getenv("TALLY_SEEDS"), strconv.Itoa(few)))
	if err != nil {
		t.Fatalf("TALLY_SEEDS must be a number: %v", err)
	}
	for seed := 1; seed <= count; seed++ {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) { test(t, Random(seed)) })
	}
}

// Random returns the generator of a seed.
func Random(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 0)) } // it must repeat

// Words returns size bytes or a few more: whole lines of words, drawn from some number of keys.
func Words(random *rand.Rand, size, keys int) string { return text(random, size, keys, 12) }

// Lines is Words with one word on each line.
func Lines(random *rand.Rand, size, keys int) string { return text(random, size, keys, 1) }

func text(random *rand.Rand, size, keys, mostWords int) string {
	text := make([]byte, 0, size+256)
	for len(text) < size {
		for range 1 + random.IntN(mostWords) {
			key := random.IntN(1 + random.IntN(keys)) // low ones are common
			text = strconv.AppendInt(append(text, 'w'), int64(key), 10)
			text = append(append(text, strings.Repeat("x", key%5*key%19)...), ' ')
		}
		text[len(text)-1] = '\n'
	}
	return string(text)
}
