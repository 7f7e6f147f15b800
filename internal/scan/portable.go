//go:build !amd64 || purego

package scan

func masks(dst []uint64, data []byte, s *Set) { portableMasks(dst, data, s) }

func positions(dst []uint32, masks []uint64, base uint32) int {
	return portablePositions(dst, masks, base)
}
