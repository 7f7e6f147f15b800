package bitpack

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func checkRoundTrip[T Integer](t *testing.T, random *rand.Rand, width int, base T) {
	numbers := make([]T, 1+random.IntN(600))
	for i := range numbers {
		numbers[i] = base + T(random.Uint64()&(1<<width-1))
	}
	data, frame := Append([]byte("before"), numbers)
	data = slices.Clip(data[len("before"):])
	if len(data) != frame.Size(len(numbers)) || !frame.IsValid() || frame.Base != int64(slices.Min(numbers)) {
		t.Fatalf("%d numbers of %d bits take %d bytes in %+v", len(numbers), width, len(data), frame)
	}
	first := random.IntN(len(numbers))
	got := make([]T, len(numbers)-first)
	Unpack(got, frame, data, first)
	if !slices.Equal(got, numbers[first:]) {
		t.Fatalf("%d bits from %d: got %v, want %v", width, first, got, numbers[first:])
	}
}

func TestNumbersOfEveryWidthComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 20 {
		for width := range 65 {
			checkRoundTrip(t, random, min(width, 32), random.Uint32()>>random.IntN(32))
			checkRoundTrip(t, random, width, int64(random.Uint64())>>random.IntN(64))
		}
	}
}
