package v1

import (
	"tally/internal/codec"
	"tally/internal/ledger"
)

// Replay passes on entries that build an old store's content in a new one, and returns the old one's place in the log.
// It holds up to memory bytes of records at a time.
func Replay(from Store, memory int, apply func(*codec.Entry) error) (head codec.Head, err error) {
	err = each(from, key(headKey), (*decoder).head, func(stored codec.Head) error {
		head = stored
		return nil
	})
	if err != nil {
		return head, err
	}
	return head, each(from, key(jobKey), (*decoder).storedJob, func(j storedJob) error {
		r := &replay{from: from, job: j.ID, apply: apply}
		if r.converter, err = newConverter(j.definition, memory); err != nil {
			return err
		}
		if err := apply(codec.EntryOf(&codec.Commit{Define: []codec.Job{j.Job}}, codec.Part{})); err != nil {
			return err
		}
		if err := each(from, key(sourceKey, uint64(j.ID)), (*decoder).storedSource, r.source); err != nil {
			return err
		}
		return each(from, key(pushKey, uint64(j.ID)), (*decoder).push, func(push codec.Push) error {
			return r.send(codec.Import{Pushes: []codec.Push{push}}, nil)
		})
	})
}

// A replay imports one job. It reads only the sources' shares, since the new store adds those up to the totals again.
type replay struct {
	from      Store
	job       ledger.ID
	converter *converter
	apply     func(*codec.Entry) error
	imports   int
}

func (r *replay) send(imported codec.Import, blocks codec.Blocks) error {
	imported.Job, imported.Index = r.job, r.imports
	r.imports++
	return r.apply(codec.EntryOf(&codec.Commit{Imports: []codec.Import{imported}}, codec.Part{Sections: [][]codec.Blocks{{blocks}}}))
}

func (r *replay) source(stored storedSource) error {
	if err := r.send(codec.Import{Source: stored.Source}, nil); err != nil {
		return err
	}
	known := ledger.Source{Description: ledger.Description{ID: stored.ID}}
	if err := r.share(codec.Import{Source: known}, stored.settled); err != nil {
		return err
	}
	return r.share(codec.Import{Source: known, IsTail: true}, stored.tail)
}

// share converts some runs, and sends each segment that they make with a copy of an import.
func (r *replay) share(imported codec.Import, runs []uint64) error {
	emit := func(blocks codec.Blocks) error { return r.send(imported, blocks) }
	for _, run := range runs {
		if err := r.run(run, emit); err != nil {
			return err
		}
	}
	return r.converter.finish(emit)
}

// run converts a stored run, and makes sure that none of it is missing.
func (r *replay) run(id uint64, emit func(codec.Blocks) error) error {
	missing := int64(-1) // bytes; it stays so if the run itself is missing
	err := each(r.from, key(runKey, id), (*decoder).storedRun, func(run storedRun) error {
		missing = run.size
		return r.from.Scan(key(run.pageKind, id), func(page []byte) error {
			missing -= int64(len(page))
			return r.converter.addPage(page, emit)
		})
	})
	if err == nil && missing != 0 {
		return errCorrupt
	}
	return err
}
