//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// countsIn returns the count of each row of a JSON answer.
func countsIn(text []byte) (counts []string) {
	var answer struct{ Rows []struct{ Count int } }
	check(json.Unmarshal(text, &answer))
	for _, r := range answer.Rows {
		counts = append(counts, strconv.Itoa(r.Count))
	}
	return counts
}

// raceQuestions asks a running service, and times DuckDB by its own clock on a table that it has loaded.
func raceQuestions() {
	if !isInstalled("duckdb") {
		return
	}
	raceRollUps()
	raceJoins()
}

func raceRollUps() {
	heading("top 10 of client,path,status,agent", "Tally", "DuckDB", "ratio")
	file := warm(input("access", large()))
	replay(append(flags("--job j --format access --key client,path,status,agent"), file)...)
	base, stop := serveHTTP("query")
	defer stop()

	type question struct{ group, where, sql string }
	var questions []question
	var sqls []string
	for _, group := range []string{"client", "path", "status", "agent"} {
		filtered := question{group, "status=404", "status = '404'"}
		if group == "status" {
			filtered = question{group, "path~^/api", "regexp_matches(path, '^/api')"}
		}
		for _, q := range []question{{group, "", "true"}, filtered} {
			questions = append(questions, q)
			sqls = append(sqls, fmt.Sprintf("select count(*) c from t where %s group by %s order by c desc limit 10", q.sql, group))
		}
	}
	load := fmt.Sprintf(`create table t as select p[1] client, p[7] path, p[9] status, split_part(l,'"',6) agent
		from (select l, string_split(l,' ') p from read_csv('%s', columns={'l':'varchar'}, delim='\x01', quote='', header=false, auto_detect=false))`, file)
	for i, peer := range timeLoaded(load, sqls...) {
		q, parameters := questions[i], url.Values{"group": {questions[i].group}}
		name := "--group " + q.group
		if q.where != "" {
			parameters.Set("where", q.where)
			name += " --where " + q.where
		}
		text, took := get(base + "j/top?" + parameters.Encode())
		agree(name, 1, countsIn(text), peer.lines)
		row("`"+name+"`", duration(took), duration(peer.took), ratio(peer.took, took))
	}
}

func raceJoins() {
	const pages = 1_000_000
	heading("a table of a million rows, joined with as many keys", "Tally", "DuckDB", "ratio")
	table, visits, g := filepath.Join(scratch, "pages.csv"), filepath.Join(scratch, "visits.csv"), newGenerator(*seed)
	create(table, func(w io.Writer) {
		id := 0
		must(io.WriteString(w, "id,name,country\n"+repeat(pages, "\n", func() string {
			id++
			return fmt.Sprintf("%d,owner %d,country %d", id, g.IntN(pages), g.IntN(200))
		})+"\n"))
	})
	create(visits, func(w io.Writer) {
		must(io.WriteString(w, "page\n"+repeat(5*pages, "\n", func() string { return strconv.Itoa(1 + g.IntN(pages)) })+"\n"))
	})
	replay(append(flags("--job j --key page"), visits)...)

	const sql = "select count(*) c from visits join %s p on page = id group by country order by c desc limit 10"
	load := fmt.Sprintf("create table visits as from '%s'; create table pages as from '%s'", visits, table)
	peers := timeLoaded(load, fmt.Sprintf(sql, "'"+table+"'"), fmt.Sprintf(sql, "pages"))
	ours := fastest(func() result {
		return run(tally("query", "top", "--job", "j", "--join", table+":id", "--group", "country"))
	})
	agree("a join", 1, ours.lines, peers[0].lines)
	row("`--group` of a joined column, reading the table's file", duration(ours.took), duration(peers[0].took), ratio(peers[0].took, ours.took))

	base, stop := serveHTTP("query", "--table", "pages="+table+":id")
	defer stop()
	text, took := get(base + "j/top?join=pages&group=country")
	agree("a served join", 1, countsIn(text), peers[1].lines)
	row("the same, with the table loaded", duration(took), duration(peers[1].took), ratio(peers[1].took, took))
}

// timeLoaded returns each query's rows, and its mean time once load has run. DuckDB's timer is too coarse for one query.
func timeLoaded(load string, queries ...string) (results []result) {
	const times, clock = 10, "select 'clock', epoch_us(now());\n"
	script := load + ";\n"
	for _, sql := range queries {
		script += sql + ";\n" + clock + strings.Repeat(sql+";\n", times) + clock
	}
	var clocks []time.Duration
	var rows []string
	for _, line := range duckdb(strings.TrimSuffix(script, ";\n")).lines {
		micros, isClock := strings.CutPrefix(line, "clock\t")
		if !isClock {
			rows = append(rows, line)
			continue
		}
		if clocks = append(clocks, time.Duration(must(strconv.Atoi(micros)))*time.Microsecond); len(clocks) == 2 {
			results = append(results, result{lines: rows[:len(rows)/(times+1)], took: (clocks[1] - clocks[0]) / times})
			rows, clocks = nil, nil
		}
	}
	return results
}
