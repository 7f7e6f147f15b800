package identity

import (
	"bytes"
	"compress/gzip"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tally/internal/ledger"
	"tally/internal/source"
)

var logText = []byte(strings.Repeat("a line of a log\n", 600))

// identifyCopies matches the rotated copies of a log that was seen whole, counted in part, and is no more.
func identifyCopies(t *testing.T, counted int, copies map[string][]byte) []*Match {
	t.Helper()
	log := filepath.Join(t.TempDir(), "log")
	id := Identifier{Rules: Rules{Follow: true}, Probe: func(path string) (*source.Input, error) { return source.Probe(path, "", false) }}
	id.Sources = []ledger.Source{{
		Description: ledger.Description{ID: 1, Names: []string{log}, Head: HeadOf(logText)},
		Counted:     ledger.Ranges{{End: int64(counted), CRC: ledger.Checksum(logText[:counted])}},
		Receipt:     ledger.Receipt{Counted: int64(counted) / 16},
	}}
	var inputs []*source.Input
	for suffix, content := range copies {
		written := os.WriteFile(log+suffix, content, 0o600)
		in, err := id.Probe(log + suffix)
		if err = errors.Join(written, err); err != nil {
			t.Fatal(err)
		}
		inputs = append(inputs, in)
	}
	matches, err := id.Identify(inputs)
	if err != nil || len(matches) != len(copies) {
		t.Fatalf("got %d matches, %v", len(matches), err)
	}
	return matches
}

func TestACopyNeedsOnlyWhatWasCounted(t *testing.T) {
	const counted = source.StartSize - 16
	if m := identifyCopies(t, counted, map[string][]byte{".1": logText[:counted]})[0]; m.Source == nil {
		t.Fatalf("the copy is not the source: %+v", m)
	}
}

func TestAShorterCopyIsKnownBesideItsArchive(t *testing.T) {
	shorter := logText[:len(logText)-160]
	var archive bytes.Buffer
	packer := gzip.NewWriter(&archive)
	if _, err := packer.Write(shorter); errors.Join(err, packer.Close()) != nil {
		t.Fatal(err)
	}
	for _, m := range identifyCopies(t, len(logText), map[string][]byte{".1": shorter, ".1.gz": archive.Bytes()}) {
		if m.Skip != skipCopy {
			t.Errorf("%s would count again", m.Name)
		}
	}
}
