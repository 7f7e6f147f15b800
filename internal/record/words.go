package record

import (
	"bytes"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/job"
)

// selectWords is the whole of a plain word count. Its lines have no limit on their length, since a long one
// comes in parts that are cut between words. So a word that is too long is rejected alone, and a line is
// a record only in the chunk where it ends.
func (s *Selector) selectWords(chunk parse.Chunk) {
	s.parser.Parse(chunk, func(batch *parse.Batch) {
		s.begin(batch)
		lines := batch.Columns[0][:len(batch.Starts)]
		if len(lines) == 0 || s.countAsOneText(lines) {
			return
		}
		for row, line := range lines {
			s.countLine(uint32(row), line)
		}
	})
	if !chunk.IsLast && !bytes.Contains(chunk.Data, s.newline) {
		s.receipt.Counted = 0
	}
	if s.arrival != 0 {
		s.receipt.Dated = s.receipt.Counted
		s.hasUsedArrival = true
	}
}

func (s *Selector) emitWords(words []parse.Span) { s.emitPieces(words, nil, s.arrival != 0) }

// countAsOneText counts some lines at once, unless a word might be too long or more than white space lies between them.
func (s *Selector) countAsOneText(lines []parse.Span) bool {
	if len(s.batch.Extra) > 0 || len(s.batch.Rejects) > 0 || s.batch.Skipped > 0 {
		return false
	}
	var lengths uint32
	for _, line := range lines {
		lengths |= line.End - line.Start
	}
	text := parse.Span{Start: lines[0].Start, End: lines[len(lines)-1].End}
	// A byte order mark may lie between lines where files were joined.
	if lengths > job.MaxKey || bytes.Contains(s.batch.Bytes(text), []byte("\xef\xbb\xbf")) {
		return false
	}
	s.spaced(s.batch.Bytes(text), text.Start, s.emitWords)
	s.receipt.Counted += int64(len(lines))
	return true
}

// countLine counts a line as a record unless its last word is rejected, which then stands for it in the receipt.
func (s *Selector) countLine(row uint32, line parse.Span) {
	var hasWords, endsRejected bool
	s.spaced(s.batch.Bytes(line), line.Start, func(words []parse.Span) {
		hasWords = hasWords || len(words) > 0
		s.emitWords(slices.DeleteFunc(words, func(word parse.Span) bool {
			endsRejected = word.End-word.Start > job.MaxKey
			if endsRejected {
				s.reject(row, func() string { return keyTooLong })
			}
			return endsRejected
		}))
	})
	switch {
	case !hasWords:
		s.receipt.Skipped++
	case !endsRejected:
		s.receipt.Counted++
	}
}
