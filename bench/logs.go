//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

const timedFormat = `$host $remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent" $request_time`

// logs are dated unasked, so their peers also group by minute.
var logs = []workload{
	{name: "syslog", input: "syslog", flags: flags("--job j --key program"), isCounted: true,
		duckdb:     "select split_part(split_part(l[17:],' ',2),'[',1) k, count(*) n from " + duckLines + " group by k, l[:12]",
		clickhouse: "select substring(line,position(line,' ',17)+1 as a,position(line,'[',a)-a) k, count() n from " + houseLines + " group by k, substring(line,1,12)"},
	{name: "log-format", input: "timed", flags: []string{"--job=j", "--key=path", "--log-format=" + timedFormat}, isCounted: true,
		duckdb:     "select p[8] k, count(*) n from (select string_split(l,' ') p from " + duckLines + ") group by k, p[5][:18]",
		clickhouse: "select (splitByChar(' ',line,8) as p)[8] k, count() n from " + houseLines + " group by k, substring(p[5],1,18)"},
	{name: "unwrap-docker", input: "docker", flags: flags("--job j --unwrap docker --format access --key path"), isCounted: true,
		duckdb:     "select p[7] k, count(*) n from (select string_split(log,' ') p from read_ndjson('FILE',columns={log:'text'})) group by k, p[4][:18]",
		clickhouse: "select (splitByChar(' ',log,7) as p)[7] k, count() n from file('FILE','JSONEachRow','log String') group by k, substring(p[4],1,18)"},
	{name: "unwrap-cri", input: "cri", flags: flags("--job j --unwrap cri --format jsonl --key user.name"), isCounted: true,
		duckdb:     "select l[41:]->>'user'->>'name' k, count(*) n from " + duckLines + " group by k, l[:16]",
		clickhouse: "select JSONExtractString(substring(line,41),'user','name') k, count() n from " + houseLines + " group by k, substring(line,1,16)"},
	{name: "unwrap-syslog", input: "forwarded", flags: flags("--job j --unwrap syslog --format jsonl --key user.name"), isCounted: true,
		duckdb:     "select l[position('{' in l):]->>'user'->>'name' k, count(*) n from " + duckLines + " group by k, l[:12]",
		clickhouse: "select JSONExtractString(substring(line,position(line,'{')),'user','name') k, count() n from " + houseLines + " group by k, substring(line,1,12)"},
	// The peers have no records of several lines, and pass over those of the traces.
	{name: "multiline", input: "traces", flags: []string{"--job=j", "--key=who", `--multiline=^\d{4}-`, "--pattern=%{time} %{who} %{text}"},
		duckdb:     "select split_part(l,' ',2) k from " + duckLines + ` where regexp_matches(l,'^\d{4}-')`,
		clickhouse: "select splitByChar(' ',line,2)[2] k from " + houseLines + ` where match(line,'^\\d{4}-')`},
}

const runtimeStamp = "2006-01-02T15:04:05.000000000Z"

func (g *generator) syslogHead() string {
	return fmt.Sprintf("%s web%d %s[%d]: ", g.clock.Format(time.Stamp), g.IntN(20),
		g.pick("sshd", "systemd", "CRON", "postfix/smtpd", "kernel", "dockerd", "NetworkManager", "sudo"), g.IntN(65536))
}

func (g *generator) syslogLine() string {
	g.tick()
	return g.syslogHead() + repeat(4+g.IntN(14), " ", g.words)
}

func (g *generator) timedLine() string {
	return fmt.Sprintf("%s.example %s %.3f", g.pick("www", "shop", "api"), g.accessLine(), g.ExpFloat64()/20)
}

func (g *generator) dockerLine() string {
	line := must(json.Marshal(g.accessLine() + "\n"))
	return fmt.Sprintf(`{"log":%s,"stream":"stdout","time":%q}`, line, g.clock.Format(runtimeStamp))
}

func (g *generator) criLine() string {
	event := g.eventLine()
	return g.clock.Format(runtimeStamp) + " stdout F " + event
}

func (g *generator) forwardedLine() string {
	event := g.eventLine()
	return g.syslogHead() + event
}

func (g *generator) traceLines() string {
	record := g.tick().Format(runtimeStamp) + " " + g.people() + " " + repeat(4+g.IntN(14), " ", g.words)
	if g.IntN(20) > 0 {
		return record
	}
	return record + repeat(5+g.IntN(20), "", func() string { return "\n\tat " + repeat(4, ".", g.words) + "(Main.java:7)" })
}

func raceLogs() {
	race("log of 1 KB", chosen(logs), func(w workload) string { return input(w.input, 1000) })
	race("log", chosen(logs), workload.file)
}

// raceWeb runs the built-in job web against GoAccess, on a fifth of the usual size. The two report different things, and must agree on the requests.
func raceWeb() {
	heading("input", "Tally, --job web", "GoAccess", "ratio")
	for _, size := range []int{1000, large() / 5} {
		file := warm(input("access", size))
		ours := fastest(func() result { return replay("--job", "web", file) })
		cells := []string{fmt.Sprintf("%g MB", float64(size)/1e6), ours.String(), "not installed", ""}
		if _, err := exec.LookPath("goaccess"); err == nil {
			path := filepath.Join(scratch, "goaccess.json")
			theirs := fastest(func() result {
				return run(exec.Command("goaccess", file, "--log-format=COMBINED", "--no-progress", "-o", path))
			})
			var report struct {
				General struct {
					Requests int `json:"valid_requests"`
				}
			}
			check(json.Unmarshal(must(os.ReadFile(path)), &report))
			agree("web", 1, replay("--job=j", "--format=access", "--key=status", "--total", file).lines, []string{fmt.Sprint(report.General.Requests)})
			cells[2], cells[3] = theirs.String(), ratio(theirs.took, ours.took)
		}
		row(cells...)
	}
}
