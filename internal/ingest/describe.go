package ingest

import (
	"cmp"
	"errors"
	"reflect"
	"slices"

	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/logname"
	"tally/internal/source"
)

// A draft is one input's entry in one job's ledger, while a survey works it out.
//
// The ID of its Description says what will happen. It is 0 if there is nothing to count, that of Source
// if the input continues that source, and newID if the input is new or has to be counted afresh.
type draft struct {
	*source.Input
	ledger.Description
	found *identity.Verdict
	// Source is the one that the input holds, as the ledger has it, or nil.
	Source *ledger.Source
	// isContinued says that the source is known from an earlier task and not by its path, so its stored names stay.
	isContinued bool
	alias       string // what --source calls it
	// former is the source as another generation has it, if a recount reads it again.
	former *formerSource
	// newID is the one that its source gets if that is new.
	newID ledger.ID
	// settlesDoubts says that its source is counted afresh because of its doubts.
	settlesDoubts bool
	// isNewExport says that its Export has just been described.
	isNewExport bool
	// overlapped holds the other exports of its chat that --replace takes out.
	overlapped []ledger.ID

	reading source.Reading
	dialect *dialect // of the reading
	notes   []string
	err     error
}

func newDraft(found *identity.Verdict) *draft {
	text := textOf(found.File)
	return &draft{Input: text.in, found: found, Source: found.Source, err: text.err}
}

func (d *draft) counts() bool { return d.err == nil && d.ID != 0 }
func (d *draft) isNew() bool  { return d.Source == nil || d.Source.ID != d.ID }

// renew makes the draft a new source, which replaces the old one if there is any.
func (d *draft) renew() {
	d.ID = d.newID
	d.Head = d.found.Head
	d.Description.Length = 0
	d.Description.HasTrustedStamp = false
}

// isRotated reports whether a log has been rotated, so that its writer has moved on. FirstName is what the log was first called.
func isRotated(in *source.Input, firstName string) bool {
	name := logname.Parse(in.Name)
	return in.IsDetached || in.IsCompressed || !in.IsPiped() && (name.HasSuffix() || name.IsMarked() && name.Live == firstName)
}

// describeAll completes each draft, and then compares them: for exports that share messages, for equal files, and for different currencies.
func (v *survey) describeAll(c *catalog, drafts []*draft) error {
	t := c.target
	for i, id := range ledger.NewIDs(len(drafts)) {
		drafts[i].newID = id
	}
	if err := v.describeEach(c, drafts); err != nil {
		return err
	}
	v.retryUnseen(t, drafts)
	for _, d := range drafts {
		if errors.Is(d.err, source.ErrChanged) {
			return &source.Failure{Name: d.Input.Name, Err: d.err}
		}
	}
	v.settleOverlaps(c, drafts)
	noteTwins(drafts)
	return cmp.Or(c.err, refuseOtherUnits(c, drafts))
}

// noteTwins points out the new sources that start alike, as a file and its archive or a second download do.
func noteTwins(drafts []*draft) {
	firstWith := map[uint64]*draft{}
	for _, d := range drafts {
		if !d.counts() || d.Source != nil || d.former != nil || d.Head.Sum == 0 || d.IsChat() {
			continue
		}
		if first := firstWith[d.Head.Sum]; first != nil {
			d.notes = append(d.notes, "it starts with the same 4 KiB as "+first.Input.Name+", and both count (if it is a copy, `ingest forget` takes it out)")
		} else {
			firstWith[d.Head.Sum] = d
		}
	}
}

// describe fills in a draft from identity's verdict and the input's text.
func (v *survey) describe(t *target, d *draft) {
	switch outcome := d.found.Outcome; {
	case d.err != nil || outcome == identity.Waits && v.Follow: // it says so if the file still waits at the end
	case outcome == identity.IsRefused:
		d.err = errors.New(d.found.Reason)
	case outcome == identity.IsCopy || outcome == identity.Waits:
		d.notes = []string{d.found.Reason}
	case d.Source != nil && t.seen.isForgotten(d.Source.ID):
		d.Description = d.Source.Description
		v.settlePlace(d)
	default:
		if d.Source != nil {
			d.Description = d.Source.Description
		} else if d.former != nil {
			d.Description, d.reading = d.former.Description, d.former.reading
		}
		isUnchanged := d.Source != nil && d.found.IsUnchanged(d.Source) && d.Source.IsComplete()
		if isUnchanged {
			d.SetLength(d.Source.Length)
		} else if d.found.Copy.End > 0 {
			d.SetLength(d.found.Copy.End)
		}
		v.settlePlace(d)
		d.err = v.settleReading(t, d)
		if d.err == nil && d.dialect == nil {
			d.dialect, d.err = v.dialectOf(t, d.reading.Dialect)
		}
		// A replay forgets a new source that turns out damaged. Any other source is checked to its end before more of it counts.
		if d.err == nil && !isUnchanged && d.IsAllOrNothing() && (v.Follow || d.Source != nil && d.Source.Length > 0) {
			d.err = d.Measure()
		}
		if d.err == nil && (!isUnchanged || d.isNew()) {
			v.settleExtent(d)
			d.err = v.settleExport(t, d)
		}
	}
}

// settlePlace records where the source is now.
func (v *survey) settlePlace(d *draft) {
	if d.isContinued {
		if !d.Head.Extends(d.found.Head) {
			d.Head = d.found.Head
		}
		return
	}
	d.found.Record(&d.Description, v.host)
	if d.IsPiped() && v.Source == "" {
		d.Kind = ledger.Pipe
	}
	if d.Source != nil && d.Source.Name() != d.Description.Name() {
		note := "the source that was " + d.Source.Name()
		if d.Archive() != "" || d.IsChat() { // there may be thousands, which one note serves
			note = "the source that was counted under another path"
		}
		d.notes = append(d.notes, note)
	}
	if d.alias != "" {
		d.addAlias(d.alias)
	}
}

// settleExtent records how much of the source a replay has to count.
func (v *survey) settleExtent(d *draft) {
	in, entry := d.Input, &d.Description
	entry.HasTrustedStamp = false
	entry.PlainLines = in.PlainLines()
	switch {
	case in.IsPiped():
		d.Open = !v.Follow
	case d.found.Copy.End > 0:
		d.Open = false
	case v.Follow && (d.isContinued || !isRotated(in, d.Names[0])): // its end is not where counting will end
		d.Open = !v.isLive
		if v.isLive && !d.isNew() && identity.IsDistinctive(d.Source) {
			d.keepStamp()
		}
	case in.Length() < 0:
		d.Open = true
	default:
		d.Open = false
		entry.Length = in.Length()
		entry.HasTrustedStamp = in.HasTrustedStamp
	}
}

// keepStamp keeps the stored stamp if nothing else in the description has changed.
// A live file gets a new stamp with every line, which is not worth a commit.
func (d *draft) keepStamp() {
	same := d.Description
	same.Stamp = d.Source.Stamp
	if same.Stamp.SameInode(d.Description.Stamp) && reflect.DeepEqual(&same, &d.Source.Description) {
		d.Description = same
	}
}

// addAlias lets later runs find the source by a name that --source gave it. The first and the present name keep their places.
func (d *draft) addAlias(alias string) {
	if len(named([]ledger.Source{{Description: d.Description}}, alias)) > 0 || d.Source != nil && d.Source.ID.String() == alias {
		return
	}
	d.Names = append(slices.Clone(d.Names[:max(1, len(d.Names)-1)]), alias, d.Names[len(d.Names)-1])
}
