package record

import "tally/internal/format/parse"

// selectWeighted selects a batch whose rows may each stand for many records. It takes rows
// of one weight together, so that no step but the last has to know of weights.
func (s *Selector) selectWeighted(batch *parse.Batch) {
	s.group.Weight = 1
	if len(batch.Weights) == 0 {
		s.selectBatch(batch)
		return
	}
	for start, end := 0, 0; start < len(batch.Weights); start = end {
		weight := batch.Weights[start]
		for end < len(batch.Weights) && batch.Weights[end] == weight {
			end++
		}
		before := s.receipt
		s.group.Weight = weight
		s.selectBatch(rowsOf(batch, start, end))
		s.receipt = before.Plus(s.receipt.Minus(before).Times(weight))
	}
}

// rowsOf returns some rows of a batch that has weights, and so no arrays and nothing set aside.
func rowsOf(batch *parse.Batch, start, end int) *parse.Batch {
	part := &parse.Batch{Text: batch.Text, Starts: batch.Starts[start:end]}
	for _, column := range batch.Columns {
		part.Columns = append(part.Columns, column[start:end])
	}
	if len(batch.Times) > 0 {
		part.Times = batch.Times[start:end]
	}
	return part
}
