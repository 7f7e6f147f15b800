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
func (v *survey) settleExport(t *target, d *draft) error {
	group, name := chatexport.Identify(d.Input.Name, d.Start(), d.reading.Dialect.Style)
	isLivePipe := d.IsPiped() && v.Follow // any other is kept whole if it is an export
	if group == "" || isLivePipe || d.found.Copy.End > 0 {
		return nil
	}
	if err := d.Measure(); err != nil {
		return err
	}
	reader, err := overlap.NewReader(t.plan, d.reading.Dialect)
	if err != nil {
		return err
	}
	export := ledger.Export{
		ID: cmp.Or(d.Export.ID, d.ID), Group: group, Name: cmp.Or(d.Export.Name, name),
		Length: d.Input.Length(), Skipped: d.Export.Skipped, ReliesOn: d.Export.ReliesOn,
	}
	text, err := textToDescribe(d)
	if err != nil {
		return err
	}
	defer text.Close()
	from, err := reader.Describe(text, &export)
	if err != nil || len(export.Marks) == 0 {
		return err
	}
	d.Export = export
	d.isNewExport = true
	if export.Skipped > 0 { // the offset is found anew, since a job with other fields has other rows
		d.reading.From = from
		d.Reading = d.reading.String()
	}
	return nil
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
	versions overlap.Versions
	isAtHand bool // it is among the run's inputs
	hasGrown bool // past its marks, under a follower
}

// settleOverlaps makes sure that no export counts messages that another export of its chat has counted.
func (v *survey) settleOverlaps(c *catalog, drafts []*draft) {
	exports := slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return !d.counts() || !d.isNewExport || d.former != nil })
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
		versions := overlap.VersionsOf(&d.Export, c.target.plan.Calendar.Zone)
		counted[group] = append(counted[group], countedExport{Description: &d.Description, versions: versions, isAtHand: true})
	}
	refuseLostMessages(c, drafts)
}

// countedExports returns by their groups the job's sources that some exports may overlap.
func countedExports(c *catalog, drafts, exports []*draft) map[string][]countedExport {
	if len(exports) == 0 {
		return nil
	}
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
			versions := overlap.VersionsOf(&s.Export, c.target.plan.Calendar.Zone)
			counted[s.Export.Group] = append(counted[s.Export.Group], countedExport{&s.Description, versions, isAtHand[s.ID], s.End() > s.Export.Length})
		}
	}
	return counted
}

// settleOverlap decides what to do about the messages that an export shares with counted ones. The export
// skips them, or replaces the others under --replace, or counts them again under --add, or is refused.
func (v *survey) settleOverlap(t *target, d *draft, counted []countedExport) error {
	finding, same, err := compareExport(t, d, counted)
	if err != nil || finding.Outcome == overlap.SharesNone {
		return err
	}
	isAtHand := slices.ContainsFunc(same, func(other countedExport) bool { return other.isAtHand })
	hasGrown := slices.ContainsFunc(same, func(other countedExport) bool { return other.hasGrown })
	isInDoubt := finding.Outcome == overlap.MayShareAll || finding.Outcome == overlap.MayShareStart
	canSkip := !hasGrown && d.Source == nil && d.reading.From == 0
	switch {
	case v.Replace && !v.isLive && !isAtHand && !isInDoubt:
		for _, other := range same {
			d.overlapped = append(d.overlapped, other.ID)
		}
	case canSkip && finding.Outcome == overlap.SharesAll:
		d.ID = 0
		d.notes = []string{"all its messages are counted already, with " + same[0].Name()}
	case canSkip && finding.Outcome == overlap.SharesStart:
		d.Export.Skipped = finding.Shared
		for _, other := range same {
			d.Export.ReliesOn = append(d.Export.ReliesOn, other.Export.ID)
		}
		d.notes = append(d.notes, "only its new messages count, since the first ones are counted with "+same[0].Name())
		return v.settleExport(t, d)
	case !v.Add:
		return overlapError(t, finding, same[0].Name(), isAtHand)
	}
	return nil
}

// compareExport returns the counted exports that one overlaps.
func compareExport(t *target, d *draft, counted []countedExport) (finding overlap.Finding, same []countedExport, _ error) {
	own := overlap.VersionsOf(&d.Export, t.plan.Calendar.Zone)
	var candidates []countedExport
	var others []overlap.Versions
	for _, other := range counted {
		isSettled := d.Source != nil && (d.Source.ID == other.ID || overlap.PeriodsOverlap(&d.Source.Export, &other.Export)) // by an earlier run
		if !isSettled && own.MayOverlap(other.versions) {
			candidates = append(candidates, other)
			others = append(others, other.versions)
		}
	}
	if len(candidates) == 0 {
		return finding, nil, nil
	}
	reader, err := overlap.NewReader(t.plan, d.reading.Dialect)
	if err != nil {
		return finding, nil, err
	}
	finding, err = reader.Compare(func() (io.ReadCloser, error) { return d.Text(nil) }, own, others)
	for _, position := range finding.Others {
		same = append(same, candidates[position])
	}
	return finding, same, err
}

func overlapError(t *target, finding overlap.Finding, other string, isAtHand bool) error {
	at := func(unix int64) string { return time.Unix(unix, 0).In(t.plan.Calendar.Zone).Format(time.DateTime) }
	period := "from " + at(finding.From) + " to " + at(finding.To)
	switch finding.Outcome {
	case overlap.MayShareAll:
		return fmt.Errorf("it may be a part of the chat that is counted as %s, which has the same people and covers its time, %s: "+
			"leave it out, or give --add if it is another chat", other, period)
	case overlap.MayShareStart:
		return fmt.Errorf("it starts at %s, where %s ends, and both have a short text there that may be one message or two: "+
			"give --add if they share no message, or else delete the shared ones from its start", at(finding.From), other)
	}
	remedy := "give --replace to count this one in its place"
	if isAtHand {
		remedy = "leave one of them out"
	}
	return fmt.Errorf("it is an export of the same chat as %s, and their messages %s would count twice: "+
		"export dates that do not overlap, or %s. If they share no message, give --add", other, period, remedy)
}

// refuseLostMessages refuses the inputs that would replace an export on which another relies.
func refuseLostMessages(c *catalog, drafts []*draft) {
	for _, d := range drafts {
		replaced := d.overlapped
		if d.found.Replaces && d.found.Displaced.Export.Group != "" {
			c.lookUp([]string{ledger.ChatKey(d.found.Displaced.Export.Group)})
			replaced = append(replaced, d.found.Displaced.ID)
		}
		if d.err == nil && len(replaced) > 0 {
			d.err = checkNoMessagesLost(c.target.Name, c.sources, replaced)
		}
	}
}

// checkNoMessagesLost fails if some sources are to be taken out of a job, and one that stays has skipped messages which they count.
func checkNoMessagesLost(jobName string, sources []ledger.Source, leaving []ledger.ID) error {
	isLeaving := map[ledger.ID]bool{}
	for _, id := range leaving {
		isLeaving[id] = true
	}
	names := map[ledger.ID]string{} // of the exports that leave
	for i := range sources {
		if s := &sources[i]; isLeaving[s.ID] {
			names[s.Export.ID] = s.Name()
		}
	}
	for i := range sources {
		for _, id := range sources[i].Export.ReliesOn {
			if s := &sources[i]; names[id] != "" && !isLeaving[s.ID] {
				return fmt.Errorf("the first messages of %s are counted with %s, and would be lost with it: "+
					"take that later export out first, with `ingest forget --job %s %s`, and count it again afterwards", s.Name(), names[id], jobName, s.ID)
			}
		}
	}
	return nil
}
