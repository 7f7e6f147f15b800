package bus

import (
	"context"
	"testing"

	"tally/internal/codec"
	"tally/internal/datadir"
	"tally/internal/ledger"
)

func TestALentCommitReachesOnlyItsOwnProcess(t *testing.T) {
	var workers *Bus
	b, err := Connect(t.Context(), Config{Dir: datadir.Dir(t.TempDir()), LogSize: DefaultLogSize, Host: func(own *Bus) (func(), error) {
		workers = own
		return func() {}, own.AwaitBroker()
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	read := func(log *Log) <-chan *codec.Entry {
		entries := make(chan *codec.Entry, 2)
		go func() {
			_ = log.Read(ctx, 0, codec.Position{}, 0, func(entry *codec.Entry) error {
				entries <- entry
				return nil
			})
		}()
		return entries
	}
	own, other := read(&workers.Log), read(&Log{streams: b.streams, loans: &loans{}})
	if err := b.Log.Commit(ctx, &codec.Commit{}, nil); err != nil {
		t.Fatal(err)
	}
	<-own // so it is reading
	empty := <-other

	block := make([]byte, leastLoan)
	parts := []codec.Part{{Sections: [][]codec.Blocks{{{{1}, block}}}}}
	if err := b.Log.CommitSections(ctx, &codec.Commit{Sections: []ledger.Section{{Job: 1}}}, parts); err != nil {
		t.Fatal(err)
	}
	lent := <-own
	if lent.Lent == nil || len(lent.Lent.Sections) != 1 {
		t.Errorf("the host's reader got the commit %+v", lent.Lent)
	}
	if part, err := codec.DecodePart(lent.Part); err != nil || len(part.Of(0)) != 1 || &part.Of(0)[0][1][0] != &block[0] {
		t.Errorf("the host's reader did not get the block itself: %v", err)
	}
	if entry := <-other; entry.Part.Len() > 0 || entry.Commit.Len() != empty.Commit.Len() {
		t.Errorf("another reader got %d bytes of totals and %d of a commit", entry.Part.Len(), entry.Commit.Len())
	}
}
