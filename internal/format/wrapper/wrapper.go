// Package wrapper reads the files in which container runtimes keep what a program prints:
// Docker's JSON lines, and the CRI format of containerd and CRI-O.
//
// Both write a long line in parts, between which the other stream may have lines of its own.
// A record is a whole line, and stands where its first part does.
package wrapper

import (
	"fmt"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// reach is how many lines on a line's next part is looked for. It bounds how far back a cut must look.
const reach = 200

// A part is one line of the file.
type part struct {
	text, stamp parse.Span
	stream      int  // 0 for stdout, 1 for stderr
	isOpen      bool // the program's line goes on in the stream's next part
}

// A splitter reads the line of t.Data at a span, and reports whether it is a part.
type splitter func(t *parse.Text, line parse.Span, p *part) bool

func newFormat(name, what string, split splitter) *parse.Format {
	isPart := func(line []byte) bool { return split(&parse.Text{Data: line}, parse.SpanOf(0, len(line)), new(part)) }
	return &parse.Format{
		Name:        name,
		OwnStamps:   true,
		ListsStamps: true,
		Fields:      parse.FixedFields("message"),
		Detect:      func(s *parse.Sniffer) bool { return s.FirstLines(isPart) },
		Sniff: func(s *parse.Sniffer) error {
			if len(s.Head) == 0 || s.FirstLines(isPart) {
				return nil
			}
			return parse.Unproven(fmt.Errorf("--unwrap %s reads %s, and this starts with %s", name, what, lex.Quote(s.Text(s.Head[0]))))
		},
		NewReader: func(*parse.Layout) parse.Reader { return &reader{split: split, notPart: "not a " + name + " log line"} },
		Cut:       func(l *parse.Layout, data []byte) int { return cut(l, data, split) },
	}
}

type reader struct {
	split   splitter
	notPart string
	finder  *parse.LineFinder
	part    part
	joined  [2]uint32 // for each stream, the end of the last part that was joined to an earlier one
	line    []byte
}

func (r *reader) Begin(_ parse.Chunk, s *parse.LineFinder) {
	r.finder = s
	r.joined = [2]uint32{}
}

func (r *reader) Read(b *parse.Batch, lines []parse.Span) {
	p := &r.part
	for _, line := range lines {
		if !r.split(&b.Text, line, p) {
			b.Reject(line, r.notPart)
			continue
		}
		if line.Start < r.joined[p.stream] {
			continue
		}
		if p.isOpen {
			p.text = r.join(&b.Text, line)
		}
		b.Columns[0][len(b.Starts)] = parse.Span{Start: p.text.Start, End: p.text.End}
		b.Starts = append(b.Starts, line.Start)
		b.Stamps = append(b.Stamps, parse.Span{Start: p.stamp.Start, End: p.stamp.End})
	}
}

// join returns the whole line of which the first part has been read.
func (r *reader) join(t *parse.Text, first parse.Span) parse.Span {
	r.line = append(r.line[:0], t.Bytes(r.part.text)...)
	mark, distance := len(t.Extra), 0
	for line := range r.finder.From(int(first.End)) {
		t.Extra = t.Extra[:mark]
		distance++
		var next part
		if r.split(t, line, &next) && next.stream == r.part.stream {
			r.line = append(r.line, t.Bytes(next.text)...)
			r.joined[next.stream] = line.End
			distance = 0
			if !next.isOpen {
				break
			}
		}
		if distance == reach {
			break
		}
	}
	t.Extra = t.Extra[:mark]
	return t.Append(lex.View(r.line))
}

// cut returns the end of the last line after which neither stream waits for a part. It walks
// backwards, and moves a candidate to before any open part that is its stream's last within reach.
func cut(l *parse.Layout, data []byte, split splitter) int {
	t := parse.Text{Data: data}
	candidate := lex.AfterLast(data, l.Newline)
	var isClosed [2]bool
	var p part
	for end, distance := candidate, 0; end > 0 && distance < reach && isClosed != [2]bool{true, true}; {
		start := lex.AfterLast(data[:end-1], l.Newline)
		line, isRecord := l.Tidy(data, parse.WithoutReturn(data, start, end-1))
		end = start
		distance += lex.One(isRecord)
		t.Extra = t.Extra[:0]
		switch {
		case !isRecord || !split(&t, line, &p) || isClosed[p.stream]:
		case p.isOpen:
			candidate, distance, isClosed = start, 0, [2]bool{}
		default:
			isClosed[p.stream] = true
		}
	}
	return candidate
}

// streamAt returns the number of the stream whose name is text's first six bytes, or -1.
func streamAt(text []byte) int {
	switch string(text[:len("stdout")]) {
	case "stdout":
		return 0
	case "stderr":
		return 1
	}
	return -1
}
