package live

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/state"
	"tally/internal/testbed"
)

func (s *story) recount(args ...string) *testbed.Process {
	return s.Command("ingest", append([]string{"recount", "--job", "j"}, args...)...)
}

// The two definitions differ in case, so a job with keys in both is a mixture of generations.
func TestKillARecountOfAFollowedLog(t *testing.T) {
	t.Parallel()
	seeded(t, 1, func(s *story, route string) {
		text := strings.ToUpper(testbed.Lines(s.random, 2<<20, 2000))
		s.Write("log", text)
		follower := s.follow("log", "--map", route)
		start := time.Now()
		s.recount("--map", route).Start().Succeed()
		oneRun := time.Since(start)

		rotations := 0
		for round := range 6 {
			run := s.recount(fmt.Sprint("--lower=", round%2 == 0), "--map", route).Start()
			for range 3 {
				dawdle(s.random, oneRun/2)
				if s.random.IntN(4) == 0 {
					s.awaitEitherCase(text)
					rotations++
					s.move("log", fmt.Sprintf("log-2026-01-%02d", rotations))
				}
				more := strings.ToUpper(testbed.Lines(s.random, 2<<10, 2000))
				s.Append("log", more)
				text += more
			}
			if s.random.IntN(3) > 0 {
				run.Kill()
			}
			if result := run.Wait(); result.Code > 0 {
				s.T.Fatalf("the recount failed on its own: %s", result.Stderr)
			}
			s.awaitEitherCase(text)
		}
		s.recount("--lower").Start().Succeed()
		s.Append("log", "LAST\n")
		s.finish(follower, strings.ToLower(text), "last\n")
	})
}

// awaitEitherCase waits until the job has all of a text, as it is or in lower case.
func (s *story) awaitEitherCase(text string) {
	s.T.Helper()
	upper, lower := testbed.CountLines(text), testbed.CountLines(strings.ToLower(text))
	testbed.Eventually(s.T, func() string {
		got := s.Dump("j")
		if maps.Equal(got, upper) {
			return ""
		}
		return got.Diff(lower)
	})
}

// With no other process the recount is the host, and takes all that is not durable with it.
func TestKillARecountThatIsTheHost(t *testing.T) {
	t.Parallel()
	seeded(t, 1, func(s *story, route string) {
		text := strings.ToUpper(testbed.Lines(s.random, 2<<20, 2000))
		start := time.Now()
		s.ingest(s.Write("log", text))
		oneRun := time.Since(start)
		upper, lower := testbed.CountLines(text), testbed.CountLines(strings.ToLower(text))
		for round := range 5 {
			run := s.recount(fmt.Sprint("--lower=", round%2 == 0), "--map", route).Start()
			dawdle(s.random, 2*oneRun)
			run.Kill()
			if got := s.Dump("j"); !maps.Equal(got, upper) && !maps.Equal(got, lower) {
				s.T.Fatalf("neither job is whole: %s", got.Diff(lower))
			}
		}
		s.recount("--lower").Start().Succeed()
		s.Expect("j", lower)
	})
}

func TestARecountKeepsTheTimesOfArrival(t *testing.T) {
	t.Parallel()
	seeded(t, 1, func(s *story, route string) {
		start := time.Now()
		text := "0 old\n"
		s.Write("log", text)
		follower := s.follow("log", "--bucket", "1s", "--map", route)
		for _, lines := range []string{"1 a\n b\n", "2 c\n3 d\n e\n"} {
			before := time.Now().Unix()
			testbed.Eventually(s.T, func() string { return map[bool]string{true: "it is the same second"}[time.Now().Unix() == before] })
			s.Append("log", lines)
			text += lines
			s.await(text)
		}
		stop(follower)
		s.ingest(s.Append("log", "4 undated\n"))
		window := []string{"--step", "1s", "--since", start.Format(time.RFC3339), "--until", time.Now().Add(time.Second).Format(time.RFC3339)}
		counts := func(job string) (counts []string) {
			for line := range strings.Lines(s.Must("query", append([]string{"series", "--job", job}, window...)...).Stdout) {
				if fields := strings.Fields(line); fields[len(fields)-1] != "0" {
					counts = append(counts, strings.Join(fields, " "))
				}
			}
			return counts
		}
		want := counts("j")
		if len(want) != 2 {
			s.T.Fatalf("the lines arrived as %q", want)
		}

		s.recount("--lower", "--map", route).Start().Succeed()
		s.Must("query", "backup", "--out", "saved")
		s.Must("ingest", "drop", "--job", "j", "--yes")
		s.Must("ingest", "restore", "saved")
		s.recount("--as", "again").Start().Succeed()
		if got := counts("again"); !slices.Equal(got, want) {
			s.T.Errorf("got %q, want %q", got, want)
		}
		// A record of several lines has the time of its first.
		s.recount("--as", "joined", "--multiline", `^\d`).Start().Succeed()
		want = []string{strings.TrimSuffix(want[0], "2") + "1", strings.TrimSuffix(want[1], "3") + "2"}
		if got := counts("joined"); !slices.Equal(got, want) {
			s.T.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestFeedersCarryOn(t *testing.T) {
	t.Parallel()
	tellBoth(t, "a follower keeps to its own start, and to what was forgotten", func(s *story) {
		s.Write("log", s.text("OLD\n"))
		s.Write("wrong", "")
		follower := s.follow("log", "wrong", "--from-end")
		s.Append("wrong", "W\n")
		s.Append("log", "A\nHAL")
		s.await("W\nA\n")
		s.Must("ingest", "forget", "--job", "j", "wrong")
		s.recount("--lower").Start().Succeed()
		s.expect("a\n")
		s.Append("wrong", "W\n")
		s.Append("log", "F\n")
		s.finish(follower, "a\nhalf\n")
	})
	tellBoth(t, "a pipe counts from the swap on", func(s *story) {
		follower := s.command("--follow")
		pipe := follower.Pipe()
		following(follower)
		text := s.text("A\n")
		s.send(pipe, text+"HAL")
		s.await(text)
		s.refused(s.recount("--lower"), "stdin", "--drop-missing")
		s.recount("--lower", "--drop-missing").Start().Succeed()
		s.send(pipe, "F\n")
		s.await("half\n")
		s.send(pipe, "B\n")
		s.finish(follower, "half\nb\n")
	})
	tellBoth(t, "dropping one job leaves the follower its others", func(s *story) {
		text := s.text("a\n")
		s.ingest(s.Write("log", text))
		follower := following(s.Command("ingest", "--job", "wordcount", "--job", "j", "--follow", "log"))
		s.Must("ingest", "drop", "--job", "wordcount", "--yes")
		s.Append("log", "b\n")
		follower.AwaitOutput("goes on without it")
		s.Append("log", "c\n")
		s.finish(follower, text, "b\nc\n")
	})
	tell(t, "what is pushed during a recount is in its result", func(s *story) {
		text := testbed.Lines(s.random, 4<<20, 50)
		s.ingest(s.Write("log", text))
		url := listening(s.Start("ingest", "serve", "--job", "j", "--format", "lines", "--listen", "127.0.0.1:0"), "pushes") + "/v1/jobs/j/lines"
		s.push(url, "BEFORE\n")
		s.refused(s.recount("--lower"), "pushes", "--drop-missing")
		run := s.recount("--key", "lower(line)", "--drop-missing").Start()
		sent := 0
		for ; !run.HasEnded(); sent++ {
			s.push(url, fmt.Sprintf("P%d\n", sent))
		}
		run.Succeed()
		s.push(url, fmt.Sprintf("P%d\n", sent))

		// The job has all pushes from the first that came after the recount began.
		got, want := s.Dump("j"), testbed.CountLines(text)
		first := sent
		for ; got[fmt.Sprint("p", first)] > 0; first-- {
			want[fmt.Sprint("p", first)] = 1
		}
		if diff := got.Diff(want); diff != "" || first == sent {
			s.T.Fatalf("of %d pushes, those after %d count: %s", sent+1, first, diff)
		}
	})
	tell(t, "a pusher feeds a staged generation", func(s *story) {
		b := testbed.Pipeline(s.T, s.Data, state.Options{})
		url := listening(s.Start("ingest", "serve", "--job", "j", "--format", "lines", "--listen", "127.0.0.1:0"), "pushes") + "/v1/jobs/j/lines"
		s.push(url, "BEFORE\n")
		read := codec.Read{Kind: codec.ReadJobs, Job: "j"}
		answer, err := gather.Job(s.T.Context(), b, read)
		testbed.Check(s.T, err)
		old, staged := answer.Jobs[0], answer.Jobs[0].Job
		staged.ID, staged.Origin, staged.IsStaged = ledger.NewID(), old.ID, true
		staged.Definition = job.Definition{Name: "j", Format: "lines", Lower: true}.JSON()
		_, err = gather.Commit(s.T.Context(), b, &codec.Commit{Define: []codec.Job{staged}}, read)
		testbed.Check(s.T, err)
		s.push(url, "DURING\n")
		s.expect("BEFORE\nDURING\n")
		_, err = gather.Commit(s.T.Context(), b, &codec.Commit{Swaps: []codec.Swap{{Job: staged.ID, Replaces: old.ID, Version: old.Version}}}, read)
		testbed.Check(s.T, err)
		s.push(url, "AFTER\n")
		s.expect("during\nafter\n")
	})
}

func (s *story) push(url, body string) {
	s.T.Helper()
	response, err := http.Post(url, "text/plain", strings.NewReader(body))
	testbed.Check(s.T, err)
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		s.T.Fatalf("%s: %s", response.Status, text)
	}
}
