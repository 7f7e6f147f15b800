package codec

import (
	"tally/internal/ledger"
	"tally/internal/run"
)

func (c *coder) id(v *ledger.ID) { unsigned(c, v) }

func (c *coder) receipt(r *ledger.Receipt) {
	signed(c, &r.Counted, &r.Skipped, &r.Rejected, &r.Dated, &r.NotUTF8)
}

func (c *coder) span(r *ledger.Range) {
	signed(c, &r.Start, &r.End, &r.Lines, &r.Context)
	unsigned(c, &r.CRC)
	list(c, &r.Rejects, func(c *coder, r *ledger.Reject) {
		signed(c, &r.Line)
		c.text(&r.Reason)
	})
	c.require(0 <= r.Start && r.Start <= r.End)
}

func (c *coder) ranges(ranges *ledger.Ranges) {
	list(c, ranges, (*coder).span)
	end := int64(-1)
	for _, r := range *ranges {
		c.require(end < r.Start && r.Start < r.End)
		end = r.End
	}
}

func (c *coder) description(d *ledger.Description) {
	c.id(&d.ID)
	unsigned(c, &d.Kind)
	list(c, &d.Names, (*coder).text)
	c.text(&d.Reading)
	list(c, &d.Notes, (*coder).text)
	c.text(&d.Head.Start)
	unsigned(c, &d.Head.Sum)
	unsigned(c, &d.Stamp.Device)
	unsigned(c, &d.Stamp.Inode)
	signed(c, &d.Stamp.Size, &d.Stamp.Modified, &d.Stamp.Changed, &d.Born)
	c.flag(&d.Vouches)
	c.flag(&d.Gone)
	c.span(&d.Copy)
	c.flag(&d.Open)
	signed(c, &d.Length)
}

func (c *coder) source(s *ledger.Source) {
	c.description(&s.Description)
	c.ranges(&s.Counted)
	c.receipt(&s.Receipt)
	c.span(&s.Tail)
	c.receipt(&s.TailReceipt)
}

func (c *coder) section(s *ledger.Section) {
	c.id(&s.Job)
	c.id(&s.Source)
	c.ranges(&s.Ranges)
	c.receipt(&s.Receipt)
	c.flag(&s.IsTail)
	c.text(&s.PushKey)
}

func (c *coder) record(r *run.Record) {
	c.bytes(&r.Key)
	signed(c, &r.Count)
	c.bytes(&r.State)
}

// A Position is a place in the log.
type Position struct {
	Stream   ledger.ID
	Sequence uint64
}

func (c *coder) position(p *Position) {
	c.id(&p.Stream)
	unsigned(c, &p.Sequence)
}

// A Job is a job's entry in the ledger.
type Job struct {
	ID         ledger.ID
	Name       string
	Definition string // a job.Definition as JSON
	// Version rises whenever a source is added, forgotten or replayed again, so
	// that partitions on either side of a whole replay are never put together.
	Version uint64
	// Horizon is the first bucket that has not expired.
	Horizon int64
}

func (c *coder) job(j *Job) {
	c.id(&j.ID)
	c.text(&j.Name)
	c.text(&j.Definition)
	unsigned(c, &j.Version)
	signed(c, &j.Horizon)
}
