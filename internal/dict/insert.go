package dict

import "bytes"

// insert sets the id of each probe. Long returns the value of a probe that does not hold its own.
//
// Each step is a loop with no branch that depends on the data, so that the cache
// misses of many values overlap. Only the last step handles the rare cases.
func (t *Table) insert(ids []uint32, long func(i int) []byte) {
	probes := t.probes[:len(ids)]
	if t.isList {
		t.appendProbes(ids, probes, long)
		return
	}
	guess(ids, probes, t.index, t.cells)
	for i := confirm(ids, probes, t.cells, 0); i < len(ids); i = confirm(ids, probes, t.cells, i+1) {
		if p := &probes[i]; p.words[2] == longValue {
			ids[i] = t.findLong(p, long(i))
		} else {
			ids[i] = t.findShort(p)
		}
	}
}

// confirm returns the first probe from some position on whose guess was wrong.
func confirm(ids []uint32, probes []probe, cells []cell, from int) int {
	ids = ids[:len(probes)]
	for i := uint(from); i < uint(len(probes)); i++ {
		p, c := &probes[i], &cells[ids[i]]
		if (c.words[0]^p.words[0])|(c.words[1]^p.words[1])|(c.words[2]^p.words[2]) != 0 {
			return int(i)
		}
	}
	return len(probes)
}

// findShort returns the id of a value, which it adds if it is new.
func (t *Table) findShort(p *probe) uint32 {
	for at, mask := p.hash, uint32(len(t.index)-1); ; at++ {
		entry := &t.index[at&mask]
		if *entry == 0 {
			return t.keep(p, entry)
		}
		if *entry^p.hash > idMask {
			continue
		}
		if c := &t.cells[*entry&idMask]; (c.words[0]^p.words[0])|(c.words[1]^p.words[1])|(c.words[2]^p.words[2]) == 0 {
			return *entry & idMask
		}
	}
}

// findLong is findShort for a value that its probe does not hold.
func (t *Table) findLong(p *probe, value []byte) uint32 {
	p.words[2] |= uint64(len(value))
	for at, mask := p.hash, uint32(len(t.index)-1); ; at++ {
		entry := &t.index[at&mask]
		if *entry == 0 {
			p.words[1] = t.keepLong(value)
			return t.keep(p, entry)
		}
		if *entry^p.hash > idMask {
			continue
		}
		if c := &t.cells[*entry&idMask]; c.words[0] == p.words[0] && c.words[2] == p.words[2] && bytes.Equal(t.arena[c.words[1]:][:len(value)], value) {
			return *entry & idMask
		}
	}
}

// keep gives a probe a cell, and a free entry of the index.
func (t *Table) keep(p *probe, entry *uint32) uint32 {
	id := len(t.cells)
	*entry = p.hash&^idMask | uint32(id)
	t.cells = t.cells[:id+1]
	c := &t.cells[id]
	c.words[0], c.words[1], c.words[2] = p.words[0], p.words[1], p.words[2]
	c.count = 0
	return uint32(id)
}
