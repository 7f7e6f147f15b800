package ledger

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/zeebo/xxh3"
)

// HeadSize is how much of a text its head describes.
const HeadSize = 4 << 10

const (
	headStart = 64  // bytes that a head holds as they are
	headLines = 512 // the most lines that it has a digest of
	lineBytes = 2   // of each digest
)

// HeadOf returns the head of a source that starts with text.
func HeadOf(text []byte) Head {
	text = written(text)
	head := Head{Start: string(text[:min(len(text), headStart)]), Sum: HeadSum(text)}
	digests := make([]byte, 0, headLines*lineBytes)
	for line := range bytes.Lines(text) {
		if len(digests) == cap(digests) || line[len(line)-1] != '\n' {
			break
		}
		digests = binary.BigEndian.AppendUint16(digests, uint16(xxh3.Hash(line)))
	}
	head.Lines = string(digests)
	return head
}

// HeadSum returns the Sum of the head of a text.
func HeadSum(text []byte) uint64 {
	if text = written(text); len(text) < HeadSize {
		return 0
	}
	return xxh3.Hash(text) | 1
}

// written returns the start of a text, without the zeros after its last line, with which some loggers reserve room for the next.
func written(text []byte) []byte {
	text = text[:min(len(text), HeadSize)]
	if lines := bytes.TrimRight(text, "\x00"); bytes.HasSuffix(lines, []byte("\n")) {
		return lines
	}
	return text
}

// LineCount returns how many whole lines the head knows of.
func (h Head) LineCount() int { return len(h.Lines) / lineBytes }

// Agrees reports whether one of two texts may be the start of the other.
func (h Head) Agrees(other Head) bool {
	return agree(h.Start, other.Start) && agree(h.Lines, other.Lines) && (h.Sum == other.Sum || h.Sum == 0 || other.Sum == 0)
}

func agree(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }

// Extends reports whether a head says all that another does.
func (h Head) Extends(other Head) bool {
	return strings.HasPrefix(h.Start, other.Start) && strings.HasPrefix(h.Lines, other.Lines) && (h.Sum == other.Sum || other.Sum == 0)
}

// SharesFirstLine reports whether two texts may have the same first line.
func (h Head) SharesFirstLine(other Head) bool {
	if h.LineCount() == 0 || other.LineCount() == 0 {
		return agree(h.Start, other.Start)
	}
	return h.Lines[:lineBytes] == other.Lines[:lineBytes]
}

// HasMostLinesOf reports whether a head may have three quarters of another's lines, in any order.
// A few lines show nothing, and nor do lines that repeat, so those count once.
func (h Head) HasMostLinesOf(other Head) bool {
	const fewest = 4
	shared := h.sharedLines(other)
	return shared >= fewest && 4*shared >= 3*other.LineCount()
}

// sharedLines returns how many different lines two heads may both have, in any order.
func (h Head) sharedLines(other Head) (shared int) {
	unmatched := map[string]bool{}
	for i := 0; i < len(h.Lines); i += lineBytes {
		unmatched[h.Lines[i:i+lineBytes]] = true
	}
	for i := 0; i < len(other.Lines); i += lineBytes {
		if digest := other.Lines[i : i+lineBytes]; unmatched[digest] {
			delete(unmatched, digest)
			shared++
		}
	}
	return shared
}

// Keys returns the index keys of a source with this head.
func (h Head) Keys() []string {
	if h.Sum != 0 {
		return []string{indexKey(sumKind, h.Sum), indexKey(longKind, h.opening())}
	}
	return []string{indexKey(shortKind, h.opening())}
}

// AlikeKeys find the sources that a text with this head may start with, or be the start of.
func (h Head) AlikeKeys() []string {
	keys := []string{indexKey(shortKind, xxh3.HashString(h.Start)), indexKey(shortKind, h.opening())}
	if h.Sum != 0 {
		return append(keys, indexKey(sumKind, h.Sum))
	}
	return append(keys, indexKey(longKind, h.opening()))
}

// Opening returns what the head knows of its first two lines.
func (h Head) Opening() Head {
	lines := strings.SplitAfterN(h.Start, "\n", 3)
	return Head{Start: strings.Join(lines[:min(len(lines), 2)], ""), Lines: h.Lines[:min(len(h.Lines), 2*lineBytes)]}
}

// opening hashes the first two lines, since many files share one.
func (h Head) opening() uint64 {
	if h.LineCount() < 2 {
		return xxh3.HashString(h.Start)
	}
	return xxh3.HashString(h.Lines[:2*lineBytes])
}
