//go:build !purego

package scan

import "testing"

// The other tests use only the best kernels that the machine has.
func TestLesserKernels(t *testing.T) {
	defer func(vectors, wide bool) { hasVectors, hasWide = vectors, wide }(hasVectors, hasWide)
	for _, has := range []*bool{&hasWide, &hasVectors} {
		*has = false
		TestKernelsMatchALoop(t)
		TestBitmapsMatchALoop(t)
		TestWholesMatchStrconv(t)
		TestNeedlesMatchARegex(t)
	}
}
