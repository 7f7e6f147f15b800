//go:build purego || !amd64

package stamp

import "tally/internal/lex"

func (t *Template) matchAll(clocks []int64, data []byte, texts []lex.Span, lastStart int) int {
	return t.portableMatchAll(clocks, data, texts, lastStart)
}
