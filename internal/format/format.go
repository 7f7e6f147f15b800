// Package format turns bytes into columns of fields. A format does three things:
// it sniffs a source's Dialect once, cuts the source into chunks of whole
// records, and parses a chunk. Parsing depends only on the plan, the dialect and
// the chunk, and gives the same records wherever Cut was allowed to cut.
package format

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tally/internal/job"
	"tally/internal/stamp"
)

// registry lists the formats in the order in which they are tried on a source of unknown format.
var registry = []*format{
	&jsonlFormat,
	&accessFormat,
	&logfmtFormat,
	&chatFormat,
	&csvFormat,
	&tsvFormat,
	&linesFormat,
	&fieldsFormat,
	&patternFormat,
	&regexFormat,
}

// A format is a way to read records. Only its name and newReader are required.
type format struct {
	name       string
	extensions []string
	ownFlag    bool // chosen by a flag of its name, not by --format
	anyText    bool // fences are records, and text that looks like JSON is no mistake
	ownStamps  bool // the reader fills Times, unless --time names another field

	// fields names the fields of a format whose records all have the same ones.
	fields func(*job.Plan) ([]string, error)
	// detect reports whether a source of unknown format has this one.
	detect func(*sniffer) bool
	// sniff fills in the format's own part of the dialect.
	sniff func(*sniffer) error
	// accepts checks the format's own part of a dialect.
	accepts   func(*job.Plan, *Dialect) bool
	newReader func(*layout) reader
	// cut is Cutter.Cut, for a format in which not every line's end is a boundary.
	cut func(l *layout, data []byte) int
}

// Names lists what --format accepts.
func Names() []string {
	var names []string
	for _, f := range registry {
		if !f.ownFlag {
			names = append(names, f.name)
		}
	}
	slices.Sort(names)
	return names
}

func formatNamed(name string) *format {
	for _, f := range registry {
		if f.name == name {
			return f
		}
	}
	return nil
}

// formatOf returns the format that a plan asks for, or nil if it leaves that to each source.
func formatOf(plan *job.Plan) (*format, error) {
	switch {
	case plan.Pattern != "":
		return &patternFormat, nil
	case plan.Regex != "":
		return &regexFormat, nil
	case plan.Format == "":
		return nil, nil
	}
	if f := formatNamed(plan.Format); f != nil && !f.ownFlag {
		return f, nil
	}
	return nil, fmt.Errorf("--format %s is not one of %s", quote(plan.Format), strings.Join(Names(), ", "))
}

// Check refuses a plan that its format cannot serve, whatever the input.
func Check(plan *job.Plan) error {
	f, err := formatOf(plan)
	if err == nil && f != nil {
		_, err = f.pick(plan)
	}
	return err
}

// pick returns the position of each of the plan's fields among a format's fixed ones.
func (f *format) pick(plan *job.Plan) ([]int, error) {
	if f.fields == nil {
		return nil, nil
	}
	names, err := f.fields(plan)
	if err != nil {
		return nil, err
	}
	picks := make([]int, len(plan.Fields))
	for i, field := range plan.Fields {
		if picks[i] = indexOfName(names, field); picks[i] < 0 {
			picks[i] = position(field)
		}
		switch {
		case picks[i] >= 0 && picks[i] < len(names):
		case f.name == "lines":
			return nil, fmt.Errorf(`the lines format has no field %s; its fields are "line". To read columns, give --key, and another --format or none`, quote(field))
		default:
			return nil, fmt.Errorf("the %s format has no field %s; its fields are %s", f.name, quote(field), list(names))
		}
	}
	return picks, nil
}

// A Dialect is all that parsing needs to know of a source, for one plan. It is
// stored as JSON. When a source's dialect changes as it grows, it is counted afresh.
type Dialect struct {
	Format  string `json:"format"`
	Newline byte   `json:"newline"`        // '\n', or '\r' where that alone ends lines
	Body    int64  `json:"body,omitempty"` // the offset of the first record, after titles and header

	Delimiter byte `json:"delimiter,omitempty"`
	// Columns holds a table's column for each of the plan's Fields, from 0, or -1 for none.
	Columns []int `json:"columns,omitempty"`
	// Headings are the lines before Body, which recur where files were joined.
	Headings []Fingerprint `json:"headings,omitempty"`

	Decimal byte        `json:"decimal,omitempty"` // '.' or ',', or 0 if no number has shown it
	Order   stamp.Order `json:"order,omitempty"`

	Style string `json:"style,omitempty"` // of a chat
	Dates Dating `json:"dates,omitempty"`
	// Day is the date in a chat's file name, in days since 1970, or 0.
	Day int32 `json:"day,omitempty"`
}

// JSON returns the form in which chunks carry a dialect.
func (d Dialect) JSON() string {
	text, _ := json.Marshal(d) // plain data
	return string(text)
}

// A layout is a dialect that has been checked against a plan. It is immutable.
type layout struct {
	Dialect
	plan   *job.Plan
	format *format
	picks  []int // see format.pick
}

var errBadDialect = errors.New("the source's dialect does not fit the job")

func newLayout(f *format, plan *job.Plan, d Dialect) (*layout, error) {
	if f == nil {
		return nil, fmt.Errorf("%w: there is no format %s", errBadDialect, quote(d.Format))
	}
	if d.Newline != '\n' && d.Newline != '\r' || d.Body < 0 || len(d.Headings) > maxHeadings ||
		d.Decimal != 0 && d.Decimal != '.' && d.Decimal != ',' || !d.Order.IsValid() ||
		d.Delimiter != 0 && !isDelimiter(d.Delimiter) || f.name != "chat" && (d.Style != "" || d.Dates != "") {
		return nil, errBadDialect
	}
	if f.accepts != nil && !f.accepts(plan, &d) {
		return nil, errBadDialect
	}
	picks, err := f.pick(plan)
	return &layout{Dialect: d, plan: plan, format: f, picks: picks}, err
}

// bodyStart returns where the records begin in data that is offset bytes into
// the source, and whether data reaches that far.
func (l *layout) bodyStart(data []byte, offset int64) (start int, reached bool) {
	before := max(l.Body-offset, 0)
	return int(min(before, int64(len(data)))), before <= int64(len(data))
}

// picked reports whether the plan reads a format's fixed field.
func (l *layout) picked(field int) bool { return slices.Contains(l.picks, field) }

func fixedFields(names ...string) func(*job.Plan) ([]string, error) {
	return func(*job.Plan) ([]string, error) { return names, nil }
}
