//go:build !purego

package dict

import (
	"golang.org/x/sys/cpu"

	"tally/internal/lex"
)

var hasVectors = cpu.X86.HasAVX2 && cpu.X86.HasAES

// vectorLoadShort also prefetches each value's entry of the index.
//
//go:noescape
func vectorLoadShort(probes []probe, index []uint32, data []byte, base int, spans []lex.Span) int

// vectorGuess also prefetches each cell that it guesses.
//
//go:noescape
func vectorGuess(ids []uint32, probes []probe, index []uint32, cells []cell)

func guess(ids []uint32, probes []probe, index []uint32, cells []cell) {
	if hasVectors {
		vectorGuess(ids, probes, index, cells)
		return
	}
	portableGuess(ids, probes, index)
}

func loadShort(probes []probe, index []uint32, data []byte, base int, spans []lex.Span) int {
	if hasVectors {
		return vectorLoadShort(probes[:len(spans)], index, data, base, spans)
	}
	return portableLoadShort(probes, data, base, spans)
}

//go:noescape
func vectorHashCells(probes []probe, index []uint32, cells []cell)

func hashCells(probes []probe, index []uint32, cells []cell) {
	if hasVectors {
		vectorHashCells(probes[:len(cells)], index, cells)
		return
	}
	portableHashCells(probes, cells)
}

//go:noescape
func vectorFindKnown(ids, index []uint32, cells []cell, data, extra []byte, spans []lex.Span) int

// findKnown sets the id of each value until one is new, long, or too near the end of its text. It may stop sooner.
func findKnown(ids, index []uint32, cells []cell, text *lex.Text, spans []lex.Span) int {
	if hasVectors {
		return vectorFindKnown(ids[:len(spans)], index, cells, text.Data, text.Extra[:cap(text.Extra)], spans)
	}
	return 0
}
