package state

import (
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"tally/internal/codec"
)

func TestAStagedGenerationGoesWhenItsLeaseEnds(t *testing.T) {
	s, lease := open(t, vfs.NewMem()), int64(codec.Lease.Seconds())
	renewals := []codec.Update{{Job: 1, Renew: true}, {Job: 3, Renew: true}}
	isThere := func(r codec.Read) bool {
		answer, _ := read(t, s, r)
		return len(answer.Jobs) > 0
	}
	commit(t, s, codec.Commit{Clock: 1000, Updates: renewals, Define: []codec.Job{
		{ID: 1, Name: "killed", Definition: definition.JSON(), IsStaged: true},
		{ID: 3, Name: "swapped", Definition: definition.JSON(), IsStaged: true},
	}})
	commit(t, s, codec.Commit{Clock: 1000 + lease - 1, Updates: renewals, Swaps: []codec.Swap{{Job: 3}}})
	commit(t, s, codec.Commit{Clock: 1000 + lease + 100})
	if !isThere(codec.Read{Job: "killed", Generation: 1}) {
		t.Error("it went though it was renewed")
	}
	commit(t, s, codec.Commit{Clock: 1000 + 3*lease})
	if isThere(codec.Read{Job: "killed", Generation: 1}) || !isThere(codec.Read{Job: "swapped"}) {
		t.Error("only the one that is still staged must go")
	}
}
