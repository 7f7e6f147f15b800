package scan

// Short is the length up to which text is best copied as one fixed block, whatever follows it.
const Short = 32

// CopyShort copies Short bytes with no call, which copy makes even for a fixed length. Both must have that capacity.
func CopyShort(dst, src []byte) {
	dst, src = dst[:Short], src[:Short]
	*(*[Short / 2]byte)(dst), *(*[Short / 2]byte)(dst[Short/2:]) = [Short / 2]byte(src), [Short / 2]byte(src[Short/2:])
}
