package expr

import (
	"slices"

	"tally/internal/dict"
	"tally/internal/lex"
	"tally/internal/scan"
)

// usualMemoBytes is the size of an evaluator's memos, unless they are given another.
const usualMemoBytes = 8 << 20

// Memos is the memos of some evaluators, which share some memory. Each is emptied when it has its part.
type Memos []*memo

// MemosOf returns the memos of those evaluators that are not nil.
func MemosOf(evaluators ...*Evaluator) (all Memos) {
	for _, ev := range evaluators {
		if ev != nil {
			all = append(all, ev.memos...)
		}
	}
	return all
}

// Limit divides some bytes among the memos.
func (all Memos) Limit(size int) {
	for _, m := range all {
		m.texts.Room = size / len(all)
	}
}

// Size returns the bytes in use.
func (all Memos) Size() (size int) {
	for _, m := range all {
		size += m.size()
	}
	return size
}

// Encode is Eval for an expression of Text. It returns a code for each row, which spares whoever counts
// the values from hashing them again. If it cannot, the column has no Book. There are no faults.
func (ev *Evaluator) Encode(batch Batch, rows []uint32) dict.Column {
	m := ev.rootMemo
	if m == nil || len(rows) == 0 {
		return dict.Column{}
	}
	ev.begin(batch, rows)
	if !m.isUseful() || len(m.faults) > 0 {
		return dict.Column{}
	}
	codes := m.learn(rows)
	if len(m.faults) > 0 {
		return dict.Column{}
	}
	if len(rows) < ev.size {
		m.codes = scan.Resize(m.codes, ev.size)
		for i, row := range rows {
			m.codes[row] = codes[i]
		}
		codes = m.codes
	}
	return dict.Column{Codes: codes, Book: m.book}
}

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
	results Column         // by the id of the field's text
	book    *dict.Codebook // the same, if they are Text
	faults  map[uint32][]Fault

	lookups int // since the memo was emptied
	bypass  int // rows that go straight to compute, since the field's values hardly repeat

	spans            []lex.Span
	freshRows, fresh []uint32 // the first row of each new text, and its id
	starts, codes    []uint32
	out              Column
}

func (ev *Evaluator) remember(n *node, field int, compute step) step {
	m := &memo{ev: ev, kind: n.kind, field: field, compute: compute, book: &dict.Codebook{}, faults: map[uint32][]Fault{}}
	ev.memos = append(ev.memos, m)
	ev.memos.Limit(usualMemoBytes)
	if n == ev.expr.root {
		ev.rootMemo = m
	}
	return m.run
}

// isUseful empties a memo that is full or of no use, and reports whether the next rows should be looked up.
func (m *memo) isUseful() bool {
	const fairTrial = 1 << 17 // lookups, after which values that have hardly repeated would not fit anyway
	if m.size() >= m.texts.Room || m.lookups >= fairTrial && m.lookups < m.texts.Len()*33/32 {
		m.empty()
	}
	return m.bypass <= 0
}

func (m *memo) run(rows []uint32) *Column {
	if !m.isUseful() {
		m.bypass -= len(rows)
		return m.compute(rows)
	}
	ids := m.learn(rows)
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
	spans, results := m.out.Spans, m.book.Text.Extra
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
	return m.texts.Size() + m.texts.Len()*perResult + len(m.book.Text.Extra) + len(m.faults)*perFault
}

func (m *memo) empty() {
	if m.lookups < m.texts.Len()*5/4 {
		m.bypass = 32 * m.lookups
	}
	m.texts.Reset()
	m.book = &dict.Codebook{Text: lex.Text{Extra: m.book.Text.Extra[:0]}} // codes now mean other values
	clear(m.faults)
	m.lookups = 0
}

// learn returns the id of each row's text, once it has the results of those that are new.
func (m *memo) learn(rows []uint32) (ids []uint32) {
	m.lookups += len(rows)
	known := m.texts.Len()
	ids = m.texts.Add(m.ev.text, m.ev.spansOf(&m.ev.columns[m.field], rows, &m.spans))
	if m.texts.Len() > known {
		m.freshRows = firstRows(scan.Resize(m.freshRows, m.texts.Len()-known), rows, ids, uint32(known+1))
		m.fresh = m.fresh[:0]
		for id := known + 1; id <= m.texts.Len(); id++ {
			m.fresh = append(m.fresh, uint32(id))
		}
		m.computeFresh()
	}
	return ids
}

// firstRows fills dst with the row at which each id first occurs, from the given one up. Ids first occur in their order.
//
//go:noinline
func firstRows(dst, rows, ids []uint32, first uint32) []uint32 {
	rows = rows[:len(ids)]
	for i, n := 0, 0; i < len(ids) && n < len(dst); i++ {
		dst[n] = rows[i]
		n += lex.One(ids[i] == first+uint32(n))
	}
	return dst
}

func (m *memo) computeFresh() {
	earlier := len(m.ev.faults)
	m.results.Resize(m.kind, m.texts.Len()+1)
	m.results.copyRows(m.kind, m.fresh, m.compute(m.freshRows), m.freshRows)
	if book := m.book; m.kind == Text {
		book.Spans = m.results.Spans
		for _, id := range m.fresh {
			start, text := len(book.Text.Extra), m.ev.text.Bytes(book.Spans[id])
			book.Text.Extra = scan.Append(book.Text.Extra, text)
			book.Spans[id] = book.Text.Since(start)
			book.Longest = max(book.Longest, uint32(len(text)))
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
