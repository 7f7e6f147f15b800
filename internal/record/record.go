// Package record selects the records of a chunk that a job counts, and gives their keys, times and measures' inputs as columns.
package record

import (
	"bytes"
	"cmp"
	"slices"

	"tally/internal/dict"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/stopword"
)

// A Group is up to a few thousand keys to count, as columns of one length. A
// record gives one key, or one for each piece if the job splits it. Keys are as
// the input spelled them: whoever counts them normalises each distinct value.
// A group is valid until the function that was given it returns.
type Group struct {
	Text *parse.Text
	// Fields holds a column for each field of the key.
	Fields []dict.Column
	// Times holds each key's Unix time, or is empty if none has one.
	Times []int64
	// Weight is how many times each key counts.
	Weight int64

	selector *Selector
	rows     []uint32 // of the batch, for each key
	inputs   []measure.Input
}

// A Selector reads chunks of one dialect for one job. It is for one goroutine, and allocates nothing per record.
type Selector struct {
	plan    *job.Plan // as the dialect binds it
	parser  *parse.Parser
	cutter  *parse.Cutter // made for the first messages
	newline []byte

	// The chunk at hand.
	arrival        int64
	hasUsedArrival bool
	each           func(*Group)
	receipt        ledger.Receipt
	found          []parse.Reject
	run            messageRun // empty unless the chunk is messages of a stream

	// The batch at hand.
	batch       *parse.Batch
	listed      int      // how many of found are from earlier batches
	counting    []uint32 // 0, 1, 2 and so on
	rows, aside []uint32
	isSound     []bool // by row
	computer

	// The group at hand.
	group   Group
	spans   []parse.Span
	keyRows []uint32
	times   []int64
	picked  []dict.Column // the memory of its fields
	splitter
}

// NewSelector fails if the job cannot read the dialect.
func NewSelector(plan *job.Plan, dialect parse.Dialect) (*Selector, error) {
	parser, err := format.NewParser(plan, dialect)
	if err != nil {
		return nil, err
	}
	s := &Selector{plan: parser.Plan, parser: parser, newline: []byte{dialect.Newline}, computer: newComputer(parser)}
	s.stopwords = stopword.NewSet(plan.Stopwords)
	s.group = Group{Weight: 1, selector: s, Fields: make([]dict.Column, len(plan.Key))}
	s.picked = make([]dict.Column, len(plan.Key))
	return s, nil
}

// Select passes the keys of a chunk to each. Arrival dates the records that have no time of their own, unless it is 0.
// It returns what became of the records, and the first few that were rejected.
func (s *Selector) Select(chunk parse.Chunk, arrival int64, each func(*Group)) (ledger.Receipt, []ledger.Reject) {
	s.run = messageRun{}
	s.selectChunk(chunk, arrival, each)
	return s.receipt, s.listRejects(chunk.Data)
}

// HasUsedArrival reports whether the last chunk had records that only its arrival could date.
func (s *Selector) HasUsedArrival() bool { return s.hasUsedArrival }

// selectChunk leaves the chunk's receipt, and its first rejects in order.
func (s *Selector) selectChunk(chunk parse.Chunk, arrival int64, each func(*Group)) {
	s.arrival, s.hasUsedArrival = arrival, false
	s.each = each
	s.receipt = ledger.Receipt{}
	s.found = s.found[:0]
	if s.plan.SplitsLinesAtSpace() {
		s.selectWords(chunk)
	} else {
		s.parser.Parse(chunk, s.selectWeighted)
	}
	slices.SortStableFunc(s.found, func(a, b parse.Reject) int { return cmp.Compare(a.Offset, b.Offset) })
}

// listRejects returns the chunk's first rejects, with their lines.
func (s *Selector) listRejects(data []byte) (listed []ledger.Reject) {
	var line int64
	var offset uint32
	for _, reject := range s.found[:min(len(s.found), ledger.KeptRejects)] {
		line += int64(bytes.Count(data[offset:reject.Offset], s.newline))
		listed = append(listed, ledger.Reject{Line: line, Reason: reject.Reason})
		offset = reject.Offset
	}
	return listed
}
