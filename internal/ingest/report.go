package ingest

import (
	"fmt"
	"slices"

	"tally/internal/format/parse"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A Report is the receipt of a run.
type Report struct {
	Jobs    []*JobReport
	Refused []*source.Failure
	Route   Route
}

// A JobReport is what a run did to one job.
type JobReport struct {
	Name  string
	Added ledger.Receipt
	Bytes int64 // of the text that was added
	// Inputs is how many sources the run met, and Unchanged how many of them had nothing new.
	Inputs, Unchanged int
	// Known is how many of them had been counted before.
	Known int
	// Rejected counts the rejected records and values of those sources, from any run. Rejects lists the first.
	Rejected int64
	Rejects  []Reject
	// Misread lists the second headers of those sources, under which rows were counted by the wrong columns.
	Misread []Reject
	Notes   []*Note
	// Sources is how many the job's totals cover.
	Sources, Unfinished int

	met map[ledger.ID]*metSource
}

type metSource struct {
	isChanged bool
	rejected  int64
	misread   *Reject
}

// update takes in a source's faults, from any run.
func (m *metSource) update(s *ledger.Source) {
	before := m.rejected
	m.rejected = s.Total().Faults()
	if m.rejected == before {
		return
	}
	m.misread = nil
	for _, reject := range s.Rejects() {
		if reject.Reason == parse.SecondHeader {
			m.misread = &Reject{s.Name(), reject.Line, reject.Reason}
			return
		}
	}
}

// A Reject is a record that could not be read.
type Reject struct {
	Source string
	Line   int64
	Reason string
}

// A Note is something inferred of one source, and of some more.
type Note struct {
	Source, Text string
	More         int
}

// The most notes and rejects that a report lists.
const listedNotes, listedRejects = 20, 3

// note adds a note, and reports whether it is new.
func (r *JobReport) note(name, text string) bool {
	if i := slices.IndexFunc(r.Notes, func(n *Note) bool { return n.Text == text }); i >= 0 {
		if r.Notes[i].Source != name {
			r.Notes[i].More++
		}
		return false
	}
	if len(r.Notes) == listedNotes {
		return false
	}
	r.Notes = append(r.Notes, &Note{Source: name, Text: text})
	return true
}

func (r *JobReport) meet(s *ledger.Source) {
	if r.met == nil {
		r.met = map[ledger.ID]*metSource{}
	}
	if r.met[s.ID] == nil {
		r.met[s.ID] = &metSource{}
		r.met[s.ID].update(s)
		if s.End() > 0 {
			r.Known++
		}
	}
}

func (r *JobReport) add(before, after *ledger.Source) {
	added := after.Total().Minus(before.Total())
	r.meet(after)
	if after.CountedBytes() != before.CountedBytes() {
		r.met[after.ID].isChanged = true
	}
	r.Added = r.Added.Plus(added)
	r.met[after.ID].update(after)
	r.Bytes += after.CountedBytes() - before.CountedBytes()
	if added.NotUTF8 > 0 {
		r.note(after.Name(), "some keys are not UTF-8, and are counted as they are: --encoding (such as windows-1252) reads them as text")
	}
	if added.Faults() > 0 {
		rejects := after.Rejects()
		for _, reject := range rejects[min(len(rejects), len(before.Rejects())):] {
			if len(r.Rejects) < listedRejects {
				r.Rejects = append(r.Rejects, Reject{after.Name(), reject.Line, reject.Reason})
			}
		}
	}
}

func (r *JobReport) conclude() {
	for _, s := range r.met {
		r.Inputs++
		r.Rejected += s.rejected
		if s.misread != nil {
			r.Misread = append(r.Misread, *s.misread)
		}
		if !s.isChanged {
			r.Unchanged++
		}
	}
}

func (n *Note) String() string {
	if n.More > 0 {
		return fmt.Sprintf("%s and %d more: %s", n.Source, n.More, n.Text)
	}
	return n.Source + ": " + n.Text
}
