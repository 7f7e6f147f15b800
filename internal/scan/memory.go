package scan

import (
	"slices"
	"unsafe"
)

// Short is the length up to which text is best copied as one fixed block, whatever follows it.
const Short = 32

// CopyShort copies Short bytes with no call, which copy makes even for a fixed length. Both must have that capacity, and not overlap.
func CopyShort(dst, src []byte) {
	dst, src = dst[:Short], src[:Short]
	*(*[Short / 2]byte)(dst) = [Short / 2]byte(src)
	*(*[Short / 2]byte)(dst[Short/2:]) = [Short / 2]byte(src[Short/2:])
}

// Slack is the spare capacity that Append leaves.
const Slack = 2 * Short

// Append appends text to dst, as one block if it is short. It leaves Slack, so that the result can be read in blocks too.
func Append(dst, text []byte) []byte {
	n := len(dst)
	if len(text) <= Short && cap(text) >= Short && cap(dst)-n >= Short+Slack {
		CopyShort(dst[n:], text)
		return dst[:n+len(text)]
	}
	return append(Reserve(dst, len(text)+Slack), text...)
}

// Prefetch starts to bring some items into the cache, and does not wait for them.
func Prefetch[T any](items []T, positions []uint32) {
	first, size := unsafe.Pointer(unsafe.SliceData(items)), unsafe.Sizeof(*new(T))
	prefetch(first, size, positions)
	if size&(size-1) != 0 && len(items) > 0 { // an item may lie in two lines of the cache
		prefetch(unsafe.Add(first, size-1), size, positions)
	}
}

// Ahead calls use with a few positions at a time, and their place in the list. It has passed them to
// prefetch one call earlier, for items that lie all over memory.
func Ahead(positions []uint32, prefetch func([]uint32), use func(first int, positions []uint32)) {
	const few = 32
	prefetch(positions[:min(few, len(positions))])
	for first := 0; first < len(positions); first += few {
		end := min(first+few, len(positions))
		prefetch(positions[end:min(end+few, len(positions))])
		use(first, positions[first:end])
	}
}

// Resize returns a slice of n elements with any content, in the memory of s if that has room.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Pick returns the items at some positions, in the memory of dst.
func Pick[T any](dst, items []T, positions []uint32) []T {
	dst = Resize(dst, len(positions))
	for i, at := range positions {
		dst[i] = items[at]
	}
	return dst
}

// Reserve is slices.Grow that doubles, since the small steps by which append grows a long list leave much garbage.
func Reserve[T any](s []T, n int) []T {
	if len(s)+n <= cap(s) {
		return s
	}
	return append(Large[T](max(len(s)+n, 2*cap(s)))[:0], s...)
}
