package pipe

import (
	"bytes"
	"io"
	"os"
	"testing"

	"golang.org/x/sys/unix"

	"tally/internal/ingest"
	"tally/internal/source"
)

// A writer that lends its pages may fill them again once they have left its pipe.
func TestLentPagesAreCopiedBeforeTheyLeaveThePipe(t *testing.T) {
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer from.Close()
	reader, _, err := open(t.Context(), &ingest.Options{Stdin: from}, source.Stdin)
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()

	lent := bytes.Repeat([]byte("old\n"), 4096)
	want := bytes.Clone(lent)
	vector := unix.Iovec{Base: &lent[0]}
	vector.SetLen(len(lent))
	if _, err := unix.Vmsplice(int(to.Fd()), []unix.Iovec{vector}, 0); err != nil {
		t.Fatal(err)
	}
	got := make([]byte, 100)
	if _, err := io.ReadFull(reader, got); err != nil {
		t.Fatal(err)
	}
	left, err := unix.IoctlGetInt(int(to.Fd()), unix.TIOCINQ)
	if err != nil {
		t.Fatal(err)
	}
	clear(lent[:len(lent)-left])
	to.Close()
	rest, err := io.ReadAll(reader)
	if err != nil || !bytes.Equal(append(got, rest...), want) {
		t.Errorf("read %d bytes, of which %d were overwritten (%v)", len(got)+len(rest), bytes.Count(rest, []byte{0}), err)
	}
}
