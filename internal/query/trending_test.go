package query_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ingest"
	"tally/internal/input"
	"tally/internal/query"
	"tally/internal/testbed"
)

func TestSteadyTrafficIsNoTrend(t *testing.T) {
	t.Parallel()
	now := time.Date(2026, time.March, 1, 12, 0, 23, 0, time.UTC)
	r := newTrial(t, testbed.Random(1), "UTC", "1m", ingest.Local)
	r.client.Now = func() time.Time { return now }
	text := []byte("at,group,name,value,who\n")
	for ago := range int64(30 * 3600) {
		text = fmt.Appendf(text, "%d,g,steady,2,1\n", now.Unix()-ago)
	}
	text = append(text, strings.Repeat(fmt.Sprintf("%d,g,spike,3,1\n", now.Unix()), 5)...)
	r.options.Inputs, r.options.BlockSize = []string{r.Write("in.csv", string(text))}, 0
	_, err := input.Run(t.Context(), r.bus, r.options)
	testbed.Check(t, err)

	expect := func(request query.Request, want string) {
		t.Helper()
		request.Job, request.N = "j", 10
		totals, err := r.client.Trending(t.Context(), request)
		testbed.Check(t, err)
		var got string
		for _, row := range totals.Rows {
			got += fmt.Sprint(keyOf(row), " ", row.Count, " ", row.Values[:len(totals.Columns)])
		}
		if got != want {
			t.Errorf("%+v: got %q, want %q", request, got, want)
		}
	}
	bySum := query.Request{Since: "10m"}
	bySum.By = []string{"sum:value"}
	expect(query.Request{Since: "10m"}, "g\tspike 5 [0 5]")
	expect(query.Request{Since: "1s"}, "g\tspike 5 [0 5]")
	expect(query.Request{Since: "10m", Total: true}, " 629 [624 5]")
	expect(bySum, "g\tspike 5 [15 0 15]")
	expect(query.Request{Since: "2026-03-01T06:00", Until: "2026-03-01T18:00"}, "g\tspike 5 [0 5]")

	read := codec.Read{Kind: codec.ReadJobs, Job: "j"}
	answer, err := gather.Job(t.Context(), r.bus, read)
	testbed.Check(t, err)
	expiry := codec.Update{Job: answer.Jobs[0].ID, Version: answer.Jobs[0].Version, Horizon: now.Unix()/60 - 15, Expire: true}
	_, err = gather.Commit(t.Context(), r.bus, &codec.Commit{Updates: []codec.Update{expiry}}, read)
	testbed.Check(t, err)
	expect(query.Request{Since: "10m", Total: true}, " 629 [624 5]")
	if _, err := r.client.Trending(t.Context(), query.Request{Job: "j", Since: "15m"}); err == nil || !strings.Contains(err.Error(), "expired") {
		t.Errorf("with nothing left to compare with: %v", err)
	}
}
