package segment

import "container/heap"

// largest is a heap of the n largest counts so far, with the least on top.
type largest struct {
	n      int
	counts []int64
}

func (l *largest) Len() int           { return len(l.counts) }
func (l *largest) Less(i, j int) bool { return l.counts[i] < l.counts[j] }
func (l *largest) Swap(i, j int)      { l.counts[i], l.counts[j] = l.counts[j], l.counts[i] }
func (l *largest) Push(count any)     { l.counts = append(l.counts, count.(int64)) }
func (l *largest) Pop() any           { panic("the largest counts only grow") }

// sift takes in the next counts, and appends to kept the positions of those that are then among the largest.
func (l *largest) sift(kept []uint32, counts []int64) []uint32 {
	i := 0
	for ; i < len(counts) && len(l.counts) < l.n; i++ {
		heap.Push(l, counts[i])
		kept = append(kept, uint32(i))
	}
	if len(l.counts) < l.n {
		return kept
	}
	least := l.counts[0]
	for ; i < len(counts); i++ {
		if counts[i] > least {
			l.counts[0] = counts[i]
			heap.Fix(l, 0)
			least = l.counts[0]
			kept = append(kept, uint32(i))
		}
	}
	still := kept[:0]
	for _, i := range kept {
		if counts[i] >= least {
			still = append(still, i)
		}
	}
	return still
}

// least returns the count that a later key must exceed to be among the largest.
func (l *largest) least() int64 {
	if len(l.counts) < l.n {
		return 0
	}
	return l.counts[0]
}
