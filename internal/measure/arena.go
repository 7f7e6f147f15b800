package measure

import (
	"math/bits"
	"unsafe"
)

// slabBytes is the most that an arena allocates at once for short slices.
const slabBytes = 64 << 10

// An arena lends a column the short slices of its states, which would otherwise be an allocation or several for each key.
// The zero arena is empty.
type arena[T any] struct {
	slab []T // its length is the part that was lent
	// spare holds the slices that were given back, by the logarithm of their capacity.
	spare [][][]T
	size  int // in bytes
}

// take returns n zeros in a slice whose capacity is the next power of two.
func (a *arena[T]) take(n int) []T {
	class := bits.Len(uint(n - 1))
	if class < len(a.spare) && len(a.spare[class]) > 0 {
		last := len(a.spare[class]) - 1
		items := a.spare[class][last][:n]
		a.spare[class] = a.spare[class][:last]
		clear(items)
		return items
	}
	itemSize, capacity := int(unsafe.Sizeof(a.slab[0])), 1<<class
	a.size += capacity * itemSize
	if len(a.slab)+capacity > cap(a.slab) {
		if capacity*itemSize > slabBytes/8 {
			items := make([]T, n, capacity)
			clear(items) // a new page that is read before it is written costs the system two faults
			return items
		}
		a.slab = make([]T, 0, max(capacity, min(2*cap(a.slab), slabBytes/itemSize)))
	}
	start := len(a.slab)
	a.slab = a.slab[:start+capacity]
	items := a.slab[start : start+n : start+capacity]
	clear(items)
	return items
}

// give takes back a slice that its state has outgrown.
func (a *arena[T]) give(items []T) {
	if cap(items) == 0 {
		return
	}
	class := bits.Len(uint(cap(items) - 1))
	for len(a.spare) <= class {
		a.spare = append(a.spare, nil)
	}
	a.spare[class] = append(a.spare[class], items)
}

// reset takes back all slices.
func (a *arena[T]) reset() { *a = arena[T]{slab: a.slab[:0]} }
