package ingest

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"

	"tally/internal/chunk"
	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/identity"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A verdict is what a survey makes of one input for one job. Its description
// has no ID if there is nothing to count, and a new one if the source is new or
// has to be counted afresh.
type verdict struct {
	*identity.Match
	ledger.Description
	reading source.Reading
	cutter  *format.Cutter
	notes   []string
}

// keptNames bounds a source's names, which daily rotation would add to for ever.
const keptNames = 8

func (v *survey) describe(t *target, match *identity.Match) *verdict {
	d := &verdict{Match: match}
	switch {
	case match.Err != nil:
	case match.Skip != "":
		d.notes = []string{match.Skip}
	case match.Source == nil && match.IsDetached && !match.IsPiped() && match.Length() == 0:
	case match.Source != nil && t.recalled.isForgotten(match.Source.ID):
		d.Description = match.Source.Description
		v.settleDescription(d)
	default:
		if d.Err = v.settleReading(t, d); d.Err == nil {
			d.cutter, d.Err = format.NewCutter(t.plan, d.reading.Dialect)
		}
		if d.Err == nil {
			v.settleDescription(d)
		}
	}
	return d
}

// settleDescription records where the source is now, and how much of it a replay has to count.
func (v *survey) settleDescription(d *verdict) {
	in, entry, isNew := d.Input, &d.Description, d.Source == nil || d.Source.ID != d.ID
	hasMoved := d.settleName(v.Source != "")
	if d.Match == v.named {
		d.addAlias(v.Source)
	}
	if d.Head = identity.HeadOf(in.Start()); !isNew && identity.IsUnchanged(in, d.Source) && d.Source.IsComplete() {
		return
	}
	// A live file's stamp is not worth a commit for each line.
	isStamped := !in.IsPiped() && (!v.isLive || isNew || hasMoved || in.IsCompressed || !in.Stamp.SameInode(entry.Stamp))
	if entry.Vouches = false; isStamped {
		entry.Stamp, entry.Born = in.Stamp, in.Born
	}
	switch {
	case in.IsPiped():
		d.Open = !v.Follow
	case v.Follow && (!isStamped || in.IsDetached || !identity.IsRotated(in, d.Names[0])): // its end is not where counting will end
		d.Open = !v.isLive
	case in.Length() < 0:
		d.Open = true
	default:
		d.Open, entry.Length, entry.Vouches = false, in.Length(), in.Vouches
	}
}

// settleName gives the source the input's name, and reports whether it had another.
func (d *verdict) settleName(isNamed bool) (hasMoved bool) {
	switch in := d.Input; {
	case in.IsPiped() && d.Source != nil:
	case in.IsPiped() && isNamed:
		d.Kind, d.Names = ledger.Named, []string{in.Name}
	case in.IsPiped():
		d.Kind, d.Names = ledger.Pipe, []string{in.Name}
	case d.Source == nil:
		d.Kind, d.Names, d.Gone = ledger.File, []string{in.Name}, in.IsDetached
	case in.IsDetached: // the survey of its name looks for where it went
	default:
		if d.Kind, d.Gone = ledger.File, false; d.Source.Name() == in.Name {
			return false
		}
		d.Names, d.notes = append(slices.Clone(d.Names), in.Name), append(d.notes, "the source that was "+d.Source.Name())
		if i := slices.IndexFunc(d.Names[1:], filepath.IsAbs); len(d.Names) > keptNames && i < len(d.Names)-2 {
			d.Names = slices.Delete(d.Names, i+1, i+2)
		}
		return true
	}
	return false
}

// addAlias lets later runs find the source by a name that --source gave it. The first and the present name keep their places.
func (d *verdict) addAlias(alias string) {
	if len(named([]ledger.Source{{Description: d.Description}}, alias)) > 0 || d.Source != nil && d.Source.ID.String() == alias {
		return
	}
	d.Names = append(slices.Clone(d.Names[:max(1, len(d.Names)-1)]), alias, d.Names[len(d.Names)-1])
}

// closeSources ends the replay of the sources that were opened without a length.
func (s *session) closeSources(ctx context.Context, tasks []*task) error {
	updates := map[*target]*codec.Update{}
	for _, task := range tasks {
		for _, l := range task.lanes {
			// A follower that meets rotation finds the rest under another name, or there is none.
			if !l.source.Open || l.isForgotten || task.isCutShort || task.err != nil && !s.isRoutine(task.err) {
				continue
			}
			d := l.source.Description
			if d.Open = false; task.err == nil && l.feed.Ending == chunk.CountRest {
				d.Length, d.Vouches = task.length, task.input.Vouches && d.Stamp == task.input.Stamp
			}
			updates[l.target] = cmp.Or(updates[l.target], &codec.Update{})
			updates[l.target].Describe, l.source.Description = append(updates[l.target].Describe, d), d
		}
	}
	for t, update := range updates {
		if _, _, err := t.commit(ctx, s.bus, *update, nil); err != nil {
			return err
		}
	}
	return nil
}
