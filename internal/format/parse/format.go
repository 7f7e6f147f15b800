// Package parse is what all formats share: the batch of columns that they fill,
// the dialect that describes a source, and the steps of sniffing, cutting and
// parsing that are the same for each. A format is a package with one Format in
// it, which package format lists.
package parse

import (
	"tally/internal/job"
	"tally/internal/lex"
)

// A Format is a way to read records. Only Name and NewReader are required.
//
// Ingest calls Detect and Sniff once for a source, and stores the dialect that they
// fill in. Everything else must depend only on the plan, that dialect and the bytes
// at hand, since it runs on any machine, for chunks in any order.
type Format struct {
	Name       string
	Extensions []string
	// ChosenBy reports whether a plan asks for the format by a flag of its own. Such a format is no value of --format.
	ChosenBy func(*job.Plan) bool

	AnyText     bool // text that looks like JSON is not refused, and a lone CR ends no line
	KeepsFences bool // Markdown's fences are text like any other
	OwnStamps   bool // the reader fills Times, unless --time names another field than StampField
	ListsStamps bool // it fills Stamps instead, which may then lack a year
	StampField  string

	// Fields names the fields of a format whose records all have the same ones.
	Fields func(*job.Plan) ([]string, error)
	// Detect reports whether a source of unknown format has this one.
	Detect func(*Sniffer) bool
	// Overrides names the formats that give way when Detect knows the source, even if they were asked for.
	Overrides []string
	// Sniff fills in the format's own part of the dialect, and refuses a source that does not prove to have the format.
	Sniff func(*Sniffer) error
	// Accepts checks the format's own part of a stored dialect.
	Accepts func(*job.Plan, *Dialect) bool

	// IsAside reports whether a line is skipped, as a comment is. It is asked only of lines
	// that start with one of AsideMarks, or as the dialect's Comment or one of its Totals does.
	IsAside    func(l *Layout, line []byte) bool
	AsideMarks string

	NewReader func(*Layout) Reader
	// Cut is Cutter.Cut, for a format in which not every line's end is a boundary.
	Cut func(l *Layout, data []byte) int
	// EndOfLong is Cutter.EndOfLongRecord, for a format in which less than a line can be too long.
	EndOfLong func(l *Layout, data []byte) int
	// NewTracker returns what follows the source's Context, or nil if it has none.
	NewTracker func(*Layout) Tracker
}

// FixedFields returns a Format's Fields, where they do not depend on the plan.
func FixedFields(names ...string) func(*job.Plan) ([]string, error) {
	return func(*job.Plan) ([]string, error) { return names, nil }
}

// Pick returns the position of each of the plan's fields among a format's fixed ones.
func (f *Format) Pick(plan *job.Plan) ([]int, error) {
	if f.Fields == nil {
		return nil, nil
	}
	names, err := f.Fields(plan)
	if err != nil {
		return nil, err
	}
	picks := make([]int, len(plan.Fields))
	for i, field := range plan.Fields {
		picks[i] = lex.IndexOfName(names, field)
		if picks[i] < 0 {
			picks[i] = lex.Position(field)
		}
		switch {
		case picks[i] >= 0 && picks[i] < len(names):
		case f.Name == "lines":
			return nil, NoField(field, names, "the lines format has no field %s; its fields are %s. To read columns, give --key, and another --format or none")
		default:
			return nil, NoField(field, names, "the "+f.Name+" format has no field %s; its fields are %s")
		}
	}
	return picks, nil
}
