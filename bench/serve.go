//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"syscall"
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

// A followedLog is a new log with a follower, and a `query top --watch` on its job.
type followedLog struct {
	*os.File
	answers *json.Decoder
	read    int // the records of the last answer
	stop    func()
}

// follow takes the flags of ingest and of the watcher, and returns once that has printed its first answer.
func follow(job, watch []string) *followedLog {
	emptyData()
	l := &followedLog{File: must(os.Create(filepath.Join(scratch, "live.log"))), read: -1}
	_, stopFollower := serve(tally("ingest", append(job, "--follow", l.Name())...), "following")
	watcher := tally("query", append([]string{"top", "--watch"}, watch...)...)
	l.answers = json.NewDecoder(must(watcher.StdoutPipe()))
	check(watcher.Start())
	l.stop = func() {
		check(watcher.Process.Kill())
		_ = watcher.Wait() // it was killed
		stopFollower()
		check(l.Close())
		check(os.Remove(l.Name()))
	}
	l.await(0)
	return l
}

// await returns once the watcher has told of so many records. It reports whether it had to wait.
func (l *followedLog) await(records int) (hasWaited bool) {
	for ; l.read < records; hasWaited = true {
		var answer struct{ Records struct{ Read int } }
		check(l.answers.Decode(&answer))
		l.read = answer.Records.Read
	}
	return hasWaited
}
