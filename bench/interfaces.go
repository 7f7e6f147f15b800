//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"
)

// serve starts a command, and returns the first match of a pattern in its log.
func serve(command *exec.Cmd, ready string) (match string, stop func()) {
	stderr := must(command.StderrPipe())
	logs := bufio.NewScanner(stderr)
	check(command.Start())
	for pattern := regexp.MustCompile(ready); match == ""; match = pattern.FindString(logs.Text()) {
		if !logs.Scan() {
			log.Panicf("%s ended before it was ready", command)
		}
	}
	drained := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, stderr)
		close(drained)
	}()
	return match, func() {
		check(command.Process.Signal(syscall.SIGTERM))
		<-drained
		check(command.Wait())
	}
}

const loopback = `127\.0\.0\.1:\d+`

func serveHTTP(name string, arguments ...string) (url string, stop func()) {
	address, stop := serve(tally(name, append([]string{"serve", "--listen", "127.0.0.1:0"}, arguments...)...), loopback)
	return "http://" + address + "/v1/jobs/", stop
}

func body(response *http.Response, err error) []byte {
	check(err)
	defer response.Body.Close()
	text := must(io.ReadAll(response.Body))
	if response.StatusCode != http.StatusOK {
		log.Panicf("%s: %s", response.Status, text)
	}
	return text
}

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
	emptyData()
	text, live := must(os.ReadFile(file)), must(os.Create(filepath.Join(scratch, "live.log")))
	defer os.Remove(live.Name())
	defer live.Close()
	_, stop := serve(tally("ingest", append(job, "--follow", live.Name())...), "following")
	defer stop()
	// The last line must change the rows that are watched.
	last := text[bytes.LastIndexByte(text[:len(text)-1], '\n')+1:]
	author, _, _ := strings.Cut(string(last[bytes.Index(last, []byte("] "))+2:]), ":")
	watcher := tally("query", "top", "--job", "chat", "--watch", "--match", "^"+author+"$")
	answers := json.NewDecoder(must(watcher.StdoutPipe()))
	check(watcher.Start())
	defer func() { check(watcher.Process.Kill()); _ = watcher.Wait() }()
	var answer struct{ Records struct{ Read int } }
	check(answers.Decode(&answer))

	lines, began := bytes.Count(text, []byte("\n")), time.Now()
	var writing sync.WaitGroup
	writing.Go(func() { appendTo(live, text) })
	for answer.Records.Read < lines {
		check(answers.Decode(&answer))
	}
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
