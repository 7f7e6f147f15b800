package render

import (
	"strings"
	"testing"
	"time"

	"tally/internal/query"
	"tally/internal/rank"
	"tally/internal/segment"
)

func TestLiveShowsMovesAndRates(t *testing.T) {
	row := func(key string, count int64) *rank.Row {
		return &rank.Row{Record: segment.Record{Key: []byte(key), Count: count}}
	}
	ranking := func(rows ...*rank.Row) *query.Totals {
		totals := query.Nothing("chat")
		for _, row := range rows {
			totals.Keys, totals.Records.Counted = totals.Keys+1, totals.Records.Counted+row.Count
		}
		totals.Rows = rows
		return totals
	}
	var live Live
	style, start := Style{Format: Table, Width: 80}, time.Now()
	live.Frame(style, 7, ranking(row("ann", 10), row("bo", 5)), start)
	frame := live.Frame(style, 7, ranking(row("bo", 4005), row("ann", 10), row("\x1b[2J", 4), row("unseen", 2)), start.Add(2*time.Second))

	lines := strings.Split(strings.NewReplacer("\x1b[H", "", "\x1b[K", "", "\x1b[J", "").Replace(frame), "\n")
	want := []string{"chat 4 keys · 4,021 records · 2,003 per s", "", "# author count per s", "1 ▲1 bo 4,005 2,000", "2 ▼1 ann 10 0", `3 new \x1b[2J 4 2.0`}
	if len(lines) != len(want) {
		t.Fatalf("a screen of 7 lines has %q", lines)
	}
	for i, line := range lines {
		if got := strings.Join(strings.Fields(line), " "); !strings.HasPrefix(got, want[i]) {
			t.Errorf("line %d is %q, want %q", i+1, got, want[i])
		}
	}
}
