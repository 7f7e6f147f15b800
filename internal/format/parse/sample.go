package parse

import (
	"errors"
	"fmt"
	"io"
	"time"

	"tally/internal/lex"
)

// Options are what a user may set per run instead of having it inferred.
type Options struct {
	Delimiter byte `json:"delimiter,omitempty"`
	Header    bool `json:"header,omitempty"`
	NoHeader  bool `json:"no-header,omitempty"`
	Decimal   byte `json:"decimal,omitempty"`
	// IsDecoded says that the text was made from a workbook's cells, so that each delimiter is one.
	IsDecoded bool `json:"-"`
}

// Check refuses options that no source can be read with.
func (o Options) Check() error {
	switch {
	case o.Delimiter != 0 && !IsDelimiter(o.Delimiter):
		return fmt.Errorf("--delimiter %s must be an ASCII character other than a quote or a line break", lex.Quote([]byte{o.Delimiter}))
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return fmt.Errorf("--decimal %s must be . or ,", lex.Quote([]byte{o.Decimal}))
	case o.Header && o.NoHeader:
		return errors.New("--header and --no-header contradict each other: give one")
	}
	return nil
}

// SampleSize is how much of a source Sniff is given, unless the source is shorter.
const SampleSize = 64 << 10

// A Sample is the start of a source, decoded to UTF-8.
type Sample struct {
	Name string // the file's path without a compression suffix; may be empty
	Data []byte
	// Whole says that Data is all there is for now, so that its last line is a record too.
	Whole bool
	// Newline is the byte that ends its lines, or 0 if that is to be found out.
	Newline byte
	// End is the last bytes of a source that is not whole, if they are at hand.
	End []byte
	// Size is the length of the source, a high estimate of that if it is compressed, or 0.
	Size int64
	// File and Host are the values of @file and @host.
	File, Host string
	// IsJobProven says that other sources have shown the job's fields to exist, so that this one may lack some.
	IsJobProven bool
	// HasDoubts says that the source has had rejects for which IsDoubt holds.
	HasDoubts bool
	// Modified is the file's time, or else the present. It dates stamps that have no year.
	Modified time.Time
	// Before is the source's dialect if it has been sniffed before. Its @file and @host stay.
	Before Dialect
	// Reopen reads the source from its start, for what Data leaves open. It may be nil.
	Reopen func() (io.ReadCloser, error)
	// IsPiped says that Reopen may give only the start.
	IsPiped bool
}
