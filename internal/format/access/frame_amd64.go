//go:build !purego

package access

import (
	"golang.org/x/sys/cpu"

	"tally/internal/format/parse"
	"tally/internal/scan"
)

//go:noescape
func quickFrameUsual(frames []frame, data []byte, marks scan.Bitmap, lines []parse.Span, width int) int

func frameUsual(frames []frame, data []byte, marks scan.Bitmap, lines []parse.Span, width int) int {
	if cpu.X86.HasBMI1 && cpu.X86.HasBMI2 {
		return quickFrameUsual(frames[:len(lines)], data, marks, lines, width)
	}
	return portableFrameUsual(frames, data, marks, lines, width)
}
