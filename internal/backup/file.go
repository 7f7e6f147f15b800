// Package backup saves all jobs to a file while they are being fed, and loads such a file into an empty store or cluster.
//
// A backup is a line of text, and then one Zstandard frame with a checksum. That holds
// frames: the start, the ledger, and each partition's segments. See [codec.Saved].
package backup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"

	"tally/internal/codec"
)

const signature = "Tally backup\n"

// window is the most memory that unpacking a backup takes.
const window = 4 << 20

var errNotABackup = errors.New("it is not a backup of Tally's: `query backup` makes those")

// Contents says what a backup holds.
type Contents struct {
	Partitions int
	Jobs       []codec.Status
}

// A record is a codec.Saved, with the blocks and the partition of a segment.
type record struct {
	codec.Saved
	blocks    codec.Blocks
	partition int
}

func hasSignature(file io.ReaderAt) bool {
	start := make([]byte, len(signature))
	_, err := file.ReadAt(start, 0)
	return err == nil && string(start) == signature
}

// A reader reads the frames of a backup.
type reader struct{ *bufio.Reader }

func (r reader) frame() ([]byte, error) {
	frame, err := codec.ReadFrame(r.Reader)
	if err != nil {
		return nil, damaged(err)
	}
	return frame, nil
}

func (r reader) record() (next record, err error) {
	frame, err := r.frame()
	if err != nil {
		return next, err
	}
	if err := codec.Decode(frame, &next.Saved); err != nil {
		return next, damaged(err)
	}
	for range next.Blocks {
		block, err := r.frame()
		if err != nil {
			return next, err
		}
		next.blocks = append(next.blocks, block)
	}
	return next, nil
}

// damaged words an error in reading, unless the fault is not the backup's.
func damaged(cause error) error {
	var version *codec.VersionError
	var system *os.PathError
	switch {
	case errors.As(cause, &version), errors.As(cause, &system):
		return cause
	case errors.Is(cause, io.EOF), errors.Is(cause, io.ErrUnexpectedEOF):
		return errors.New("the backup is cut short, or damaged")
	}
	return fmt.Errorf("the backup is damaged (%w)", cause)
}

// check reads a backup through, and returns what it holds.
func check(ctx context.Context, file *os.File) (Contents, error) {
	return eachRecord(file, func(*record) error { return context.Cause(ctx) })
}

// eachRecord passes the records of a backup to use, but for its start and the ends of its parts.
// The checksum comes last, so the records can be trusted only once it has returned no error.
func eachRecord(file *os.File, use func(*record) error) (contents Contents, err error) {
	if !hasSignature(file) {
		return contents, errNotABackup
	}
	unpacker, err := zstd.NewReader(io.NewSectionReader(file, int64(len(signature)), 1<<62), zstd.WithDecoderMaxWindow(window))
	if err != nil {
		return contents, err
	}
	defer unpacker.Close()
	r := reader{bufio.NewReaderSize(unpacker, 256<<10)}
	start, err := r.record()
	if err != nil {
		return contents, err
	}
	contents.Partitions = start.Partitions
	// The ledger comes first, and ends as each partition does. So it is read as partition -1.
	for partition := -1; partition < contents.Partitions; {
		next, err := r.record()
		if err != nil {
			return contents, err
		}
		if next.IsEnd {
			partition++
			continue
		}
		if next.Job != nil {
			contents.Jobs = append(contents.Jobs, *next.Job)
		}
		next.partition = partition
		if err := use(&next); err != nil {
			return contents, err
		}
	}
	if _, err := r.ReadByte(); !errors.Is(err, io.EOF) { // the checksum is compared at the end
		return contents, damaged(cmp.Or(err, errors.New("something follows its end")))
	}
	return contents, nil
}
