package archive

import (
	"fmt"
	"io"
)

// An archive may unpack to maxRatio times its size, and any may unpack to smallSize.
// Logs pack up to about a hundredfold, and a file that is made to fill a disk a thousandfold and more.
const (
	maxRatio  = 500
	smallSize = 32 << 20
)

// ErrRatio is an archive that unpacks past its Limit.
var ErrRatio = fmt.Errorf("it unpacks to over %d times its packed size: if that is as it should be, unpack it yourself or pipe it in", maxRatio)

// Limit returns the most that so many packed bytes may unpack to.
func Limit(packed int64) int64 { return max(smallSize, maxRatio*packed) }

// Limited fails with ErrRatio once a stream has given more than the Limit of some packed bytes.
func Limited(unpacked io.Reader, packed int64) io.Reader { return &limited{unpacked, Limit(packed)} }

type limited struct {
	io.Reader
	room int64
}

func (l *limited) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	l.room -= int64(n)
	if l.room < 0 {
		return 0, ErrRatio
	}
	return n, err
}
