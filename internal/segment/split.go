package segment

import (
	"cmp"
	"context"
	"slices"
)

// A splitting deals the rows of a segment out to some parts. Within each they keep their order.
type splitting struct {
	*keyReader
	drafts []*Draft
	rows   [][]uint32 // by part, its rows
	// By row, the part that it goes to and its number there.
	homes, numbers []uint32
}

// Split returns the blocks of a segment for each of some parts, or nil where a part has no key.
// Home says which part a key belongs to.
func (s *Segment) Split(ctx context.Context, schema Schema, parts int, home func(key []byte) int) ([][][]byte, error) {
	if !s.fits(schema) {
		return nil, ErrCorrupt
	}
	caches := make([]*dictionaryCache, schema.Fields)
	for field := range caches {
		caches[field] = newDictionaryCache(s, field)
	}
	p := &splitting{keyReader: newKeyReader(s, caches), rows: make([][]uint32, parts)}
	for range parts {
		p.drafts = append(p.drafts, NewDraft(schema))
	}
	err := s.readAll(ctx, Selection{States: true}, func(b *Batch) error { return p.addRows(b, home) })
	if err == nil && schema.Fields > 1 {
		err = p.addKeys(ctx)
	}
	if err == nil && s.entryRows.len > 0 {
		err = s.readAll(ctx, Selection{Window: &s.extent, States: true, Buckets: true}, p.addEntries)
	}
	segments := make([][][]byte, parts)
	for i := 0; i < parts && err == nil; i++ {
		writer := NewWriter(schema, func(block []byte) error {
			segments[i] = append(segments[i], block)
			return nil
		})
		err = cmp.Or(writer.Write(p.drafts[i]), writer.Close(s.isAllDated))
	}
	return segments, err
}

func (s *Segment) readAll(ctx context.Context, selection Selection, each func(*Batch) error) error {
	scan, err := s.Scan(selection)
	if err != nil {
		return err
	}
	return scan.Read(ctx, 0, scan.Len(), func(b *Batch) error {
		if err := b.readStates(); err != nil {
			return err
		}
		return each(b)
	})
}

// addRows deals out the next rows, and with them a key of one field.
func (p *splitting) addRows(b *Batch, home func(key []byte) int) error {
	var keys Values
	rows := sequence(nil, len(p.homes), len(p.homes)+len(b.Counts))
	p.readKeys(&keys, rows)
	for i := 0; i < len(rows) && p.err == nil; i++ {
		part := home(keys.At(i))
		p.homes = append(p.homes, uint32(part))
		p.numbers = append(p.numbers, uint32(len(p.rows[part])))
		p.rows[part] = append(p.rows[part], rows[i])
		if len(p.dictionaries) == 1 {
			p.drafts[part].AddValue(0, keys.At(i))
		}
		p.drafts[part].AddRow(b.Counts[i], b.stateAt(i))
	}
	return p.err
}

func (b *Batch) stateAt(i int) []byte {
	if len(b.states.Spans) == 0 {
		return nil
	}
	return b.states.At(i)
}

// addKeys gives each part dictionaries of just the values that it uses, and its keys as numbers in those.
func (p *splitting) addKeys(ctx context.Context) error {
	columns := make([][]uint32, len(p.dictionaries))
	for field := range columns {
		values, err := p.caches[field].load()
		column := readIntegers([]uint32(nil), &p.reader.numbers[field], 0, len(p.homes))
		if err := cmp.Or(err, p.err, ctx.Err()); err != nil {
			return err
		}
		renumbered := make([]uint32, len(values.Spans))
		var used []uint32
		for part, rows := range p.rows {
			used = used[:0]
			for _, row := range rows {
				used = append(used, column[row])
			}
			slices.Sort(used)
			for number, old := range slices.Compact(used) {
				renumbered[old] = uint32(number)
				p.drafts[part].AddValue(field, values.At(int(old)))
			}
			for _, row := range rows {
				column[row] = renumbered[column[row]]
			}
		}
		columns[field] = column
	}
	key := make([]uint32, len(columns))
	for row, part := range p.homes {
		for field := range key {
			key[field] = columns[field][row]
		}
		p.drafts[part].AddNumbers(key)
	}
	return nil
}

func (p *splitting) addEntries(b *Batch) error {
	for i, row := range b.rows {
		draft := p.drafts[p.homes[row]]
		draft.AddEntries(b.Buckets[i], p.numbers[row:row+1], []uint32{uint32(b.Counts[i])})
		if draft.hasStates {
			draft.AddEntryState(b.stateAt(i))
		}
	}
	return nil
}
