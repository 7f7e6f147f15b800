package state

import (
	"context"
	"slices"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/segment"
)

// A merge rewrites some segments of one list as one. It is planned and installed with the job's queue locked, and can run without.
type merge struct {
	job     ledger.ID
	schema  segment.Schema
	horizon int64
	inputs  []*handle
	memory  int // the bytes that it needs
	// ref describes the output as it grows.
	ref codec.Segment
	// heldBytes is the size up to which the output stays in memory.
	heldBytes int64

	output *handle // nil if nothing is left
	intent garbage // of an output that is written ahead
}

// planMerge returns the merge of as many of the first inputs as fit in memory. It is nil if too few fit to be worth merging.
func (j *jobChange) planMerge(schema segment.Schema, inputs []codec.Segment, memory int) (*merge, error) {
	m := &merge{job: j.ID, schema: schema, horizon: j.Horizon, heldBytes: largeSegment}
	for _, ref := range inputs[:min(len(inputs), segment.MaxMerged)] {
		m.inputs = append(m.inputs, j.handleOf(ref))
	}
	segments, err := openAll(m.inputs)
	if err != nil {
		return nil, err
	}
	for len(m.inputs) > 1 && segment.MergeMemory(segments[:len(m.inputs)]) > memory {
		m.inputs = m.inputs[:len(tier(inputs[:len(m.inputs)*3/4], 1))]
	}
	if len(m.inputs) < min(len(inputs), 2) {
		return nil, nil
	}
	m.memory = segment.MergeMemory(segments[:len(m.inputs)])
	m.ref = codec.Segment{ID: j.lastSegment.Add(1), Source: inputs[0].Source}
	if slices.ContainsFunc(m.inputs, func(h *handle) bool { return h.Source != m.ref.Source }) {
		m.ref.Source = 0
	}
	return m, nil
}

func (m *merge) run(ctx context.Context, store *blockStore) error {
	segments, err := openAll(m.inputs)
	if err != nil {
		return err
	}
	var held codec.Blocks
	var table *tableWriter
	err = segment.Merge(ctx, m.schema, segments, m.horizon, func(block []byte) (err error) {
		held = append(held, block)
		m.ref.Size += int64(len(block))
		if m.ref.Size < m.heldBytes {
			return nil
		}
		if table == nil {
			m.ref.IsLarge = true
			if table, err = store.newTable(); err != nil {
				return err
			}
		}
		for _, block := range held {
			if err := table.Set(blockKey(m.job, m.ref, m.ref.Blocks), block); err != nil {
				return err
			}
			m.ref.Blocks++
		}
		held = nil
		return nil
	})
	if table != nil {
		return m.finishTable(store, table, err)
	}
	if err == nil && len(held) > 0 {
		m.output, err = inMemory(m.ref.ID, m.ref.Source, held)
	}
	return err
}

func (m *merge) finishTable(store *blockStore, table *tableWriter, err error) error {
	if err == nil {
		m.intent, err = store.recordIntent(m.job, []codec.Segment{m.ref})
	}
	if err := table.finish(err); err != nil {
		return err
	}
	m.output = store.handle(m.job, m.ref)
	opened, err := openAll([]*handle{m.output})
	if err == nil {
		m.output.Oldest = oldestOf(opened[0])
	}
	return err
}

// install puts a merge's output in the place of its inputs, in each list that still has them all.
// So what the totals and a share have in common, as with a job of one source, is merged and stored once.
func (j *jobChange) install(m *merge) error {
	var inputs, outputs []codec.Segment
	for _, h := range m.inputs {
		inputs = append(inputs, h.Segment)
		if h.Source == 0 && h.blocks != nil { // only the totals had it, and its memory can go
			delete(j.fresh, h.ID)
		} else {
			j.released = append(j.released, h.Segment)
		}
	}
	if m.output != nil {
		outputs = append(outputs, m.output.Segment)
		j.fresh[m.output.ID] = m.output
	}
	if m.intent.key != nil {
		j.batch.remove(m.intent.key)
	}
	replaceIn := func(stack *codec.Stack) bool {
		return replace(&stack.Settled, inputs, outputs) || replace(&stack.Tail, inputs, outputs)
	}
	replaceIn(&j.Totals)
	source, err := j.source(m.ref.Source)
	if source != nil && replaceIn(&source.Share) {
		j.touch(source)
	}
	return err
}
