//go:build unix

package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// median is for calls so short that the fastest would flatter them.
func median(call func() time.Duration) time.Duration {
	times := make([]time.Duration, 11)
	for i := range times {
		times[i] = call()
	}
	slices.Sort(times)
	return times[len(times)/2]
}

func queryTime(arguments ...string) string {
	return duration(median(func() time.Duration { return run(tally("query", arguments...)).took }))
}

func get(url string) (answer []byte, took time.Duration) {
	took = median(func() time.Duration {
		began := time.Now()
		answer = body(http.Get(url)) //nolint:bodyclose,gosec // body closes it; the URL is our own server's
		return time.Since(began)
	})
	return answer, took
}

func getTime(url string) string {
	_, took := get(url)
	return duration(took)
}

func timeManyKeys() {
	heading("with the keys of ids stored", "time")
	file, dump := filepath.Join(scratch, "ids.csv"), filepath.Join(scratch, "dump")
	run(exec.Command("cp", input("ids", large()), file))
	key, _, _ := strings.Cut(replay(append(idsJob, file)...).lines[0], "\t")
	raceDump(file, dump)
	syscall.Sync() // or our syncs would wait for the copy and the dumps
	warm(file)

	run(tally("ingest", "--job", "ids", file)) // by now the file's times have settled
	row("`ingest` again on the unchanged file", duration(median(func() time.Duration { return run(tally("ingest", "--job", "ids", file)).took })))
	g, files := newGenerator(*seed+1), 0
	more := func(path string) time.Duration {
		out := must(os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
		must(out.WriteString(repeat(1000, "\n", func() string { return kinds["ids"].line(g) }) + "\n"))
		check(out.Close())
		return run(tally("ingest", "--job", "ids", "--no-header", path)).took
	}
	row("`ingest` of 1,000 more lines, in a new file", duration(median(func() time.Duration { files++; return more(fmt.Sprint(file, "-more-", files)) })))
	row("the same, appended to the large file", duration(median(func() time.Duration { return more(file) })))
	row("`query top`, cold", queryTime("top", "--job", "ids"))
	row("`query get`, cold", queryTime("get", "--job", "ids", key))
	url, stop := serveHTTP("query")
	defer stop()
	more(file)
	row("`top` over HTTP", getTime(url+"ids/top"))
	row("`get` over HTTP", getTime(url+"ids/get?key="+key))
}

func raceDump(file, dump string) {
	ours := fastest(func() (r result) {
		create(dump, func(w io.Writer) {
			command := tally("query", "dump", "--job", "ids")
			command.Stdout = w
			r = run(command)
		})
		return r
	})
	row("`query dump` to a file", ours.String())
	if !isInstalled("duckdb") {
		return
	}
	theirs := fastest(func() result {
		return duckdb(fmt.Sprintf(`copy (select column0, count(*) from read_csv('%s',header=false) group by 1 order by 1) to '%s.duck' (header false, delimiter '\t')`, file, dump))
	})
	if !bytes.Equal(must(os.ReadFile(dump)), must(os.ReadFile(dump+".duck"))) {
		log.Panic("the dumps differ")
	}
	row("DuckDB writing the same bytes from the file", theirs.String()+" ("+ratio(theirs.took, ours.took)+")")
}

func timeTenTimesTheKeys() {
	heading("keys to draw from", "input", "Tally", "against the first")
	few := fastest(func() result { return replay(append(idsJob, warm(input("ids", large())))...) })
	row(fmt.Sprint(*megabytes/100, " million"), fmt.Sprint(*megabytes, " MB"), few.String(), "")
	many := replay(append(idsJob, warm(input("more-ids", 10*large())))...)
	row(fmt.Sprint(*megabytes/10, " million"), fmt.Sprint(10**megabytes, " MB"), many.String(), ratio(many.took, few.took))
}
