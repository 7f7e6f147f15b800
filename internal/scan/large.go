package scan

import "unsafe"

// Large returns n zeros. If they take megabytes it asks the system for huge pages, with
// which memory is far quicker to touch for the first time, and to read all over.
func Large[T any](n int) []T {
	const hugePage = 2 << 20
	s := make([]T, n)
	memory := unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), uintptr(n)*unsafe.Sizeof(*new(T)))
	if len(memory) >= 2*hugePage {
		memory = memory[-uintptr(unsafe.Pointer(&memory[0]))%hugePage:]
		adviseHugePages(memory[:len(memory)/hugePage*hugePage])
	}
	return s
}
