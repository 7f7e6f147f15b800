package access

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// A fieldCheck is a test that most of the first records must pass, or else their fields are not where they are taken to be.
type fieldCheck struct {
	field  int
	what   string
	passes func(value []byte) bool
}

var fieldChecks = []fieldCheck{
	{clientField, "an address", func(v []byte) bool { return isAddress(v) || isName(v) || string(v) == "unix:" }},
	{statusField, "a status", func(v []byte) bool { return v[0] <= '5' }},
	{bytesField, "a size", func(v []byte) bool { return lex.SkipDigits(v, 0) == len(v) || string(v) == "-" }},
	{refererField, "a link", func(v []byte) bool { return len(v) == 0 || string(v) == "-" || isLink(v) }},
	{agentField, "a program's name", func(v []byte) bool { return !isAddress(v) && !lex.HasAnyPrefix(v, "http://", "https://") }},
}

func isLink(value []byte) bool {
	scheme, _, found := bytes.Cut(value, []byte("://"))
	return found && isName(scheme) || value[0] == '/' || isName(value) && lex.ContainsAny(value, ".") && !isAddress(value)
}

// sniff refuses a log whose lines have the right shape, but other things in its places.
func sniff(s *parse.Sniffer) error {
	s.TrimsClients = s.Picked(clientField) && mostOfFirst(s, clientField, func(b *parse.Batch, client parse.Span) bool { return bareAddress(b.Data, client) != client })
	if (s.Picked(refererField) || s.Picked(agentField)) && mostOfFirst(s, bytesField, hasWordBeforeQuotes) {
		return parse.Unproven(errors.New("this is not a combined access log: another field stands between its size and its referer. " + giveDirective))
	}
	stamps := s.NewStampReader()
	isStamp := func(v []byte) bool { _, err := stamps.Read(v); return err == nil }
	for _, c := range append(slices.Clip(fieldChecks), fieldCheck{timeField, "a date and time", isStamp}) {
		// Servers put all sorts of things after the status, which matter only to a job that reads them.
		if c.field >= bytesField && !s.Picked(c.field) || c.field == timeField && !s.UsesOwnStamps() {
			continue
		}
		if value, failed := c.try(s); failed {
			return parse.Unproven(fmt.Errorf("this is not a common or combined access log: its %s would be %s, which is not %s. %s",
				fieldNames[c.field], lex.Quote(value), c.what, giveDirective))
		}
	}
	return nil
}

const giveDirective = "Give the server's own directive as --log-format"

// mostOfFirst reports whether a field passes a test in at least half of the first few lines.
func mostOfFirst(s *parse.Sniffer, field int, test func(*parse.Batch, parse.Span) bool) bool {
	r := reader{picks: []int{field}}
	return s.FirstLines(func(line []byte) bool {
		b := r.readAlone(line)
		return len(b.Starts) > 0 && test(b, b.Columns[0][0])
	})
}

// hasWordBeforeQuotes reports whether a line has two quoted fields after its size, but not right after it.
func hasWordBeforeQuotes(b *parse.Batch, size parse.Span) bool {
	rest := b.Data[min(int(size.End), len(b.Data)):]
	return !lex.HasPrefix(rest, ` "`) && lex.ContainsAny(rest, `" "`)
}

// try reports whether most of the sample's first records fail, and gives one such value.
func (c fieldCheck) try(s *parse.Sniffer) (example []byte, failed bool) {
	r := reader{picks: []int{c.field}, trimsClients: true}
	records, failures := 0, 0
	for _, line := range s.Head {
		b := r.readAlone(s.Text(line))
		if len(b.Starts) == 0 {
			continue
		}
		records++
		if value := b.Bytes(b.Columns[0][0]); !c.passes(value) {
			example = value
			failures++
		}
		if records == 4 && failures == 0 {
			break
		}
	}
	return example, 2*failures > records
}

// followsBanner reports whether the job reads only an access log's fields, and most of the
// sample's lines are such a log's. In a container's log, what the server says as it starts comes first.
func followsBanner(s *parse.Sniffer) bool {
	if !lex.ContainsAny(s.Data, `] "`) || slices.ContainsFunc(s.Plan.Fields, func(field string) bool { return lex.IndexOfName(fieldNames, field) < 0 }) {
		return false
	}
	surplus := 0
	for line := range s.Lines(0) {
		surplus += 2*lex.One(IsLine(s.Text(line))) - 1
	}
	return surplus > 0
}

// IsLine reports whether a line has the shape of an access log's.
func IsLine(line []byte) bool { return len(new(reader).readAlone(line).Starts) > 0 }

// readAlone returns the batch of a text that is one line.
func (r *reader) readAlone(line []byte) *parse.Batch {
	b := &parse.Batch{Text: parse.Text{Data: line}}
	for range r.picks {
		b.Columns = append(b.Columns, make([]parse.Span, 1))
	}
	r.find(line)
	r.Read(b, []parse.Span{parse.SpanOf(0, len(line))})
	return b
}
