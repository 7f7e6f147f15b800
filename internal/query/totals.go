package query

import (
	"bytes"
	"slices"
	"time"

	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/rank"
)

// Totals is an answer about keys.
type Totals struct {
	// Plan is the job, with the key fields and the measures that the rows have.
	Plan     *job.Plan
	Complete bool
	Records  ledger.Receipt
	// Keys is how many rows there are to choose from: the keys or groups of the window that pass all conditions.
	Keys int64
	// Sum is the counts of all that pass --where, or 0 where the answer does not need it.
	Sum    int64
	Window *Window // nil for all time
	// Any says that there is a row for --fail-if-any. A row with count 0 is one only if --having has chosen it.
	Any bool
	// Unmatched names the joined tables that have none of the job's keys.
	Unmatched []string

	// Columns names each row's first values: the measures, those of a trend, and what --show adds. Approximate marks the estimates among them.
	Columns     []string
	Approximate []bool
	// By is the value that the rows are ranked by, or rank.ByCount. Per is the key field that groups them, or -1.
	By, Per int
	Rows    []*rank.Row
	// Shares holds, if they make sense, what part each row's Quantity is of that of all rows, or of its Per group.
	Shares []float64
	// Times, in a series, holds the start of each Step.
	Times []time.Time
	// Previous is the period that a trend compares the window with.
	Previous *Window
}

// Quantity returns the number that a row is ranked by. Null and text are 0.
func (t *Totals) Quantity(row *rank.Row) float64 {
	if t.By == rank.ByCount {
		return float64(row.Count)
	}
	return row.Values[t.By].Float()
}

// Nothing returns the answer for a job that has no data yet.
func Nothing(name string) *Totals {
	definition, _ := job.Builtin(name)
	definition.Name = name
	plan, _ := definition.Compile() // the name was checked
	return &Totals{Plan: plan, Complete: true, Columns: plan.MeasureNames(), By: rank.ByCount, Per: -1}
}

// HasRowsOf reports whether an earlier answer, which may be nil, had the same rows and was as complete.
func (t *Totals) HasRowsOf(earlier *Totals) bool {
	return earlier != nil && t.Complete == earlier.Complete && slices.EqualFunc(t.Times, earlier.Times, time.Time.Equal) &&
		slices.EqualFunc(t.Rows, earlier.Rows, func(a, b *rank.Row) bool {
			return a.Count == b.Count && a.Step == b.Step && bytes.Equal(a.Key, b.Key) && slices.EqualFunc(a.Values, b.Values, measure.Value.Equal)
		})
}
