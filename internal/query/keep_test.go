package query_test

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"testing"
	"time"

	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ingest"
	"tally/internal/input"
	"tally/internal/query"
	"tally/internal/testbed"
)

func diskUsed(dir string) (size int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil //nolint:nilerr // it was deleted meanwhile
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// keeping returns a trial whose job has counted one of 1,000 keys for each of some seconds, up to now.
func keeping(t *testing.T, keep string, seconds int64) *trial {
	t.Helper()
	r := newTrial(t, testbed.Random(1), "UTC", "1s", ingest.Local)
	r.options.Jobs[0].Keep, r.options.BlockSize = keep, 0
	text, now := []byte("at,group,name,value,who\n"), time.Now().Unix()
	for i := range seconds {
		text = fmt.Appendf(text, "%d,g,n%d,1,1\n", now-i, i%1000)
	}
	r.options.Inputs = []string{r.Write("in.csv", string(text))}
	_, err := input.Run(t.Context(), r.bus, r.options)
	testbed.Check(t, err)
	return r
}

func (r *trial) counted(since string) int64 {
	request := query.Request{Job: "j", Since: since}
	request.N = 1
	totals, err := r.client.Top(r.t.Context(), request)
	testbed.Check(r.t, err)
	return totals.Sum
}

func TestARunExpiresOldBuckets(t *testing.T) {
	t.Parallel()
	r := keeping(t, "1s", 100)
	testbed.WaitFor(t, "the buckets to expire", func() bool {
		_, err := input.Run(t.Context(), r.bus, r.options)
		testbed.Check(t, err)
		return r.counted("1d") == 0
	})
	if all := r.counted(""); all != 100 {
		t.Errorf("the all-time total is %d, want 100", all)
	}
}

func TestExpiryFreesTheDisk(t *testing.T) {
	t.Parallel()
	const seconds = 100_000
	r := keeping(t, "30d", seconds)
	if dated := r.counted("30d"); dated != seconds {
		t.Fatalf("the buckets hold %d records, want %d", dated, seconds)
	}
	before := diskUsed(r.Data)

	// This is what a run would commit in 30 days.
	read := codec.Read{Kind: codec.ReadJobs, Job: "j"}
	answer, err := gather.Job(t.Context(), r.bus, read)
	testbed.Check(t, err)
	expiry := codec.Update{Job: answer.Jobs[0].ID, Version: answer.Jobs[0].Version, Horizon: time.Now().Unix() + 1, Expire: true}
	_, err = gather.Commit(t.Context(), r.bus, &codec.Commit{Updates: []codec.Update{expiry}}, read)
	testbed.Check(t, err)

	if dated, all := r.counted("30d"), r.counted(""); dated != 0 || all != seconds {
		t.Errorf("the buckets hold %d records and all time %d, want 0 and %d", dated, all, seconds)
	}
	// The all-time totals are up to a sixth of it. They stay, both in a table and in the log file that Pebble keeps for reuse.
	testbed.WaitFor(t, fmt.Sprint("the store to shrink from ", before), func() bool { return diskUsed(r.Data) < before/2 })
}
