package archive

import "fmt"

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
