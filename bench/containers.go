//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
		duckdb: "select Nationality k from 'FILE'", clickhouse: "select Nationality k from file('FILE')", polars: "pl.scan_parquet(file).select(k='Nationality')"},
	{name: "parquet-sum", input: "hobbies.parquet", flags: flags("--job j --key Nationality,CountryCode --measure sum:ID --by count"), measures: []string{"sum(v)"},
		isCounted:  true, // the key is made after grouping, where that costs them nothing
		duckdb:     "select (Nationality,CountryCode::text) k, count(*) n, sum(ID) v from 'FILE' group by Nationality, CountryCode",
		clickhouse: "select (Nationality,toString(CountryCode)) k, count() n, sum(ID) v from file('FILE') group by Nationality, CountryCode"},
	{name: "parquet-names", input: "hobbies.parquet", flags: flags("--job j --key Name"),
		duckdb: "select Name k from 'FILE'", clickhouse: "select Name k from file('FILE')"},
	{name: "xlsx", input: "hobbies.xlsx", flags: flags("--job j --key Nationality"),
		polars: "pl.read_excel(file, columns=['Nationality']).lazy().select(k='Nationality')"},
}

func raceContainers() {
	heading("container", "records as text", "file", "Tally", "fastest peer", "ratio")
	for _, w := range chosen(containers) {
		for _, size := range []int{1000, large()} {
			text := fmt.Sprintf("%g MB", float64(size)/1e6)
			if w.name == "xlsx" && size > 1000 {
				text = "up to a million rows"
			}
			file := warm(packed(w.input, size))
			row(append([]string{w.name, text, fmt.Sprintf("%.3f MB", float64(must(os.Stat(file)).Size())/1e6)}, w.race(file)...)...)
		}
	}
}

// duckdbUnzipped pipes a zip in, since DuckDB reads none.
func duckdbUnzipped(w workload, file string) result {
	if filepath.Ext(file) != ".zip" {
		return duckdb(w.sql(w.duckdb, file))
	}
	return run(exec.Command("sh", "-c", `unzip -p "$0" | "$1" -noheader -list -separator "$2" -c "$3"`,
		file, filepath.Join(peersDir(), "duckdb/bin/duckdb"), "\t", w.sql(w.duckdb, "/dev/stdin")))
}
