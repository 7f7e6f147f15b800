package scan

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func checkAgainstLoop(t *testing.T, data, members []byte) {
	t.Helper()
	ascii := make([]byte, len(members))
	for i, b := range members {
		ascii[i] = b & 0x7f
	}
	set := NewSet(ascii...)
	want := []uint32{7}
	for i, b := range data {
		if bytes.IndexByte(ascii, b) >= 0 {
			want = append(want, 100+uint32(i))
		}
	}
	found := set.Masks(nil, data)
	if got := Positions([]uint32{7}, found, 100); !slices.Equal(got, want) {
		t.Fatalf("set %q in %q: got %v, want %v", ascii, data, got, want)
	}

	for start := range min(len(data), 20) {
		part := data[start : len(data)-min(start, len(data)-start)]
		if n := set.Skim(part); slices.ContainsFunc(part[:n], func(b byte) bool { return bytes.IndexByte(ascii, b) < 0 }) || n > len(part) {
			t.Fatalf("set %q in %q: skimmed %d bytes", ascii, part, n)
		}
	}

	twin := make([]uint64, len(data)/64)
	portableMasks(twin, data, set)
	if !slices.Equal(twin, found[:len(twin)]) {
		t.Fatalf("set %q in %q: the portable masks differ", ascii, data)
	}
	listed := make([]uint32, len(data))
	if n := portablePositions(listed, found, 100); !slices.Equal(listed[:n], want[1:]) {
		t.Fatalf("set %q in %q: the portable positions differ", ascii, data)
	}
}

func TestKernelsMatchALoop(t *testing.T) {
	random := rand.NewChaCha8([32]byte{1})
	for size := range 400 {
		data, members := make([]byte, size), make([]byte, size%150)
		_, _ = random.Read(data)
		_, _ = random.Read(members)
		checkAgainstLoop(t, data, members)
	}
}

func TestSumAndCountMatchTheLibrary(t *testing.T) {
	data := make([]byte, 70_000)
	_, _ = rand.NewChaCha8([32]byte{2}).Read(data)
	for size := 0; size < len(data); size += 1 + size/600*size/10 {
		part, c := data[size%64:][:min(size, len(data)-64)], byte(size)
		if crc, count := SumAndCount(part, c); crc != crc32.ChecksumIEEE(part) || count != bytes.Count(part, []byte{c}) {
			t.Fatalf("%d bytes: got the sum %x and the count %d", len(part), crc, count)
		}
	}
}

func TestWholesMatchStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 0))
	for range 200 {
		data, spans := make([]byte, random.IntN(100)), make([]span, random.IntN(40))
		for i := range data {
			data[i] = "01234567890123456789012345678901234567890123456789/:- \xb0"[random.IntN(55)]
		}
		for i := range spans {
			start := random.IntN(len(data) + 9)
			spans[i] = span{uint32(start), uint32(start + random.IntN(11))}
		}
		for i, got := range Wholes(nil, data, spans) {
			want, s := math.NaN(), spans[i]
			if int(s.Start)+8 <= len(data) && s.End-s.Start <= 8 {
				if n, err := strconv.ParseUint(string(data[s.Start:s.End]), 10, 64); err == nil {
					want = float64(n)
				}
			}
			if cmp.Compare(got, want) != 0 {
				t.Fatalf("%v of %q: got %v, want %v", s, data, got, want)
			}
		}
	}
}

func FuzzKernels(f *testing.F) {
	f.Add(bytes.Repeat([]byte(","), 130), []byte(",\x00"))
	f.Fuzz(checkAgainstLoop)
}

func BenchmarkSpaces(b *testing.B) {
	data := bytes.Repeat([]byte("some words of the usual length\n"), 500)
	var found []uint64
	var listed []uint32
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		found = Space.Masks(found[:0], data)
		listed = Positions(listed[:0], found, 0)
	}
}
