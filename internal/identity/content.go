package identity

import (
	"strings"

	"github.com/zeebo/xxh3"

	"tally/internal/ledger"
	"tally/internal/source"
)

// headStart is how much of a source its head holds as it is. It has a hash of source.StartSize bytes.
const headStart = 64

// HeadOf returns the head of a source that starts with text.
func HeadOf(text []byte) ledger.Head {
	head := ledger.Head{Start: string(text[:min(len(text), headStart)])}
	if len(text) >= source.StartSize {
		head.Sum = xxh3.Hash(text[:source.StartSize]) | 1
	}
	return head
}

// mayHold reports whether content with head a can start with content that has head b.
func mayHold(a, b ledger.Head) bool {
	return strings.HasPrefix(a.Start, b.Start) && (b.Sum == 0 || a.Sum == b.Sum)
}

// hasCounted reports whether an input has, at the same offsets, all that a source has counted.
func hasCounted(in *source.Input, s *ledger.Source) (bool, error) {
	if !mayHold(HeadOf(in.Start()), s.Head) || in.Length() >= 0 && in.Length() < s.End() {
		return false, nil
	}
	return in.HasRanges(s.All())
}

// IsShorterThan reports whether an input is known to end before the length that a source was seen to have.
func IsShorterThan(in *source.Input, s *ledger.Source) bool {
	return 0 <= in.Length() && in.Length() < s.Length
}
