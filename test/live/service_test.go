//go:build unix

package live

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"tally/internal/testbed"
)

// listening returns the URL that a command says it serves.
func listening(p *testbed.Process, what string) string {
	p.AwaitOutput("serving " + what)
	return "http://" + regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(p.Stderr())
}

func fetch(t *testing.T, method, url, body string) (status int, text string) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	testbed.Check(t, err)
	response, err := http.DefaultClient.Do(request)
	testbed.Check(t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	testbed.Check(t, err)
	return response.StatusCode, string(data)
}

func TestHealthFollowsWhatAFollowerCanRead(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	written := time.Date(2026, 3, 14, 9, 26, 53, 0, time.UTC)
	testbed.Check(t, os.Chtimes(bed.Write("logs/good.csv", "city,n\nOslo,1\n"), written, written))
	follower := bed.Start("ingest", "--job", "cities", "--key", "city", "--follow", "logs", "later.csv", "--metrics", "127.0.0.1:0")
	own := listening(follower, "metrics")
	follower.AwaitOutput("caught up")
	observer := listening(bed.Start("query", "serve", "--listen", "127.0.0.1:0"), "queries")
	worker := listening(bed.Start("mapper", "--metrics", "127.0.0.1:0"), "metrics")

	expect := func(code, status int, metrics ...string) {
		t.Helper()
		testbed.WaitFor(t, "the status to change", func() bool { return bed.Run("query", "status").Code == code })
		for url, want := range map[string]int{own: status, observer: status, worker: http.StatusOK} {
			if got, text := fetch(t, http.MethodGet, url+"/healthz", ""); got != want || strings.Contains(text, ".csv") {
				t.Errorf("%s/healthz answers %d, want %d and no name of a file: %s", url, got, want, text)
			}
		}
		for _, url := range []string{own, observer} {
			_, text := fetch(t, http.MethodGet, url+"/metrics", "")
			for _, pattern := range metrics {
				if !regexp.MustCompile(pattern).MatchString(text) {
					t.Errorf("%s/metrics has no %s", url, pattern)
				}
			}
		}
	}
	expect(0, http.StatusOK, `last_line_timestamp_seconds{.*good.csv"} 1.773480413e\+09`, `behind_bytes{.*good.csv"} 0\n`)

	bed.Write("logs/bad.csv", "town,n\nRome,2\nBern,3\n")
	expect(1, http.StatusServiceUnavailable, `tally_source_refused{.*bad.csv"} 1`, `tally_follower_refused_inputs{.*jobs="cities"} 1`)
	var status struct {
		Healthy   bool
		Followers []struct {
			Sources []struct {
				Name, Refused, Waits string
				LastLine             time.Time `json:"last_line"`
			}
		}
	}
	_, text := fetch(t, http.MethodGet, observer+"/v1/status", "")
	testbed.Check(t, json.Unmarshal([]byte(text), &status))
	sources := status.Followers[0].Sources
	if status.Healthy || len(sources) != 3 || !strings.Contains(sources[0].Refused, "city") || !sources[1].LastLine.Equal(written) || sources[2].Waits == "" {
		t.Errorf("the status is %s", text)
	}

	bed.Write("logs/bad.csv", "city,n\nRome,2\nBern,3\n")
	expect(0, http.StatusOK, `tally_source_refused{.*bad.csv"} 0`)
}

func TestHangUpReadsTheJobsAgain(t *testing.T) {
	t.Parallel()
	const first, second = "- {name: first, format: fields, key: 1}\n", "- {name: second, format: fields, key: 2}\n"
	bed := testbed.New(t)
	bed.Write("jobs.yaml", first)
	follower := bed.Start("ingest", "--jobs", "jobs.yaml", "--follow", "--fresh", bed.Write("live", "a x\n"))
	follower.AwaitOutput("caught up")
	bed.Write("pushed.yaml", first)
	server := bed.Start("ingest", "serve", "--jobs", "pushed.yaml", "--listen", "127.0.0.1:0")
	url := listening(server, "pushes")

	for text, complaint := range map[string]string{"- {name: [": "jobs.yaml", strings.Replace(first, "1", "2", 1) + second: "in the stored job first"} {
		bed.Write("jobs.yaml", text)
		follower.Signal(syscall.SIGHUP).AwaitOutput(complaint)
	}
	if jobs := bed.Must("query", "jobs").Stdout; strings.Contains(jobs, "second") {
		t.Errorf("a file with a mistake has defined a job:\n%s", jobs)
	}
	if status, text := fetch(t, http.MethodPost, url+"/v1/jobs/first/lines", "p q\n"); status != http.StatusOK {
		t.Fatal(text)
	}

	bed.Write("jobs.yaml", first+second)
	follower.Signal(syscall.SIGHUP)
	bed.Append("live", "b x\n")
	bed.Await("second", testbed.Counts{"x": 2})
	bed.Await("first", testbed.Counts{"a": 1, "b": 1, "p": 1})
	follower.Signal(syscall.SIGTERM).Succeed()

	bed.Write("pushed.yaml", strings.Replace(second, "second", "third", 1))
	server.Signal(syscall.SIGHUP).AwaitOutput("again")
	fetch(t, http.MethodPost, url+"/v1/jobs/third/lines", "p q\n")
	bed.Expect("third", testbed.Counts{"q": 1})
}

func TestStatusListsAFollowerThatHasEnded(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	expectEnded := func(follower *testbed.Process) {
		t.Helper()
		want := `"ended_followers":\[\]`
		if follower != nil {
			want = fmt.Sprintf(`"ended_followers":\[{"host":".*","pid":%d,"job":"j"}\]`, follower.Cmd.Process.Pid)
		}
		testbed.Eventually(t, func() string {
			if status := s.Must("query", "status", "--output", "json").Stdout; !regexp.MustCompile(want).MatchString(status) {
				return status
			}
			return ""
		})
	}
	s.ingest(s.Write("log", "a\n"))
	expectEnded(nil)
	killed := s.follow("log")
	expectEnded(nil)
	killed.Kill()
	s.recount("--lower").Start().Succeed()
	expectEnded(killed)
	s.follow("log")
	expectEnded(nil)
}

func TestFirstLinesThatAConditionDoesNotFit(t *testing.T) {
	t.Parallel()
	const lines = `{"path":"/a","status":500}` + "\n"
	job := []string{"--job", "j", "--format", "jsonl", "--key", "path"}
	tell(t, "appended to an empty file", func(s *story) {
		follower := following(s.Command("ingest", append(job, "--where", "status=5xx", "--follow", s.Write("log", ""))...))
		s.Append("log", lines)
		follower.AwaitOutput("5xx")
		testbed.WaitFor(s.T, "the status to fail", func() bool { return s.Run("query", "status").Code == 1 })
		stop := follower.Signal(syscall.SIGTERM).Wait()
		if again := s.Run("ingest", "--job", "j", "log"); stop.Code != 1 || again.Code != 1 {
			s.T.Errorf("the follower exits %d and a replay %d, want 1", stop.Code, again.Code)
		}
	})
	for condition, want := range map[string]int{"status=5xx": http.StatusBadRequest, "status='5xx'": http.StatusOK, "rare>0": http.StatusOK} {
		t.Run("pushed/"+condition, func(t *testing.T) {
			server := testbed.New(t).Start("ingest", append(job, "serve", "--where", condition, "--listen", "127.0.0.1:0")...)
			if got, text := fetch(t, http.MethodPost, listening(server, "pushes")+"/v1/jobs/j/lines", lines); got != want {
				t.Errorf("got %d, want %d: %s", got, want, text)
			}
		})
	}
}
