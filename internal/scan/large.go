package scan

import (
	"unsafe"
)

const hugePage = 2 << 20

// Large returns n zeros. If they take a megabyte or more it asks the system for huge pages, with
// which memory is far quicker to touch for the first time, and to read all over.
func Large[T any](n int) []T {
	s := make([]T, n)
	if start, size := extent(s); size >= hugePage/2 {
		adviseHugePages(hugePagesOf(start, size))
	}
	return s
}

// Populate asks the system for the pages of a part of what Large returned, so that whoever fills it need not wait for them. It changes no content.
func Populate[T any](s []T) { populate(hugePagesOf(extent(s))) }

func extent[T any](s []T) (start, size uintptr) {
	return uintptr(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s)) * unsafe.Sizeof(*new(T))
}

// hugePagesOf widens some memory to whole huge pages. Advice changes no content, so it does no harm to the neighbours.
func hugePagesOf(start, size uintptr) (first, length uintptr) {
	first = start &^ (hugePage - 1)
	return first, (start + size - first + hugePage - 1) &^ (hugePage - 1)
}
