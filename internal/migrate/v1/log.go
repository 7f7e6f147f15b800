package v1

import (
	"tally/internal/codec"
	"tally/internal/ledger"
)

// Piece reads one message of the log. Its data stays as it is, for Entry.
func Piece(data []byte) (*codec.Piece, error) {
	return decode(data, 'L', func(d *decoder) *codec.Piece {
		number := func(d *decoder) int { return int(d.Signed()) }
		piece := &codec.Piece{Commit: d.id(), Sizes: list(d, number), Messages: number(d), Data: d.Bytes(), CRC: uint32(d.Unsigned())}
		d.Require(piece.CRC == ledger.Checksum(piece.Data))
		return piece
	})
}

func (d *decoder) update() codec.Update {
	return codec.Update{
		Job: d.id(), Version: d.Unsigned(), Forget: list(d, (*decoder).id),
		Add: list(d, (*decoder).description), Describe: list(d, (*decoder).description), Expire: d.flag(), Horizon: d.Signed(),
	}
}

func (d *decoder) section() ledger.Section {
	return ledger.Section{Job: d.id(), Source: d.id(), Ranges: d.ranges(), Receipt: d.receipt(), IsTail: d.flag(), PushKey: d.text()}
}

func (d *decoder) commit() *codec.Commit {
	return &codec.Commit{
		Drop: list(d, (*decoder).id), Define: list(d, func(d *decoder) codec.Job { return d.job().Job }),
		Updates: list(d, (*decoder).update), Sections: list(d, (*decoder).section), Clock: d.Signed(),
	}
}

// part returns each section's run, as its pages.
func (d *decoder) part() [][][]byte {
	return list(d, func(d *decoder) [][]byte { return list(d, (*decoder).Bytes) })
}

// Entry upgrades an entry of the log in place, if it is of version 1. DefinitionOf returns
// a job's definition as it is stored today, or an empty one if there is no such job.
func Entry(entry *codec.Entry, memory int, definitionOf func(ledger.ID) (string, error)) error {
	if entry.Fragment.Commit != 0 || len(entry.Commit) == 0 || !Is(entry.Commit[0]) {
		return nil
	}
	commit, err := decode(entry.Commit.Bytes(), 'M', (*decoder).commit)
	var runs [][][]byte
	if err == nil && entry.Part.Len() > 0 {
		runs, err = decode(entry.Part.Bytes(), 'P', (*decoder).part)
	}
	if err != nil {
		return err
	}
	part := codec.Part{Sections: make([][]codec.Blocks, min(len(runs), len(commit.Sections)))}
	for i := range part.Sections {
		definition, err := definitionOf(commit.Sections[i].Job)
		if err == nil && definition != "" {
			part.Sections[i], err = convert(runs[i], definition, memory)
		}
		if err != nil {
			return err
		}
	}
	entry.Commit, entry.Part = codec.Rope{codec.Encode(commit)}, part.Encode()
	return nil
}

// convert turns one run into segments.
func convert(pages [][]byte, definition string, memory int) (segments []codec.Blocks, err error) {
	c, err := newConverter(definition, memory)
	if err != nil {
		return nil, err
	}
	emit := func(blocks codec.Blocks) error {
		segments = append(segments, blocks)
		return nil
	}
	for _, page := range pages {
		if err := c.addPage(page, emit); err != nil {
			return nil, err
		}
	}
	err = c.finish(emit)
	return segments, err
}
