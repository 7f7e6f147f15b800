package v1

import (
	"tally/internal/codec"
	"tally/internal/ledger"
)

// Go evaluates a literal's fields in the order in which they are written. In this package that is the order of the stored members.

func (d *decoder) id() ledger.ID { return ledger.ID(d.Unsigned()) }

func (d *decoder) receipt() ledger.Receipt {
	return ledger.Receipt{Counted: d.Signed(), Skipped: d.Signed(), Rejected: d.Signed(), Dated: d.Signed(), NotUTF8: d.Signed()}
}

func (d *decoder) reject() ledger.Reject { return ledger.Reject{Line: d.Signed(), Reason: d.text()} }

func (d *decoder) byteRange() ledger.Range {
	r := ledger.Range{
		Start: d.Signed(), End: d.Signed(), Lines: d.Signed(), Context: d.Signed(),
		CRC: uint32(d.Unsigned()), Rejects: list(d, (*decoder).reject),
	}
	d.Require(0 <= r.Start && r.Start <= r.End)
	return r
}

func (d *decoder) ranges() ledger.Ranges {
	ranges := ledger.Ranges(list(d, (*decoder).byteRange))
	d.Require(ranges.IsValid())
	return ranges
}

// description leaves empty what version 1 did not store, such as the host. Its kinds had today's numbers.
func (d *decoder) description() ledger.Description {
	return ledger.Description{
		ID: d.id(), Kind: ledger.Kind(d.Unsigned()), Names: list(d, (*decoder).text),
		Reading: upgradeReading(d.text()), Notes: list(d, (*decoder).text),
		Head:  ledger.Head{Start: d.text(), Sum: d.Unsigned()},
		Stamp: ledger.Stamp{Device: d.Unsigned(), Inode: d.Unsigned(), Size: d.Signed(), Modified: d.Signed(), Changed: d.Signed()},
		Born:  d.Signed(), HasTrustedStamp: d.flag(), Gone: d.flag(), Copy: d.byteRange(), Open: d.flag(), Length: d.Signed(),
	}
}

func (d *decoder) source() ledger.Source {
	return ledger.Source{Description: d.description(), Counted: d.ranges(), Receipt: d.receipt(), Tail: d.byteRange(), TailReceipt: d.receipt()}
}

// A storedJob is a job, and its definition as version 1 had it.
type storedJob struct {
	codec.Job
	definition string
}

func (d *decoder) job() storedJob {
	j := codec.Job{ID: d.id(), Name: d.text(), Definition: d.text(), Version: d.Unsigned(), Horizon: d.Signed()}
	stored := j.Definition
	j.Definition = upgradeDefinition(stored)
	return storedJob{j, stored}
}
