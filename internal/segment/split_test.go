package segment_test

import (
	"math/rand/v2"
	"testing"

	"tally/internal/codec"
	"tally/internal/segment"
	"tally/internal/testbed"
)

func TestEachPartOfASplitHasItsKeys(t *testing.T) {
	testbed.Seeds(t, 8, func(t *testing.T, random *rand.Rand) {
		m := newModel(t, random)
		parts := make([][]*segment.Segment, 2+random.IntN(6))
		home := func(key []byte) int { return codec.Partition(key, len(parts)) }
		for _, whole := range m.segments {
			split, err := whole.Split(m.Context(), m.schema, len(parts), home)
			m.check(err)
			for i, blocks := range split {
				if blocks != nil {
					parts[i] = append(parts[i], m.open(blocks))
				}
			}
		}
		windows := m.windows()
		for i := range parts {
			m.segments = parts[i]
			for _, w := range windows {
				want := m.want(w, func(f fact) bool { return home([]byte(join(f.fields))) == i })
				m.checkMerge(w, want)
				m.checkFind(w, want)
			}
		}
	})
}
