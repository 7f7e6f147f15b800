package ingest

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"time"

	"tally/internal/container/chatexport"
	"tally/internal/container/overlap"
	"tally/internal/ledger"
	"tally/internal/lex"
)

// Exports of a chat that start at the same message are one source, which grows. Those that
// start at different ones are several, and a later one skips the messages that others have counted.

// settleExport records which messages an input has, if it is the export of a chat.
func settleExport(t *target, d *draft) error {
	group, name := chatexport.Identify(d.Input.Name, d.Start(), d.reading.Dialect.Style)
	if group == "" || d.IsPiped() || d.found.Copy.End > 0 {
		return nil
	}
	if err := d.Measure(); err != nil {
		return err
	}
	reader, err := newExportReader(t, d)
	if err != nil {
		return err
	}
	export := ledger.Export{Group: group, Name: cmp.Or(d.Export.Name, name), Skipped: d.Export.Skipped, Length: d.Input.Length()}
	text, err := textToDescribe(d)
	if err != nil {
		return err
	}
	defer text.Close()
	from, err := reader.Describe(text, &export)
	if err != nil || len(export.Marks) == 0 {
		return err
	}
	d.Export, d.isNewExport = export, true
	if export.Skipped > 0 { // the offset is found anew, since a job with other fields has other rows
		d.reading.From = from
		d.Reading = d.reading.String()
	}
	return nil
}

func newExportReader(t *target, d *draft) (overlap.Reader, error) {
	dialect, err := overlap.WithDates(t.plan, d.reading.Dialect, func() (io.ReadCloser, error) { return textToDescribe(d) })
	if err != nil {
		return overlap.Reader{}, err
	}
	return overlap.NewReader(t.plan, dialect)
}

func textToDescribe(d *draft) (io.ReadCloser, error) {
	if !d.IsPlain() || d.Input.Length() < overlap.LongText || d.Export.Skipped > 0 {
		return d.Text(nil)
	}
	content, err := d.Content(nil)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	excerpts, err := overlap.Excerpts(content.Fill, d.Input.Length())
	return io.NopCloser(bytes.NewReader(excerpts)), err
}

// A countedExport is a source that has an export's messages, or is about to.
type countedExport struct {
	*ledger.Description
	isAtHand bool // it is among the run's inputs
	hasGrown bool // past its marks, under a follower
}

// settleOverlaps sees to it that no export counts again what another export of its chat has counted.
func (v *survey) settleOverlaps(c *catalog, drafts []*draft) {
	exports := slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return !d.counts() || !d.isNewExport || d.former != nil })
	if len(exports) == 0 {
		return
	}
	counted := countedExports(c, drafts, exports)
	// Known sources come first, since they cannot skip anything. Of new ones, the earlier and then the longer counts.
	slices.SortStableFunc(exports, func(a, b *draft) int {
		return cmp.Or(lex.One(a.Source == nil)-lex.One(b.Source == nil), cmp.Compare(a.Export.First, b.Export.First), cmp.Compare(b.Export.Last, a.Export.Last))
	})
	for _, d := range exports {
		group := d.Export.Group
		d.err = v.settleOverlap(c.target, d, counted[group])
		if !d.counts() {
			continue
		}
		counted[group] = slices.DeleteFunc(counted[group], func(other countedExport) bool {
			return d.Source != nil && other.ID == d.Source.ID || slices.Contains(d.overlapped, other.ID)
		})
		counted[group] = append(counted[group], countedExport{Description: &d.Description, isAtHand: true})
	}
}

// countedExports returns by their groups the job's sources that some exports may overlap.
func countedExports(c *catalog, drafts, exports []*draft) map[string][]countedExport {
	isAtHand, isLeaving := map[ledger.ID]bool{}, map[ledger.ID]bool{}
	for _, d := range drafts {
		isAtHand[d.ID] = true
		if d.counts() && d.found.Replaces {
			isLeaving[d.found.Displaced.ID] = true
		}
	}
	var keys []string
	for _, d := range exports {
		keys = append(keys, ledger.ChatKey(d.Export.Group))
	}
	counted := map[string][]countedExport{}
	for _, s := range c.lookUp(keys) {
		if !isLeaving[s.ID] {
			counted[s.Export.Group] = append(counted[s.Export.Group], countedExport{&s.Description, isAtHand[s.ID], s.End() > s.Export.Length})
		}
	}
	return counted
}

// settleOverlap has an export skip the messages that others have, or replace those others. Failing that, it refuses it.
func (v *survey) settleOverlap(t *target, d *draft, counted []countedExport) error {
	finding, same, err := compareExport(t, d, counted)
	if err != nil || len(same) == 0 {
		return err
	}
	isAtHand := slices.ContainsFunc(same, func(other countedExport) bool { return other.isAtHand })
	hasGrown := slices.ContainsFunc(same, func(other countedExport) bool { return other.hasGrown })
	canSkip := finding.IsSure && !hasGrown && d.Source == nil && d.reading.From == 0
	switch {
	case v.Replace && !v.isLive && !isAtHand && !finding.IsUnknown:
		for _, other := range same {
			d.overlapped = append(d.overlapped, other.ID)
		}
	case canSkip && finding.AreAll:
		d.ID = 0
		d.notes = []string{"all its messages are counted already, with " + same[0].Name()}
	case canSkip:
		d.Export.Skipped = finding.Shared
		d.notes = append(d.notes, "only its new messages count, since the first ones are counted with "+same[0].Name())
		return settleExport(t, d)
	case !v.Add:
		return overlapError(t, d, same[0], finding.IsUnknown, isAtHand)
	}
	return nil
}

// compareExport returns the counted exports that one overlaps.
func compareExport(t *target, d *draft, counted []countedExport) (finding overlap.Finding, same []countedExport, _ error) {
	var candidates []countedExport
	var exports []*ledger.Export
	for _, other := range counted {
		isSettled := d.Source != nil && (d.Source.ID == other.ID || overlap.IsLikely(&d.Source.Export, &other.Export)) // by an earlier run
		if !isSettled && overlap.IsPossible(&d.Export, &other.Export) {
			candidates = append(candidates, other)
			exports = append(exports, &other.Export)
		}
	}
	if len(candidates) == 0 {
		return finding, nil, nil
	}
	reader, err := newExportReader(t, d)
	if err != nil {
		return finding, nil, err
	}
	text, err := d.Text(nil)
	if err != nil {
		return finding, nil, err
	}
	defer text.Close()
	finding, err = reader.Compare(text, &d.Export, exports)
	for _, position := range finding.Same {
		same = append(same, candidates[position])
	}
	return finding, same, err
}

func overlapError(t *target, d *draft, other countedExport, isUnknown, isAtHand bool) error {
	at := func(unix int64) string { return time.Unix(unix, 0).In(t.plan.Calendar.Zone).Format(time.DateTime) }
	period := "from " + at(max(d.Export.First, other.Export.First)) + " to " + at(min(d.Export.Last, other.Export.Last))
	if isUnknown {
		return fmt.Errorf("it may be a part of the chat that is counted as %s, which has the same people and covers its time, %s: "+
			"leave it out, or give --add if it is another chat", other.Name(), period)
	}
	remedy := "give --replace to count this one in its place"
	if isAtHand {
		remedy = "leave one of them out"
	}
	return fmt.Errorf("it is an export of the same chat as %s, and their messages %s would count twice: "+
		"export dates that do not overlap, or %s. If they share no message, give --add", other.Name(), period, remedy)
}
