package overlap

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/lex"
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
	var others []Versions
	for _, lines := range earlier {
		_, other := describe(t, lines)
		others = append(others, Versions{other})
	}
	open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(strings.Join(lines, ""))), nil }
	finding, err := r.Compare(open, Versions{export}, others)
	if err != nil {
		t.Fatal(err)
	}
	return finding
}

// check compares two stretches of one chat. It reports whether the finding needs no word from the user.
func check(t *testing.T, all []string, a, b, c, d int) (isSettled bool) {
	t.Helper()
	f := compare(t, all[c:d], all[a:b])
	shared := min(b, d) - max(a, c)
	isRight, isSettled := map[Outcome]bool{
		SharesNone:  shared <= 0,
		SharesAll:   a <= c && d <= b,
		SharesStart: a <= c && b < d && f.Shared == int64(shared),
	}[f.Outcome]
	if isSettled && !isRight {
		t.Errorf("[%d, %d) after [%d, %d): %+v", c, d, a, b, f)
	}
	return isSettled
}

func TestAnOverlapIsMeasuredExactlyOrLeftToTheUser(t *testing.T) {
	all, random := chat(1, 2000, "P", 0), rand.New(rand.NewPCG(2, 0))
	settled := 0
	for range 100 {
		a, c := random.IntN(1500), random.IntN(1500)
		settled += lex.One(check(t, all, a, a+1+random.IntN(500), c, c+1+random.IntN(500)))
	}
	if settled < 70 {
		t.Errorf("only %d were settled", settled)
	}
}

func TestExportsThatMeetWithinAMinuteNeitherLoseNorRepeatMessages(t *testing.T) {
	all := chat(3, 900, "P", 0)
	settled := 0
	for end := 400; end < 700; end++ {
		settled += lex.One(check(t, all, end-[]int{20, 150}[end%2], end, end-end%3, end+20))
	}
	if settled < 200 {
		t.Errorf("only %d were settled", settled)
	}
}

func TestSeveralEarlierExportsMustLeaveNoGap(t *testing.T) {
	all := chat(1, 1000, "P", 0)
	if f := compare(t, all[100:], all[400:600], all[:400]); f.Outcome != SharesStart || f.Shared != 500 {
		t.Errorf("no gap: %+v", f)
	}
	if f := compare(t, all[100:], all[401:600], all[:400]); f.Outcome != SharesSome || len(f.Others) != 2 {
		t.Errorf("a gap: %+v", f)
	}
}

func TestOtherChatsAndOtherPhones(t *testing.T) {
	own := chat(1, 5000, "P", 0)
	if f := compare(t, chat(2, 5000, "P", 0), own); f.Outcome != SharesNone {
		t.Errorf("another chat of the same people: %+v", f)
	}
	if f := compare(t, chat(1, 6000, "Q", 2*time.Hour)[2000:], own); f.Outcome != SharesSome {
		t.Errorf("another phone: %+v", f)
	}
	if f := compare(t, own[1030:1040], own); f.Outcome != MayShareAll {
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
