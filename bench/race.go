//go:build unix

package main

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A workload is one question. Each peer's query gives the key as column k, from the file FILE.
type workload struct {
	name, input string
	isManyFiles bool
	flags       []string
	// isCounted says that the peers' rows have counts of their own, in column n.
	isCounted bool
	// measures are the peers' spelling of the job's, over column v.
	measures                  []string
	duckdb, clickhouse, flink string
	// polars is a lazy frame in Python, over the variable file.
	polars string
}

const (
	duckLines  = `read_csv('FILE',delim='\x01',quote='',escape='',header=false,auto_detect=false,columns={'l':'VARCHAR'})`
	houseLines = `file('FILE','LineAsString')`

	duckWords  = "select unnest(string_split(l,' ')) k from " + duckLines
	houseWords = "select arrayJoin(splitByChar(' ',line)) k from " + houseLines

	duckAuthor  = "select split_part(split_part(l,'] ',2),':',1) k from " + duckLines
	houseAuthor = "select substring(line,position(line,'] ')+2 as a,position(line,':',a)-a) k from " + houseLines

	duckHobby  = "select trim(Hobby) k from read_csv('FILE',header=true) where k<>''"
	houseHobby = "select Hobby k from file('FILE','CSVWithNames','Hobby String') where k<>''"

	duckClient  = "select split_part(l,' ',1) k from " + duckLines
	houseClient = "select substring(line,1,position(line,' ')-1) k from " + houseLines
)

var flags = strings.Fields

// polarsField is the field with the given index, where lines are split at a separator.
func polarsField(separator string, index int) string {
	return fmt.Sprintf("pl.scan_csv(file, separator=%q, has_header=False, quote_char=None, infer_schema=False, truncate_ragged_lines=True)"+
		".select(k=pl.nth(%d))", separator, index)
}

// polarsLines has each whole line as its key.
var polarsLines = polarsField("\x01", 0)

var workloads = []workload{
	{name: "words", input: "words", flags: flags("--job wordcount"), duckdb: duckWords, clickhouse: houseWords,
		polars: polarsLines + ".select(pl.col.k.str.split(' ').explode())",
		flink:  "select k from t cross join unnest(split(line,' ')) as u(k)"},
	{name: "youtube", input: "youtube", flags: flags("--job youtube"), polars: polarsField("\t", 3),
		duckdb:     `select column03 k from read_csv('FILE',delim='\t',header=false,quote='',all_varchar=true)`,
		clickhouse: `select splitByChar('\t',line,4)[4] k from ` + houseLines, flink: "select split_index(line,9,3) k from t"},
	{name: "chat", input: "chat", flags: flags("--job chat"), duckdb: duckAuthor, clickhouse: houseAuthor,
		polars: polarsLines + ".select(pl.col.k.str.slice(11).str.split_exact(':', 1).struct[0].alias('k'))",
		flink:  "select split_index(split_index(line,'] ',1),':',0) k from t"},
	{name: "hobbies", input: "hobbies", flags: flags("--job hobbies"), duckdb: duckHobby, clickhouse: houseHobby,
		polars: "pl.scan_csv(file, infer_schema=False).select(k='Hobby').drop_nulls()"},
	{name: "events", input: "events", flags: flags("--job j --format jsonl --key user.name"),
		polars: "pl.scan_ndjson(file, schema={'user': pl.Struct({'name': pl.String})}).select(k=pl.col.user.struct['name'])",
		duckdb: `select "user".name k from read_ndjson('FILE')`, clickhouse: "select user.name k from file('FILE','JSONEachRow','user Tuple(name String)')"},
	{name: "access", input: "access", flags: flags("--job j --format fields --key 1"), duckdb: duckClient, clickhouse: houseClient, polars: polarsField(" ", 0)},
	{name: "ids", input: "ids", flags: idsJob, polars: polarsField(",", 0),
		duckdb: "select column0 k from read_csv('FILE',header=false)", clickhouse: "select c1 k from file('FILE','CSV','c1 String,c2 UInt32')"},

	{name: "two-keys-where-sum", input: "hobbies", measures: []string{"sum(v)"},
		flags:      flags("--job j --format csv --key nationality,hobby --where countrycode>=10 --measure sum:id --by count"),
		duckdb:     "select (Nationality,coalesce(trim(Hobby),'')) k, ID v from read_csv('FILE',header=true) where CountryCode>=10",
		clickhouse: "select (Nationality,Hobby) k, ID v from file('FILE','CSVWithNames','ID Int64,Nationality String,CountryCode Int32,Hobby String') where CountryCode>=10"},
	{name: "derived", input: "access", flags: flags(`--job j --format access --key replace(path,"[aeiou]+","_")`),
		polars:     polarsField(" ", 6) + ".select(pl.col.k.str.replace_all('[aeiou]+', '_'))",
		duckdb:     "select regexp_replace(split_part(l,' ',7),'[aeiou]+','_','g') k from " + duckLines,
		clickhouse: "select replaceRegexpAll(splitByChar(' ',line,7)[7],'[aeiou]+','_') k from " + houseLines},
	{name: "condition", input: "hobbies", flags: flags("--job j --format csv --key nationality --where id*countrycode>50000000||hobby=Chess"),
		polars:     "pl.scan_csv(file).filter((pl.col.ID * pl.col.CountryCode > 50000000) | (pl.col.Hobby == 'Chess')).select(k='Nationality')",
		duckdb:     "select Nationality k from read_csv('FILE',header=true) where ID*CountryCode>50000000 or Hobby='Chess'",
		clickhouse: "select Nationality k from file('FILE','CSVWithNames') where ID*CountryCode>50000000 or Hobby='Chess'"},
	{name: "small-files", input: "hobbies", isManyFiles: true, flags: flags("--job hobbies"), clickhouse: houseHobby, // sniffing each file would take DuckDB minutes
		duckdb: "select trim(e) k from read_csv('FILE',header=true,auto_detect=false,escape='\"',columns={a:'text',b:'text',c:'text',d:'text',e:'text'}) where k<>''"},
	{name: "small-chats", input: "chat", isManyFiles: true, flags: flags("--job chat"), duckdb: duckAuthor, clickhouse: houseAuthor},
	{name: "quoted-newlines", input: "reviews", flags: flags("--job j --format csv --key author"),
		duckdb: "select author k from read_csv('FILE',header=true)", clickhouse: "select author k from file('FILE','CSVWithNames','author String')"},
	{name: "non-ascii", input: "cyrillic", flags: flags("--job wordcount"), duckdb: duckWords, clickhouse: houseWords},
	{name: "access-format", input: "access", flags: flags("--job j --format access --key path"), polars: polarsField(" ", 6),
		duckdb: "select split_part(l,' ',7) k from " + duckLines, clickhouse: "select splitByChar(' ',line,7)[7] k from " + houseLines},
	// Here the peers also group by minute, as Tally does unasked.
	{name: "access-by-minute", input: "access", flags: flags("--job j --format access --key path"), isCounted: true,
		duckdb:     "select p[7] k, count(*) n from (select string_split(l,' ') p from " + duckLines + ") group by k, p[4][:18]",
		clickhouse: "select (splitByChar(' ',line,7) as p)[7] k, count() n from " + houseLines + " group by k, substring(p[4],1,18)"},
	{name: "access-four-fields", input: "access", flags: flags("--job j --format access --key client,path,status,agent"),
		duckdb:     `select (p[1],p[7],p[9],split_part(l,'"',6)) k from (select l, string_split(l,' ') p from ` + duckLines + ")",
		clickhouse: `select ((splitByChar(' ',line,9) as p)[1],p[7],p[9],splitByChar('"',line,6)[6]) k from ` + houseLines},
	{name: "access-where-measures", input: "access", measures: []string{"sum(v)", "max(v)"},
		flags:      flags("--job j --format access --key client --where status>=400 --measure sum:bytes,max:bytes --by count"),
		duckdb:     "select p[1] k, p[10]::bigint v from (select string_split(l,' ') p from " + duckLines + ") where p[9]::int>=400",
		clickhouse: "select (splitByChar(' ',line,10) as p)[1] k, toInt64(p[10]) v from " + houseLines + " where toInt32(p[9])>=400"},
	{name: "pattern", input: "chat", flags: []string{"--job=j", "--key=who", "--pattern=[%{time}] %{who}:%{text}"}, duckdb: duckAuthor, clickhouse: houseAuthor},
	{name: "regex", input: "chat", flags: []string{"--job=j", "--key=who", `--regex=^\[[^]]*\] (?P<who>\w+):`},
		duckdb:     `select regexp_extract(l,'^\[[^]]*\] (\w+):',1) k from ` + duckLines,
		clickhouse: `select extract(line,'^\\[[^]]*\\] (\\w+):') k from ` + houseLines},
	{name: "split-words", input: "words", flags: flags("--job j --split words"),
		duckdb: `select unnest(regexp_extract_all(l,'[\pL\pN]+')) k from ` + duckLines, clickhouse: "select arrayJoin(tokens(line)) k from " + houseLines},
	{name: "gzip", input: "access.gz", flags: flags("--job j --format fields --key 1"), duckdb: duckClient, clickhouse: houseClient},
	{name: "zstd", input: "access.zst", flags: flags("--job j --format fields --key 1"), duckdb: duckClient, clickhouse: houseClient},
}

var idsJob = flags("--job ids --format csv --no-header --key 1")

func (w workload) file() string {
	if w.isManyFiles {
		return smallFiles(w.input, large())
	}
	return input(w.input, large())
}

func (w workload) sql(keys, file string) string {
	count := "count(*) c"
	if w.isCounted {
		count = "sum(n) c"
	}
	columns := strings.Join(append([]string{"k", count}, w.measures...), ", ")
	order := "c desc"
	if len(w.measures) > 0 { // ties then differ in their numbers
		order += ", k"
	}
	return fmt.Sprintf("select %s from (%s) group by k order by %s limit 10", columns, strings.ReplaceAll(keys, "FILE", file), order)
}

// chosen returns those of the workloads that the arguments name, or all if they name none.
func chosen(workloads []workload) []workload {
	named := slices.DeleteFunc(slices.Clone(workloads), func(w workload) bool { return !slices.Contains(flag.Args(), w.name) })
	if len(named) == 0 {
		return workloads
	}
	return named
}

func raceBatch() { race("workload", chosen(workloads), workload.file) }

func race(what string, workloads []workload, fileOf func(workload) string) {
	heading(what, "Tally", "fastest peer", "ratio")
	for _, w := range workloads {
		row(append([]string{w.name}, w.race(warm(fileOf(w)))...)...)
	}
}

// race times Tally and every peer that can answer, and returns Tally's result, the fastest peer's, and their ratio.
func (w workload) race(file string) []string {
	ours := fastest(func() result { return replay(append(w.flags, file)...) })
	cells, best := []string{ours.String(), "not installed", ""}, time.Duration(0)
	for _, peer := range []struct {
		name, path, query string
		ask               func() result
	}{
		{"DuckDB", "duckdb", w.duckdb, func() result { return duckdbUnzipped(w, file) }},
		{"ClickHouse", "node_modules/chdb", w.clickhouse, func() result { return clickhouse(w.sql(w.clickhouse, file)) }},
		{"Polars", "python", w.polars, func() result { return polars(w.polars, file) }},
	} {
		if peer.query == "" || !isInstalled(peer.path) {
			continue
		}
		theirs := fastest(peer.ask)
		agree(w.name, 1+len(w.measures), ours.lines, theirs.lines)
		if best == 0 || theirs.took < best {
			best = theirs.took
			cells[1], cells[2] = peer.name+" "+theirs.String(), ratio(best, ours.took)
		}
	}
	return cells
}

func raceQueue() {
	heading("workload", "Tally, through the queue", "Flink", "ratio")
	for _, w := range chosen(workloads) {
		if w.flink == "" {
			continue
		}
		ours := fastest(func() result { return replay(append(w.flags, "--map", "queue", warm(w.file()))...) })
		if !isInstalled("FlinkSql.class") {
			row(w.name, ours.String(), "not installed", "")
			continue
		}
		theirs := flink(w.file(), w.sql(w.flink, ""))
		agree(w.name, 1, ours.lines, theirs.lines)
		row(w.name, ours.String(), theirs.String(), ratio(theirs.took, ours.took))
	}
}
