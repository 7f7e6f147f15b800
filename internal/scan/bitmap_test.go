package scan

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

func checkBitmap(t *testing.T, data []byte, c, skips byte) {
	t.Helper()
	want := make(Bitmap, (len(data)+63)/64+1)
	var members []int
	for i, b := range data {
		if b == c {
			want.Set(i)
			members = append(members, i)
		}
	}
	got := Equal(slices.Repeat(Bitmap{^uint64(0)}, 5), data, c)
	twin := make(Bitmap, len(data)/64)
	portableEqual(twin, data, c)
	if !slices.Equal(got, want) || !slices.Equal(twin, want[:len(twin)]) {
		t.Fatalf("%q in %q: got %x and the twin %x, want %x", c, data, got, twin, want)
	}
	if c < 0x80 && !slices.Equal(NewSet(c).Bitmap(nil, data), want) {
		t.Fatalf("%q in %q: the set's bitmap differs", c, data)
	}

	if got, want := AfterLast(data, c), bytes.LastIndexByte(data, c)+1; got != want {
		t.Fatalf("%q in %q: AfterLast is %d, want %d", c, data, got, want)
	}

	start, end := min(int(c), len(data)), min(int(c)+int(skips), len(data))
	cleared, blanked := slices.Clone(got), slices.Clone(data)
	cleared.Clear(start, end)
	copy(blanked[start:end], bytes.Repeat([]byte{^c}, end-start))
	if !slices.Equal(cleared, Equal(nil, blanked, c)) {
		t.Fatalf("%q in %q: clearing [%d, %d) leaves %x", c, data, start, end, cleared)
	}

	n := int(skips) + 1
	var from, after []uint32
	for i := range len(data) + 200 {
		first, _ := slices.BinarySearch(members, i)
		if first < len(members) && got.Next(i) != members[first] {
			t.Fatalf("%q in %q: Next(%d) is %d, want %d", c, data, i, got.Next(i), members[first])
		}
		from, after = append(from, uint32(i)), append(after, uint32(64*len(want)))
		if first+n <= len(members) {
			after[i] = uint32(members[first+n-1] + 1)
		}
	}
	portable := make([]uint32, len(from))
	portableSkip(portable, from, got, n)
	got.Skip(from, from, n)
	if !slices.Equal(from, after) || !slices.Equal(portable, after) {
		t.Fatalf("skipping %d of %q in %q: got %v and the twin %v, want %v", n, c, data, from, portable, after)
	}
}

func TestBitmapsMatchALoop(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for size := range 600 {
		data, first, kinds := make([]byte, size), random.IntN(256), 1+random.IntN(40)
		for i := range data {
			data[i] = byte(first + random.IntN(kinds))
		}
		checkBitmap(t, data, byte(first), byte(random.IntN(1<<random.IntN(8))))
	}
}

func FuzzBitmap(f *testing.F) {
	f.Add(bytes.Repeat([]byte("a,\xac"), 70), byte(','), byte(3))
	f.Fuzz(checkBitmap)
}
