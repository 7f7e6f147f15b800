package live

import (
	"fmt"
	"strings"
	"testing"

	"tally/internal/testbed"
)

func TestRepeatAndGrowthInEveryForm(t *testing.T) {
	t.Parallel()
	for _, form := range forms {
		tellBoth(t, form, func(s *story) {
			name, text := "in"+form, s.text("a\nb")
			s.Write(name, s.encode(form, text))
			s.ingest(name)
			s.mentions(s.ingest(name), "nothing added")
			s.expect(text)

			text += "c\n" + s.text("d")
			s.Write(name, s.encode(form, text))
			s.ingest(name)
			s.move(name, "elsewhere/other"+form)
			s.mentions(s.ingest("elsewhere"), "nothing added", "1 source.")
			s.expect(text)
		})
	}
}

func TestHalfWrittenCharacter(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	whole := s.encode(".utf16", "a\nb😀\n")
	for _, missing := range []int{5, 4, 3, 1, 0} {
		s.Write("in", whole[:len(whole)-missing])
		s.ingest("in")
	}
	s.expect("a\nb😀\n")
}

func TestCompressedIsTheSameSource(t *testing.T) {
	t.Parallel()
	for _, form := range []string{".gz", ".zst", ".bz2"} {
		tellBoth(t, form, func(s *story) {
			text := s.text("a\n")
			s.ingest(s.Write("log", text))
			s.Write("log"+form, s.encode(form, text))
			s.mentions(s.ingest("log*"), "a copy")
			s.remove("log")
			s.mentions(s.ingest("log*"), "nothing added", "1 source.")
			s.expect(text)
		})
	}
}

func TestRotationBetweenRuns(t *testing.T) {
	t.Parallel()
	rotations := map[string]func(*story){
		"renamed":    func(s *story) { s.move("app.log", "app.log.1") },
		"dated":      func(s *story) { s.move("app.log", "app.log-20260301") },
		"infix":      func(s *story) { s.compress("app.log", "app-2026-03-01.log.gz") },
		"compressed": func(s *story) { s.compress("app.log", "app.log.1.gz") },
		"copied":     func(s *story) { s.Write("app.log.1", s.read("app.log")) },
	}
	for how, rotate := range rotations {
		for _, pattern := range []string{"app.log", "app*"} {
			tellBoth(t, how+"/"+pattern, func(s *story) {
				old, next := s.text("a\n"), s.text("b\n")
				s.Write("app.log", old)
				s.ingest(pattern)
				s.Append("app.log", "a\n")
				rotate(s)
				s.Write("app.log", next)
				s.ingest(pattern)
				s.expect(old, "a\n", next)
				s.mentions(s.ingest("app*"), "nothing added", "2 sources.")
			})
		}
	}
}

func TestGenerationsThatNoRunSaw(t *testing.T) {
	t.Parallel()
	for name, first := range map[string]string{"empty": "", "header": "k\n", "lines": "k\na\n"} {
		tellBoth(t, name, func(s *story) {
			s.Write("log.1", "never named\n")
			s.ingest(s.Write("log", first))
			more, missed, next := s.text("b\n"), "k\n"+s.text("c\n"), "k\n"+s.text("d\n")
			s.nextTick()
			s.Append("log", more)
			s.move("log.1", "log.3")
			s.compress("log", "log.2.gz")
			s.Write("log.1", missed)
			s.ingest(s.Write("log", next))
			s.expect(first+more, missed, next)
		})
	}
}

func TestLateLinesInARotatedFile(t *testing.T) {
	t.Parallel()
	tellBoth(t, "only the live name is given", func(s *story) {
		old := s.text("a\n")
		s.ingest(s.Write("log", old))
		s.move("log", "log.1")
		s.ingest(s.Write("log", "b\n"))
		s.Append("log.1", "late\n")
		s.ingest("log")
		s.expect(old, "b\nlate\n")
	})
	tellBoth(t, "only the rotated name is given", func(s *story) {
		old, next := s.text("a\n"), s.text("b\n")
		s.ingest(s.Write("log.1", old))
		s.move("log.1", "log.2")
		s.Write("log", "not named\n")
		s.ingest(s.Write("log.1", next))
		s.expect(old, next)
	})
}

func TestAlikeFilesAreTwoSources(t *testing.T) {
	t.Parallel()
	tell(t, "same header", func(s *story) {
		for name, text := range map[string]string{"one.csv": "k\na\n", "two.csv": "k\nb\nb\n"} {
			s.Must("ingest", "--job", "j", "--key", "k", s.Write(name, text))
		}
		s.expect("a\nb\nb\n")
	})
	tellBoth(t, "equal and new in one run", func(s *story) {
		text := s.text("a\n")
		for _, name := range []string{"log", "log.1", "other"} {
			s.Write(name, text)
		}
		s.Write("log.gz", s.encode(".gz", text))
		s.ingest(".")
		s.mentions(s.ingest("."), "nothing added")
		s.expect(text, text, text, text)
	})
	for _, name := range []string{"part-1.csv", "part_2.csv", "part.csv.1", "part.1.csv", "part-2026-03.csv", "sub/part.csv"} {
		tellBoth(t, "same first lines/"+name, func(s *story) {
			start := s.text("k\n")
			s.ingest(s.Write("part.csv", start+"a\n"))
			s.ingest(s.Write(name, start+"b\n"), "part.csv")
			s.expect(start+"a\n", start+"b\n")
		})
	}
	for _, names := range [][2]string{{"part.csv", "part-1.csv"}, {"day.1", "day.2"}, {"x-2026-01.csv", "x-2026-02.csv"}, {"a/in", "b/in"}} {
		tell(t, "short, and the first is deleted/"+names[1], func(s *story) {
			s.ingest(s.Write(names[0], "a\n"))
			s.nextTick()
			s.Write(names[1], "a\nb\n")
			s.remove(names[0])
			s.ingest(names[1])
			s.expect("a\na\nb\n")
		})
	}
	tell(t, "a short copy", func(s *story) {
		s.ingest(s.Write("a.txt", "a\n"))
		s.ingest(s.Write("b.txt", "a\n"))
		s.expect("a\na\n")
	})
	for _, rotated := range []string{"log.1", "log.1.gz"} {
		tell(t, "the next generation starts with all of the last/"+rotated, func(s *story) {
			s.ingest(s.Write("log", "a\n"))
			s.nextTick()
			s.compress("log", rotated)
			s.ingest(s.Write("log", "a\nb\n"))
			s.expect("a\na\nb\n")
		})
	}
}

func TestDoubtIsRefused(t *testing.T) {
	t.Parallel()
	tell(t, "a short copy, or a generation with the same lines", func(s *story) {
		s.ingest(s.Write("log", "a\n"))
		s.Write("log.1", "a\n")
		s.Write("log", "a\nb\n")
		s.refused(s.command("log*"), "--add")
		s.ingest("log*", "--add")
		s.expect("a\na\nb\n")
	})
	tell(t, "a short file that may have been moved", func(s *story) {
		s.ingest(s.Write("in", "a\n"))
		s.nextTick()
		s.Write("done/in", "a\n")
		s.remove("in")
		s.refused(s.command("done"), "--source", "--add")
		s.ingest("done", "--source", "in")
		s.expect("a\n")
	})
	tell(t, "one counted file is moved over another", func(s *story) {
		s.ingest(s.Write("a", "a\n"), s.Write("b", "b\n"))
		s.move("b", "a")
		s.refused(s.command("a"), "--add", "--replace")
		s.ingest("a", "--replace")
		s.expect("b\n")
	})
}

func TestLaterExport(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"--add", "--source=old.txt"} {
		tell(t, way, func(s *story) {
			old := s.filler()
			s.ingest(s.Write("old.txt", old))
			s.Write("new.txt", old+"b\n")
			s.refused(s.command("new.txt", s.Write("fine.txt", "c\n")), "--source "+s.Path("old.txt"), "--add")
			s.expect(old, "c\n")
			s.refused(s.command("new.txt", "--source", "odl.txt"), "query sources")
			s.ingest("new.txt", way)
			s.ingest("new.txt", way)
			s.ingest("*.txt")
			if way == "--add" {
				s.expect(old, old, "b\nc\n")
			} else {
				s.expect(old, "b\nc\n")
			}
		})
	}
}

func TestOtherContentAtAPath(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"--add", "--replace"} {
		tellBoth(t, way, func(s *story) {
			start := s.text("")
			old, edited := start+"a\nb\n", start+"a\nc\n"
			s.ingest(s.Write("in", old))
			s.move("in", "in~") // as an editor does
			s.refused(s.command(s.Write("in", edited)), "--add", "--replace")
			s.expect(old)
			s.ingest("in", way)
			s.mentions(s.ingest("in", way), "nothing added")
			if way == "--add" {
				s.expect(old, edited)
			} else {
				s.expect(edited)
			}
		})
	}
}

func TestSourceNamesAFile(t *testing.T) {
	t.Parallel()
	tellBoth(t, "exports", func(s *story) {
		text := s.text("a\n")
		for i := range 10 {
			text += "b\n"
			s.ingest("--source", "export", s.Write(fmt.Sprint("v", i), text))
		}
		s.expect(text)
		s.refused(s.command("--source", "export", s.Write("other", "c\n")), "--add", "--replace")
		s.ingest("--source", "export", "other", "--replace")
		s.expect("c\n")
	})
}

func TestStandardInput(t *testing.T) {
	t.Parallel()
	tellBoth(t, "is new each time", func(s *story) {
		text := s.text("a\n")
		for _, form := range []string{".txt", ".txt", ".gz", ".utf16"} {
			s.command().Feed(s.encode(form, text)).Start().Succeed()
		}
		s.expect(text, text, text, text)
	})
	tell(t, "may be empty", func(s *story) {
		s.command().Feed("").Start().Succeed()
		s.expect()
	})
	tellBoth(t, "with a name", func(s *story) {
		named := func(text string, args ...string) *testbed.Process {
			return s.command(append(args, "--source", "feed")...).Feed(text)
		}
		text, other := s.text("a\nb"), s.text("z\n")
		named(text).Start().Succeed()
		s.mentions(named(text).Start().Succeed().Stderr, "nothing added")
		text += "c\n"
		named(text).Start().Succeed()
		s.refused(named(other), "--add", "--replace")
		s.expect(text)
		named(other, "--add").Start().Succeed()
		named(other, "--add").Start().Succeed()
		s.expect(text, other)
		named("y\n", "--replace").Start().Succeed()
		s.expect(text, "y\n")
	})
	tell(t, "with a name, killed and run again", func(s *story) {
		text := testbed.Lines(s.random, 6<<20, 500)
		first := s.command("--source", "feed")
		pipe := first.Pipe()
		first.Start()
		s.send(pipe, text[:5<<20])
		testbed.WaitFor(s.T, "a part to count", func() bool { return s.Run("query", "dump", "--job", "j").Stdout != "" })
		first.Kill()
		s.mentions(s.Must("query", "top", "--job", "j", "--output", "json").Stdout, `"complete":false`)
		s.command("--source", "feed").Feed(text).Start().Succeed()
		s.mentions(s.Must("query", "top", "--job", "j", "--output", "json").Stdout, `"complete":true`)
		s.expect(text)
	})
}

func TestSeveralJobsFromOneRead(t *testing.T) {
	t.Parallel()
	tellBoth(t, "at different offsets", func(s *story) {
		text := s.text("a b\n")
		s.ingest(s.Write("log", text))
		s.Append("log", "c d\n")
		follower := following(s.Command("ingest", "--job", "j", "--job", "wordcount", "--follow", "log"))
		s.move("log", "log.1")
		s.Write("log", "e f\n")
		s.finish(follower, text, "c d\ne f\n")
		s.Expect("wordcount", testbed.CountWords(text, "c d e f"))
	})
}

func TestForgetIsExactForEveryMeasure(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	rows := func(scale int) string {
		var csv strings.Builder
		csv.WriteString("k,v,at\n")
		for range 5000 {
			fmt.Fprintf(&csv, "k%d,%d.5,2026-03-%02dT10:00:00Z\n", s.random.IntN(5*scale), s.random.IntN(100*scale)-50*scale, 1+s.random.IntN(9))
		}
		return strings.TrimSpace(csv.String()) // the last row counts provisionally
	}
	definition := []string{"--key", "k", "--time", "at", "--measure", "sum:v,min:v,max:v,mean:v,distinct:v,p50:v,p99:v"}
	s.Must("ingest", append(definition, "--job", "want", s.Write("kept.csv", rows(1)))...)
	s.Must("ingest", append(definition, "--job", "got", "kept.csv", s.Write("wrong.csv", rows(7)))...)
	s.remove("wrong.csv")
	s.mentions(s.Must("ingest", "forget", "--job", "got", "wrong.csv").Stderr, "5,000")
	for _, window := range [][]string{nil, {"--since", "2026-03-03", "--until", "2026-03-06"}} {
		dump := func(job string) string {
			return s.Must("query", append([]string{"dump", "--job", job}, window...)...).Stdout
		}
		if got, want := dump("got"), dump("want"); got != want || want == "" {
			t.Errorf("window %v has\n%s\nwant\n%s", window, got, want)
		}
	}
	s.refused(s.Command("ingest", "forget", "--job", "got", "wrong.csv"), "query sources")
	id, _, _ := strings.Cut(s.Must("query", "sources", "--job", "got").Stdout, "\t")
	s.Must("ingest", "forget", "--job", "got", id)
	s.Expect("got", nil)
}

func TestACutArchiveIsNoCopyOfAFileThatDoesNotCount(t *testing.T) {
	t.Parallel()
	tellBoth(t, "beside its original", func(s *story) {
		text := s.text("a\n") + s.filler()
		s.Write("log", text)
		archive := s.encode(".gz", text)
		s.Write("log.gz", archive[:len(archive)/2])
		s.refused(s.command("log.gz"), "log.gz")
	})
}
