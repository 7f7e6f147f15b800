//go:build unix

package main

import (
	"fmt"
	"strings"
	"time"
)

// raceWindows asks a running service, and times DuckDB by its own clock on a table that it has loaded.
func raceWindows() {
	if !isInstalled("duckdb") {
		return
	}
	heading("events with minute buckets", "Tally", "DuckDB", "ratio")
	file := warm(input("events", large()))
	events := fmt.Sprintf(`(select ts::timestamp ts, "user".name k from read_ndjson('%s'))`, file)
	ours := fastest(func() result {
		return replay(append(flags("--job j --format jsonl --key user.name --time ts"), file)...)
	})
	theirs := fastest(func() result {
		return duckdb("select k, sum(c) n from (select date_trunc('minute',ts) m, k, count(*) c from " + events + " group by m, k) group by k order by n desc limit 10")
	})
	agree("all time", 1, ours.lines, theirs.lines)
	row("ingest; grouping by minute and user", ours.String(), theirs.String(), ratio(theirs.took, ours.took))

	raceWindowsOf("", "create table t as select * from "+events, "count(*)")

	for _, key := range []string{"action", "user.name"} {
		replay(append(flags("--job j --format jsonl --time ts --measure distinct:user.id --measure p99:ms --key "+key), file)...)
		load := fmt.Sprintf(`create table t as select ts::timestamp ts, "%s" k, "user".id id, ms from read_ndjson('%s')`, strings.ReplaceAll(key, ".", `"."`), file)
		raceWindowsOf(", distinct and p99 by "+key, load, "count(distinct id), quantile_disc(ms, 0.99), count(*)")
	}
}

// raceWindowsOf asks for the usual ranking of job j. Columns are those that DuckDB selects for each key: first what it ranks by, and last the count.
func raceWindowsOf(what, load, columns string) {
	url, stop := serveHTTP("query")
	defer stop()
	// The lines are a tenth of a second apart, and about 125 bytes long.
	span := time.Duration(large()/125) * 100 * time.Millisecond
	since := start.Add(span/29 + 7*time.Minute).Truncate(time.Minute)
	var ends []time.Time
	var queries []string
	for _, length := range []time.Duration{10 * time.Minute, time.Hour, span / 10, span / 2, span * 9 / 10} {
		until := since.Add(length).Truncate(time.Minute)
		ends = append(ends, until)
		queries = append(queries, fmt.Sprintf("select k, %s from t where ts >= '%s' and ts < '%s' group by k order by 2 desc, k limit 10",
			columns, since.Format(time.DateTime), until.Format(time.DateTime)))
	}
	for i, peer := range timeLoaded(load, queries...) {
		text, took := get(url + "j/top?since=" + since.Format(time.RFC3339) + "&until=" + ends[i].Format(time.RFC3339))
		length := strings.TrimSuffix(ends[i].Sub(since).String(), "0s")
		agree(length, 1, countsIn(text), peer.lines)
		row("top 10 over "+length+what, duration(took), duration(peer.took), ratio(peer.took, took))
	}
}
