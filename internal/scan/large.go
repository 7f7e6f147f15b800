package scan

import "unsafe"

// Large returns n zeros. If they take megabytes it asks the system for huge pages, with
// which memory is far quicker to touch for the first time, and to read all over.
func Large[T any](n int) []T {
	s := make([]T, n)
	if memory := wholePages(s); len(memory) > 0 {
		adviseHugePages(memory)
	}
	return s
}

// Populate asks the system for the pages of a part of what Large returned, so that whoever fills it need not wait for them. It changes no content.
func Populate[T any](s []T) {
	if memory := wholePages(s); len(memory) > 0 {
		populate(memory)
	}
}

// wholePages returns the huge pages that lie within s, if that takes two or more.
func wholePages[T any](s []T) []byte {
	const hugePage = 2 << 20
	memory := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(len(s))*unsafe.Sizeof(*new(T)))
	if len(memory) < 2*hugePage {
		return nil
	}
	memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%hugePage:]
	return memory[:len(memory)/hugePage*hugePage]
}
