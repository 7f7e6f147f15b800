package query_test

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"tally/internal/ingest"
	"tally/internal/join"
	"tally/internal/query"
	"tally/internal/rank"
	"tally/internal/testbed"
)

// The table lacks some of the names that events have, and has one that none has.
const teamsFile = "id,team,size\nn0,red,10\nn1,blue,9\nn2,red,100\nn4,,2\nn9,green,7\n"

var teams = map[string][2]string{"n0": {"red", "10"}, "n1": {"blue", "9"}, "n2": {"red", "100"}, "n4": {"", "2"}, "n9": {"green", "7"}}

// A term is an expression, and what it means.
type term[In, Out any] struct {
	text       string
	needsTable bool
	of         func(In) Out
}

var conditions = []term[event, bool]{
	{"group=g1", false, func(e event) bool { return e.group == "g1" }},
	{"name!=n2 and group in (g0, g2)", false, func(e event) bool { return e.name != "n2" && (e.group == "g0" || e.group == "g2") }},
	{"group=g0 or name~[13]$", false, func(e event) bool { return e.group == "g0" || e.name == "n1" || e.name == "n3" }},
	{"name=nobody", false, func(event) bool { return false }},
	{"team=red", true, func(e event) bool { return teams[e.name][0] == "red" }},
	{"size<10 and group!=g1", true, func(e event) bool { return len(teams[e.name][1]) == 1 && e.group != "g1" }},
}

var groupings = []term[event, string]{
	{"group", false, func(e event) string { return e.group }},
	{"name", false, func(e event) string { return e.name }},
	{"name~[024] as even", false, func(e event) string { return fmt.Sprint(strings.ContainsAny(e.name, "024")) }},
	{"if(group=g0, name, group) as mixed", false, func(e event) string { return map[bool]string{true: e.name, false: e.group}[e.group == "g0"] }},
	{"team", true, func(e event) string { return teams[e.name][0] }},
	{"coalesce(team, group)", true, func(e event) string { return cmp.Or(teams[e.name][0], e.group) }},
}

// A setting is one row among all.
type setting struct {
	total
	all []total
}

func (s setting) count() float64 { return float64(len(s.events)) }

func (s setting) allCounts() (sum float64) {
	for _, other := range s.all {
		sum += float64(len(other.events))
	}
	return sum
}

var shows = []term[setting, *float64]{
	{"max:value - min:value as shown", false, func(s setting) *float64 {
		if v := s.values(); v[0] != nil {
			return new(*v[2] - *v[1])
		}
		return nil
	}},
	{"total(count) - 2*count as shown", false, func(s setting) *float64 { return new(s.allCounts() - 2*s.count()) }},
}

var havings = []term[setting, bool]{
	{"count>=3", false, func(s setting) bool { return s.count() >= 3 }},
	{"count=0", false, func(s setting) bool { return s.count() == 0 }},
	{"count>avg(count)", false, func(s setting) bool { return s.count()*float64(len(s.all)) > s.allCounts() }},
	{"mean:value<400", false, func(s setting) bool { return s.values()[3] != nil && *s.values()[3] < 400 }},
}

func some[In, Out any](random *rand.Rand, terms []term[In, Out], most int, hasTable bool) (chosen []term[In, Out], texts []string) {
	for _, i := range random.Perm(len(terms))[:random.IntN(most+1)] {
		if hasTable || !terms[i].needsTable {
			chosen, texts = append(chosen, terms[i]), append(texts, terms[i].text)
		}
	}
	return chosen, texts
}

// A slowPlan is a request, and the obvious way to answer it.
type slowPlan struct {
	query.Request
	where  []term[event, bool]
	group  []term[event, string]
	show   []term[setting, *float64]
	having []term[setting, bool]
}

func (r *trial) randomPlan(request query.Request, table join.Join) *slowPlan {
	p, hasTable := &slowPlan{Request: request}, r.random.IntN(2) == 0
	if hasTable {
		p.Join, p.All = []join.Join{table}, r.random.IntN(3) == 0
	}
	p.where, p.Where = some(r.random, conditions, 2, hasTable)
	p.group, p.Group = some(r.random, groupings, 2, hasTable)
	p.Total = len(p.Group) == 0 && r.random.IntN(3) == 0
	p.show, p.Show = some(r.random, shows, 1, hasTable)
	p.having, p.Having = some(r.random, havings, 1, hasTable)
	return p
}

func (p *slowPlan) keyOf(e event) (key string, isKept bool) {
	if slices.ContainsFunc(p.where, func(c term[event, bool]) bool { return !c.of(e) }) {
		return "", false
	}
	if !p.Total && len(p.group) == 0 {
		return e.key(), true
	}
	var fields []string
	for _, g := range p.group {
		fields = append(fields, g.of(e))
	}
	return strings.Join(fields, "\t"), true
}

// groups returns the rows of some events before --show and --having, in key order.
func (p *slowPlan) groups(events []event) (totals []total) {
	byKey := map[string][]event{}
	if p.Total {
		byKey[""] = nil
	}
	for name := range teams {
		if key, isKept := p.keyOf(event{name: name}); isKept && p.All && !slices.ContainsFunc(events, func(e event) bool { return e.name == name }) {
			byKey[key] = nil
		}
	}
	for _, e := range events {
		if key, isKept := p.keyOf(e); isKept {
			byKey[key] = append(byKey[key], e)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		totals = append(totals, total{key, byKey[key]})
	}
	return totals
}

func (p *slowPlan) passing(rows, all []total) []total {
	return slices.DeleteFunc(slices.Clone(rows), func(t total) bool { return len(p.having) > 0 && !p.having[0].of(setting{t, all}) })
}

func (p *slowPlan) group0(key string) string {
	first, _, _ := strings.Cut(key, "\t")
	return first
}

func (r *trial) expectRows(what string, p *slowPlan, got []*rank.Row, want, all []total) {
	r.expect(what, p.Request, got, want)
	for i := 0; i < len(got) && len(p.show) > 0; i++ {
		has, value := got[i].Values[len(measures)], p.show[0].of(setting{want[i], all})
		if has.IsNull() != (value == nil) || value != nil && has.Float() != *value {
			r.t.Fatalf("%s %+v: row %d shows %s", what, p.Request, i, has)
		}
	}
}

func TestRandomPlansMatchTheReference(t *testing.T) {
	t.Parallel()
	testbed.Seeds(t, 1, func(t *testing.T, random *rand.Rand) {
		r := newTrial(t, random, "Europe/Paris", "1m", ingest.Local)
		r.around = time.Date(2026, time.March, 29, 1, 0, 0, 0, time.UTC)
		r.events = slices.Concat(r.feed("first.csv"), r.feed("second.csv"), r.feed("third.csv"))
		table, err := join.Parse(r.Write("teams.csv", teamsFile) + ":id=name")
		testbed.Check(t, err)
		for range 150 {
			request, since, until := r.window()
			if r.random.IntN(4) == 0 {
				request, since, until = query.Request{Job: "j"}, time.Time{}, time.Time{}
			}
			r.client.SpillAt([]int{1, 1 << 20}[r.random.IntN(2)])
			p := r.randomPlan(request, table)
			all := p.groups(within(r.events, since, until))
			r.checkDump(p, all)
			r.checkGet(*p, all)
			r.checkTop(*p, all)
			if !since.IsZero() && !until.IsZero() && since.Before(until) {
				r.checkGroupedSeries(*p, since, until)
				r.checkGroupedTrend(*p, since, until)
			}
		}
	})
}

func (r *trial) checkDump(p *slowPlan, all []total) {
	var dumped collector
	_, err := r.client.Dump(r.t.Context(), p.Request, &dumped)
	testbed.Check(r.t, err)
	r.expectRows("dump", p, dumped.rows, p.passing(all, all), all)
}

func (r *trial) checkGet(p slowPlan, all []total) {
	if p.Total || len(all) == 0 {
		return
	}
	asked := []total{all[r.random.IntN(len(all))], all[0]}
	p.Keys = []string{asked[0].key, asked[1].key}
	totals, err := r.client.Get(r.t.Context(), p.Request)
	testbed.Check(r.t, err)
	r.expectRows("get", &p, totals.Rows, p.passing(asked, all), all)
}

func (r *trial) checkTop(p slowPlan, all []total) {
	scores := map[string]func(total) *float64{
		"count":     func(t total) *float64 { return new(float64(len(t.events))) },
		"sum:value": func(t total) *float64 { return t.values()[0] },
		"min:value": func(t total) *float64 { return t.values()[1] },
		"0 - count": func(t total) *float64 { return new(-float64(len(t.events))) },
	}
	if len(p.show) > 0 {
		scores["shown"] = func(t total) *float64 { return p.show[0].of(setting{t, all}) }
	}
	by := slices.Sorted(maps.Keys(scores))[r.random.IntN(len(scores))]
	p.N, p.By, p.Asc, p.Shares = 1+r.random.IntN(4), []string{by}, r.random.IntN(2) == 0, true
	groupOf := func(total) string { return "" }
	if !p.Total && r.random.IntN(2) == 0 {
		p.Per, groupOf = "group", func(t total) string { return p.group0(t.key) }
		if len(p.Group) > 0 {
			p.Per = p.Group[0][strings.Index(p.Group[0]+" as ", " as "):]
			p.Per = cmp.Or(strings.TrimPrefix(p.Per, " as "), p.Group[0])
		}
	}
	totals, err := r.client.Top(r.t.Context(), p.Request)
	testbed.Check(r.t, err)
	passing := p.passing(all, all)
	if totals.Keys != int64(len(passing)) {
		r.t.Fatalf("top %+v: of %d keys, want %d", p.Request, totals.Keys, len(passing))
	}
	want := bestBy(passing, scores[by], groupOf, p.N, p.Asc)
	r.expectRows("top", &p, totals.Rows, want, all)
	for i, share := range totals.Shares {
		var whole float64
		for _, other := range all {
			if score := scores[by](other); score != nil && groupOf(other) == groupOf(want[i]) {
				whole += *score
			}
		}
		if part := cmp.Or(scores[by](want[i]), new(0.0)); math.Abs(share-*part/whole) > 1e-9 {
			r.t.Fatalf("top %+v: row %d has the share %v, want %v", p.Request, i, share, *part/whole)
		}
	}
}

func (r *trial) checkGroupedSeries(p slowPlan, since, until time.Time) {
	steps := ruler{r.buckets.zone, 6 * time.Hour}
	if until.Sub(since) > 40*steps.length {
		return
	}
	p.Step, p.Total = "6h", len(p.Group) == 0
	events := within(r.events, since, until)
	var all []total
	for _, group := range p.groups(events) {
		for start := steps.floor(since); start.Before(until); {
			end := steps.ceiling(start.Add(time.Second))
			all, start = append(all, total{group.key, within(group.events, start, end)}), end
		}
	}
	totals, err := r.client.Series(r.t.Context(), p.Request)
	testbed.Check(r.t, err)
	r.expectRows("series", &p, totals.Rows, p.passing(all, all), all)
}

func (r *trial) checkGroupedTrend(p slowPlan, since, until time.Time) {
	p.N, p.Show, p.Having, p.By = 100, nil, nil, []string{"sum:value"}
	totals, err := r.client.Trending(r.t.Context(), p.Request)
	testbed.Check(r.t, err)
	if slices.Contains(totals.Approximate, true) {
		return // the window ends within a bucket, which has a test of its own
	}
	want := map[string]float64{}
	for sign, events := range map[float64][]event{1: within(r.events, since, until), -1: within(r.events, totals.Previous.Since, since)} {
		for _, group := range p.groups(events) {
			want[group.key] += sign * *cmp.Or(group.values()[0], new(0.0))
		}
	}
	maps.DeleteFunc(want, func(_ string, change float64) bool { return change == 0 && !p.Total })
	got, last := map[string]float64{}, math.Inf(1)
	for _, row := range totals.Rows {
		change := row.Values[2].Float()
		if got[keyOf(row)] = change; math.Abs(change) > last {
			r.t.Fatalf("trending %+v: a change of %v comes after one of %v", p.Request, change, last)
		}
		last = math.Abs(change)
	}
	if !maps.Equal(got, want) {
		r.t.Fatalf("trending %+v: got %v, want %v", p.Request, got, want)
	}
}
