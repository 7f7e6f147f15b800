//go:build !amd64 || purego

package bitpack

func bounds[T Integer](numbers []T) (least, most T) { return portableBounds(numbers) }

func pack[T Integer](dst []byte, numbers []T, base T, width uint) {
	portablePack(dst, numbers, base, width)
}

func unpack[T Integer]([]T, Frame, []byte) int { return 0 }
