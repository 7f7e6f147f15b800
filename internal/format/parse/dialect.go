package parse

import (
	"encoding/json"
	"errors"
	"slices"

	"tally/internal/job"
	"tally/internal/stamp"
)

// A Dialect is all that parsing needs to know of a source, for one plan. It is
// stored as JSON. When a source's dialect changes as it grows, it is counted afresh.
type Dialect struct {
	Format  string `json:"format"`
	Newline byte   `json:"newline"`        // '\n', or '\r' where that alone ends lines
	Body    int64  `json:"body,omitempty"` // the offset of the first record, after titles and header

	Delimiter byte `json:"delimiter,omitempty"`
	// Columns holds a table's column for each of the plan's Fields, from 0, or -1 for none.
	Columns []int `json:"columns,omitempty"`
	// Width is the number of columns, where it is needed to tell a row from another line.
	Width        int    `json:"width,omitempty"`
	Escapes      bool   `json:"escapes,omitempty"`     // a backslash escapes a quote, a delimiter or a line break
	Apostrophes  bool   `json:"apostrophes,omitempty"` // fields are quoted with ' and not "
	QuotesFields bool   `json:"quotes,omitempty"`      // its writer has put quotes around a field that needs them
	Comment      string `json:"comment,omitempty"`     // the mark of the comments above a table
	IsEven       bool   `json:"even,omitempty"`        // rows are checked against Width
	HasGaps      bool   `json:"gaps,omitempty"`        // it takes two spaces to separate columns
	// Anchor is a column of numbers, at or after the job's last, that shows whether a wide row has moved them. It is 0 if there is none.
	Anchor int `json:"anchor,omitempty"`
	// EndsInProse says that only the last column has several words, which shows the same.
	EndsInProse bool `json:"prose,omitempty"`
	// Totals are a sheet's rows of totals and its footnotes, which are skipped.
	Totals []Fingerprint `json:"totals,omitempty"`
	// Subtotals says what becomes of other rows that look like totals, but for those with one of the Labels, which are records.
	Subtotals Subtotals `json:"subtotals,omitempty"`
	Labels    []string  `json:"labels,omitempty"`
	// Floors are the sums of a table's first rows by column, or -1 for one with negative
	// numbers. They are kept where the foot was not at hand, to tell totals there by.
	Floors          []float64 `json:"floors,omitempty"`
	TotalsHaveComma bool      `json:"totals-comma,omitempty"` // as their decimal mark
	// Headings are the lines before Body, which recur where files were joined.
	Headings []Fingerprint `json:"headings,omitempty"`
	// A later header is a line that has one of the Cues, and most of the first names of the first Header.
	// It has the plan's Fields under their ColumnNames.
	Cues        [][]byte `json:"cues,omitempty"`
	Header      []string `json:"header,omitempty"`
	ColumnNames []string `json:"column-names,omitempty"`

	Decimal byte `json:"decimal,omitempty"` // '.' or ',', or 0 if no number has shown it
	// PointMayGroup says that without a Decimal 1.234 is doubtful, since the whole numbers so far come near a thousand.
	PointMayGroup bool `json:"point-may-group,omitempty"`
	// Units holds the currency or percent sign of each of the plan's Fields, up to the last that has one.
	Units []string    `json:"units,omitempty"`
	Order stamp.Order `json:"order,omitempty"`
	// Truths are those of the plan's Fields that a measure reads, and that hold only words for true and false.
	Truths []int `json:"truths,omitempty"`

	// Stamps without a year lie in the twelve months that end with LastMonth, unless they are in one of the Eras.
	LastMonth stamp.Month `json:"last-month,omitempty"`
	Eras      []Era       `json:"eras,omitempty"`
	IsLocal   bool        `json:"local,omitempty"` // a W3C log says that its stamps are not in UTC

	// TrimsClients says that an access log's addresses have a port after them, or grep's file name before.
	TrimsClients bool `json:"trims-clients,omitempty"`

	// Preamble is the end of the lines before a chat's first record.
	Preamble int64  `json:"preamble,omitempty"`
	Style    string `json:"style,omitempty"` // of a chat
	IsWordy  bool   `json:"wordy,omitempty"` // its stamps may have words that are not known
	Dates    Dating `json:"dates,omitempty"`
	// Day is the date in a chat's file name, in days since 1970, or 0.
	Day int32 `json:"day,omitempty"`

	// Wrapper is the dialect of what --unwrap takes off.
	Wrapper *Dialect `json:"wrapper,omitempty"`

	Binding job.Binding `json:"binding,omitzero"`
}

// JSON returns the form in which chunks carry a dialect.
func (d Dialect) JSON() string {
	text, _ := json.Marshal(d) // plain data
	return string(text)
}

// Continues reports whether a source that was counted under an earlier dialect can go on under d.
// Learning more of a table changes no row that was read right before.
func (d Dialect) Continues(earlier Dialect) bool {
	if earlier.Width == 0 {
		d.Width = 0
		d.IsEven = false
		d.Anchor = 0
		d.EndsInProse = false
	}
	if d.Subtotals != SubtotalsSkipped && earlier.Subtotals != SubtotalsSkipped {
		d.Subtotals = earlier.Subtotals
	}
	d.Labels = earlier.Labels
	d.Floors = earlier.Floors
	d.TotalsHaveComma = earlier.TotalsHaveComma
	if len(d.Cues) > 0 || len(earlier.Cues) == 0 {
		// A header that has changed still shows in Headings.
		d.Cues = earlier.Cues
		d.Header = earlier.Header
		d.ColumnNames = earlier.ColumnNames
	}
	d.PointMayGroup, d.QuotesFields = earlier.PointMayGroup, earlier.QuotesFields
	d.LastMonth, d.Eras = earlier.LastMonth, earlier.Eras // lines keep the years that they were counted with
	if d.Wrapper != nil && earlier.Wrapper != nil && d.Wrapper.Continues(*earlier.Wrapper) {
		d.Wrapper = earlier.Wrapper
	}
	return d.JSON() == earlier.JSON()
}

// A Layout is a dialect that has been checked against a plan. It is immutable.
type Layout struct {
	Dialect
	Plan   *job.Plan // under the dialect's Binding
	Syntax *Format   // the one that the dialect names
	Picks  []int     // see Format.Pick
	Outer  *Layout   // of the dialect's Wrapper

	isUndated bool // the parser leaves stamps as text
}

// ErrBadDialect is a stored or sent dialect that Sniff cannot have made for the job.
var ErrBadDialect = errors.New("the source's dialect does not fit the job")

// NewLayout checks a dialect of the format f.
func NewLayout(f *Format, plan *job.Plan, d Dialect) (*Layout, error) {
	plan, err := plan.Bind(d.Binding)
	if err != nil || !d.isValid() || f.Accepts != nil && !f.Accepts(plan, &d) {
		return nil, ErrBadDialect
	}
	picks, err := f.Pick(plan)
	return &Layout{Dialect: d, Plan: plan, Syntax: f, Picks: picks}, err
}

func (d *Dialect) isValid() bool {
	return (d.Newline == '\n' || d.Newline == '\r') && d.Body >= 0 && d.Width >= 0 && len(d.Headings) <= maxHeadings &&
		(d.Decimal == 0 || d.Decimal == '.' || d.Decimal == ',') && d.Order.IsValid() &&
		(d.Delimiter == 0 || IsDelimiter(d.Delimiter)) && (d.Style != "" || d.Dates == "")
}

// bodyStart returns where the records begin in data that is offset bytes into
// the source, and whether data reaches that far.
func (l *Layout) bodyStart(data []byte, offset int64) (start int, reached bool) {
	before := max(l.Body-offset, 0)
	return int(min(before, int64(len(data)))), before <= int64(len(data))
}

// Picked reports whether the plan reads a format's fixed field.
func (l *Layout) Picked(field int) bool { return slices.Contains(l.Picks, field) }

// IsDelimiter reports whether a byte can separate columns.
func IsDelimiter(c byte) bool { return c != 0 && c < 0x80 && c != '"' && c != '\n' && c != '\r' }

// Subtotals says what becomes of rows such as "East Total" that are not among a dialect's Totals.
// It is empty if there can be none, since the sample was the whole table or has no numbers.
type Subtotals string

// What the rows that the sniffer saw show such rows to be.
const (
	SubtotalsDoubted Subtotals = "doubted" // they do not show it, so such a row is rejected
	SubtotalsSkipped Subtotals = "skipped" // each was a sum
	SubtotalsCounted Subtotals = "counted" // many were records
)

// Dating says where a chat's messages get their date. It is empty if they have none.
type Dating string

// The sources of a message's date.
const (
	DatedByStamp Dating = "stamp"
	DatedByDay   Dating = "day" // stamps are times of day; a line or the file's name says which
)
