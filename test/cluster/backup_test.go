package cluster

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"tally/internal/testbed"
)

// A site is fed in every way at once: a follower, a server of pushes and replays.
type site struct {
	*testbed.Bed
	follower, server *testbed.Process
	url              string
}

var salesJob = []string{"--job", "sales", "--format", "csv", "--key", "city,item", "--measure", "sum:n,p50:n,distinct:n", "--time", "at", "--timezone", "UTC"}

func salesRows(seed, rows int) string {
	var text strings.Builder
	for random := testbed.Random(seed); rows > 0; rows-- {
		fmt.Fprintf(&text, "2026-03-%02dT%02d:00:00Z,c%d,i%d,%d\n", 1+random.IntN(9), random.IntN(24), random.IntN(40), random.IntN(300), random.IntN(500))
	}
	return text.String()
}

func openSite(bed *testbed.Bed, files string) *site {
	address := freeAddress()
	s := &site{Bed: bed, url: "http://" + address + "/v1/jobs/wordcount/lines"}
	s.follower = bed.Start("ingest", append(salesJob, "--follow", files+"/sales.csv")...)
	s.server = bed.Start("ingest", "serve", "--job", "wordcount", "--listen", address)
	s.follower.AwaitOutput("caught up")
	s.server.AwaitOutput("serving pushes")
	return s
}

func pushed(n int) string { return testbed.Words(testbed.Random(1000+n), 2000, 500) }

func (s *site) push(n int) {
	request := must(http.NewRequest(http.MethodPost, s.url, strings.NewReader(pushed(n))))
	request.Header.Set("Idempotency-Key", fmt.Sprint(n))
	response, err := client.Do(request)
	testbed.Check(s.T, err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		s.T.Fatalf("push %d: %s", n, response.Status)
	}
}

func (s *site) close() {
	s.follower.Signal(syscall.SIGTERM).Succeed()
	s.server.Signal(syscall.SIGTERM).Succeed()
}

// answers is what a restore must keep.
func answers(bed *testbed.Bed) (all string) {
	for _, question := range []string{"dump --job sales", "dump --job sales --since 2026-03-04", "series --job sales --step 1d", "dump --job wordcount"} {
		all += bed.Must("query", strings.Fields(question)...).Stdout
	}
	return all
}

func withPartitions(t *testing.T, partitions int) *testbed.Bed {
	if partitions == 0 {
		return testbed.New(t)
	}
	c := newCluster(t, 1, "", append([]string{fmt.Sprint("--partitions=", partitions)}, small[1:]...)...)
	c.add("mapper")
	c.add("reducer")
	return c.Bed
}

// The backup is taken while lines come by every way. Feeding its copy all of them again must then add just the rest.
func TestABackupUnderLoadRestoresExactly(t *testing.T) {
	t.Parallel()
	for _, move := range []struct{ from, to int }{{0, 3}, {3, 0}, {16, 4}} { // partitions, or 0 for the embedded broker
		t.Run(fmt.Sprint(move.from, " to ", move.to), func(t *testing.T) {
			t.Parallel()
			bed := withPartitions(t, move.from)
			bed.Write("sales.csv", "at,city,item,n\n"+salesRows(0, 5000))
			words := bulkyWords(testbed.Random(1), 3<<20, 30_000)
			unended := bed.Write("unended", "a tail")
			bed.Must("ingest", "--job", "wordcount", unended)
			from, pushes := openSite(bed, bed.Dir), 0
			feed := func() {
				from.push(pushes)
				pushes++
				bed.Append("sales.csv", salesRows(pushes, 50))
			}
			feed()
			replay := bed.Start("ingest", "--job", "wordcount", bed.Write("words", words))
			backup := bed.Start("query", "backup", "--out", "saved")
			for !backup.HasEnded() {
				feed()
			}
			backup.Succeed()
			feed()
			replay.Succeed()
			from.close()
			bed.Must("ingest", "--job", "wordcount", bed.Append("unended", "ored end\n"))

			restored := withPartitions(t, move.to)
			restored.Must("ingest", "restore", bed.Path("saved"))
			to, texts := openSite(restored, bed.Dir), []string{"a tailored end"}
			for n := range pushes {
				to.push(n)
				texts = append(texts, pushed(n))
			}
			restored.Must("ingest", "--job", "wordcount", bed.Path("words"), unended)
			to.close()
			restored.Expect("wordcount", testbed.CountWords(append(texts, words)...))
			if answers(restored) != answers(bed) {
				t.Error("the copy's answers differ from the original's")
			}
			// Each source's share came along, and each key is in the partition where it is looked for.
			restored.Must("ingest", "forget", "--job", "wordcount", bed.Path("words"))
			rest := testbed.CountWords(texts...)
			restored.Expect("wordcount", rest)
			top := testbed.ParseDump(t, restored.Must("query", "top", "--job", "wordcount", "-n", "100000").Stdout)
			if !maps.Equal(top, rest) {
				t.Error(top.Diff(rest))
			}
		})
	}
}

func TestOnlyAWholeBackupIsLoaded(t *testing.T) {
	t.Parallel()
	bed, words := testbed.New(t), testbed.Words(testbed.Random(1), 100<<10, 5000)
	bed.Must("ingest", "--job", "wordcount", bed.Write("words", words))
	for range 2 {
		bed.Must("query", "backup", "--out", "saved")
	}
	refused(t, bed.Run("query", "backup", "--out", "words"), "not a backup")
	if result := bed.Run("ingest", "restore", "saved"); result.Code != 2 || !strings.Contains(result.Stderr, "job wordcount is here") {
		t.Errorf("a restore onto a job: %+v", result)
	}

	saved := string(must(os.ReadFile(bed.Path("saved"))))
	flipped := func(at int) string { return saved[:at] + string([]byte{saved[at] ^ 4}) + saved[at+1:] }
	empty := testbed.New(t)
	for _, broken := range []string{"", words, saved[:13], saved[:len(saved)/2], saved[:len(saved)-1], flipped(40), flipped(len(saved) / 2), flipped(len(saved) - 1), saved + saved} {
		refused(t, empty.Run("ingest", "restore", empty.Write("broken", broken)), "backup")
	}
	if left := must(os.ReadDir(empty.Data)); len(left) > 0 {
		t.Errorf("refused backups have left %v", left)
	}
	empty.Must("ingest", "restore", bed.Path("saved"))
	empty.Expect("wordcount", testbed.CountWords(words))
}
