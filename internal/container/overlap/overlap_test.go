package overlap

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/ledger"
)

// chat returns WhatsApp's lines, with many alike and several in a minute.
func chat(seed uint64, count int, people string, shift time.Duration) (lines []string) {
	random := rand.New(rand.NewPCG(seed, 0))
	at := time.Date(2026, 3, 14, 0, 0, 0, 0, time.UTC).Add(shift)
	for range count {
		at = at.Add(time.Duration(random.IntN(3)*random.IntN(90)) * time.Minute)
		text := []string{"ok", "<Media omitted>", fmt.Sprint("a\nb ", random.Int()), fmt.Sprint(random.Int()), fmt.Sprint(random.Int())}[random.IntN(5)]
		lines = append(lines, fmt.Sprintf("%s - %s %d: %s\n", at.Format("02/01/2006, 15:04"), people, random.IntN(2), text))
	}
	return lines
}

func describe(t *testing.T, lines []string) (Reader, *ledger.Export) {
	t.Helper()
	plan, err := job.CompileJSON(`{"name":"j","format":"chat","key":["author"],"timezone":"UTC"}`)
	if err != nil {
		t.Fatal(err)
	}
	dialect, _, err := format.Sniff(plan, parse.Sample{Data: []byte("14/03/2026, 10:00 - Ann: a\n"), Whole: true}, parse.Options{})
	if err != nil {
		t.Fatal(err)
	}
	r, err := NewReader(plan, dialect)
	if err != nil {
		t.Fatal(err)
	}
	export := new(ledger.Export)
	if _, err := r.Describe(strings.NewReader(strings.Join(lines, "")), export); err != nil {
		t.Fatal(err)
	}
	return r, export
}

func compare(t *testing.T, lines []string, earlier ...[]string) Finding {
	t.Helper()
	r, export := describe(t, lines)
	var others []*ledger.Export
	for _, lines := range earlier {
		_, other := describe(t, lines)
		others = append(others, other)
	}
	finding, err := r.Compare(strings.NewReader(strings.Join(lines, "")), export, others)
	if err != nil {
		t.Fatal(err)
	}
	return finding
}

func TestAnOverlapIsMeasuredExactlyOrLeftToTheUser(t *testing.T) {
	all, random := chat(1, 2000, "P", 0), rand.New(rand.NewPCG(2, 0))
	sure := 0
	for range 100 {
		a, c := random.IntN(1500), random.IntN(1500)
		b, d := a+1+random.IntN(500), c+1+random.IntN(500)
		f := compare(t, all[c:d], all[a:b])
		switch shared := min(b, d) - max(a, c); {
		case (shared > 0) != (len(f.Same) > 0):
			t.Errorf("[%d, %d) after [%d, %d): %+v", c, d, a, b, f)
		case f.IsSure && (c < a || f.Shared != int64(shared) || f.AreAll != (d <= b)):
			t.Errorf("[%d, %d) after [%d, %d): %+v", c, d, a, b, f)
		case f.IsSure:
			sure++
		}
	}
	if sure < 10 {
		t.Errorf("only %d were sure", sure)
	}
}

func TestSeveralEarlierExportsMustLeaveNoGap(t *testing.T) {
	all := chat(1, 1000, "P", 0)
	if f := compare(t, all[100:], all[400:600], all[:400]); !f.IsSure || f.Shared != 500 {
		t.Errorf("no gap: %+v", f)
	}
	if f := compare(t, all[100:], all[401:600], all[:400]); f.IsSure || len(f.Same) != 2 {
		t.Errorf("a gap: %+v", f)
	}
}

func TestOtherChatsAndOtherPhones(t *testing.T) {
	own := chat(1, 5000, "P", 0)
	if f := compare(t, chat(2, 5000, "P", 0), own); len(f.Same) > 0 {
		t.Errorf("another chat of the same people: %+v", f)
	}
	if f := compare(t, chat(1, 6000, "Q", 2*time.Hour)[2000:], own); len(f.Same) == 0 || f.IsSure {
		t.Errorf("another phone: %+v", f)
	}
	if f := compare(t, own[1030:1040], own); !f.IsUnknown {
		t.Errorf("a part between two marks: %+v", f)
	}
}

func TestExcerptsAreWholeLinesWithTheFirstAndLast(t *testing.T) {
	whole := []byte("first\n" + strings.Repeat("a line\n", 500_000) + "last")
	text, err := Excerpts(func(p []byte, offset int64) error { copy(p, whole[offset:]); return nil }, int64(len(whole)))
	if rest := bytes.ReplaceAll(text, []byte("a line\n"), nil); string(rest) != "first\nlast" || err != nil {
		t.Errorf("%.99q, %v", rest, err)
	}
}
