package v1

import (
	"tally/internal/codec"
	"tally/internal/ledger"
)

// The fields of each literal here stand in the order of the stored members.

func (d *decoder) id() ledger.ID { return ledger.ID(d.unsigned()) }

func (d *decoder) receipt() ledger.Receipt {
	return ledger.Receipt{Counted: d.signed(), Skipped: d.signed(), Rejected: d.signed(), Dated: d.signed(), NotUTF8: d.signed()}
}

func (d *decoder) reject() ledger.Reject { return ledger.Reject{Line: d.signed(), Reason: d.text()} }

func (d *decoder) span() ledger.Range {
	r := ledger.Range{
		Start: d.signed(), End: d.signed(), Lines: d.signed(), Context: d.signed(),
		CRC: uint32(d.unsigned()), Rejects: list(d, (*decoder).reject),
	}
	d.require(0 <= r.Start && r.Start <= r.End)
	return r
}

func (d *decoder) ranges() ledger.Ranges {
	ranges := ledger.Ranges(list(d, (*decoder).span))
	d.require(ranges.IsValid())
	return ranges
}

func (d *decoder) description() ledger.Description {
	return upgradeDescription(description{
		ID: d.id(), Kind: uint8(d.unsigned()), Names: list(d, (*decoder).text), Reading: d.text(), Notes: list(d, (*decoder).text),
		HeadStart: d.text(), HeadSum: d.unsigned(),
		Device: d.unsigned(), Inode: d.unsigned(), Size: d.signed(), Modified: d.signed(), Changed: d.signed(), Born: d.signed(),
		Vouches: d.flag(), Gone: d.flag(), Copy: d.span(), Open: d.flag(), Length: d.signed(),
	})
}

func (d *decoder) source() ledger.Source {
	return ledger.Source{Description: d.description(), Counted: d.ranges(), Receipt: d.receipt(), Tail: d.span(), TailReceipt: d.receipt()}
}

// A storedJob is a job, and its definition as version 1 had it.
type storedJob struct {
	codec.Job
	definition string
}

func (d *decoder) job() storedJob {
	j := codec.Job{ID: d.id(), Name: d.text(), Definition: d.text(), Version: d.unsigned(), Horizon: d.signed()}
	stored := j.Definition
	j.Definition = upgradeDefinition(stored)
	return storedJob{j, stored}
}
