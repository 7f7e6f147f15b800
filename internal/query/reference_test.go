package query_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"
)

// This file is the slow, obvious way to answer about time.

type event struct {
	at          time.Time
	group, name string
	value       *int
	who         int
}

func (e event) key() string { return e.group + "\t" + e.name }

// A ruler marks where periods of one length start in a zone.
type ruler struct {
	zone   *time.Location
	length time.Duration
}

func (r ruler) wall(t time.Time) time.Time {
	_, offset := t.In(r.zone).Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// starts reports whether a period starts at t. A period of over an hour starts only the first time that the clock shows it.
func (r ruler) starts(t time.Time) bool {
	start := r.wall(t).Truncate(r.length) // which counts from a Monday's midnight
	if r.length <= time.Hour {
		return start.Equal(r.wall(t))
	}
	for before := time.Second; before < 3*time.Hour; before += 15 * time.Minute {
		if !r.wall(t.Add(-before)).Before(start) {
			return false
		}
	}
	return true
}

func (r ruler) walk(t time.Time, direction time.Duration) time.Time {
	stride := min(r.length, 15*time.Minute)
	at := t.Truncate(stride)
	for !r.starts(at) || direction > 0 && at.Before(t) {
		at = at.Add(direction * stride)
	}
	return at.In(r.zone)
}

func (r ruler) floor(t time.Time) time.Time   { return r.walk(t, -1) }
func (r ruler) ceiling(t time.Time) time.Time { return r.walk(t, 1) }

// within returns the events of a period. A zero time leaves that end open.
func within(events []event, since, until time.Time) []event {
	return slices.DeleteFunc(slices.Clone(events), func(e event) bool {
		return e.at.Before(since) || !until.IsZero() && !e.at.Before(until)
	})
}

// measures are the job's, in the order of total.values.
var measures = []string{"sum:value", "min:value", "max:value", "mean:value", "distinct:who", "p50:value"}

// A total is the events of one key.
type total struct {
	key    string
	events []event
}

func totalOf(events []event, key string) total {
	return total{key, slices.DeleteFunc(slices.Clone(events), func(e event) bool { return key != "" && e.key() != key })}
}

// totalsOf returns each key's total, in key order.
func totalsOf(events []event) (totals []total) {
	byKey := map[string][]event{}
	for _, e := range events {
		byKey[e.key()] = append(byKey[e.key()], e)
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		totals = append(totals, total{key, byKey[key]})
	}
	return totals
}

// values returns each measure, or nil where it has no value.
func (t total) values() []*float64 {
	var numbers []float64
	var sum float64
	people := map[int]bool{}
	for _, e := range t.events {
		if people[e.who] = true; e.value != nil {
			numbers, sum = append(numbers, float64(*e.value)), sum+float64(*e.value)
		}
	}
	values := make([]*float64, len(measures))
	if slices.Sort(numbers); len(numbers) > 0 {
		last := len(numbers) - 1
		values = []*float64{&sum, &numbers[0], &numbers[last], new(sum / float64(len(numbers))), nil, &numbers[last/2]}
	}
	if len(people) > 0 {
		values[4] = new(float64(len(people)))
	}
	return values
}

// best ranks by a measure's position, or by count for -1, and keeps n overall or in each group.
func best(totals []total, by, n int, asc, perGroup bool) []total {
	score := func(t total) *float64 {
		if by < 0 {
			return new(float64(len(t.events)))
		}
		return t.values()[by]
	}
	group := func(t total) string {
		if perGroup {
			return t.events[0].group
		}
		return ""
	}
	return bestBy(totals, score, group, n, asc)
}

// bestBy ranks totals that are in key order, and keeps n in each group.
func bestBy(totals []total, score func(total) *float64, group func(total) string, n int, asc bool) (kept []total) {
	slices.SortStableFunc(totals, func(a, b total) int {
		x, y := score(a), score(b)
		switch {
		case group(a) != group(b):
			return cmp.Compare(group(a), group(b))
		case x == nil || y == nil:
			return cmp.Compare(strconv.FormatBool(x == nil), strconv.FormatBool(y == nil))
		case asc:
			return cmp.Compare(*x, *y)
		}
		return cmp.Compare(*y, *x)
	})
	taken := map[string]int{}
	for _, t := range totals {
		if taken[group(t)]++; taken[group(t)] <= n {
			kept = append(kept, t)
		}
	}
	return kept
}

// changes returns the n largest changes as key, count, previous count and change.
func changes(now, before []event, n int) (rows []string) {
	count, previous := map[string]int{}, map[string]int{}
	for _, e := range now {
		count[e.key()]++
	}
	for _, e := range before {
		previous[e.key()]++
	}
	size := func(t total) int { return max(count[t.key]-previous[t.key], previous[t.key]-count[t.key]) }
	totals := slices.DeleteFunc(totalsOf(slices.Concat(now, before)), func(t total) bool { return size(t) == 0 })
	slices.SortStableFunc(totals, func(a, b total) int { return size(b) - size(a) })
	for _, t := range totals[:min(n, len(totals))] {
		rows = append(rows, fmt.Sprintln(t.key, count[t.key], previous[t.key], count[t.key]-previous[t.key]))
	}
	return rows
}
