package memtable

import (
	"tally/internal/lex"
	"tally/internal/scan"
)

// timelineTasks returns the tasks that write the entries, given the row of each key. IsPartial says that some keys have none.
func timelineTasks(stretches []stretch, rows []uint32, isPartial bool) (tasks []task) {
	for len(stretches) > 0 {
		n, entries := 0, 0
		for n < len(stretches) && (entries < taskItems || stretches[n].bucket == stretches[n-1].bucket) {
			entries += int(stretches[n].to - stretches[n].from)
			n++
		}
		some := stretches[:n]
		stretches = stretches[n:]
		tasks = append(tasks, func(d *drafter) { d.writeEntries(some, rows, isPartial) })
	}
	return tasks
}

// writeEntries writes some whole buckets. Where one has several runs, it joins their entries of each key.
func (d *drafter) writeEntries(stretches []stretch, rows []uint32, isPartial bool) {
	for i, s := range stretches {
		if s.isLong() {
			d.writeLong(s, rows, isPartial)
			continue
		}
		counts := d.findRows(s, rows, isPartial)
		endsBucket := i+1 == len(stretches) || stretches[i+1].bucket != s.bucket
		if endsBucket && (i == 0 || stretches[i-1].bucket != s.bucket) {
			d.writeAlone(s, counts, rows)
			continue
		}
		d.join(s, counts, rows)
		if endsBucket {
			d.joiner.Flush(d.Draft, s.bucket)
		}
	}
}

// findRows fills d.rows with those of a stretch's entries, and returns their counts.
func (d *drafter) findRows(s stretch, rows []uint32, isPartial bool) []uint32 {
	d.rows = scan.Pick(d.rows, rows, s.slab.keys[s.from:s.to])
	if isPartial {
		return d.dropAbsent(s.slab.counts[s.from:s.to])
	}
	return s.slab.counts[s.from:s.to]
}

// dropAbsent leaves d.rows with those that exist, and returns their counts.
func (d *drafter) dropAbsent(counts []uint32) []uint32 {
	d.counts = scan.Resize(d.counts, len(counts))
	n := 0
	for i, row := range d.rows {
		d.rows[n], d.counts[n] = row, counts[i]
		if row != absent {
			n++
		}
	}
	d.rows = d.rows[:n]
	return d.counts[:n]
}

// writeAlone writes the only run of a bucket.
func (d *drafter) writeAlone(s stretch, counts, rows []uint32) {
	if len(d.rows) > 0 {
		d.AddEntries(s.bucket, d.rows, counts)
	}
	d.writeStates(s, rows)
}

// writeLong writes a stretch of many runs, each of which is the only one of its bucket.
func (d *drafter) writeLong(s stretch, rows []uint32, isPartial bool) {
	runs := s.slab.runs
	for i := range len(runs) - 1 {
		entries := int(runs[i+1].start - runs[i].start)
		for entry := runs[i].start; isPartial && entry < runs[i+1].start; entry++ {
			entries -= lex.One(rows[s.slab.keys[entry]] == absent)
		}
		if entries > 0 {
			d.ExtendBucket(runs[i].bucket, entries)
		}
	}
	counts := d.findRows(s, rows, isPartial)
	d.FillEntries(d.rows, counts)
	d.writeStates(s, rows)
}

func (d *drafter) writeStates(s stretch, rows []uint32) {
	for entry := s.from; entry < s.to && len(s.slab.states.Each) > 0; entry++ {
		if rows[s.slab.keys[entry]] != absent {
			d.state = s.slab.states.Append(d.state[:0], int(entry))
			d.AddEntryState(d.state)
		}
	}
}

// join adds a run, whose rows are in d.rows, to the joiner.
func (d *drafter) join(s stretch, counts, rows []uint32) {
	slots := d.rows
	d.joiner.Add(slots, counts)
	for entry := s.from; entry < s.to && len(s.slab.states.Each) > 0; entry++ {
		if rows[s.slab.keys[entry]] != absent {
			d.joiner.States.Fold(int(slots[0]), s.slab.states, int(entry))
			slots = slots[1:]
		}
	}
}
