//go:build unix

package live

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"

	"tally/internal/testbed"
)

func (s *story) link(target, name string) {
	s.T.Helper()
	testbed.Check(s.T, os.Symlink(s.Path(target), s.Path(".link")))
	s.move(".link", name)
}

func TestLinksLeadToTheRotations(t *testing.T) {
	t.Parallel()
	tellBoth(t, "while down, and while following", func(s *story) {
		first := s.text("a\n")
		s.Write("pods/0.log", first)
		s.link("pods/0.log", "links/app.log")
		s.ingest("links/app.log")
		s.Append("pods/0.log", "b\n")
		s.move("pods/0.log", "pods/0.log.20260314-120000")
		s.Write("pods/0.log", "c\n")
		follower := s.follow("links/*.log")
		s.expect(first, "b\nc\n")
		follower.Pause()
		for i, text := range []string{"d\n", "e\n"} {
			s.move("pods/0.log", fmt.Sprint("pods/0.log.20260314-13000", i))
			s.Write("pods/0.log", text)
		}
		follower.Resume()
		s.finish(follower, first, "b\nc\nd\ne\n")
	})
	tellBoth(t, "when the link gets another target", func(s *story) {
		first := s.text("a\n")
		s.Write("app-20260314.log", first)
		s.link("app-20260314.log", "current")
		s.ingest("current")
		s.Append("app-20260314.log", "b\n")
		s.Write("app-20260315.log", "c\nha")
		s.link("app-20260315.log", "current")
		follower := s.follow("current")
		s.expect(first, "b\nc\n")
		s.Append("app-20260315.log", "lf\n")
		s.finish(follower, first, "b\nc\nhalf\n")
	})
}

func TestAllGenerationsHaveOneFileName(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	count := func() { s.Must("ingest", "--job", "j", "--format", "lines", "--key", "@file", "links/app.log") }
	s.Write("pods/0.log", "a\n")
	s.link("pods/0.log", "links/app.log")
	count()
	for i := range 2 {
		s.nextTick()
		s.move("pods/0.log", fmt.Sprint("pods/0.log.20260314-13000", i))
		s.Write("pods/0.log", fmt.Sprintln(i))
	}
	count()
	s.Expect("j", testbed.Counts{s.Path("links/app.log"): 3})
}

func TestFollowAFileThatIsWrittenAnew(t *testing.T) {
	t.Parallel()
	tell(t, "beside it, and renamed", func(s *story) {
		text := s.filler()
		s.Write("logs/a", text)
		follower := s.follow("logs")
		s.Write("logs/sed4Xb", text)
		s.Write("logs/b", "seen\n")
		s.await(text, "seen\n")
		s.move("logs/sed4Xb", "logs/a")
		s.Append("logs/a", "more\n")
		s.finish(follower, text, "seen\nmore\n")
	})
	tell(t, "in place", func(s *story) {
		text := s.filler()
		follower := s.follow(s.Write("a", text), s.Write("b", ""))
		s.Write("a", text[:len(text)/2])
		s.Append("b", "seen\n")
		s.await(text, "seen\n")
		s.Append("a", text[len(text)/2:]+"more\n")
		s.finish(follower, text, "seen\nmore\n")
	})
	for name, edit := range map[string]func(text string) (old, edited string){
		"with an edit at its end":   func(text string) (string, string) { return text + "old\n", text + "new\n" },
		"with an edit at its start": func(text string) (string, string) { return "old\n" + text, "new\n" + text },
		"without its second line":   func(text string) (string, string) { return "first\nold\n" + text, "first\n" + text },
	} {
		tell(t, name, func(s *story) {
			old, edited := edit(s.filler())
			follower := s.follow(s.Write("a", old))
			s.Write(".new", edited)
			s.move(".new", "a")
			follower.AwaitOutput("--replace")
			if result := follower.Signal(syscall.SIGTERM).Wait(); result.Code != 1 {
				s.T.Fatalf("exit %d", result.Code)
			}
			s.expect(old)
		})
	}
}

func TestFollowASmallTableThatIsSavedAgain(t *testing.T) {
	t.Parallel()
	const rows = "id,item\n1,tea\n2,tea\n3,jam\n4,tea\n5,jam\n"
	save := func(s *story, text string) *testbed.Process {
		follower := following(s.Command("ingest", "--job", "j", "--key", "item", "--follow", s.Write("a.csv", rows)))
		s.Write(".new", text)
		s.move(".new", "a.csv")
		return follower
	}
	tell(t, "with a row corrected", func(s *story) {
		follower := save(s, strings.Replace(rows, "3,jam", "3,tea", 1))
		follower.AwaitOutput("--replace")
		s.expect("tea\ntea\ntea\njam\njam\n")
		s.Must("ingest", "--job", "j", "--replace", "a.csv")
		testbed.Eventually(s.T, func() string { return s.Run("query", "status").Stderr })
		s.finish(follower, "tea\ntea\ntea\ntea\njam\n")
	})
	tell(t, "with the next day's rows", func(s *story) {
		follower := save(s, "id,item\n6,tea\n7,tea\n8,jam\n9,tea\n10,jam\n")
		s.finish(follower, strings.Repeat("tea\ntea\ntea\njam\njam\n", 2))
	})
}

func TestFollowALogThatReservesRoomWithZeros(t *testing.T) {
	t.Parallel()
	tellBoth(t, "and fills it", func(s *story) {
		first := s.text("a\n")
		follower := s.follow(s.Write("log", first+strings.Repeat("\x00", 8<<10)))
		s.await(first)
		file, err := os.OpenFile(s.Path("log"), os.O_WRONLY, 0)
		testbed.Check(s.T, err)
		defer file.Close()
		_, err = file.WriteAt([]byte("b\n"), int64(len(first)))
		testbed.Check(s.T, err)
		s.finish(follower, first, "b\n")
	})
}

func TestEqualFilesOfOneRunArePointedOut(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	text, other := s.filler(), s.filler()
	receipt := s.ingest(s.Write("a", text), s.Write("b", other), s.Write("c", text))
	s.mentions(receipt, s.Path("c")+": it starts with the same 4 KiB as "+s.Path("a"))
	s.expect(text, other, text)
}

func TestFollowALogThatIsTrimmedToItsLastLines(t *testing.T) {
	t.Parallel()
	tell(t, "beside it, and renamed", func(s *story) {
		dropped, kept := "first\n"+s.filler(), s.filler()
		follower := s.follow(s.Write("a", dropped+kept))
		s.Write(".new", kept)
		s.move(".new", "a")
		s.Append("a", "more\n")
		s.finish(follower, dropped, kept, "more\n")
		s.ingest("a")
		s.expect(dropped, kept, "more\n")
	})
	tell(t, "while its writer goes on in the old file", func(s *story) {
		dropped, kept, late := "first\n"+s.filler(), s.filler(), s.filler()
		follower := s.follow(s.Write("a", dropped+kept))
		s.Write(".new", kept)
		s.Append("a", late)
		s.await(dropped, kept, late)
		s.move(".new", "a")
		follower.AwaitOutput("has lost its first lines")
		s.Append("a", "more\n")
		s.finish(follower, dropped, kept, late, "more\n")
	})
	tell(t, "in place, with lines that were read one by one and lines that were not", func(s *story) {
		dropped, kept := "first\n"+s.filler(), s.filler()
		follower := s.follow(s.Write("a", dropped+kept))
		for _, line := range []string{"one\n", "two\n"} {
			kept += line
			s.Append("a", line)
			s.await(dropped, kept)
		}
		follower.Pause()
		s.Write("a", kept+"unread\n")
		follower.Resume()
		s.finish(follower, dropped, kept, "unread\n")
	})
	tell(t, "under a name that is followed too", func(s *story) {
		dropped, kept := "first\n"+s.filler(), s.filler()
		s.Write("logs/a", dropped+kept)
		follower := s.follow("logs")
		s.Write("logs/x", kept)
		s.await(dropped, kept, kept)
		s.move("logs/x", "logs/a")
		s.Append("logs/a", "more\n")
		s.finish(follower, dropped, kept, "more\n")
	})
	tell(t, "unless its lines are all alike", func(s *story) {
		beats := strings.Repeat("beat\n", 1000)
		follower := s.follow(s.Write("a", "first\n"+beats))
		s.Write(".new", "next\n"+beats)
		s.move(".new", "a")
		s.finish(follower, "first\nnext\n", beats, beats)
	})
}

func TestFollowAnEmptyLogThatIsRenamedWithItsFirstLines(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	follower := s.follow(s.Write("log", "") + "*")
	follower.Pause()
	s.Append("log", "a\n")
	s.move("log", "log.1")
	follower.Resume()
	s.await("a\n")
	follower.Pause()
	s.compress("log.1", "log.1.gz")
	s.Write("log", "b\n")
	follower.Resume()
	s.finish(follower, "a\nb\n")
}

func TestFollowAnArchiveThatGainsMembers(t *testing.T) {
	t.Parallel()
	tellBoth(t, "gzip", func(s *story) {
		first, second := s.text("a\n"), s.text("b\n")
		follower := s.follow(s.Write("log.gz", s.encode(".gz", first)), s.Write("other", ""))
		member := s.encode(".gz", second)
		s.Append("log.gz", member[:len(member)/2])
		s.Append("other", "seen\n")
		s.await(first, "seen\n")
		s.Append("log.gz", member[len(member)/2:])
		s.await(first, second, "seen\n")
		s.Append("log.gz", s.encode(".gz", "c\n"))
		s.finish(follower, first, second, "seen\nc\n")
	})
}

func TestFollowNamesWhatIsNotThere(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	follower := s.follow("lgos/a.log")
	s.mentions(follower.Stderr(), "lgos/a.log: nothing is there yet")
	s.Write("lgos/a.log", "a\n")
	s.finish(follower, "a\n")
}

func TestFollowMoreFilesThanMayBeOpen(t *testing.T) {
	t.Parallel()
	s, want := newStory(t), ""
	for i := range 200 {
		s.Write(fmt.Sprint("logs/", i), fmt.Sprintln("a", i))
		want += fmt.Sprintln("a", i)
	}
	follower := following(s.Command("/bin/sh", "-c", `ulimit -n 128; exec "$0" --job j --format lines --follow logs`, testbed.Binary(t, "ingest")))
	for i := range 200 {
		s.Append(fmt.Sprint("logs/", i), "b\n")
		want += "b\n"
	}
	s.finish(follower, want)
}
