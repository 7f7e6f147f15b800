package parse

import (
	"hash/crc32"
)

// maxHeadings bounds a dialect's size.
const maxHeadings = 8

// A Fingerprint stands for a line of any length.
type Fingerprint struct {
	First  byte   `json:"first"`
	Length int    `json:"length"`
	Sum    uint32 `json:"sum"`
}

// FingerprintOf returns the fingerprint of a line that is not empty.
func FingerprintOf(line []byte) Fingerprint {
	return Fingerprint{line[0], len(line), crc32.ChecksumIEEE(line)}
}

// IsAmong reports whether a line has one of the fingerprints.
func IsAmong(line []byte, known []Fingerprint) bool {
	for _, f := range known {
		if f.Length == len(line) && f.First == line[0] && f == FingerprintOf(line) {
			return true
		}
	}
	return false
}
