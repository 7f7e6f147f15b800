package memtable

import (
	"context"
	"slices"

	"tally/internal/codec"
	"tally/internal/dict"
	"tally/internal/job"
	"tally/internal/parallel"
	"tally/internal/scan"
	"tally/internal/segment"
)

// Segment returns the blocks of a segment of all that was added, if anything was, and empties the table.
func (t *Table) Segment() [][]byte {
	defer t.reset()
	if t.Len() == 0 {
		return nil
	}
	f := &flush{Table: t}
	f.foldTimeline()
	f.sort()
	return f.write(f.order, t.timeline.longStretches())
}

// Flush normalises the keys, and returns the blocks of a segment for each partition that has any. It empties the table.
func (t *Table) Flush(normalizer *job.Normalizer, partitions int) ([][][]byte, Spelling) {
	defer t.reset()
	segments := make([][][]byte, partitions)
	if t.Len() == 0 {
		return segments, Spelling{}
	}
	f := t.prepare(normalizer)
	stretches := t.timeline.longStretches()
	for i, order := range f.partition(partitions) {
		segments[i] = f.write(order, stretches)
	}
	return segments, f.spelling
}

// prepare returns the flush of a table that is not empty, with its keys normalised and in order.
func (t *Table) prepare(normalizer *job.Normalizer) *flush {
	f := &flush{Table: t}
	f.normalize(normalizer)
	f.foldTimeline()
	f.sort()
	f.dropEmptyKey()
	return f
}

// partition returns the part of f.order that belongs to each partition.
func (f *flush) partition(partitions int) [][]uint32 {
	if partitions == 1 {
		return [][]uint32{f.order}
	}
	homes := make([]uint32, f.Len()+1)
	inTasks(f.Len(), func(from, to int) {
		var key []byte
		ranks := make([]uint32, len(f.fields))
		for id := uint32(from + 1); id <= uint32(to); id++ {
			key = f.appendKey(key[:0], id, ranks)
			homes[id] = uint32(codec.Partition(key, partitions))
		}
	})
	orders := make([][]uint32, partitions)
	for _, id := range f.order {
		orders[homes[id]] = append(orders[homes[id]], id)
	}
	return orders
}

// A drafter is the memory for one task of writing.
type drafter struct {
	*segment.Draft
	joiner       *segment.Joiner
	rows, counts []uint32
	state        []byte
	values       [][]byte
	totals       []int64
}

// A task fills a draft with the next part of some columns.
type task func(*drafter)

// write returns the blocks of the segment of some keys.
func (f *flush) write(order []uint32, stretches []stretch) (blocks [][]byte) {
	if len(order) == 0 {
		return nil
	}
	var tasks []task
	var numbers [][]uint32
	if f.hasTuples() {
		tasks, numbers = f.dictionaryTasks(order)
	}
	for ids := range slices.Chunk(order, taskItems) {
		tasks = append(tasks, func(d *drafter) { f.writeRows(d, ids, numbers) })
	}
	if len(stretches) > 0 {
		tasks = append(tasks, timelineTasks(stretches, positions(order, f.joined, f.Len()), len(order) < len(f.order) || f.spelling.Empty > 0)...)
	}
	together := 1
	if len(tasks) <= len(f.fields)+2 && len(order) < taskItems/8 { // too little for another core
		together = len(tasks)
	}
	writer := segment.NewWriter(f.schema, func(block []byte) error {
		blocks = append(blocks, block)
		return nil
	})
	// Nothing can fail, since the blocks stay in memory.
	_ = parallel.InOrder(context.Background(), len(tasks)/together, func(i int) (*drafter, error) {
		d := f.drafts.Get()
		if d.Draft == nil {
			d.Draft = segment.NewDraft(f.schema)
			d.joiner = segment.NewJoiner(f.schema)
		}
		for _, fill := range tasks[i*together : (i+1)*together] {
			fill(d)
		}
		d.Finish()
		return d, nil
	}, func(d *drafter) error {
		defer f.drafts.Put(d)
		return writer.Write(d.Draft)
	})
	_ = writer.Close(f.isAllDated)
	return blocks
}

// dictionaryTasks returns the tasks that write the values which some keys have.
// If those are not all values, it also returns each field's number in the segment by its rank in the table.
func (f *flush) dictionaryTasks(order []uint32) (tasks []task, numbers [][]uint32) {
	values := f.values
	if len(order) < len(f.order) {
		values, numbers = f.valuesOf(order)
	}
	for field, all := range values {
		dictionary := &f.fields[field]
		for ids := range slices.Chunk(all, taskItems) {
			tasks = append(tasks, func(d *drafter) {
				scan.Ahead(ids, dictionary.Prefetch, func(_ int, ids []uint32) {
					d.writeValues(field, dictionary, ids)
				})
			})
		}
	}
	return tasks, numbers
}

func (f *flush) valuesOf(order []uint32) (values, numbers [][]uint32) {
	values, numbers = make([][]uint32, len(f.fields)), make([][]uint32, len(f.fields))
	for field := range numbers {
		numbers[field] = make([]uint32, len(f.values[field]))
	}
	ranks := make([]uint32, len(f.fields))
	scan.Ahead(order, f.keys.Prefetch, func(_ int, ids []uint32) {
		for _, id := range ids {
			f.ranksOf(id, ranks)
			for field, rank := range ranks {
				numbers[field][rank] = 1
			}
		}
	})
	for field := range numbers {
		for rank, isUsed := range numbers[field] {
			if isUsed == 1 {
				numbers[field][rank] = uint32(len(values[field]))
				values[field] = append(values[field], f.values[field][rank])
			}
		}
	}
	return values, numbers
}

func (f *flush) writeRows(d *drafter, ids []uint32, numbers [][]uint32) {
	ranks := make([]uint32, len(f.fields))
	prefetch := func(ids []uint32) {
		f.keys.Prefetch(ids)
		for _, column := range f.states.Each {
			column.Prefetch(ids)
		}
	}
	scan.Ahead(ids, prefetch, func(_ int, ids []uint32) {
		if f.hasTuples() {
			f.writeNumbers(d, ids, ranks, numbers)
		} else {
			d.writeValues(0, f.keys, ids)
		}
		f.writeTotals(d, ids)
	})
}

func (d *drafter) writeValues(field int, dictionary *dict.Table, ids []uint32) {
	d.values = scan.Resize(d.values, len(ids))
	for i, id := range ids {
		d.values[i] = dictionary.Value(id)
	}
	d.AddValues(field, d.values)
	clear(d.values) // so that a drafter does not keep a table's memory
}

// writeNumbers writes keys of several fields. Ranks is room for one of each.
func (f *flush) writeNumbers(d *drafter, ids, ranks []uint32, numbers [][]uint32) {
	for _, id := range ids {
		f.ranksOf(id, ranks)
		for field := range numbers {
			ranks[field] = numbers[field][ranks[field]]
		}
		d.AddNumbers(ranks)
	}
}

func (f *flush) writeTotals(d *drafter, ids []uint32) {
	d.totals = scan.Resize(d.totals, len(ids))
	for i, id := range ids {
		d.totals[i] = f.keys.Count(id)
	}
	if len(f.states.Each) == 0 {
		d.AddCounts(d.totals)
		return
	}
	for i, id := range ids {
		d.state = f.states.Append(d.state[:0], int(id))
		d.AddRow(d.totals[i], d.state)
	}
}
