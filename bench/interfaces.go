//go:build unix

package main

import (
	"bytes"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

// timeInterfaces feeds one job the same lines in each way there is.
func timeInterfaces() {
	heading("chat lines", "route", "file", "pipe", "appended under --follow", "pushed in 1 MB bodies", "cat into wc -c", "appended alone")
	for _, size := range []int{1e3, 1e6, large()} {
		file := warm(input("chat", size))
		piping, appending := fastest(func() result { return pipedAlone(file) }).took, fastest(func() result { return appendedAlone(file) }).took
		for _, route := range []string{"local", "queue"} {
			job := []string{"--job", "chat", "--map", route}
			cells := []string{humanize.Bytes(uint64(size)), route}
			var want []string
			for _, feed := range []func([]string, string) result{fromFile, fromPipe, followed, pushed} {
				r := fastest(func() result { return feed(job, file) })
				if want == nil {
					want = r.lines
				}
				agree(file, 2, want, r.lines)
				cells = append(cells, duration(r.took))
			}
			row(append(cells, duration(piping), duration(appending))...)
		}
	}
}

func fromFile(job []string, file string) result { return replay(append(job, file)...) }

func fromPipe(job []string, file string) result {
	emptyData()
	cat, command := exec.Command("cat", file), tally("ingest", append(job, "--top", "10")...)
	command.Stdin = must(cat.StdoutPipe())
	check(cat.Start())
	r := run(command)
	check(cat.Wait())
	return r
}

// pipedAlone and appendedAlone are what the writers take without Tally.
func pipedAlone(file string) result { return run(exec.Command("sh", "-c", `cat "$0" | wc -c`, file)) }

func appendedAlone(file string) result {
	text, live := must(os.ReadFile(file)), must(os.Create(filepath.Join(scratch, "live.log")))
	defer os.Remove(live.Name())
	defer live.Close()
	began := time.Now()
	appendTo(live, text)
	return result{took: time.Since(began)}
}

// appendTo writes a megabyte at a time. The system tells a follower of a write only when that has ended.
func appendTo(live *os.File, text []byte) {
	for piece := range slices.Chunk(text, 1<<20) {
		must(live.Write(piece))
	}
}

func top() []string { return run(tally("query", "top", "--job", "chat")).lines }

// followed is from the first write until a watcher is told of the last line.
func followed(job []string, file string) result {
	text := must(os.ReadFile(file))
	// The last line must change the rows that are watched.
	last := text[bytes.LastIndexByte(text[:len(text)-1], '\n')+1:]
	author, _, _ := strings.Cut(string(last[bytes.Index(last, []byte("] "))+2:]), ":")
	live := follow(job, []string{"--job", "chat", "--match", "^" + author + "$"})
	defer live.stop()

	lines, began := bytes.Count(text, []byte("\n")), time.Now()
	var writing sync.WaitGroup
	writing.Go(func() { appendTo(live.File, text) })
	live.await(lines)
	writing.Wait()
	return result{took: time.Since(began), lines: top()}
}

// pushed is from the first request of eight clients to the last answer.
func pushed(job []string, file string) result {
	emptyData()
	text := must(os.ReadFile(file))
	url, stop := serveHTTP("ingest", job...)
	defer stop()
	bodies, began := make(chan []byte), time.Now()
	var clients sync.WaitGroup
	for range 8 {
		clients.Go(func() {
			for lines := range bodies {
				body(http.Post(url+"chat/lines", "text/plain", bytes.NewReader(lines))) //nolint:bodyclose // body closes it
			}
		})
	}
	for len(text) > 0 {
		end := bytes.LastIndexByte(text[:min(len(text), 1<<20)], '\n') + 1
		bodies <- text[:end]
		text = text[end:]
	}
	close(bodies)
	clients.Wait()
	return result{took: time.Since(began), lines: top()}
}
