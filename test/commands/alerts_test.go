//go:build unix

package commands

import (
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"tally/internal/testbed"
)

// recipe returns the block of the manual's page on alerts that is in some language.
func recipe(t *testing.T, language string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(testbed.Root(), "docs", "alerts.md"))
	testbed.Check(t, err)
	return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(string(page))[1]
}

func serverErrors(n int) string {
	return strings.Repeat(`192.0.2.1 - - [`+time.Now().Format("02/Jan/2006:15:04:05 -0700")+`] "GET /pay HTTP/1.1" 503 9 "-" "sample/1.0"`+"\n", n)
}

func TestTheCrontabSendsMailOnlyPastItsLimit(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	testbed.Check(t, os.Chmod(bed.Write("mail", "#!/bin/sh\ncat\n"), 0o700))
	bed.Env = []string{"PATH=" + bed.Dir + ":" + searchPath(t)}
	command := strings.SplitN(recipe(t, "crontab"), " ", 6)[5]
	if strings.Contains(command, "%") {
		t.Fatal("cron would end the command at its %")
	}
	expectMail := func(want string) {
		t.Helper()
		if got := bed.Must("/bin/sh", "-c", command).Stdout; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("the mail says %q, want %q", got, want)
		}
	}
	expectMail("has counted nothing")
	bed.Must("ingest", "--job", "web", bed.Write("access.log", serverErrors(100)))
	expectMail("")
	bed.Must("ingest", "--job", "web", bed.Append("access.log", serverErrors(1)))
	expectMail("101\t909\n")
}

func TestPrometheusScrapesAJob(t *testing.T) {
	t.Parallel()
	prometheus, err := exec.LookPath("prometheus")
	if err != nil && os.Getenv("TALLY_REQUIRE_PROMETHEUS") == "" {
		t.Skip(err)
	}
	testbed.Check(t, err)
	bed := testbed.New(t)
	bed.Must("ingest", "--job", "web", bed.Write("access.log", serverErrors(7)))
	server := bed.Start("query", "serve", "--listen", "127.0.0.1:0")
	server.AwaitOutput("serving queries")
	target := regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(server.Stderr())

	free, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Check(t, err)
	testbed.Check(t, free.Close())
	config := bed.Write("prometheus.yml", strings.NewReplacer("127.0.0.1:8080", target, "15s", "1s").Replace(recipe(t, "yaml")))
	bed.Start(prometheus, "--config.file", config, "--storage.tsdb.path", bed.Path("series"), "--web.listen-address", free.Addr().String())
	testbed.Eventually(t, func() string {
		response, err := http.Get("http://" + free.Addr().String() + "/api/v1/query?query=" + url.QueryEscape(`tally_web_records_total{class="5xx"}`))
		if err != nil {
			return err.Error()
		}
		defer response.Body.Close()
		if answer, _ := io.ReadAll(response.Body); !strings.Contains(string(answer), `,"7"]`) {
			return "Prometheus answers " + string(answer)
		}
		return ""
	})
}
