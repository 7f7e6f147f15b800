package render

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"tally/internal/ingest"
	"tally/internal/query"
)

// Receipt returns the lines that end a run. IsKept is false for a one-off job.
func Receipt(report *ingest.Report, took time.Duration, isKept bool) (lines []string) {
	for _, j := range report.Jobs {
		if j.Inputs == 0 && len(report.Refused) > 0 {
			continue
		}
		route := fmt.Sprintf("%s in %s by the %s route", humanize.Bytes(uint64(j.Bytes)), took.Round(time.Millisecond), report.Route)
		line := Accounts(j.Added) + "; " + route + "."
		switch {
		case j.Inputs > 0 && j.Unchanged == j.Inputs && j.Known > 0:
			line = "nothing added: all of the input is counted already; " + route + "."
		case j.Known > 0 && j.Unchanged > 0:
			line += fmt.Sprintf(" %s had nothing new.", Count(j.Unchanged, "source"))
		}
		if isKept {
			line = fmt.Sprintf("%s: %s The totals cover %s", j.Name, line, Count(j.Sources, "source"))
			if j.Unfinished > 0 {
				line += fmt.Sprintf(", %d of them unfinished", j.Unfinished)
			}
			line += "."
		}
		lines = append(lines, line)
		for _, note := range j.Notes {
			lines = append(lines, "  "+note.String())
		}
		for _, reject := range j.Rejects {
			place := reject.Source
			if reject.Line > 0 {
				place += fmt.Sprint(":", reject.Line)
			}
			lines = append(lines, "  "+place+" rejected: "+reject.Reason)
		}
		if isKept && j.Added.Faults() > int64(len(j.Rejects)) {
			lines = append(lines, fmt.Sprintf("  `query rejects --job %s` lists more.", j.Name))
		}
	}
	return lines
}

// PushReceipt writes the answer to a push.
func PushReceipt(w io.Writer, job string, receipt ingest.BodyReceipt) error {
	return write(w, Style{Format: JSON}, nil, struct {
		listing
		Notes []string `json:"notes"`
	}{listing{job, true, recordsOf(receipt.Receipt)}, append([]string{}, receipt.Notes...)})
}

// Preview writes how an input's first records would be read.
func Preview(w io.Writer, s Style, p ingest.Preview) error {
	t := &query.Totals{Plan: p.Plan, Columns: p.Plan.MeasureNames()}
	g := keyGrid(t)
	width := len(g.columns)
	first := []column{{heading: "line", isNumber: true}}
	for _, computed := range p.Computed {
		first = append(first, column{heading: computed})
	}
	g.columns = slices.Concat(first, g.columns, []column{{heading: "bucket"}, {heading: "outcome"}})
	for _, record := range p.Records {
		line, bucket := append([]string{number(record.Line)}, record.Computed...), ""
		if !record.Bucket.IsZero() {
			bucket = record.Bucket.Format(time.RFC3339)
		}
		for _, row := range record.Rows {
			g.add(slices.Concat(line, keyCells(t, &row), []string{bucket, "counted"})...)
		}
		if record.Rejected != "" {
			g.add(slices.Concat(line, make([]string, width+1), []string{"rejected: " + record.Rejected})...)
		} else if len(record.Rows) == 0 {
			g.add(slices.Concat(line, make([]string, width+1), []string{"skipped"})...)
		}
	}
	heading := s.paint(bold, Safe(p.Input)) + "\n"
	for _, note := range p.Notes {
		heading += "  " + Safe(note) + "\n"
	}
	if _, err := io.WriteString(w, heading); err != nil {
		return err
	}
	s.Format = Table
	return write(w, s, g, struct{}{})
}
