package ingest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	"tally/internal/codec"
	"tally/internal/identity"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/parallel"
	"tally/internal/source"
)

// A Mirror is the new side of a recount. It counts a job's files again into a staged generation, which no query
// sees yet. Others may feed the job meanwhile, so Update is called again until the mirror has caught up.
//
// Its sources keep the names, stamps and hosts that the job has for them, wherever their files were found.
// So the next run to meet a log sees the same rotations as it would have without a recount.
type Mirror struct {
	*Session
	target *target
	copies map[ledger.ID]*mirrored // by the ID in the job that is mirrored
	// Search holds more files in which to look for the sources.
	Search []source.File
}

// A formerSource is a source of the generation that is being replaced. Its reading has only the parts that do not depend on the definition.
type formerSource struct {
	*ledger.Source
	reading source.Reading
}

// A mirrored source is one that the staged generation has.
type mirrored struct {
	task *Task
	// covered is how much of the former source's text was in the file when that was found.
	covered int64
	// isSameText is false for a container that the two definitions decode differently.
	isSameText bool
	// hasSameOffsets is also true for a container that is decoded again, to a text with the same start.
	hasSameOffsets bool
	firstLength    int64 // of the text, when it was found
	// shortfall is the loss of a source that was found only as a shorter copy.
	shortfall string
}

func (c *mirrored) lane() *lane { return c.task.lanes[0] }

// covers reports whether all that a former source has counted, or is about to, has been read again.
func (c *mirrored) covers(former *ledger.Source) bool {
	covered := c.covered
	if c.isSameText {
		covered = max(covered, c.lane().source.End())
	}
	return c.task.Err == nil && extentOf(former) <= covered
}

func extentOf(s *ledger.Source) int64 { return max(s.End(), s.Length) }

// wasFollowed reports whether a source was last read by a follower, which takes whole lines and records no length.
func wasFollowed(s *ledger.Source) bool { return !s.Open && s.Length < max(s.End(), 1) }

// A Loss is a source that cannot be read again, or not all of it.
type Loss struct {
	Source *ledger.Source
	Reason string
}

// NewMirror makes a staged generation the session's job.
func (s *Session) NewMirror(staged codec.Job, plan *job.Plan) *Mirror {
	t := &target{given: job.Definition{Name: staged.Name}, Job: staged, plan: plan, isNew: true, isFed: true, report: &JobReport{Name: staged.Name}}
	s.addTarget(t)
	return &Mirror{Session: s, target: t, copies: map[ledger.ID]*mirrored{}}
}

// IsTransient reports whether a failure of Update means only that it has to be tried again.
func IsTransient(err error) bool { return IsOutdated(err) || errors.Is(err, errOvertaken) }

// Update makes the mirror count all that the job has, given the job's whole ledger. Before it adds any source, it calls accept
// with the sources that cannot be read again, even if there are none. It fails if accept does, or if the new definition refuses a file.
func (m *Mirror) Update(ctx context.Context, stored *codec.Answer, accept func([]Loss) error) error {
	if err := m.target.load(ctx, m.bus); err != nil {
		return err
	}
	formers := byID(stored.Sources)
	for id, c := range m.copies {
		if former := formers[id]; former != nil {
			c.task.isLast = !wasFollowed(former)
		}
	}
	m.takeArrivals(stored)
	// A text that was too short to settle its dialect is described anew, and not continued.
	if err := m.extend(ctx, func(t *Task) bool { return !t.IsProvisional() }); err != nil {
		return err
	}
	if err := m.revise(ctx, formers); err != nil {
		return err
	}
	var wanted []*ledger.Source
	var earlier []Loss
	for i := range stored.Sources {
		s := &stored.Sources[i]
		if c := m.copies[s.ID]; c == nil && s.Kind == ledger.File {
			wanted = append(wanted, s)
		} else if c != nil && c.shortfall != "" {
			earlier = append(earlier, Loss{s, c.shortfall})
		}
	}
	if len(wanted) == 0 {
		return accept(earlier)
	}
	return m.add(ctx, stored, wanted, func(losses []Loss) error { return accept(append(earlier, losses...)) })
}

// Extend counts what has been appended to the files since the last update.
func (m *Mirror) Extend(ctx context.Context) error {
	err := m.extend(ctx, func(*Task) bool { return true })
	if err == nil || errors.Is(err, ErrDropped) || errors.Is(err, errRecounted) { // by a later command
		return nil
	}
	return fmt.Errorf("job %s has changed, and the lines that came last are left to its next run: %w", m.target.Name, err)
}

func (m *Mirror) extend(ctx context.Context, mayGrow func(*Task) bool) error {
	var tasks []*Task
	for _, c := range m.copies {
		t := c.task
		if t.Err != nil || !t.MayGrow() || !mayGrow(t) {
			continue
		}
		later, err := t.Input.Again()
		if err != nil { // it has moved, and is looked for if the job has more of it
			continue
		}
		if later.Stamp.Size != t.Input.Stamp.Size {
			t.Input = later
			t.length = lengthOrEndless(later)
		}
		tasks = append(tasks, t)
	}
	return m.Deliver(ctx, tasks)
}

// revise forgets each copy whose source the job has lost, or has counted further than the copy reaches. Update adds
// the latter again. The other copies take on their sources' present names.
func (m *Mirror) revise(ctx context.Context, formers map[ledger.ID]*ledger.Source) error {
	var update codec.Update
	for id, c := range m.copies {
		own := &c.lane().source
		if formers[id] == nil || !c.covers(formers[id]) {
			update.Forget = append(update.Forget, own.ID)
			delete(m.copies, id)
			continue
		}
		moved := formers[id].Description
		moved.ID = own.ID
		moved.Head = own.Head
		moved.Copy = own.Copy
		moved.Open = own.Open
		moved.Length = own.Length
		moved.Reading = own.Reading
		moved.Notes = own.Notes
		moved.HasUnits = own.HasUnits
		moved.Export = own.Export
		moved.HasTrustedStamp = own.HasTrustedStamp && own.Stamp == moved.Stamp
		if !reflect.DeepEqual(&moved, &own.Description) {
			own.Description = moved
			update.Describe = append(update.Describe, moved)
		}
	}
	if len(update.Forget)+len(update.Describe) == 0 {
		return nil
	}
	return m.target.commit(ctx, m.bus, update)
}

// add finds some sources, registers them and counts them.
func (m *Mirror) add(ctx context.Context, stored *codec.Answer, wanted []*ledger.Source, accept func([]Loss) error) error {
	m.look = source.NewLook(m.look)
	v := &survey{Session: m.Session, now: time.Now(), byInput: map[*source.Input]*Task{}}
	found, err := v.locate(ctx, stored, wanted, m.Search)
	if err != nil {
		return err
	}
	var drafts []*draft
	var losses []Loss
	for _, former := range wanted {
		if reason := m.whyLost(former, found); reason != "" {
			losses = append(losses, Loss{former, reason})
		}
		if found.holders[former.ID] != nil || former.IsBlank() {
			drafts = append(drafts, &draft{former: &formerSource{Source: former}, isContinued: true})
		}
	}
	if err := accept(losses); err != nil {
		return err
	}
	parallel.For(len(drafts), func(i int) { m.open(v, drafts[i], found.holders[drafts[i].former.ID]) })
	c := newCatalog(ctx, m.bus, m.target)
	if err := v.describeAll(c, drafts); err != nil {
		return err
	}
	for _, d := range drafts {
		if d.err != nil {
			return &source.Failure{Name: d.Input.Name, Err: d.err}
		}
		d.Open = true
		d.Description.Length = 0
		d.Description.HasTrustedStamp = false
		d.Copy = ledger.Range{}
		if m.target.Origin != 0 { // followers know a source by its ID
			d.ID = d.former.ID
		}
	}
	if err := v.register(ctx, c, drafts); err != nil {
		return err
	}
	for _, d := range drafts {
		task, holder := v.byInput[d.Input], found.holders[d.former.ID]
		task.isLast = !wasFollowed(d.former.Source)
		m.copies[d.former.ID] = &mirrored{
			task: task, covered: extentOf(d.former.Source), shortfall: m.whyLost(d.former.Source, found),
			isSameText:     holder != nil && textOf(holder.File).in == d.Input,
			hasSameOffsets: holder != nil && d.Input.LedgerHead().Agrees(d.former.Head), firstLength: d.Input.Length(),
		}
	}
	m.takeArrivals(stored)
	return m.count(ctx, v.Tasks)
}

// whyLost says why a source cannot be read again as it was counted. It returns "" if it can, or has no record to lose.
func (m *Mirror) whyLost(former *ledger.Source, found *located) string {
	switch holder := found.holders[former.ID]; {
	case former.Total().Read() == 0 || holder != nil && holder.Copy.End == 0:
		return ""
	case holder != nil:
		return fmt.Sprintf("its copy %s lacks the last %d bytes", holder.Name, former.End()-holder.Copy.End)
	case found.unreadable[former.Name()] != nil:
		return found.unreadable[former.Name()].Error()
	case former.Host != m.host && former.Host != "":
		return "it is on the host " + former.Host
	}
	return "no file there or beside it has its lines"
}

// open sets a draft's input: the file that holds its former source, decoded for the new definition. An empty source needs no file.
func (m *Mirror) open(v *survey, d *draft, holder *identity.Verdict) {
	stored, damage := source.ParseReading(d.former.Reading)
	d.former.reading = source.Reading{Options: m.ReadAs.Over(stored.Options), From: stored.From, HasHadDoubts: stored.HasHadDoubts}
	if holder == nil {
		d.Input, _ = source.Piped(d.former.Name(), strings.NewReader(""), 0) // it cannot fail
	} else {
		d.Input = textOf(holder.File).in
		use := source.Use{Plan: m.target.plan, Options: d.former.reading.Options, IsLive: wasFollowed(d.former.Source), Part: d.Sheet()}
		decoded, err := m.look.DecodeAgain(d.Input, use)
		d.Input = cmp.Or(decoded, d.Input)
		d.err = err
	}
	d.found = &identity.Verdict{File: v.fileOf(d.Input)}
	d.err = cmp.Or(damage, d.err)
}

func (m *Mirror) count(ctx context.Context, tasks []*Task) error {
	if err := m.Count(ctx, tasks); err != nil {
		return err
	}
	for _, t := range tasks {
		if t.Err != nil {
			return &source.Failure{Name: t.Input.Name, Err: t.Err}
		}
	}
	return nil
}
