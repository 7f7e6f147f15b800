package web

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"tally/internal/bus"
	"tally/internal/ingest"
	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/state"
	"tally/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// A site is both services on loopback.
type site struct {
	t               *testing.T
	bus             *bus.Bus
	queries, pushes string // their URLs
}

// sales has a key of two fields, a sum, a sketch and dates.
var sales = job.Definition{
	Name: "sales", Format: "csv", Columns: job.List{"day", "country", "item", "amount"},
	Key: job.List{"country", "item"}, Measure: job.List{"sum:amount", "p50:amount"}, Time: "day", Timezone: "UTC",
}

const salesLines = "2026-03-01,Peru,tea,0.1\n2026-03-02,Peru,tea,0.2\n2026-03-02,Peru,=jam,5\n2026-03-02,Fiji,tea,2\nsomeday,Fiji,tea,1\n"

func testConfig() Config {
	return Config{Address: "127.0.0.1:0", Timeout: testbed.Deadline, Log: zerolog.Nop()}
}

func newSite(t *testing.T, config Config, jobs ...job.Definition) *site {
	t.Helper()
	return siteOn(t, testbed.Pipeline(t, t.TempDir(), state.Options{}), config, jobs...)
}

func siteOn(t *testing.T, b *bus.Bus, config Config, jobs ...job.Definition) *site {
	t.Helper()
	start := func(serve func(context.Context, *Server) error) string {
		server, err := Listen(config)
		testbed.Check(t, err)
		background(t, func(ctx context.Context) error { return serve(ctx, server) })
		return server.URL()
	}
	regions, err := join.Parse(testbed.New(t).Write("regions.csv", "country,region\nPeru,Andes\nChile,Andes\n") + ":country")
	testbed.Check(t, err)
	s := &site{t: t, bus: b}
	s.queries = start(func(ctx context.Context, server *Server) error { return server.ServeQueries(ctx, b, regions) })
	s.pushes = start(func(ctx context.Context, server *Server) error {
		return server.ServePushes(ctx, b, ingest.Options{Jobs: jobs, Memory: 48 << 20})
	})
	t.Cleanup(http.DefaultClient.CloseIdleConnections) // a server waits for one that was never used
	s.do(http.MethodGet, s.pushes+"/healthz", nil)     // answered once the jobs are defined
	return s
}

// background runs something until the test ends, and expects it to stop without an error.
func background(t *testing.T, run func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	stopped := make(chan error)
	go func() { stopped <- run(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
}

type response struct {
	t      *testing.T
	what   string
	status int
	header http.Header
	body   string
}

// open sends a request with headers such as "Host: x".
func (s *site) open(method, url string, body io.Reader, headers ...string) *http.Response {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), testbed.Deadline)
	s.t.Cleanup(cancel)
	request, err := http.NewRequestWithContext(ctx, method, url, body)
	testbed.Check(s.t, err)
	for _, header := range headers {
		if name, value, _ := strings.Cut(header, ": "); name == "Host" {
			request.Host = value
		} else {
			request.Header.Set(name, value)
		}
	}
	answer, err := http.DefaultClient.Do(request)
	testbed.Check(s.t, err)
	return answer
}

func (s *site) do(method, url string, body io.Reader, headers ...string) response {
	s.t.Helper()
	answer := s.open(method, url, body, headers...)
	defer answer.Body.Close()
	text, err := io.ReadAll(answer.Body)
	testbed.Check(s.t, err)
	return response{s.t, method + " " + url + " " + strings.Join(headers, ", "), answer.StatusCode, answer.Header, string(text)}
}

func (s *site) get(path string, headers ...string) response {
	s.t.Helper()
	return s.do(http.MethodGet, s.queries+path, nil, headers...)
}

func (s *site) push(name, lines string, headers ...string) response {
	s.t.Helper()
	return s.do(http.MethodPost, s.pushes+"/v1/jobs/"+name+"/lines", strings.NewReader(lines), headers...)
}

// expect checks the status, and that the body has some texts.
func (r response) expect(status int, texts ...string) response {
	r.t.Helper()
	if r.status != status {
		r.t.Fatalf("%s: status %d, not %d: %s", r.what, r.status, status, r.body)
	}
	for _, text := range texts {
		if !strings.Contains(r.body, text) {
			r.t.Errorf("%s: no %q in %s", r.what, text, r.body)
		}
	}
	return r
}

// A stream is the client's end of a watch.
type stream struct {
	t *testing.T
	io.Closer
	lines *bufio.Reader
}

func (s *site) watch(path string) stream {
	s.t.Helper()
	answer := s.open(http.MethodGet, s.queries+path, nil) //nolint:bodyclose // the test's end does
	if kind := answer.Header.Get("Content-Type"); kind != "text/event-stream" {
		s.t.Fatalf("%s: %s, %s", path, answer.Status, kind)
	}
	return stream{s.t, answer.Body, bufio.NewReader(answer.Body)}
}

// next returns the next line that is neither empty nor a comment.
func (s stream) next() string {
	s.t.Helper()
	for {
		line, err := s.lines.ReadString('\n')
		testbed.Check(s.t, err)
		if line != "\n" && line[0] != ':' {
			return line
		}
	}
}

func (s stream) await(text string) {
	s.t.Helper()
	for line := s.next(); !strings.Contains(line, text); {
		line = s.next()
	}
}
