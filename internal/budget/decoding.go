package budget

import "fmt"

// Decoding is the memory for unpacking and decoding files, which a command sets before it reads any.
//
// Its pool is for what only makes that faster, such as blocks that are unpacked ahead. Its Limit is
// the most that one file may need, as for its dictionary. No decoder ever waits for memory.
var Decoding = ForDecoding(1 << 30)

// ForDecoding returns the budget for Decoding in a process that has some memory in all.
func ForDecoding(memory int) *Budget { return New(memory/4, memory/2) }

// ExceededBy returns the refusal of a file with a part that is past the Limit of Decoding.
func ExceededBy(part string) error { return fmt.Errorf("%w, for %s", ErrExceeded, part) }
