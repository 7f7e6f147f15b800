package web

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"tally/internal/testbed"
)

// These load the real commands, each in a process of its own, over loopback:
//
//	go test ./internal/web -run '^$' -bench . -benchtime 5s

// startService returns the address of a command's `serve`.
func startService(bed *testbed.Bed, command string) string {
	bed.Env = []string{"TALLY_TOKEN="}
	p := bed.Start(command, "serve", "--listen", "127.0.0.1:0")
	p.AwaitOutput(`"message":"serving `)
	return regexp.MustCompile(`"address":"(.*?)"`).FindStringSubmatch(p.Stderr())[1]
}

// A caller is one connection. It costs far less than an http.Client, which leaves the cores to the server.
type caller struct {
	net.Conn
	replies *bufio.Reader
}

func dial(b *testing.B, address string) *caller {
	b.Helper()
	connection, err := net.Dial("tcp", address)
	testbed.Check(b, err)
	b.Cleanup(func() { _ = connection.Close() })
	return &caller{connection, bufio.NewReader(connection)}
}

func wire(method, path, body string) []byte {
	return fmt.Appendf(nil, "%s %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", method, path, len(body), body)
}

// call copies the body of a 200, and fails on anything else.
func (c *caller) call(request []byte, to io.Writer) error {
	_ = c.SetDeadline(time.Now().Add(5 * testbed.Deadline))
	if _, err := c.Write(request); err != nil {
		return err
	}
	response, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		return fmt.Errorf("%s: %s", response.Status, text)
	}
	_, err = io.Copy(to, response.Body)
	return err
}

// load makes b.N calls from some clients. With a rate, a call's time counts from when it was due, and not from when a client was free.
func load(b *testing.B, address string, clients, rate int, request []byte) {
	b.Helper()
	took, next := make([]time.Duration, b.N), atomic.Int64{}
	var callers []*caller
	for range clients {
		callers = append(callers, dial(b, address))
	}
	var calling sync.WaitGroup
	b.ResetTimer()
	start := time.Now()
	for _, c := range callers {
		calling.Go(func() {
			for i := next.Add(1) - 1; i < int64(b.N); i = next.Add(1) - 1 {
				due := time.Now()
				if rate > 0 {
					due = start.Add(time.Duration(i) * time.Second / time.Duration(rate))
					time.Sleep(time.Until(due))
				}
				if err := c.call(request, io.Discard); err != nil {
					b.Error(err)
					return
				}
				took[i] = time.Since(due)
			}
		})
	}
	calling.Wait()
	b.StopTimer()
	slices.Sort(took)
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "requests/s")
	b.ReportMetric(took[b.N/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(took[b.N*99/100].Seconds()*1000, "p99-ms")
}

// followLog has ingest follow a log that grows by about 10,000 lines a second. Stop returns how many it has.
func followLog(b *testing.B, bed *testbed.Bed) (stop func() int) {
	b.Helper()
	lines := testbed.Lines(testbed.Random(1), 100_000, 10_000)
	bed.Start("ingest", "--job", "wordcount", "--follow", bed.Write("log", lines))
	bed.Await("wordcount", testbed.CountWords(lines))
	more := strings.Join(strings.SplitAfter(lines, "\n")[:100], "")
	stopping, total := make(chan struct{}), make(chan int, 1)
	go func() {
		for count, tick := strings.Count(lines, "\n"), time.Tick(10*time.Millisecond); ; count += 100 {
			select {
			case <-tick:
				bed.Append("log", more)
			case <-stopping:
				total <- count
				return
			}
		}
	}()
	stop = sync.OnceValue(func() int { close(stopping); return <-total })
	b.Cleanup(func() { stop() })
	return stop
}

// A watcher counts events, and keeps how many records the last one told of.
type watcher struct{ events, read atomic.Int64 }

func (w *watcher) Write(text []byte) (int, error) {
	const member = `"read":`
	w.events.Add(int64(bytes.Count(text, []byte("data: "))))
	if at := bytes.LastIndex(text, []byte(member)); at >= 0 {
		var read int64
		for _, digit := range text[at+len(member):] {
			if digit == ',' {
				break
			}
			read = 10*read + int64(digit-'0')
		}
		w.read.Store(read)
	}
	return len(text), nil
}

func BenchmarkTopWhileFollowing(b *testing.B) {
	const top = "/v1/jobs/wordcount/top?n=10"
	for _, c := range []struct {
		name           string
		rate, watchers int
	}{{"flat-out", 0, 0}, {"5000-a-second", 5000, 0}, {"5000-a-second-and-1000-watchers", 5000, 1000}} {
		b.Run(c.name, func(b *testing.B) {
			bed := testbed.New(b)
			address := startService(bed, "query")
			stopLog := followLog(b, bed)
			watchers := make([]watcher, c.watchers)
			for i := range watchers {
				go dial(b, address).call(wire(http.MethodGet, top+"&watch", ""), &watchers[i]) //nolint:errcheck // it ends with its connection
			}
			awaitAll := func(lines int) (events int64) {
				for i := range watchers {
					testbed.WaitFor(b, "a watcher to hear of every line", func() bool { return watchers[i].read.Load() >= int64(lines) })
					events += watchers[i].events.Load()
				}
				return events
			}
			before := awaitAll(1)
			load(b, address, 64, c.rate, wire(http.MethodGet, top, ""))
			b.ReportMetric(float64(awaitAll(1)-before)/b.Elapsed().Seconds(), "events/s")
			awaitAll(stopLog())
		})
	}
}

func BenchmarkPush(b *testing.B) {
	for _, c := range []struct {
		name, body string
		clients    int
	}{{"one-line", "to be or not to be\n", 64}, {"1MB", testbed.Words(testbed.Random(1), 1_000_000, 10_000), 16}} {
		b.Run(c.name, func(b *testing.B) {
			bed := testbed.New(b)
			b.SetBytes(int64(len(c.body)))
			load(b, startService(bed, "ingest"), c.clients, 0, wire(http.MethodPost, "/v1/jobs/wordcount/lines", c.body))
			want := testbed.CountWords(c.body)
			for key := range want {
				want[key] *= int64(b.N)
			}
			bed.Expect("wordcount", want)
		})
	}
}
