//go:build !purego

package scan

//go:noescape
func vectorSkipToNeedle(data []byte, n *Needles) int

//go:noescape
func wideSkipToNeedle(data []byte, n *Needles) int

// skipToNeedle returns an offset before which no needle starts. Mostly one starts there, or few bytes are left.
func skipToNeedle(data []byte, n *Needles) int {
	switch {
	case hasWide:
		return wideSkipToNeedle(data, n)
	case hasVectors:
		return vectorSkipToNeedle(data, n)
	}
	return portableSkipToNeedle(data, n)
}
