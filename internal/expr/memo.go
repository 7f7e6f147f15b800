package expr

import (
	"slices"

	"tally/internal/dict"
	"tally/internal/lex"
	"tally/internal/scan"
)

// memoBytes is the size of all an evaluator's memos. Each is emptied when it has its share.
const memoBytes = 8 << 20

// worthRemembering reports whether the node depends only on the text of one
// field, and costs more than looking that text up.
func (n *node) worthRemembering() (field int, isWorth bool) {
	field = -1
	for m := range n.all() {
		switch {
		case m.op == opField && (m.kind != Text || field >= 0 && m.field != field):
			return 0, false
		case m.op == opTotal || m.kind == Time: // Column.Stamps may date one text in several ways
			return 0, false
		case m.op == opField:
			field = m.field
		case m.op == opMatch || m.op == opCall && m.args[0].kind == Text || m.op == opCompare && len(m.args) > 4:
			isWorth = true
		}
	}
	return field, isWorth && field >= 0
}

// A memo holds a step's result for each distinct text of a field, so that the
// step runs only for the first row that has it.
type memo struct {
	ev      *Evaluator
	kind    Kind
	field   int
	compute step

	texts   dict.Table
	results Column   // by the id of the field's text
	text    lex.Text // of the results
	faults  map[uint32][]Fault

	lookups int // since the memo was emptied
	bypass  int // rows that go straight to compute, since the field's values hardly repeat

	spans            []lex.Span
	freshRows, fresh []uint32 // the first row of each new text, and its id
	starts           []uint32
	out              Column
}

func (ev *Evaluator) remember(n *node, field int, compute step) step {
	m := &memo{ev: ev, kind: n.kind, field: field, compute: compute, faults: map[uint32][]Fault{}}
	ev.memos++
	return m.run
}

func (m *memo) run(rows []uint32) *Column {
	if m.size() >= memoBytes/m.ev.memos {
		m.empty()
	}
	if m.bypass > 0 {
		m.bypass -= len(rows)
		return m.compute(rows)
	}
	ids := m.lookUp(rows)
	m.computeFresh()
	m.out.Resize(m.kind, m.ev.size)
	m.out.copyRows(m.kind, rows, &m.results, ids)
	if m.kind == Text {
		m.copyTexts(rows)
	}
	if len(m.faults) > 0 {
		m.repeatFaults(rows, ids)
	}
	return &m.out
}

// copyTexts moves the results of some rows to the batch's text. They lie all over the memo's, so they are first fetched together.
func (m *memo) copyTexts(rows []uint32) {
	spans, results := m.out.Spans, m.text.Extra
	m.starts = scan.Resize(m.starts, len(rows))
	for i, row := range rows {
		m.starts[i] = spans[row].Start
	}
	scan.Prefetch(results, m.starts)
	text, base := m.ev.text.Extra, uint32(len(m.ev.text.Data))
	for _, row := range rows {
		if span := spans[row]; span.Start < span.End {
			start := base + uint32(len(text))
			text = scan.Append(text, results[span.Start:span.End])
			spans[row] = lex.Span{Start: start, End: start + span.End - span.Start}
		}
	}
	m.ev.text.Extra = text
}

func (m *memo) size() int {
	const perResult, perFault = 16, 256
	return m.texts.Size() + m.texts.Len()*perResult + len(m.text.Extra) + len(m.faults)*perFault
}

func (m *memo) empty() {
	if m.lookups < m.texts.Len()*5/4 {
		m.bypass = 32 * m.lookups
	}
	m.texts.Reset()
	m.text.Extra = m.text.Extra[:0]
	clear(m.faults)
	m.lookups = 0
}

// lookUp returns the id of each row's text, and lists those that are new.
func (m *memo) lookUp(rows []uint32) (ids []uint32) {
	m.lookups += len(rows)
	m.spans = scan.Resize(m.spans, len(rows))
	column := m.ev.columns[m.field].Spans
	for i, row := range rows {
		m.spans[i] = column[row]
	}
	last := uint32(m.texts.Len())
	ids = m.texts.Add(m.ev.text, m.spans)
	m.freshRows, m.fresh = m.freshRows[:0], m.fresh[:0]
	for i := 0; int(last) < m.texts.Len(); i++ {
		if ids[i] > last {
			last = ids[i]
			m.freshRows = append(m.freshRows, rows[i])
			m.fresh = append(m.fresh, last)
		}
	}
	return ids
}

func (m *memo) computeFresh() {
	if len(m.fresh) == 0 {
		return
	}
	earlier := len(m.ev.faults)
	m.results.Resize(m.kind, m.texts.Len()+1)
	m.results.copyRows(m.kind, m.fresh, m.compute(m.freshRows), m.freshRows)
	if m.kind == Text {
		for _, id := range m.fresh {
			start := len(m.text.Extra)
			m.text.Extra = append(m.text.Extra, m.ev.text.Bytes(m.results.Spans[id])...)
			m.results.Spans[id] = m.text.Since(start)
		}
	}
	for _, fault := range m.ev.faults[earlier:] {
		i, _ := slices.BinarySearch(m.freshRows, fault.Row)
		m.faults[m.fresh[i]] = append(m.faults[m.fresh[i]], fault)
	}
	m.ev.faults = m.ev.faults[:earlier]
}

func (m *memo) repeatFaults(rows, ids []uint32) {
	for i, id := range ids {
		for _, fault := range m.faults[id] {
			fault.Row = rows[i]
			m.ev.faults = append(m.ev.faults, fault)
		}
	}
}
