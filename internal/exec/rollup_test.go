package exec_test

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"tally/internal/budget"
	"tally/internal/codec"
	"tally/internal/exec"
	"tally/internal/job"
	"tally/internal/memtable"
	"tally/internal/rollup"
	"tally/internal/segment"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// dump returns the count of each key of a read.
func dump(t *testing.T, totals exec.Totals, read *codec.Read) (map[string]int64, error) {
	var frames [][]byte
	err := totals.Answer(t.Context(), read, &codec.Answer{}, func(frame []byte) error {
		frames = append(frames, frame)
		return nil
	})
	if err != nil {
		return nil, err
	}
	next := func() ([]byte, error) {
		if frames = frames[1:]; len(frames) == 0 {
			return nil, io.EOF
		}
		return frames[0], nil
	}
	counts, m := map[string]int64{}, segment.MergePages([]func() ([]byte, error){next}, nil)
	for m.Next() {
		counts[string(m.Key)] = m.Count
	}
	return counts, m.Err()
}

// The segment is large enough to be shared among cores, and its fields have too many pairs for an array.
func TestLargeRollUpsAreExactOrRefused(t *testing.T) {
	plan, err := job.Definition{Name: "j", Key: job.List{"a", "b", "c"}}.Compile()
	check(t, err)
	table, byPair, byB := memtable.New(segment.SchemaOf(plan)), map[string]int64{}, map[string]int64{}
	for i := range 300_000 {
		a, b, c, count := fmt.Sprint(i%2003), fmt.Sprint("b\x00", i%40_009), fmt.Sprint(i%3), int64(1+i%5)
		check(t, table.Add([]byte(plan.JoinKey([]string{a, b, c})), count, nil))
		if c != "1" && !strings.HasSuffix(b, "7") {
			byPair[string(job.AppendLeadingField(nil, []byte(b)))+a] += count
			byB[b] += count
		}
	}
	s, err := segment.FromBlocks(table.Segment())
	check(t, err)
	ask := func(memory int, group ...int) (map[string]int64, error) {
		spec := rollup.Spec{Where: []string{"c!=1 and b!~7$"}, IsGrouped: true, Group: group, Names: make([]string, len(group))}
		totals := exec.Totals{Plan: plan, Segments: []*segment.Segment{s}, Memory: budget.New(memory, memory)}
		return dump(t, totals, &codec.Read{Kind: codec.ReadDump, Rollup: spec})
	}
	for _, memory := range []int{1 << 30, 4 << 20} { // with the less, tables are written out many times
		if got, err := ask(memory, 1, 0); err != nil || !maps.Equal(got, byPair) {
			t.Errorf("in %d bytes: %d pairs that differ from the %d expected (%v)", memory, len(got), len(byPair), err)
		}
		if got, err := ask(memory, 1); err != nil || !maps.Equal(got, byB) {
			t.Errorf("in %d bytes: %d groups that differ from the %d expected (%v)", memory, len(got), len(byB), err)
		}
	}
	if _, err := ask(256<<10, 1, 0); !errors.Is(err, rollup.ErrTooManyGroups) {
		t.Errorf("with too little memory: %v", err)
	}
}
