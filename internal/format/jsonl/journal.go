package jsonl

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"

	"tally/internal/format/parse"
	"tally/internal/format/syslog"
	"tally/internal/lex"
	"tally/internal/scan"
)

// Journal is --format journal, which `journalctl -o json` writes. It has syslog's fields beside its own.
var Journal = &parse.Format{
	Name:        "journal",
	OwnStamps:   true,
	ListsStamps: true,
	StampField:  "time",
	Overrides:   []string{"jsonl", "syslog"},
	Detect: func(s *parse.Sniffer) bool {
		return s.FirstLines(func(line []byte) bool { return lex.ContainsAny(line, `"`+journalStamp+`"`) && isJournalEntry(line) })
	},
	Sniff:     sniffJSONL,
	NewReader: newJournalReader,
}

const journalStamp = "__REALTIME_TIMESTAMP"

func isJournalEntry(line []byte) bool {
	var members map[string]json.RawMessage
	return json.Unmarshal(line, &members) == nil && members[journalStamp] != nil
}

// An alias is one of syslog's fields. It is the first of the journal's that an entry has, or the name for that number.
type alias struct {
	name    string
	members []string
	numbers []string
}

var aliases = []alias{
	{"time", []string{journalStamp}, nil},
	{"host", []string{"_HOSTNAME"}, nil},
	{"program", []string{"SYSLOG_IDENTIFIER", "_COMM"}, nil},
	{"pid", []string{"_PID", "SYSLOG_PID"}, nil},
	{"facility", []string{"SYSLOG_FACILITY"}, syslog.Facilities},
	{"severity", []string{"PRIORITY"}, syslog.Severities},
}

// A journalReader reads JSON lines under a plan that has more fields than the job's: the stamp, and what the aliases need.
type journalReader struct {
	*jsonReader
	added   [][]parse.Span // their columns
	aliases []placedAlias
}

type placedAlias struct {
	field   int
	sources []int
	numbers []string
}

func newJournalReader(l *parse.Layout) parse.Reader {
	r, plan := &journalReader{}, *l.Plan
	plan.Fields = append(slices.Clone(plan.Fields), journalStamp)
	for _, a := range aliases {
		// The journal's own names are in capitals, so HOST is what a program has logged as such.
		if field := slices.Index(l.Plan.Fields, a.name); field >= 0 {
			placed := placedAlias{field: field, numbers: a.numbers}
			for _, member := range a.members {
				placed.sources = append(placed.sources, len(plan.Fields))
				plan.Fields = append(plan.Fields, member)
			}
			r.aliases = append(r.aliases, placed)
		}
	}
	r.jsonReader = newReaderOf(plan.Fields, l.Plan.ArrayField())
	r.added = make([][]parse.Span, len(plan.Fields)-len(l.Plan.Fields))
	return r
}

func (r *journalReader) Read(b *parse.Batch, lines []parse.Span) {
	own := len(b.Columns)
	for i := range r.added {
		r.added[i] = scan.Resize(r.added[i], len(lines))
	}
	b.Columns = append(b.Columns, r.added...)
	r.jsonReader.Read(b, lines)
	for field, column := range b.Columns {
		for row := range b.Starts {
			if text, isBytes := asBytes(&b.Text, column[row]); isBytes {
				column[row] = text
				b.Arrays = slices.DeleteFunc(b.Arrays, func(a parse.Array) bool { return a.Row == row && field == r.lastKey })
			}
		}
	}
	for _, a := range r.aliases {
		a.fill(b)
	}
	b.Stamps = append(b.Stamps, b.Columns[own][:len(b.Starts)]...)
	b.Columns = b.Columns[:own]
}

func (a placedAlias) fill(b *parse.Batch) {
	for row := range b.Starts {
		i := slices.IndexFunc(a.sources, func(source int) bool { return len(b.Bytes(b.Columns[source][row])) > 0 })
		if i < 0 {
			continue
		}
		value := b.Columns[a.sources[i]][row]
		if a.numbers != nil {
			if n, err := strconv.ParseUint(lex.View(b.Bytes(value)), 10, 8); err == nil && int(n) < len(a.numbers) {
				value = b.Append(a.numbers[n])
			}
		}
		b.Columns[a.field][row] = value
	}
}

// asBytes returns the text of an array of numbers, which is how the journal writes a value that is not printable.
func asBytes(t *parse.Text, value parse.Span) (text parse.Span, ok bool) {
	if value.End == value.Start || int(value.End) > len(t.Data) || t.Data[value.Start] != '[' || t.Data[value.Start-1] == '"' {
		return text, false
	}
	mark := len(t.Extra)
	for element := range bytes.SplitSeq(t.Data[value.Start+1:value.End-1], []byte(",")) {
		c, err := strconv.ParseUint(lex.View(bytes.TrimSpace(element)), 10, 8)
		if err != nil {
			return text, false
		}
		t.Extra = append(t.Extra, byte(c))
	}
	return t.Since(mark), true
}
