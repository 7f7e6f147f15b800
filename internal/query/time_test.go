package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tally/internal/bus"
	"tally/internal/ingest"
	"tally/internal/input"
	"tally/internal/job"
	"tally/internal/query"
	"tally/internal/rank"
	"tally/internal/state"
	"tally/internal/testbed"
)

// Each scene is the days around a clock change, or some other edge.
var scenes = []struct{ zone, around, bucket string }{
	{"UTC", "1970-01-01T00:00:00Z", "1s"},
	{"Europe/Paris", "2026-03-29T01:00:00Z", "1m"},
	{"America/New_York", "2026-11-01T06:00:00Z", "1h"},
	{"Asia/Kathmandu", "2028-02-28T18:15:00Z", "1h"},
	{"America/Sao_Paulo", "2017-10-15T03:00:00Z", "1d"},   // no midnight
	{"America/Havana", "2025-11-02T05:00:00Z", "6h"},      // midnight twice
	{"Australia/Lord_Howe", "2026-04-04T15:00:00Z", "5m"}, // by half an hour
	{"Pacific/Chatham", "2026-04-04T14:00:00Z", "3h"},     // back across a bucket's edge
}

// A trial is a job, and the events that it should have counted.
type trial struct {
	*testbed.Bed
	t       *testing.T
	random  *rand.Rand
	bus     *bus.Bus
	client  *query.Client
	options ingest.Options
	buckets ruler
	around  time.Time
	events  []event
}

func TestAnswersAboutTimeMatchTheReference(t *testing.T) {
	for _, scene := range scenes {
		for _, route := range []ingest.Route{ingest.Local, ingest.Queue} {
			t.Run(fmt.Sprint(scene.zone, "/", route), func(t *testing.T) {
				t.Parallel()
				testbed.Seeds(t, 1, func(t *testing.T, random *rand.Rand) {
					r := newTrial(t, testbed.Random(random.IntN(1e6)+len(scene.zone)+len(route)), scene.zone, scene.bucket, route)
					r.around, _ = time.Parse(time.RFC3339, scene.around)
					first, second, third := r.feed("first.csv"), r.feed("second.csv"), r.feed("third.csv")
					r.check(first, second, third)

					_, err := ingest.Forget(t.Context(), r.bus, "j", []string{r.Path("second.csv")})
					testbed.Check(t, err)
					r.check(first, third)

					r.options.Replace = true
					r.check(r.feed("first.csv"), third)
				})
			})
		}
	}
}

func newTrial(t *testing.T, random *rand.Rand, zone, bucket string, route ingest.Route) *trial {
	t.Helper()
	r := &trial{Bed: testbed.New(t), t: t, random: random}
	r.bus = testbed.Pipeline(t, r.Data, state.Options{})
	r.client = query.New(r.bus)
	r.options = ingest.Options{
		Jobs:  []job.Definition{{Name: "j", Key: job.List{"group", "name"}, Measure: measures, Time: "at", Timezone: zone, Bucket: bucket}},
		Route: route, Memory: testbed.Memory, BlockSize: 500 + random.IntN(5000),
	}
	var err error
	r.buckets.zone, err = time.LoadLocation(zone)
	testbed.Check(t, err)
	r.buckets.length, err = job.ParseDuration(bucket)
	testbed.Check(t, err)
	return r
}

// instant is near the scene or years from it, and often at a bucket's edge or a second from one.
func (r *trial) instant() time.Time {
	spread := []time.Duration{time.Minute, 3 * time.Hour, 3 * time.Hour, 72 * time.Hour, 72 * time.Hour, 20_000 * time.Hour}[r.random.IntN(6)]
	at := r.around.Add(time.Duration(r.random.Int64N(int64(2*spread))) - spread).Truncate(time.Second)
	if r.random.IntN(2) == 0 {
		at = r.buckets.floor(at).Add(time.Duration(r.random.IntN(3)-1) * time.Second)
	}
	return at
}

// feed counts a file of events in no order.
func (r *trial) feed(name string) []event {
	events, text := make([]event, 400), []byte("at,group,name,value,who\n")
	for i := range events {
		e, value := event{r.instant(), fmt.Sprint("g", r.random.IntN(3)), fmt.Sprint("n", r.random.IntN(6)), nil, r.random.IntN(20)}, ""
		if r.random.IntN(4) > 0 {
			e.value = new(r.random.IntN(1000) - 100)
			value = strconv.Itoa(*e.value)
		}
		stamp := e.at.In([]*time.Location{time.UTC, r.buckets.zone}[i%2]).Format(time.RFC3339)
		events[i], text = e, fmt.Appendf(text, "%s,%s,%s,%s,%d\n", stamp, e.group, e.name, value, e.who)
	}
	r.options.Inputs = []string{r.Write(name, string(text))}
	report, err := input.Run(r.t.Context(), r.bus, r.options)
	if testbed.Check(r.t, err); report.Jobs[0].Added.Counted != int64(len(events)) {
		r.t.Fatalf("%s: %+v, refused %v", name, report.Jobs[0], report.Refused)
	}
	return events
}

func (r *trial) check(sources ...[]event) {
	r.events = slices.Concat(sources...)
	for range 15 {
		request, since, until := r.window()
		r.checkTotals(request, since, until)
		if !since.IsZero() && !until.IsZero() && since.Before(until) {
			r.checkTrend(request, since, until)
			r.checkSeries(request, since, until)
		}
	}
}

// window returns a request, and the whole buckets that it touches.
func (r *trial) window() (request query.Request, since, until time.Time) {
	from, to := r.instant(), r.instant()
	if to.Before(from) {
		from, to = to, from
	}
	to = to.Add(time.Second)
	request = query.Request{Job: "j", Since: from.Format(time.RFC3339), Until: to.Format(time.RFC3339)}
	since, until = r.buckets.floor(from), r.buckets.ceiling(to)
	r.client.Now = func() time.Time { return r.around.AddDate(100, 0, 0) }
	switch r.random.IntN(6) {
	case 0:
		request.Since, since = "", time.Time{}
	case 1:
		request.Until, until = "", time.Time{}
	case 2: // it ends now, and so leaves out stamps from the future
		r.client.Now = func() time.Time { return to }
		request.Since, request.Until, until = to.Sub(from).String(), "", r.buckets.ceiling(to.Add(time.Second))
	}
	return request, since, until
}

type collector struct{ rows []*rank.Row }

func (*collector) Start(*query.Totals) error { return nil }
func (c *collector) Row(row *rank.Row) error {
	c.rows = append(c.rows, new(row.Clone()))
	return nil
}

func (r *trial) checkTotals(request query.Request, since, until time.Time) {
	ctx, events := r.t.Context(), within(r.events, since, until)
	var dumped collector
	totals, err := r.client.Dump(ctx, request, &dumped)
	if testbed.Check(r.t, err); !totals.Window.Since.Equal(since) || !totals.Window.Until.Equal(until) {
		r.t.Fatalf("%+v: the window is %v, want %s until %s", request, totals.Window, since, until)
	}
	r.expect("dump", request, dumped.rows, totalsOf(events))

	by := r.random.IntN(5) - 1 // the count or an exact measure
	request.Question = rank.Question{N: 1 + r.random.IntN(5), By: []string{append([]string{"count"}, measures...)[by+1]}, Asc: r.random.IntN(2) == 0}
	request.Per = []string{"", "group"}[r.random.IntN(2)]
	totals, err = r.client.Top(ctx, request)
	if testbed.Check(r.t, err); totals.Keys != int64(len(dumped.rows)) || totals.Sum != int64(len(events)) {
		r.t.Fatalf("%+v: %d keys and %d records, want %d and %d", request, totals.Keys, totals.Sum, len(dumped.rows), len(events))
	}
	r.expect("top", request, totals.Rows, best(totalsOf(events), by, request.N, request.Asc, request.Per != ""))

	request.Keys = []string{"g2\tn1", "unseen\tkey", "g0\tn3"}
	totals, err = r.client.Get(ctx, request)
	testbed.Check(r.t, err)
	var want []total
	for _, key := range request.Keys {
		want = append(want, totalOf(events, key))
	}
	r.expect("get", request, totals.Rows, want)
}

func (r *trial) checkSeries(request query.Request, since, until time.Time) {
	lengths := slices.DeleteFunc([]time.Duration{time.Minute, 15 * time.Minute, 6 * time.Hour, 24 * time.Hour, 7 * 24 * time.Hour}, func(step time.Duration) bool {
		return step < r.buckets.length || until.Sub(since) > 60*step
	})
	if len(lengths) == 0 {
		return
	}
	steps := ruler{r.buckets.zone, lengths[r.random.IntN(min(2, len(lengths)))]}
	key := []string{"", "g1\tn2"}[r.random.IntN(2)]
	if request.Step = steps.length.String(); key != "" {
		request.Keys = []string{key}
	}
	totals, err := r.client.Series(r.t.Context(), request)
	testbed.Check(r.t, err)
	var times []time.Time
	var want []total
	for start := steps.floor(since); start.Before(until); {
		end := steps.ceiling(start.Add(time.Second))
		times, want, start = append(times, start), append(want, totalOf(within(within(r.events, since, until), start, end), key)), end
	}
	if !slices.EqualFunc(totals.Times, times, time.Time.Equal) {
		r.t.Fatalf("series %+v: the steps are %v, want %v", request, totals.Times, times)
	}
	r.expect("series", request, totals.Rows, want)
}

func (r *trial) checkTrend(request query.Request, since, until time.Time) {
	request.N = 1 + r.random.IntN(5)
	totals, err := r.client.Trending(r.t.Context(), request)
	testbed.Check(r.t, err)
	if slices.Contains(totals.Approximate, true) {
		return // the window ends within a bucket, which has a test of its own
	}
	previous := totals.Previous
	// Whole days, and buckets that follow the wall clock, are longer or shorter by a clock change.
	if !previous.Until.Equal(since) || (since.Sub(previous.Since)-until.Sub(since)).Abs() > 2*time.Hour {
		r.t.Fatalf("trending %+v: the period before is %v", request, previous)
	}
	var got []string
	for _, row := range totals.Rows {
		got = append(got, fmt.Sprintln(keyOf(row), row.Count, row.Values[0], row.Values[1]))
	}
	if want := changes(within(r.events, since, until), within(r.events, previous.Since, since), request.N); !slices.Equal(got, want) {
		r.t.Fatalf("trending %+v: got %q, want %q", request, got, want)
	}
}

func keyOf(row *rank.Row) string { return strings.ReplaceAll(string(row.Key), "\x00", "\t") }

func (r *trial) expect(what string, request query.Request, got []*rank.Row, want []total) {
	tolerances := []float64{0, 0, 0, 0, 0.02, 0.01}
	if len(got) != len(want) {
		r.t.Fatalf("%s %+v: %d rows, want %d", what, request, len(got), len(want))
	}
	for i, row := range got {
		if keyOf(row) != want[i].key || row.Count != int64(len(want[i].events)) {
			r.t.Fatalf("%s %+v: row %d is %q %d, want %q %d", what, request, i, keyOf(row), row.Count, want[i].key, len(want[i].events))
		}
		for m, value := range want[i].values() {
			if has := row.Values[m]; has.IsNull() != (value == nil) {
				r.t.Fatalf("%s %+v: %s of row %d is %s", what, request, measures[m], i, has)
			} else if value != nil && math.Abs(has.Float()-*value) > tolerances[m]*math.Abs(*value) {
				r.t.Fatalf("%s %+v: %s of row %d is %s, want %v", what, request, measures[m], i, has, *value)
			}
		}
	}
}
