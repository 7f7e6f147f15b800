package record

import (
	"sort"

	"tally/internal/codec"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/ledger"
)

// A messageRun is messages of a stream that are parsed as one text, since that gives what parsing each alone would.
type messageRun struct {
	messages []codec.Message
	start    int // of the first one's text in the chunk
}

// at returns the message that has an offset of the run's text.
func (r messageRun) at(offset uint32) *codec.Message {
	return &r.messages[sort.Search(len(r.messages)-1, func(i int) bool { return r.messages[i].End > r.start+int(offset) })]
}

// SelectMessages is Select for the texts of a stream's messages. A reject's line is its message's place.
func (s *Selector) SelectMessages(data []byte, messages []codec.Message, each func(*Group)) (receipt ledger.Receipt, rejects []ledger.Reject) {
	if s.cutter == nil {
		s.cutter = s.parser.NewCutter()
	}
	for start := 0; len(messages) > 0; {
		s.run = messageRun{messages[:s.runLength(data, start, messages)], start}
		last := messages[len(s.run.messages)-1]
		if last.End > start {
			s.selectChunk(parse.Chunk{Data: data[start:last.End], IsLast: true}, messages[0].Arrival, each)
			receipt = receipt.Plus(s.receipt)
			for _, reject := range s.found[:min(len(s.found), ledger.KeptRejects-len(rejects))] {
				rejects = append(rejects, ledger.Reject{Line: s.run.at(reject.Offset).Place, Reason: reject.Reason})
			}
		}
		rejects = RejectMessage(&receipt, rejects, last)
		start, messages = last.End, messages[len(s.run.messages):]
	}
	return receipt, rejects
}

// RejectMessage accounts for a message if it is refused, and lists it if there is room.
func RejectMessage(receipt *ledger.Receipt, rejects []ledger.Reject, m codec.Message) []ledger.Reject {
	if m.Refusal == "" {
		return rejects
	}
	receipt.Rejected++
	if len(rejects) == ledger.KeptRejects {
		return rejects
	}
	return append(rejects, ledger.Reject{Line: m.Place, Reason: m.Refusal})
}

// runLength returns how many messages can be parsed together. They came in one second,
// and each but the last leaves nothing open: no quote, no context and no record that might go on.
func (s *Selector) runLength(data []byte, start int, messages []codec.Message) int {
	if s.parser.Body > 0 || s.cutter.HasContext() {
		return 1
	}
	for i, m := range messages[:len(messages)-1] {
		if m.Refusal != "" || m.Arrival != messages[i+1].Arrival || s.cutter.Cut(data[start:m.End], 0) < m.End-start {
			return i + 1
		}
		start = m.End
	}
	return len(messages)
}

// loadSubjects gives each row of the batch the subject of its message.
func (s *Selector) loadSubjects() {
	if len(s.run.messages) == 0 {
		return
	}
	b, spans := s.batch, s.operands.Columns[job.SubjectColumn].Spans // none unless the job reads them
	for row := range spans {
		start := len(b.Extra)
		b.Extra = append(b.Extra, s.run.at(b.Origin(b.Starts[row])).Subject...)
		spans[row] = b.Since(start)
	}
}
