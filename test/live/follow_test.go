//go:build unix

package live

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"tally/internal/testbed"
)

// Each rotation leaves "log" to be written anew. Some keep what it held.
var rotations = map[string]struct {
	rotate   func(*story)
	keepsOld bool
}{
	"deleted":     {func(s *story) { s.remove("log") }, false},
	"overwritten": {func(*story) {}, false},
	"renamed":     {func(s *story) { s.move("log", "log.1") }, true},
	"compressed":  {func(s *story) { s.compress("log", "log.1.gz") }, true},
	"copied":      {func(s *story) { s.Write("log.1", s.read("log")) }, true},
}

func TestFollowThroughRotation(t *testing.T) {
	t.Parallel()
	for how, r := range rotations {
		for when, pattern := range map[string]string{"watching": "log*", "paused": "log", "down": "log", "down, with a glob": "log*"} {
			tellBoth(t, how+"/"+when, func(s *story) {
				old, next := s.text("a\na\n"), s.text("b\nb\nb\n")
				s.Write("log", old)
				follower := s.follow(pattern)
				if when == "paused" {
					follower.Pause()
				} else if when != "watching" {
					follower.Kill()
				}
				if r.keepsOld {
					s.Append("log", "no line end")
					old += "no line end"
				}
				r.rotate(s)
				s.Write("log", next)
				if follower.Resume(); follower.HasEnded() {
					follower = s.follow(pattern)
				}
				s.await(old, next)
				s.Append("log", "c\n")
				s.finish(follower, old, next, "c\n")
			})
		}
	}
}

// A follower leaves a backlog of more than one round to a survey, which must not miss a file that has gone meanwhile.
func TestFollowABacklog(t *testing.T) {
	t.Parallel()
	backlog := strings.Repeat(strings.Repeat("w", 1000)+"\n", 30_000)
	for how, meanwhile := range map[string]func(*story){
		"in place": func(*story) {},
		"renamed":  rotations["renamed"].rotate,
		"deleted":  rotations["deleted"].rotate,
	} {
		tell(t, how, func(s *story) {
			old := s.text("a\n")
			follower := s.follow(s.Write("log", old))
			follower.Pause()
			s.Append("log", backlog)
			meanwhile(s)
			follower.Resume()
			s.await(old, backlog)
			s.Append("log", "c\n")
			s.finish(follower, old, backlog, "c\n")
		})
	}
}

func TestFollowTruncation(t *testing.T) {
	t.Parallel()
	tellBoth(t, "and the writer goes on at its offset", func(s *story) {
		old := s.text("a\n")
		file, err := os.OpenFile(s.Write("log", old), os.O_WRONLY, 0)
		testbed.Check(s.T, err)
		defer file.Close()
		follower := s.follow("log")
		testbed.Check(s.T, file.Truncate(0))
		_, err = file.WriteAt([]byte("b\n"), int64(len(old)))
		testbed.Check(s.T, err)
		s.finish(follower, old, "b\n")
	})
	tell(t, "and the same lines come again", func(s *story) {
		follower := s.follow(s.Write("log", "a\n"))
		s.Write("log", "")
		testbed.WaitFor(s.T, "the truncation to be seen", func() bool {
			return strings.Contains(s.Must("query", "sources", "--job", "j").Stdout, "no longer")
		})
		s.Write("log", "a\nb\n")
		s.finish(follower, "a\na\nb\n")
	})
	for _, pattern := range []string{"log", "log*"} {
		tellBoth(t, "after lines that the copy lacks/"+pattern, func(s *story) {
			old := s.text("a\n")
			s.Write("log", old)
			follower := s.follow(pattern)
			s.Write("log.1", old)
			s.Append("log", "only read\n")
			s.await(old, "only read\n")
			s.Write("log", "b\n")
			s.await(old, "only read\nb\n")
			s.compress("log.1", "log.2.gz")
			s.finish(follower, old, "only read\nb\n")
			s.ingest("log*")
			s.expect(old, "only read\nb\n")
		})
	}
}

func TestFollowALogThatRepeatsItself(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"renamed", "compressed"} {
		for size, text := range map[string]string{"short": "a\n", "long": strings.Repeat("a\n", 40_000)} {
			tell(t, how+"/"+size, func(s *story) {
				follower := s.follow(s.Write("log", text))
				follower.Pause()
				rotations[how].rotate(s)
				s.Write("log", text+"b\n")
				follower.Resume()
				s.finish(follower, text, text, "b\n")
			})
		}
	}
	tell(t, "deleted", func(s *story) {
		follower := s.follow(s.Write("log", "a\n"))
		s.remove("log")
		s.Write("log", "a\n")
		s.finish(follower, "a\na\n")
	})
}

func TestFollowGrowth(t *testing.T) {
	t.Parallel()
	tellBoth(t, "waits for a line's end, also across a restart", func(s *story) {
		text := s.text("a\n")
		follower := s.follow(s.Write("log", text+"ha"))
		s.finish(follower, text)
		follower = s.follow("log")
		s.Append("log", "lf\nmo")
		s.await(text, "half\n")
		s.Append("log", "re\n")
		s.finish(follower, text, "half\nmore\n")
	})
	tellBoth(t, "by a longer file moved over it", func(s *story) {
		text := s.text("a\n")
		follower := s.follow(s.Write("log", text))
		s.Write(".new", text+"b\n")
		s.move(".new", "log")
		s.finish(follower, text, "b\n")
	})
	tellBoth(t, "of a file that left its name", func(s *story) {
		text := s.text("a\n")
		follower := s.follow(s.Write("log", text))
		s.move("log", "log.1")
		s.Write("log", "b\n")
		s.await(text, "b\n")
		s.Append("log.1", "late\n")
		s.finish(follower, text, "b\nlate\n")
	})
	tellBoth(t, "of a file that was compressed too early", func(s *story) {
		text := s.text("a\n")
		s.Write("log.1", text)
		follower := s.follow("log*")
		s.Append("log.1", "late\n")
		s.await(text, "late\n")
		follower.Pause()
		s.Write("log.1.gz", s.encode(".gz", text))
		s.remove("log.1")
		s.Write("log", "b\n")
		follower.Resume()
		s.finish(follower, text, "late\nb\n")
	})
	tellBoth(t, "in UTF-16", func(s *story) {
		text := s.text("a\nb\n")
		stored := s.encode(".utf16", text)
		follower := s.follow(s.Write("log", stored[:1]))
		s.Append("log", stored[1:len(stored)-3])
		s.await(strings.TrimSuffix(text, "b\n"))
		s.Append("log", stored[len(stored)-3:])
		s.finish(follower, text)
	})
	tell(t, "past the end of the sample", func(s *story) {
		follower, text := s.follow(s.Write("log", "")), ""
		for range 40 {
			more := testbed.Lines(s.random, 3000, 50)
			s.Append("log", more)
			text += more
		}
		s.finish(follower, text)
	})
}

func TestFollowSettlesTheDialectLate(t *testing.T) {
	t.Parallel()
	tell(t, "a file that starts empty", func(s *story) {
		follower := following(s.Command("ingest", "--job", "j", "--key", "k", "--follow", s.Write("in.csv", "")))
		s.Append("in.csv", "v;")
		s.Append("in.csv", "k\n")
		s.Append("in.csv", "1;a\n")
		s.await("a\n")
		s.Append("in.csv", "2,5;b\n")
		s.finish(follower, "a\nb\n")
	})
	tellBoth(t, "an open quoted field", func(s *story) {
		keys := s.text("a\n")
		s.Write("in.csv", "k,v\n"+strings.ReplaceAll(keys, "\n", ",1\n")+"b,\"one\nc,two\n")
		follower := following(s.Command("ingest", "--job", "j", "--key", "k", "--follow", "in.csv"))
		s.await(keys)
		s.Append("in.csv", "three\"\nd,1\n")
		s.finish(follower, keys, "b\nd\n")
	})
	tell(t, "a quote that is never closed", func(s *story) {
		follower := following(s.Command("ingest", "--job", "j", "--key", "k", "--follow", s.Write("in.csv", "k,v\na,1\n")))
		s.Append("in.csv", "b,\"one\nc,two\n")
		s.await("a\nb\nc\n") // once the follower has waited for the quote in vain
		s.Append("in.csv", "d,three\"\ne,1\n")
		s.finish(follower, "a\nb\ne\n")
	})
	tellBoth(t, "a chat message that goes on", func(s *story) {
		words := s.text("hi\n")
		const stamp = "1/2/24, 9:05 PM - Ann: "
		s.Write("chat.txt", stamp+strings.ReplaceAll(strings.TrimSpace(words), "\n", "\n"+stamp)+"\n")
		follower := following(s.Command("ingest", "--job", "j", "--format", "chat", "--key", "text", "--split", "space", "--follow", "chat.txt"))
		s.await(words)
		s.Append("chat.txt", "second line\n")
		s.await(words, "second\nline\n")
		s.Append("chat.txt", stamp+"bye\n")
		s.finish(follower, words, "second\nline\nbye\n")
	})
}

func TestFollowFilesThatAppear(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.Write("logs/.keep", "")
	follower := s.follow("logs/**/*.log*", "named")
	s.Write("logs/a.log", "a\n")
	s.Write("logs/other.txt", "not matched\n")
	s.Write("logs/new/deep/b.log", "b\n")
	s.Write("named", "c\n")
	s.await("a\nb\nc\n")

	text := s.filler()
	archive := s.encode(".gz", text)
	s.Write("logs/old.log.gz", archive[:len(archive)/2])
	s.Append("named", "d\n")
	s.await("a\nb\nc\nd\n")
	s.Append("logs/old.log.gz", archive[len(archive)/2:])
	s.finish(follower, "a\nb\nc\nd\n", text)
}

func TestFromEnd(t *testing.T) {
	t.Parallel()
	tellBoth(t, "skips history, and only that", func(s *story) {
		s.Write("log.1.gz", s.encode(".gz", s.text("older\n")))
		s.Write("log", s.text("old\nha"))
		follower := s.follow("log*", "--from-end")
		s.expect()
		s.Append("log", "lf\n")
		s.finish(follower, "half\n")

		s.Append("log", "while down\n")
		s.move("log.1.gz", "log.3.gz")
		s.compress("log", "log.2.gz")
		s.Write("log.1", "missed\n")
		s.Write("log", "next\n")
		s.finish(s.follow("log*", "--from-end"), "half\nwhile down\nmissed\nnext\n")
		s.mentions(s.ingest("log*"), "nothing added")
	})
}

func TestFollowAPipe(t *testing.T) {
	t.Parallel()
	start := func(s *story, args ...string) (*testbed.Process, func(string)) {
		follower := s.command(append(args, "--follow")...)
		pipe := follower.Pipe()
		return following(follower), func(text string) { s.send(pipe, text) }
	}
	tellBoth(t, "until a signal", func(s *story) {
		text := s.text("a\n")
		follower, send := start(s)
		send(text + "ha")
		s.await(text)
		send("lf\n")
		s.finish(follower, text, "half\n")
	})
	tell(t, "until its end", func(s *story) {
		s.command("--follow").Feed("a\nb").Start().Succeed()
		s.expect("a\nb")
	})
	tellBoth(t, "with a name, across restarts", func(s *story) {
		text := s.text("a\n")
		follower, send := start(s, "--source", "feed")
		send(text)
		s.await(text)
		follower.Kill()
		follower, _ = start(s, "--source", "feed")
		stop(follower) // while it waits for what it has counted
		follower, send = start(s, "--source", "feed")
		send(text + "b\n")
		s.finish(follower, text, "b\n")
		follower, send = start(s, "--source", "feed")
		send("other\n")
		s.finish(follower, text, "b\nother\n")
	})
}

func TestSignalsFinishWhatWasWritten(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		tellBoth(t, signal.String(), func(s *story) {
			text := s.text("a\n")
			follower := s.follow(s.Write("log", text))
			s.Append("log", "b\n")
			s.mentions(follower.Signal(signal).Succeed().Stderr, "1 source.")
			s.expect(text, "b\n")
		})
	}
}

func TestChangesToAFollowedJob(t *testing.T) {
	t.Parallel()
	tellBoth(t, "a forgotten source stays out through rotation", func(s *story) {
		s.Write("log", s.text("a\n"))
		s.Write("other", "")
		follower := s.follow("log*", "other")
		s.Must("ingest", "forget", "--job", "j", "log")
		s.Append("log", "a\n")
		follower.AwaitOutput("was forgotten")
		s.Append("log", "a\n")
		s.Append("other", "b\n")
		s.await("b\n")
		s.compress("log", "log.1.gz")
		s.Write("log", "c\n")
		s.finish(follower, "b\nc\n")
	})
	tellBoth(t, "a source forgotten in one job goes on in another", func(s *story) {
		text := s.text("a\n")
		s.ingest(s.Write("log", text))
		follower := following(s.Command("ingest", "--job", "wordcount", "--job", "j", "--follow", "log"))
		s.Must("ingest", "forget", "--job", "wordcount", "log")
		s.Append("log", "b\n")
		s.await(text, "b\n")
		s.Append("log", "c\n")
		s.finish(follower, text, "b\nc\n")
		s.Expect("wordcount", nil)
	})
	tell(t, "drop ends an idle follower", func(s *story) {
		follower := s.follow(s.Write("log", "a\n"))
		s.Must("ingest", "drop", "--job", "j", "--yes")
		if result := follower.Wait(); result.Code != 1 || !strings.Contains(result.Stderr, "dropped") {
			s.T.Fatalf("exit %d", result.Code)
		}
	})
	tellBoth(t, "--fresh ends a follower", func(s *story) {
		follower := s.follow(s.Write("log", s.text("a\n")))
		s.ingest("--fresh", s.Write("other", "b\n"))
		s.Append("log", "a\n")
		if result := follower.Wait(); result.Code != 1 || !strings.Contains(result.Stderr, "emptied") {
			s.T.Fatalf("exit %d", result.Code)
		}
		s.expect("b\n")
	})
}
