//go:build !purego

package stamp

import (
	"unsafe"

	"golang.org/x/sys/cpu"

	"tally/internal/lex"
)

//go:noescape
func vectorMatchAll(t *Template, clocks *int64, data *byte, texts *lex.Span, n, lastStart int) int

func (t *Template) matchAll(clocks []int64, data []byte, texts []lex.Span, lastStart int) int {
	if !cpu.X86.HasAVX2 || t.length > vectorSize {
		return t.portableMatchAll(clocks, data, texts, lastStart)
	}
	return vectorMatchAll(t, &clocks[0], unsafe.SliceData(data), &texts[0], len(texts), lastStart)
}
