package v1

import "tally/internal/ledger"

// A description is what version 1 stored of a source.
type description struct {
	ID      ledger.ID
	Kind    uint8    // 0 file, 1 pipe, 2 named pipe, 3 pushes
	Names   []string // the first, some later ones, and the present one last
	Reading string
	Notes   []string

	HeadStart string // the first 64 bytes
	HeadSum   uint64 // the XXH3-64 of the first 4 KiB with bit 0 set, or 0 if the source was shorter

	Device, Inode                 uint64
	Size, Modified, Changed, Born int64

	Vouches bool         // a file with that inode, size and times has exactly Length bytes
	Gone    bool         // the name now holds other content
	Copy    ledger.Range // a rotated copy that is shorter than what was counted
	Open    bool
	Length  int64
}

// upgradeDescription returns a source's description as today's ledger has it.
func upgradeDescription(old description) ledger.Description {
	return ledger.Description{
		ID: old.ID, Kind: ledger.Kind(old.Kind), Names: old.Names, Reading: upgradeReading(old.Reading), Notes: old.Notes,
		Head:            ledger.Head{Start: old.HeadStart, Sum: old.HeadSum},
		Stamp:           ledger.Stamp{Device: old.Device, Inode: old.Inode, Size: old.Size, Modified: old.Modified, Changed: old.Changed},
		HasTrustedStamp: old.Vouches, Born: old.Born, Gone: old.Gone, Copy: old.Copy, Open: old.Open, Length: old.Length,
	}
}
