//go:build !purego

package scan

//go:noescape
func vectorSkipToNeedle(data []byte, n *Needles) int

//go:noescape
func wideSkipToNeedle(data []byte, n *Needles) int

// skipToNeedle returns the offset of the first needle, unless that is among the last bytes, and else one before it.
func skipToNeedle(data []byte, n *Needles) int {
	switch {
	case hasWide:
		return wideSkipToNeedle(data, n)
	case hasVectors:
		return vectorSkipToNeedle(data, n)
	}
	return 0
}
