package web

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"tally/internal/bus"
	"tally/internal/datadir"
	"tally/internal/testbed"
)

func TestParametersShapeTheAnswer(t *testing.T) {
	s := newSite(t, testConfig(), sales)
	s.push("sales", salesLines).expect(http.StatusOK)
	for question, want := range map[string]string{
		"top?":                         "Peru =jam 1,Fiji tea 1,Peru tea 2",
		"top?n=1&by=count,sum:amount":  "Peru tea 2",
		"top?n=1&asc":                  "Peru tea 2",
		"top?n=1&asc=false&wait":       "Peru =jam 1",
		"top?n=1&per=item":             "Peru =jam 1,Fiji tea 1",
		"top?match=^t&exclude=x":       "Fiji tea 1,Peru tea 2",
		"top?exclude=^t":               "Peru =jam 1",
		"top?until=2026-03-02":         "Peru tea 1",
		"get?key=Peru,tea&key=No%09ne": "Peru tea 2,No ne 0",
		"dump?since=2026-03-02":        "Fiji tea 1,Peru =jam 1,Peru tea 1",
		"top?group=item&where=item!=x&where=country=Peru": "=jam 1,tea 2",
		"top?total":                                    "4",
		"dump?join=regions&all&having=count=0":         "Chile 0",
		"top?join=regions=country&group=region&by=key": "1,Andes 3",
		"series?step=1mo&where=country=Fiji":           "2026-03-01T00:00:00Z 1",
		"series?step=1d":                               "2026-03-01T00:00:00Z 1,2026-03-02T00:00:00Z 3",
	} {
		var rows []string
		for line := range strings.Lines(s.get("/v1/jobs/sales/" + question + "&output=tsv").expect(http.StatusOK).body) {
			cells := strings.Fields(line)
			rows = append(rows, strings.Join(cells[:len(cells)-len(sales.Measure)], " "))
		}
		if got := strings.Join(rows, ","); got != want {
			t.Errorf("%s: %s, not %s", question, got, want)
		}
	}
	for _, question := range []string{"top", "dump"} {
		csv := s.get("/v1/jobs/sales/"+question+"?output=csv").expect(http.StatusOK, "country,item,count,sum:amount", "Peru,'=jam,1,5", "Peru,tea,2,0.3")
		if csv.header.Get(completeHeader) != "true" || !strings.HasPrefix(csv.header.Get("Content-Type"), "text/csv") {
			t.Errorf("%s as CSV has the headers %v", question, csv.header)
		}
	}
}

func TestWrongQuestionsAreToldInTheWordsOfTheAPI(t *testing.T) {
	s := newSite(t, testConfig(), sales)
	for question, want := range map[string]string{
		"top?n=10001":               "n is a number from 1 to 10000",
		"top?n=0":                   "/v1/jobs/{job}/dump has every key",
		"top?n=1&n=2":               "n is given 2 times",
		"top?sinse=1h":              "only n, join, all",
		"top?since=soon":            `"since \"soon\" is not a time`,
		"top?since=soon&watch":      "is not a time",
		"top?by=price":              "the fields are count, sum:amount",
		"top?join=/etc/passwd:1":    "only regions",
		"top?where=count>1":         "write having",
		"sources?output=prometheus": "about keys",
		"top?match=(":               `"match: error parsing`,
		"top?match=%zz":             "percent-encode",
		"top?asc=maybe":             "true or false",
		"top?output=xml":            "json, csv, tsv or prometheus",
		"top?output=csv&watch":      "watch sends JSON",
		"get":                       "?key=KEY",
		"get?key=Peru":              "needs the fields country, item",
		"series?step=90s":           `"step `,
		"dump?watch":                `no parameter \"watch\"`,
		"dump?since=1h&until=20h":   "until 20h is before since 1h",
	} {
		if body := s.get("/v1/jobs/sales/"+question).expect(http.StatusBadRequest, want).body; strings.Contains(body, "--") {
			t.Errorf("%s names a flag: %s", question, body)
		}
	}
	for _, question := range []string{"", "/top", "/dump", "/sources?watch"} {
		s.get("/v1/jobs/sails"+question).expect(http.StatusNotFound, "stored: sales")
	}
	s.get("/v1/top").expect(http.StatusNotFound, "GET /v1/jobs/{job}/top")
	s.do(http.MethodGet, s.pushes+"/v1/jobs/sales/lines", nil).expect(http.StatusMethodNotAllowed, "takes POST")
}

func TestEveryQueryAfterAPushHasItsLines(t *testing.T) {
	s := newSite(t, testConfig())
	t.Run("clients", func(t *testing.T) {
		for client := range 4 {
			t.Run(fmt.Sprint(client), func(t *testing.T) {
				t.Parallel()
				s := &site{t: t, queries: s.queries, pushes: s.pushes}
				for count := 1; count <= 40; count++ {
					s.push("wordcount", fmt.Sprint("client", client)).expect(http.StatusOK)
					s.get("/v1/jobs/wordcount/top?output=tsv").expect(http.StatusOK, fmt.Sprintf("client%d\t%d\n", client, count))
				}
			})
		}
	})
}

func TestLongDumpIsWhole(t *testing.T) {
	s, words := newSite(t, testConfig()), testbed.Words(testbed.Random(1), 1<<20, 100_000)
	s.push("wordcount", words).expect(http.StatusOK)
	dump := s.get("/v1/jobs/wordcount/dump?output=tsv").expect(http.StatusOK)
	if diff := testbed.ParseDump(t, dump.body).Diff(testbed.CountWords(words)); diff != "" {
		t.Error(diff)
	}
}

func TestMissingPartitionIsNamed(t *testing.T) {
	dir, err := datadir.Claim(t.TempDir())
	testbed.Check(t, err)
	noWorkers := func(*bus.Bus) (func(), error) { return func() {}, nil }
	b, err := bus.Connect(t.Context(), bus.Config{Dir: dir, Host: noWorkers, QueueSize: 8 << 20, LogSize: 8 << 20, Log: zerolog.Nop()})
	testbed.Check(t, err)
	t.Cleanup(b.Close)
	config := testConfig()
	config.Timeout = 50 * time.Millisecond
	s := siteOn(t, b, config)
	responses := make([]response, 4)
	var asking sync.WaitGroup // at once, since each waits for the workers to answer a roll call
	for i, kind := range []string{"top", "top?watch", "dump"} {
		asking.Go(func() { responses[i] = s.get("/v1/jobs/chat/" + kind) })
	}
	responses[3] = s.push("chat", "x")
	asking.Wait()
	for _, r := range responses {
		if r.expect(http.StatusServiceUnavailable, "partitions [0] are missing").header.Get("Retry-After") == "" {
			t.Errorf("%s has no Retry-After", r.what)
		}
	}
}
