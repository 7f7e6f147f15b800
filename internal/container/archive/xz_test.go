package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"testing"

	"tally/internal/budget"
)

func unpackXZ(packed []byte) ([]byte, error) {
	text, err := NewXZ(bytes.NewReader(packed))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(text)
}

// withLittleMemory runs a check while decoders have a limit and no pool.
func withLittleMemory(t *testing.T, limit int, check func()) {
	t.Helper()
	usual := budget.Decoding
	defer func() { budget.Decoding = usual }()
	budget.Decoding = budget.New(0, limit)
	check()
}

func TestXZBlocksSideBySide(t *testing.T) {
	packed, err := os.ReadFile("testdata/blocks.xz") // seq 3000 | xz -0 -T2 --block-size=2000
	if err != nil {
		t.Fatal(err)
	}
	var want []byte
	for i := range 3000 {
		want = fmt.Appendln(want, i+1)
	}
	if text, err := unpackXZ(slices.Concat(packed, make([]byte, 4), packed)); err != nil || !bytes.Equal(text, slices.Concat(want, want)) {
		t.Fatalf("two streams: %d bytes, %v", len(text), err)
	}
	withLittleMemory(t, 2<<20, func() {
		if text, err := unpackXZ(packed); err != nil || !bytes.Equal(text, want) {
			t.Errorf("with no room for blocks ahead: %d bytes, %v", len(text), err)
		}
	})
	withLittleMemory(t, 1<<10, func() {
		if _, err := unpackXZ(packed); !errors.Is(err, budget.ErrExceeded) {
			t.Errorf("with no room for the dictionary: %v", err)
		}
	})
	for at := 1; at < len(packed); at += 17 {
		if _, err := unpackXZ(packed[:at]); err == nil {
			t.Errorf("cut at %d: no error", at)
		}
		damaged := bytes.Clone(packed)
		damaged[at] ^= 4
		if text, err := unpackXZ(damaged); err == nil && !bytes.Equal(text, want) {
			t.Errorf("damage at %d: another text", at)
		}
	}
}
