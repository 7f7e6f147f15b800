//go:build unix

package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/klauspost/compress/gzip"
)

var realDir = flag.String("real", "", "`directory` of the public files that docs/performance.md lists, for the section real")

const duckSpacedWords = "select k from (" + duckWords + ") where k<>''"

const houseSpacedWords = "select arrayJoin(splitByWhitespace(line)) k from " + houseLines

// realWorkloads read public files, each repeated to the size of a large input.
var realWorkloads = []workload{
	{name: "YouTube crawl", input: "youtubedata.txt", flags: flags("--job youtube"),
		duckdb:     "select split_part(l,chr(9),4) k from " + duckLines + " where k<>''",
		clickhouse: `select splitByChar('\t',line,4)[4] k from ` + houseLines + " where k<>''"},
	{name: "pages and hobbies", input: "FaceInPage.csv", flags: flags("--job hobbies"), duckdb: duckHobby, clickhouse: houseHobby},
	{name: "tweets", input: "538-tweets.csv", flags: flags("--job j --format csv --key screen_name"),
		duckdb: "select screen_name k from read_csv('FILE',header=true)", clickhouse: "select screen_name k from file('FILE','CSVWithNames','screen_name String')"},
	{name: "Pride and Prejudice", input: "pride-and-prejudice.txt", flags: flags("--job wordcount"), duckdb: duckSpacedWords, clickhouse: houseSpacedWords},
	{name: "The Idiot, in Russian", input: "idiot-ru.txt", flags: flags("--job wordcount"), duckdb: duckSpacedWords, clickhouse: houseSpacedWords},
	{name: "Apache log", input: "elastic-apache_logs.log", flags: flags("--job j --format access --key client"), duckdb: duckClient, clickhouse: houseClient},
	{name: "Wikipedia edits", input: "wikiticker-2015-09-12-sampled.json.gz", flags: flags("--job j --format jsonl --key channel"),
		duckdb: "select channel k from read_ndjson('FILE')", clickhouse: "select channel k from file('FILE','JSONEachRow','channel String')"},
	{name: "Ubuntu IRC", input: "chat/ubuntu-2016-12-19_20.txt", flags: flags("--job chat"),
		duckdb:     "select if(l[9]='<',split_part(l[10:],'>',1),split_part(l[12:],' ',1)) k from " + duckLines + " where l[9]='<' or l[10]='*'",
		clickhouse: "select if(substring(line,9,1)='<',substring(line,10,position(line,'>')-10),substring(line,12,position(line,' ',12)-12)) k from " + houseLines + " where substring(line,9,1)='<' or substring(line,10,1)='*'"},
}

func raceRealFiles() {
	if *realDir == "" {
		fmt.Println("\nThe section real needs -real.")
		return
	}
	race("file", realWorkloads, func(w workload) string { return repeated(w.input) })
}

// repeated returns a file that has a real one's lines over and over, and its header once.
func repeated(name string) string {
	return cached(filepath.Base(name)+".txt", large(), func(path string) {
		text := must(os.ReadFile(filepath.Join(*realDir, name)))
		if filepath.Ext(name) == ".gz" {
			text = must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(text)))))
		}
		if text = bytes.TrimPrefix(text, []byte("\ufeff")); !bytes.HasSuffix(text, []byte("\n")) {
			text = append(text, '\n')
		}
		create(path, func(w io.Writer) {
			if filepath.Ext(name) == ".csv" {
				text = text[must(w.Write(text[:bytes.IndexByte(text, '\n')+1])):]
			}
			for size := 0; size < large(); {
				size += must(w.Write(text))
			}
		})
	})
}
