package cli_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"tally/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// A served is a running `serve`.
type served struct {
	*testbed.Process
	t      *testing.T
	url    string
	client *http.Client
	header http.Header
}

func serve(t *testing.T, bed *testbed.Bed, command string, args ...string) *served {
	t.Helper()
	p := bed.Start(command, append([]string{"serve", "--listen", "127.0.0.1:0"}, args...)...)
	p.AwaitOutput(`"message":"serving `)
	return &served{p, t, regexp.MustCompile(`"url":"(.*?)"`).FindStringSubmatch(p.Stderr())[1], &http.Client{Timeout: testbed.Deadline}, http.Header{}}
}

func newServeBed(t *testing.T, token string) *testbed.Bed {
	t.Helper()
	bed := testbed.New(t)
	bed.Env = []string{"TALLY_TOKEN=" + token}
	return bed
}

// open gets a path, or posts a body to it.
func (s *served) open(path string, body io.Reader) (*http.Response, error) {
	method := http.MethodGet
	if body != nil {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, body)
	if err != nil {
		return nil, err
	}
	request.Header = s.header
	return s.client.Do(request)
}

func (s *served) expect(status int, path string, body io.Reader) string {
	s.t.Helper()
	response, err := s.open(path, body)
	testbed.Check(s.t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		s.t.Fatalf("%s: %s, %s, %v", path, response.Status, text, err)
	}
	return string(text)
}

func TestServeAnswersAsTheCommandLineDoes(t *testing.T) {
	bed := newServeBed(t, "")
	pushes := serve(t, bed, "ingest", "--job", "sales", "--format", "csv", "--columns", "day,item,n", "--key", "item", "--measure", "sum:n", "--time", "day")
	queries := serve(t, bed, "query")
	pushes.expect(http.StatusOK, "/v1/jobs/sales/lines", strings.NewReader("2026-03-01,tea,1\n2026-03-02,<jam>,2.5\n2026-03-02,tea,lots\n"))
	for path, command := range map[string]string{
		"?":                        "jobs",
		"/sales/top?n=1&by=count":  "top --job sales -n 1 --by count",
		"/sales/get?key=tea&key=x": "get --job sales tea x",
		"/sales/dump?":             "dump --job sales",
		"/sales/series?step=1d":    "series --job sales --step 1d",
		"/sales/sources?":          "sources --job sales",
		"/sales/rejects?":          "rejects --job sales",
		"/sales/trending?since=2026-03-02&until=2026-03-03": "trending --job sales --since 2026-03-02 --until 2026-03-03",
	} {
		for _, output := range []string{"json", "csv"} {
			want := bed.Must("query", append(strings.Fields(command), "--output", output)...).Stdout
			if got := queries.expect(http.StatusOK, "/v1/jobs"+path+"&output="+output, nil); got != want {
				t.Errorf("%s gives\n%s\nand `query %s` gives\n%s", path, got, command, want)
			}
		}
	}
}

func TestServeKeepsAPushAndItsKeyThroughAKill(t *testing.T) {
	bed := newServeBed(t, "")
	for range 2 {
		pushes := serve(t, bed, "ingest")
		pushes.header.Set("Idempotency-Key", "the same")
		pushes.expect(http.StatusOK, "/v1/jobs/wordcount/lines", strings.NewReader("a b a"))
		pushes.Kill()
		bed.Expect("wordcount", testbed.Counts{"a": 2, "b": 1})
	}
}

func TestServeFinishesItsRequestsOnSIGTERM(t *testing.T) {
	bed := newServeBed(t, "")
	pushes, queries := serve(t, bed, "ingest"), serve(t, bed, "query")
	watch, err := queries.open("/v1/jobs/wordcount/top?watch", nil)
	testbed.Check(t, err)
	defer watch.Body.Close()
	queries.Signal(syscall.SIGTERM).Succeed()
	if _, err := io.ReadAll(watch.Body); err != nil {
		t.Errorf("the stream was cut off, and not ended: %v", err)
	}

	// The body is asked for once its handler runs, and ends only after the server has stopped listening.
	pushes.client.Transport = &http.Transport{ExpectContinueTimeout: testbed.Deadline}
	pushes.header.Set("Expect", "100-continue")
	body, sender := io.Pipe()
	status := make(chan string)
	go func() {
		response, err := pushes.open("/v1/jobs/wordcount/lines", body)
		if err != nil {
			status <- err.Error()
			return
		}
		_ = response.Body.Close()
		status <- response.Status
	}()
	for range 2 { // the client itself reads ahead by a byte
		_, err = io.WriteString(sender, "late ")
		testbed.Check(t, err)
	}
	pushes.Signal(syscall.SIGTERM)
	testbed.WaitFor(t, "the listener to close", func() bool {
		connection, err := net.Dial("tcp", strings.TrimPrefix(pushes.url, "http://"))
		return err != nil || connection.Close() != nil
	})
	testbed.Check(t, sender.Close())
	if got := <-status; got != "200 OK" {
		t.Errorf("the push under way got %s", got)
	}
	pushes.Succeed()
	bed.Expect("wordcount", testbed.Counts{"late": 2})
}

func TestServeWithTLSAndAToken(t *testing.T) {
	bed := newServeBed(t, "open-sesame")
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testbed.Check(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	testbed.Check(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	testbed.Check(t, err)
	certificate, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)

	queries := serve(t, bed, "query", "--log-level", "debug", "--listen-cert", bed.Write("cert.pem", string(certificate)),
		"--listen-key", bed.Write("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))))
	queries.client.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}, ForceAttemptHTTP2: true}
	queries.expect(http.StatusOK, "/healthz", nil)
	queries.expect(http.StatusUnauthorized, "/v1/jobs", nil)
	queries.header.Set("Authorization", "Bearer open-sesame")
	queries.expect(http.StatusOK, "/v1/jobs", nil)
	queries.expect(http.StatusNotFound, "/v1/jobs/none", nil)
	if log := queries.Signal(syscall.SIGTERM).Succeed().Stderr; !strings.HasPrefix(queries.url, "https:") || strings.Contains(log, "open-sesame") {
		t.Errorf("the log lacks the https address, or has the token:\n%s", log)
	}
}

func TestServeRefusesWrongFlags(t *testing.T) {
	bed := newServeBed(t, "")
	for command, want := range map[string]string{
		"query serve --listen :0":                                 "set TALLY_TOKEN",
		"ingest serve --listen 0.0.0.0:0":                         "set TALLY_TOKEN",
		"query serve --listen 8080":                               "such as 127.0.0.1:8080",
		"query serve --listen 127.0.0.1:0 --listen-cert cert.pem": "--listen-key",
		"query serve --listen 127.0.0.1:0 --timeout 0":            "--timeout",
		"ingest serve --listen 127.0.0.1:0 --key path":            "--job",
		"ingest serve --listen 127.0.0.1:0 --job new":             "--key",
	} {
		words := strings.Fields(command)
		if result := bed.Run(words[0], words[1:]...); result.Code != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s exits %d with %s; want 2 and %q", command, result.Code, result.Stderr, want)
		}
	}
}
