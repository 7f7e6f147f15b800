//go:build unix

package main

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const (
	duckTelegram = `select m."from" k from (select unnest(messages) m from read_json('FILE',maximum_object_size=2000000000,columns={messages:'struct("from" text)[]'}))`
	houseMembers = "select substring(line,1,position(line,' ')-1) k from file('FILE :: *','LineAsString')"
)

// containers are workloads whose input is named by its kind of records and its extension. A peer without a query cannot read it.
var containers = []workload{
	{name: "json-array", input: "events.json", flags: flags("--job j --key user.name"),
		duckdb:     `select "user".name k from read_json('FILE',format='array',columns={user:'struct(name text)'})`,
		clickhouse: "select user.name k from file('FILE','JSONEachRow','user Tuple(name String)')"},
	{name: "json-object", input: "events.object.json", flags: flags("--job j --key user.name"),
		duckdb:     `select r.user.name k from (select unnest(data) r from read_json('FILE',maximum_object_size=2000000000,columns={data:'struct("user" struct(name text))[]'}))`,
		clickhouse: "select arrayJoin(data).user.name k from file('FILE','JSONEachRow','data Array(Tuple(user Tuple(name String)))') settings input_format_parallel_parsing=0"},
	{name: "telegram", input: "telegram.chat.json", flags: flags("--job chat"), duckdb: duckTelegram},
	{name: "zip", input: "access.zip", flags: flags("--job j --format fields --key 1"), // this ClickHouse is built without zip
		duckdb: duckClient},
	{name: "tar", input: "access.tar.gz", flags: flags("--job j --format fields --key 1"), clickhouse: houseMembers},
	{name: "xz", input: "access.xz", flags: flags("--job j --format fields --key 1"), clickhouse: houseClient},
	{name: "parquet", input: "hobbies.parquet", flags: flags("--job j --key Nationality"),
		duckdb: "select Nationality k from 'FILE'", clickhouse: "select Nationality k from file('FILE')"},
	{name: "parquet-sum", input: "hobbies.parquet", flags: flags("--job j --key Nationality,CountryCode --measure sum:ID --by count"), measures: []string{"sum(v)"},
		duckdb: "select (Nationality,CountryCode::text) k, ID v from 'FILE'", clickhouse: "select (Nationality,toString(CountryCode)) k, ID v from file('FILE')"},
	{name: "parquet-names", input: "hobbies.parquet", flags: flags("--job j --key Name"),
		duckdb: "select Name k from 'FILE'", clickhouse: "select Name k from file('FILE')"},
	{name: "xlsx", input: "hobbies.xlsx", flags: flags("--job j --key Nationality")},
}

func raceContainers() {
	named := slices.DeleteFunc(slices.Clone(containers), func(w workload) bool { return !slices.Contains(flag.Args(), w.name) })
	if len(named) == 0 {
		named = containers
	}
	heading("container", "records as text", "file", "Tally", "fastest peer", "ratio")
	for _, w := range named {
		for _, size := range []int{1000, large()} {
			text := fmt.Sprintf("%g MB", float64(size)/1e6)
			if w.name == "xlsx" && size > 1000 {
				text = "up to a million rows"
			}
			file := warm(packed(w.input, size))
			ours := fastest(func() result { return replay(append(w.flags, file)...) })
			peer, theirs := fastestPeer(w, file, ours)
			cells := []string{w.name, text, fmt.Sprintf("%.3f MB", float64(must(os.Stat(file)).Size())/1e6), ours.String(), "not installed", ""}
			if peer != "" {
				cells[4], cells[5] = peer+": "+theirs.String(), ratio(theirs.took, ours.took)
			}
			row(cells...)
		}
	}
}

func fastestPeer(w workload, file string, ours result) (name string, best result) {
	for _, peer := range []struct {
		name, path string
		reads      bool
		ask        func() result
	}{
		{"DuckDB", "duckdb", w.duckdb != "", func() result { return duckdbUnzipped(w, file) }},
		{"ClickHouse", "node_modules/chdb", w.clickhouse != "", func() result { return clickhouse(w.sql(w.clickhouse, file)) }},
		{"Polars", "calamine", w.name == "xlsx", func() result { return calamine(file, "Nationality") }},
	} {
		if !peer.reads || !isInstalled(peer.path) {
			continue
		}
		theirs := fastest(peer.ask)
		agree(w.name, 1+len(w.measures), ours.lines, theirs.lines)
		if name == "" || theirs.took < best.took {
			name, best = peer.name, theirs
		}
	}
	return name, best
}

// duckdbUnzipped pipes a zip in, since DuckDB reads none.
func duckdbUnzipped(w workload, file string) result {
	if filepath.Ext(file) != ".zip" {
		return duckdb(w.sql(w.duckdb, file))
	}
	return run(exec.Command("sh", "-c", `unzip -p "$0" | "$1" -noheader -list -separator "$2" -c "$3"`,
		file, filepath.Join(peersDir(), "duckdb/bin/duckdb"), "\t", w.sql(w.duckdb, "/dev/stdin")))
}

// calamine is Polars with its Rust reader of workbooks.
func calamine(file, column string) result {
	const script = `import sys, polars
file, column = sys.argv[1:]
for key, count in polars.read_excel(file, columns=[column])[column].value_counts(sort=True).head(10).rows(): print(key, count, sep='\t')`
	return run(exec.Command(filepath.Join(peersDir(), "calamine/bin/python"), "-c", script, file, column))
}
