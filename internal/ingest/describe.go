package ingest

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"tally/internal/chunk"
	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/logname"
	"tally/internal/source"
)

// A verdict is what a survey makes of one input for one job. Its description
// has no ID if there is nothing to count, and a new one if the source is new or
// has to be counted afresh.
type verdict struct {
	*source.Input
	ledger.Description
	found *identity.Verdict
	// Source is the one that the input holds, as the ledger has it, or nil.
	Source *ledger.Source
	// isContinued says that the source is known without a name, and so stays where it was last seen.
	isContinued bool
	alias       string // what --source calls it
	// former is the source as another generation has it, if a recount reads it again.
	former *formerSource
	// isNewExport says that its Export has just been described.
	isNewExport bool
	// overlapped holds the other exports of its chat that --replace takes out.
	overlapped []ledger.ID

	reading source.Reading
	cutter  *parse.Cutter
	notes   []string
	err     error
}

func newVerdict(found *identity.Verdict) *verdict {
	text := textOf(found.File)
	return &verdict{Input: text.in, found: found, Source: found.Source, err: text.err}
}

func (d *verdict) counts() bool { return d.err == nil && d.ID != 0 }
func (d *verdict) isNew() bool  { return d.Source == nil || d.Source.ID != d.ID }

// renew makes the description that of a new source, in the old one's place.
func (d *verdict) renew() {
	d.ID, d.Head, d.Description.Length, d.Description.Vouches = ledger.NewID(), d.found.Head, 0, false
}

// isRotated reports whether an input, once called firstName, is a log that its writer has left.
func isRotated(in *source.Input, firstName string) bool {
	name := logname.Parse(in.Name)
	return in.IsDetached || in.IsCompressed || !in.IsPiped() && (name.HasSuffix() || name.IsMarked() && name.Live == firstName)
}

func (v *survey) describe(t *target, d *verdict) {
	switch outcome := d.found.Outcome; {
	case d.err != nil || outcome == identity.Waits && v.Follow: // it says so if the file still waits at the end
	case outcome == identity.IsRefused:
		d.err = errors.New(d.found.Reason)
	case outcome == identity.IsCopy || outcome == identity.Waits:
		d.notes = []string{d.found.Reason}
	case d.Source != nil && t.recalled.isForgotten(d.Source.ID):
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
		if d.err = v.settleReading(t, d); d.err == nil {
			d.cutter, d.err = format.NewCutter(t.plan, d.reading.Dialect)
		}
		// A replay takes a new source out again if it finds it damaged. Any other must prove whole before it gains anything.
		if d.err == nil && !isUnchanged && d.IsAllOrNothing() && (v.Follow || d.Source != nil && d.Source.Length > 0) {
			d.err = d.Measure()
		}
		if d.err == nil && (!isUnchanged || d.isNew()) {
			v.settleExtent(d)
			d.err = settleExport(t, d)
		}
	}
}

// settlePlace records where the source is now.
func (v *survey) settlePlace(d *verdict) {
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
func (v *survey) settleExtent(d *verdict) {
	in, entry := d.Input, &d.Description
	entry.Vouches = false
	switch {
	case in.IsPiped():
		d.Open = !v.Follow
	case d.found.Copy.End > 0:
		d.Open = false
	case v.Follow && (d.isContinued || !isRotated(in, d.Names[0])): // its end is not where counting will end
		d.Open = !v.isLive
		if v.isLive && !d.isNew() && identity.IsTelling(d.Source) {
			d.keepStamp()
		}
	case in.Length() < 0:
		d.Open = true
	default:
		d.Open, entry.Length, entry.Vouches = false, in.Length(), in.Vouches
	}
}

// keepStamp takes back a new stamp that is all the news: a live file's is not worth a commit for each line.
func (d *verdict) keepStamp() {
	same := d.Description
	same.Stamp = d.Source.Stamp
	if same.Stamp.SameInode(d.Description.Stamp) && reflect.DeepEqual(&same, &d.Source.Description) {
		d.Description = same
	}
}

// addAlias lets later runs find the source by a name that --source gave it. The first and the present name keep their places.
func (d *verdict) addAlias(alias string) {
	if len(named([]ledger.Source{{Description: d.Description}}, alias)) > 0 || d.Source != nil && d.Source.ID.String() == alias {
		return
	}
	d.Names = append(slices.Clone(d.Names[:max(1, len(d.Names)-1)]), alias, d.Names[len(d.Names)-1])
}

// CloseSources ends the replay of the sources that were opened without a length, and takes out those that proved damaged.
func (s *Session) CloseSources(ctx context.Context, tasks []*Task) error {
	updates := map[*target]*codec.Update{}
	for _, task := range tasks {
		for _, l := range task.lanes {
			if task.isDamaged() && l.source.Length == 0 && !l.isForgotten {
				updates[l.target] = cmp.Or(updates[l.target], &codec.Update{})
				updates[l.target].Forget = append(updates[l.target].Forget, l.source.ID)
				l.target.report.add(&l.source, &ledger.Source{Description: l.source.Description})
				continue
			}
			// A follower that meets rotation finds the rest under another name, or there is none.
			if !l.source.Open || l.isForgotten || task.isCutShort || task.Err != nil && (!s.Follow || !IsOutdated(task.Err)) {
				continue
			}
			d := l.source.Description
			if d.Open = false; task.Err == nil && l.feed.Ending == chunk.CountRest {
				d.Length, d.Vouches = task.length, task.Input.Vouches && d.Stamp == task.Input.Stamp
			}
			updates[l.target] = cmp.Or(updates[l.target], &codec.Update{})
			updates[l.target].Describe, l.source.Description = append(updates[l.target].Describe, d), d
		}
	}
	for t, update := range updates {
		if err := t.commit(ctx, s.bus, *update); err != nil {
			return err
		}
	}
	return nil
}

// isDamaged reports whether a text that counts whole or not at all could not be read to its end.
func (t *Task) isDamaged() bool {
	return t.Err != nil && !IsOutdated(t.Err) && t.Input.IsAllOrNothing()
}
