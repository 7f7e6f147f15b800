package ingest

import (
	"fmt"
	"slices"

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
	Notes    []*Note
	// Sources is how many the job's totals cover.
	Sources, Unfinished int

	met map[ledger.ID]*metSource
}

type metSource struct {
	isChanged bool
	rejected  int64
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

// note adds a note about a source to a job's report. A follower also logs it, since its report comes only when it stops.
func (s *Session) note(t *target, name, text string) {
	if t.report.note(name, text) && s.isLive {
		s.Log().Info().Msg(name + ": " + text)
	}
}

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
		r.met[s.ID] = &metSource{rejected: s.Total().Faults()}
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
	r.met[after.ID].rejected = after.Total().Faults()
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

// replace takes a source out of the receipt when it is counted afresh, so that no record stands there twice.
func (r *JobReport) replace(old *ledger.Source) {
	r.Added = r.Added.Minus(old.Total())
	r.Bytes -= old.CountedBytes()
	r.Rejects = slices.DeleteFunc(r.Rejects, func(reject Reject) bool { return reject.Source == old.Name() })
	delete(r.met, old.ID)
}

func (r *JobReport) conclude() {
	for _, s := range r.met {
		r.Inputs++
		r.Rejected += s.rejected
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
