//go:build unix

package live

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"tally/internal/testbed"
)

// An answer is one line of --watch.
type answer struct {
	Complete bool
	Records  struct{ Counted int64 }
	Rows     []struct {
		Key   []string
		Count int64
	}
}

func (a *answer) counts() testbed.Counts {
	counts := testbed.Counts{}
	for _, row := range a.Rows {
		counts[row.Key[0]] = row.Count
	}
	return counts
}

// shows waits until the last line of a watch has the counts of a text.
func (s *story) shows(watch *testbed.Process, text string) {
	s.T.Helper()
	testbed.Eventually(s.T, func() string {
		lines := strings.Split(watch.Stdout(), "\n")
		if len(lines) < 2 {
			return "no answer"
		}
		var last answer
		testbed.Check(s.T, json.Unmarshal([]byte(lines[len(lines)-2]), &last))
		return last.counts().Diff(testbed.CountLines(text))
	})
}

func TestWatchOutlivesEveryOtherProcess(t *testing.T) {
	t.Parallel()
	for _, host := range []string{"watch", "reducer"} {
		tell(t, host+" hosts", func(s *story) {
			var others []*testbed.Process
			if host == "reducer" {
				others = append(others, s.Start("reducer"))
				others[0].AwaitOutput("ready")
			}
			watch := s.Start("query", "top", "--job", "j", "--watch")
			s.shows(watch, "")
			others = append(others, s.follow(s.Write("log", "a\n")))
			s.shows(watch, "a\n")
			for _, other := range others {
				other.Kill()
			}
			s.ingest(s.Append("log", "b\nb\n"))
			s.shows(watch, "a\nb\nb\n")
			s.Must("ingest", "drop", "--job", "j", "--yes")
			s.shows(watch, "")
			s.ingest(s.Write("log", "c\n"))
			s.shows(watch, "c\n")
			if code := watch.Signal(os.Interrupt).Wait().Code; code != 130 {
				s.T.Errorf("exit %d, want 130", code)
			}
		})
	}
}

func TestWaitGivesTheBatchAnswer(t *testing.T) {
	t.Parallel()
	tell(t, "after a running replay", func(s *story) {
		replay := s.command()
		pipe := replay.Pipe()
		replay.Start()
		text := strings.Repeat("a\n", 3<<20)
		s.send(pipe, text)
		s.await(text)
		waiting := s.Start("query", "dump", "--job", "j", "--wait")
		s.send(pipe, "b\n")
		s.await(text, "b\n") // time enough for a query that does not wait
		s.send(pipe, "c\n")
		testbed.Check(s.T, pipe.Close())
		if diff := testbed.ParseDump(s.T, waiting.Succeed().Stdout).Diff(testbed.CountLines(text, "b\nc\n")); diff != "" {
			s.T.Fatal(diff)
		}
	})
	tell(t, "but not after a follower", func(s *story) {
		s.follow(s.Write("log", "a\n"))
		s.mentions(s.Must("query", "top", "--job", "j", "--wait", "--output", "json").Stdout, `"complete":true`)
	})
}
