package ledger

import (
	"math/rand/v2"
	"reflect"
	"testing"
)

func section(data []byte, start, end int64) Section {
	r := Range{Start: start, End: end, CRC: Checksum(data[start:end]), Lines: end - start, Context: end}
	for line := range end - start { // each byte stands for a line, and every seventh is rejected
		if (start+line)%7 == 0 {
			r.Rejects = append(r.Rejects, Reject{Line: line})
		}
	}
	return Section{Ranges: Ranges{r}, Receipt: Receipt{Counted: end - start}}
}

func TestEachByteCountsOnceWhateverIsSent(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		data := make([]byte, 1000)
		for i := range data {
			data[i] = byte(random.Uint32())
		}
		s := Source{Description: Description{Length: 1000}}
		counted := map[int64]bool{}
		for range 60 {
			start := random.Int64N(1000)
			end := min(1000, start+1+random.Int64N(60))
			isFree := true
			for at := start; at < end; at++ {
				isFree = isFree && !counted[at]
			}
			if admitted, _ := s.Admit(section(data, start, end)); admitted != isFree {
				t.Fatalf("seed %d: [%d, %d) admitted: %v", seed, start, end, admitted)
			}
			for at := start; isFree && at < end; at++ {
				counted[at] = true
			}
		}
		if s.IsComplete() {
			t.Fatal("complete with gaps")
		}
		for _, gap := range s.Missing(1000) {
			if gap.Context != gap.Start || gap.AtEnd != (gap.End == 1000) {
				t.Fatalf("seed %d: wrong gap %+v", seed, gap)
			}
			s.Admit(section(data, gap.Start, gap.End))
		}
		want := section(data, 0, 1000)
		want.Ranges[0].Rejects = want.Ranges[0].Rejects[:KeptRejects]
		if !s.IsComplete() || !reflect.DeepEqual(s.Counted, want.Ranges) || s.Total() != want.Receipt {
			t.Fatalf("seed %d: got %+v, want %+v", seed, s.Counted, want.Ranges)
		}
	}
}

func TestATailCountsUntilItIsExtended(t *testing.T) {
	data := make([]byte, 20)
	var s Source
	for i, step := range []struct {
		start, end                 int64
		isTail, admitted, tailGone bool
		total                      int64
	}{
		{5, 8, true, true, false, 3},
		{0, 5, false, true, false, 8},
		{5, 8, true, false, false, 8}, // a duplicate
		{5, 9, true, true, true, 9},
		{5, 8, true, false, false, 9}, // a late one
		{5, 12, false, true, true, 12},
		{5, 9, true, false, false, 12},
	} {
		sent := section(data, step.start, step.end)
		sent.IsTail = step.isTail
		if admitted, tailGone := s.Admit(sent); admitted != step.admitted || tailGone != step.tailGone || s.Total().Counted != step.total {
			t.Fatalf("step %d: admitted %v, tail gone %v, total %d", i, admitted, tailGone, s.Total().Counted)
		}
		if i == 1 && (len(s.Missing(8)) != 0 || !reflect.DeepEqual(s.Missing(9), []Gap{{5, 9, 5, true}})) {
			t.Fatalf("missing %v, and after growth %v", s.Missing(8), s.Missing(9))
		}
	}
}
