package identity

import (
	"slices"

	"tally/internal/ledger"
	"tally/internal/source"
)

// An index finds the sources that an input could be, without a pass over them all.
type index struct {
	// byName holds the source that each name was last seen with.
	byName   map[string]*ledger.Source
	byFamily map[string][]*ledger.Source
	byInode  map[uint64][]*ledger.Source
	byHead   map[ledger.Head][]*ledger.Source
}

func indexOf(sources []ledger.Source) index {
	x := index{map[string]*ledger.Source{}, map[string][]*ledger.Source{}, map[uint64][]*ledger.Source{}, map[ledger.Head][]*ledger.Source{}}
	for i := range sources {
		s := &sources[i]
		if s.Kind != ledger.File && s.Kind != ledger.Named {
			continue
		}
		x.byInode[s.Stamp.Inode], x.byHead[s.Head] = append(x.byInode[s.Stamp.Inode], s), append(x.byHead[s.Head], s)
		if !s.Gone && x.byName[s.Name()] == nil {
			x.byName[s.Name()] = s
		}
		for _, name := range s.Names {
			live := parseName(name).live
			if family := x.byFamily[live]; len(family) == 0 || family[len(family)-1] != s {
				x.byFamily[live] = append(family, s)
			}
		}
	}
	return x
}

// candidates returns the sources, but for empty ones, whose head an input has.
func (x *index) candidates(in *source.Input) (found []*ledger.Source) {
	head := HeadOf(in.Start())
	if head.Sum != 0 {
		found = slices.Clone(x.byHead[head])
	}
	for start := head.Start; start != "" && len(x.byHead) > 0; start = start[:len(start)-1] {
		found = append(found, x.byHead[ledger.Head{Start: start}]...)
	}
	return found
}
