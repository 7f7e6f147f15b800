//go:build linux

package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"tally/internal/testbed"
)

func copyVersion1(t *testing.T, bed *testbed.Bed) {
	t.Helper()
	testbed.Check(t, os.CopyFS(bed.Data, os.DirFS("../stored/testdata/v1/data")))
}

func expectMigrated(t *testing.T, bed *testbed.Bed) {
	t.Helper()
	bed.Expect("wordcount", testbed.CountWords("to be or not to b"))
	bed.Expect("numbers", testbed.Counts{"4999": 1, "5000": 1})
	onlyMatch(t, filepath.Join(bed.Data, "tally-format-*"))
	if _, err := os.Stat(filepath.Join(bed.Data, "totals")); err == nil {
		t.Error("the old store is left")
	}
}

func TestMigrationOnAFullDisk(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	remount := mountSmallDisk(t, bed.Data)
	copyVersion1(t, bed)
	var failures int
	for size := 160; ; size += 8 {
		remount(0, fmt.Sprintf("size=%dk", size))
		result := bed.Run("query", "jobs")
		if result.Code == 0 {
			break
		}
		expectFailure(t, result, "no space left on device.*Make room")
		failures++
	}
	if failures < 2 {
		t.Errorf("only %d of the disks were too small", failures)
	}
	remount(0, "size=3m")
	expectMigrated(t, bed)
}

func TestMigrationKilledAtEachStep(t *testing.T) {
	t.Parallel()
	for _, step := range []string{"migration.lock", "store", "store/*.log", "store/*.sst", "tally-format-2"} {
		bed := testbed.New(t)
		copyVersion1(t, bed)
		p := bed.Start("query", "jobs")
		for reached := []string(nil); len(reached) == 0 && !p.HasEnded(); {
			reached, _ = filepath.Glob(filepath.Join(bed.Data, step))
		}
		_ = p.Cmd.Process.Kill() // it may have ended
		<-p.Ended()
		expectMigrated(t, bed)
	}
}
