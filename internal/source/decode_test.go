package source

import (
	"bytes"
	"io"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

func packed(t *testing.T, open func(io.Writer) io.WriteCloser) string {
	t.Helper()
	var out bytes.Buffer
	w := open(&out)
	if _, err := io.WriteString(w, "a\n"); err != nil {
		t.Fatal(err)
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestPaddingInArchivesIsNoText(t *testing.T) {
	member := packed(t, func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) })
	frame := packed(t, func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z })
	zeros := strings.Repeat("\x00", 700)
	archives := []string{member + zeros + member + zeros}
	for kind := range byte(16) {
		archives = append(archives, string([]byte{0x50 + kind})+"\x2a\x4d\x18\x02\x00\x00\x00xy"+frame+frame)
	}
	for _, archive := range archives {
		if text, err := io.ReadAll(NewPipe(strings.NewReader(archive), "")); err != nil || string(text) != "a\na\n" {
			t.Errorf("%.8q: got %q, %v", archive, text, err)
		}
	}
}

func TestAnEncodingThatDecodesToNothingIsRefused(t *testing.T) {
	if _, err := encodingNamed("iso-2022-kr"); err == nil {
		t.Error("it was accepted")
	}
}
