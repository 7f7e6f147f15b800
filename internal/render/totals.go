package render

import (
	"bytes"
	"encoding/json"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/query"
	"tally/internal/rank"
)

// Totals writes an answer about keys.
func Totals(w io.Writer, s Style, t *query.Totals) error {
	const mostDrawn = 10_000 // bars take every row's cells at once
	if s.Format == Table && (len(t.Rows) <= mostDrawn || t.Times != nil) {
		_, err := io.WriteString(w, strings.Join(tableLines(s, t, nil), "\n")+"\n")
		return err
	}
	rows := NewRows(w, s)
	err := rows.Start(t)
	for i := 0; i < len(t.Rows) && err == nil; i++ {
		err = rows.Row(t.Rows[i])
	}
	if err != nil {
		return err
	}
	return rows.Close()
}

// Rows writes an answer's rows as they come. It is a query.Dumper.
type Rows struct {
	w           io.Writer
	style       Style
	totals      *query.Totals
	buffer      []byte
	written     int
	members     [][]byte // what goes before each value in JSON
	table       *grid    // the rows that are not aligned yet
	hasHeadings bool
	metrics     *exposition
}

// NewRows returns a writer of one answer.
func NewRows(w io.Writer, s Style) *Rows { return &Rows{w: w, style: s} }

type records struct {
	Read      int64 `json:"read"`
	Counted   int64 `json:"counted"`
	Skipped   int64 `json:"skipped"`
	Rejected  int64 `json:"rejected"`
	BadValues int64 `json:"bad_values,omitempty"`
}

func recordsOf(r ledger.Receipt) records {
	return records{r.Read(), r.Counted, r.Skipped, r.Rejected, r.BadValues}
}

type window struct {
	Since *time.Time `json:"since"`
	Until *time.Time `json:"until"`
	// Undated is how many counted records have no date, and so are in no window.
	Undated *int64 `json:"undated,omitempty"`
	// Expired says that the window starts later than was asked, since older buckets are gone.
	Expired bool `json:"expired,omitempty"`
}

func windowOf(w *query.Window, undated *int64) *window {
	if w == nil {
		return nil
	}
	orNull := func(t time.Time) *time.Time {
		if t.IsZero() || t.Year() < 0 || t.Year() > 9999 {
			return nil
		}
		return &t
	}
	return &window{orNull(w.Since), orNull(w.Until), undated, w.IsCut}
}

// header is the members of a JSON answer that are known before its rows.
type header struct {
	Job         string   `json:"job"`
	Complete    bool     `json:"complete"`
	Records     records  `json:"records"`
	Fields      []string `json:"fields"`
	Measures    []string `json:"measures"`
	Approximate []string `json:"approximate,omitempty"`
	Unmatched   []string `json:"unmatched,omitempty"`
	Window      *window  `json:"window,omitempty"`
	Previous    *window  `json:"previous,omitempty"`
}

func isApproximate(t *query.Totals, column int) bool {
	return column < len(t.Approximate) && t.Approximate[column]
}

// valuesOf returns the values of a row that are shown, without those that only serve to rank it.
func valuesOf(t *query.Totals, row *rank.Row) []measure.Value { return row.Values[:len(t.Columns)] }

// fieldsOf returns the fields of a row's key, which are none in the total of all keys.
func fieldsOf(t *query.Totals, row *rank.Row) []string {
	if len(t.Plan.Key) == 0 {
		return nil
	}
	return t.Plan.SplitKey(string(row.Key))
}

// Start implements query.Dumper.
func (r *Rows) Start(t *query.Totals) error {
	switch r.totals = t; r.style.Format {
	case JSON:
		h := header{
			Job: t.Plan.Name, Complete: t.Complete, Records: recordsOf(t.Records), Fields: t.Plan.Key, Measures: t.Columns, Unmatched: t.Unmatched,
			Window: windowOf(t.Window, new(t.Records.Counted-t.Records.Dated)), Previous: windowOf(t.Previous, nil),
		}
		for i, name := range t.Columns {
			r.members = append(r.members, append(r.style.appendText([]byte{','}, []byte(name)), ':'))
			if isApproximate(t, i) {
				h.Approximate = append(h.Approximate, name)
			}
		}
		encoded, err := json.Marshal(h)
		r.buffer = append(bytes.TrimSuffix(r.style.forTerminal(encoded), []byte("}")), `,"rows":[`...)
		return err
	case CSV:
		headings := slices.Concat(t.Plan.Key, []string{"count"}, t.Columns)
		if t.Times != nil {
			headings = slices.Insert(headings, 0, "time")
		}
		for _, heading := range headings {
			r.buffer = append(r.style.appendText(r.buffer, []byte(heading)), ',')
		}
		r.buffer[len(r.buffer)-1] = '\n'
	case Table:
		r.table = keyGrid(t)
	case Prometheus:
		r.metrics = newExposition(t)
	}
	return nil
}

// Row implements query.Dumper.
func (r *Rows) Row(row *rank.Row) error {
	const alignedTogether, bufferSize = 1000, 64 << 10
	switch r.style.Format {
	case JSON:
		r.appendJSON(row)
	case Table:
		r.table.addRow(r.totals, row)
		if len(r.table.rows) == alignedTogether {
			r.appendTable()
		}
	case Prometheus:
		return r.metrics.add(row)
	default:
		r.appendSeparated(row)
	}
	r.written++
	if len(r.buffer) < bufferSize {
		return nil
	}
	return r.flush()
}

// appendKey appends each field of a key, and a separator after it.
func (r *Rows) appendKey(dst []byte, row *rank.Row) []byte {
	if len(r.totals.Plan.Key) == 1 {
		return append(r.style.appendText(dst, row.Key), r.style.separator())
	}
	for _, field := range fieldsOf(r.totals, row) {
		dst = append(r.style.appendText(dst, []byte(field)), r.style.separator())
	}
	return dst
}

func (r *Rows) appendValue(dst []byte, value measure.Value) []byte {
	switch {
	case value.IsText():
		return r.style.appendText(dst, []byte(value.String()))
	case value.IsNull() && r.style.Format == CSV:
		return dst
	}
	return append(dst, value.String()...)
}

func (r *Rows) appendSeparated(row *rank.Row) {
	line, separator := r.buffer, r.style.separator()
	if r.totals.Times != nil {
		line = append(r.totals.Times[row.Step].AppendFormat(line, time.RFC3339), separator)
	}
	line = strconv.AppendInt(r.appendKey(line, row), row.Count, 10)
	for _, value := range valuesOf(r.totals, row) {
		line = r.appendValue(append(line, separator), value)
	}
	r.buffer = append(line, '\n')
}

func (r *Rows) appendJSON(row *rank.Row) {
	line := r.buffer
	if r.written > 0 {
		line = append(line, ',')
	}
	line = append(bytes.TrimSuffix(r.appendKey(append(line, `{"key":[`...), row), []byte(",")), ']')
	if !utf8.Valid(row.Key) { // \xe9 in key may be one byte or four
		line = append(line, `,"encoded_key":[`...)
		for _, field := range fieldsOf(r.totals, row) {
			line = append(r.style.appendText(line, []byte(url.PathEscape(field))), ',')
		}
		line[len(line)-1] = ']'
	}
	if r.totals.Times != nil {
		line = append(r.totals.Times[row.Step].AppendFormat(append(line, `,"time":"`...), time.RFC3339), '"')
	}
	line = strconv.AppendInt(append(line, `,"count":`...), row.Count, 10)
	for i, value := range valuesOf(r.totals, row) {
		line = r.appendValue(append(line, r.members[i]...), value)
	}
	r.buffer = append(line, '}')
}

func (r *Rows) appendTable() {
	lines := r.table.lines(r.style, 0)
	if r.hasHeadings {
		lines = lines[1:]
	}
	for _, line := range lines {
		r.buffer = append(append(r.buffer, line...), '\n')
	}
	r.table.rows, r.hasHeadings = nil, true
}

func (r *Rows) flush() error {
	_, err := r.w.Write(r.buffer)
	r.buffer = r.buffer[:0]
	return err
}

// Close ends the answer.
func (r *Rows) Close() error {
	switch r.style.Format {
	case JSON:
		r.buffer = append(strconv.AppendInt(append(r.buffer, `],"keys":`...), r.totals.Keys, 10), "}\n"...)
	case Table:
		r.appendTable()
	case Prometheus:
		return r.metrics.write(r.w)
	}
	return r.flush()
}
