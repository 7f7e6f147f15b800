package record

import (
	"fmt"
	"slices"

	"tally/internal/dict"
	"tally/internal/expr"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/number"
	"tally/internal/scan"
)

// A computer evaluates a plan's expressions for the batch at hand.
type computer struct {
	// Memos are what the expressions remember from batch to batch.
	Memos expr.Memos

	operands   *parse.Operands
	conditions []*expr.Evaluator
	keyParts   []*expr.Evaluator // nil for a field that is taken as it stands
	inputs     []*expr.Evaluator // nil for a measure with the input of an earlier one
	sameAs     []int             // the first measure with each one's input

	keys   []dict.Column  // by key field, then row
	values []*expr.Column // by measure

	badValues map[badValue]bool // those that are listed

	// elements computes the key's last field for the elements of JSON arrays.
	elements     *expr.Evaluator
	elementBatch expr.Batch
}

type badValue struct {
	row uint32
	of  string
}

func newComputer(parser *parse.Parser) computer {
	plan, reading := parser.Plan, parser.Reading()
	c := computer{
		operands: parser.NewOperands(), badValues: map[badValue]bool{},
		keyParts: make([]*expr.Evaluator, len(plan.Keys)), keys: make([]dict.Column, len(plan.Keys)),
		inputs: make([]*expr.Evaluator, len(plan.Inputs)), values: make([]*expr.Column, len(plan.Inputs)),
	}
	for _, e := range plan.Conditions {
		c.conditions = append(c.conditions, e.NewEvaluator(reading))
	}
	for i, e := range plan.Keys {
		if !e.IsField() {
			c.keyParts[i] = e.NewEvaluator(reading)
		}
	}
	for i, e := range plan.Inputs {
		c.sameAs = append(c.sameAs, slices.IndexFunc(plan.Inputs, e.Equal))
		if c.sameAs[i] == i {
			c.inputs[i] = e.NewEvaluator(reading)
		}
	}
	if last := plan.Keys[len(plan.Keys)-1]; !last.IsField() && plan.ArrayField() >= 0 {
		c.elements = last.NewEvaluator(reading)
		c.elementBatch.Columns = make([]expr.Column, job.FirstField+len(plan.Fields))
	}
	c.Memos = expr.MemosOf(slices.Concat(c.conditions, c.keyParts, c.inputs, []*expr.Evaluator{c.elements})...)
	return c
}

// filter leaves the rows that meet every condition, and lists the unreadable values for which others fail one.
func (s *Selector) filter() {
	clear(s.badValues)
	for i, condition := range s.conditions {
		truths := condition.Eval(s.operands.Batch, s.rows).Truths
		s.rejectDoubts(condition.Faults())
		// That text is not equal to a number is an answer, but it is neither more nor less than one.
		if faults := condition.Faults(); len(faults) > 0 && s.plan.Conditions[i].HasInequality() {
			for _, fault := range faults {
				if !fault.IsDoubt && !truths[fault.Row] {
					s.listBadValue(fault)
				}
			}
		}
		before := len(s.rows)
		s.rows = expr.Keep(s.rows, s.rows, truths, true)
		s.receipt.Skipped += int64(before - len(s.rows))
	}
}

// rejectDoubts rejects the rows with a value that has two readings, on which their key or a condition depends.
func (s *Selector) rejectDoubts(faults []expr.Fault) {
	if !slices.ContainsFunc(faults, func(f expr.Fault) bool { return f.IsDoubt }) {
		return
	}
	s.isSound = scan.Resize(s.isSound, len(s.batch.Starts))
	for _, row := range s.rows {
		s.isSound[row] = true
	}
	for _, fault := range faults {
		if fault.IsDoubt && s.isSound[fault.Row] {
			s.isSound[fault.Row] = false
			s.reject(fault.Row, func() string { return fmt.Sprintf("%s: %v", fault.Of, fault.Err) })
		}
	}
	s.rows = expr.Keep(s.rows, s.rows, s.isSound, true)
}

// listBadValue accounts for a value that could not be read. Its record is not rejected.
// Several keys and measures may read one value, which is one fault.
func (s *Selector) listBadValue(fault expr.Fault) {
	value := badValue{fault.Row, fault.Of}
	if s.badValues[value] {
		return
	}
	s.badValues[value] = true
	s.receipt.BadValues++
	s.list(fault.Row, func() string { return fmt.Sprintf("only the value of %s: %v", fault.Of, fault.Err) })
}

// computeKeys fills keys.
func (s *Selector) computeKeys() {
	for i, part := range s.keyParts {
		if part == nil {
			s.keys[i] = dict.Column{Spans: s.operands.Columns[s.plan.Keys[i].Fields()[0]].Spans}
			continue
		}
		if !s.splits() {
			if s.keys[i] = part.Encode(s.operands.Batch, s.rows); s.keys[i].Book != nil {
				continue
			}
		}
		s.keys[i] = dict.Column{Spans: part.Eval(s.operands.Batch, s.rows).Spans}
		if i == len(s.keys)-1 && len(s.batch.Arrays) > 0 {
			s.computeElements()
			continue
		}
		s.rejectDoubts(part.Faults())
		for _, fault := range part.Faults() {
			if span := s.keys[i].Spans[fault.Row]; !fault.IsDoubt && span.Start == span.End {
				s.listBadValue(fault)
			}
		}
	}
}

// computeElements replaces each element of the batch's arrays by what the key's last expression makes of it.
func (s *Selector) computeElements() {
	column := &s.elementBatch.Columns[job.FirstField+s.plan.ArrayField()]
	column.Spans = column.Spans[:0]
	for _, array := range s.batch.Arrays {
		column.Spans = append(column.Spans, array.Elements...)
	}
	s.elementBatch.Text = &s.batch.Text
	computed := s.elements.Eval(s.elementBatch, s.firstRows(len(column.Spans))).Spans
	for _, array := range s.batch.Arrays {
		computed = computed[copy(array.Elements, computed):]
	}
}

// computeInputs fills values. One that rests on a doubtful reading is no value.
func (s *Selector) computeInputs() {
	for m, input := range s.inputs {
		if input == nil {
			s.values[m] = s.values[s.sameAs[m]]
			continue
		}
		values := input.Eval(s.operands.Batch, s.rows)
		s.values[m] = values
		readsText := s.plan.Measures[m].ReadsText
		for _, fault := range input.Faults() {
			switch row := fault.Row; {
			case fault.IsDoubt && readsText:
				values.Spans[row] = parse.Span{}
			case fault.IsDoubt:
				values.Known[row] = false
			case readsText && values.Spans[row].End > values.Spans[row].Start || !readsText && values.Known[row]:
				continue // another branch gave the value
			}
			s.listBadValue(fault)
		}
	}
}

// Inputs returns what the group's keys give to one of the job's measures. Each key's input goes to the slot beside it in slots.
func (g *Group) Inputs(m int, slots []uint32) []measure.Input {
	s := g.selector
	inputs, values := g.inputs[:0], s.values[m]
	if kind := s.plan.Inputs[m].Kind(); kind == expr.Text {
		for i, row := range g.rows {
			if text := s.batch.Bytes(values.Spans[row]); !number.IsAbsent(text) {
				inputs = append(inputs, measure.Input{Slot: slots[i], Text: text})
			}
		}
	} else {
		for i, row := range g.rows {
			if values.Known[row] {
				inputs = append(inputs, measure.Input{Slot: slots[i], IsTime: kind == expr.Time, Number: values.Numbers[row]})
			}
		}
	}
	g.inputs = inputs
	return inputs
}
