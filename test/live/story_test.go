package live

import (
	"bytes"
	"flag"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"tally/internal/query"
	"tally/internal/render"
	"tally/internal/state"
	"tally/internal/testbed"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "8") // many stories wait for a follower's timers
	testbed.Main(m)
}

// A story is things that happen to files, and to the job "j", which counts their lines.
type story struct {
	*testbed.Bed
	random *rand.Rand
	isLong bool
}

func newStory(t testing.TB) *story { return &story{Bed: testbed.New(t), random: testbed.Random(1)} }

// tell runs a story as a parallel subtest.
func tell(t *testing.T, name string, plot func(*story)) {
	t.Run(name, func(t *testing.T) { t.Parallel(); plot(newStory(t)) })
}

// tellBoth runs a story with files too short to tell by content, and with files long enough to settle their dialect.
func tellBoth(t *testing.T, name string, plot func(*story)) {
	tell(t, name+"/short", plot)
	tell(t, name+"/long", func(s *story) { s.isLong = true; plot(s) })
}

// text returns some lines, in a long story after 70 KiB that no other text has.
func (s *story) text(lines string) string {
	if s.isLong {
		return s.filler() + lines
	}
	return lines
}

func (s *story) filler() string { return testbed.Lines(s.random, 70<<10, 50) }

func (s *story) command(args ...string) *testbed.Process {
	return s.Command("ingest", append([]string{"--job", "j", "--format", "lines"}, args...)...)
}

// ingest returns the receipt of a run that must succeed.
func (s *story) ingest(args ...string) string {
	s.T.Helper()
	return s.command(args...).Start().Succeed().Stderr
}

// refused checks that a run fails and names the ways out.
func (s *story) refused(run *testbed.Process, ways ...string) {
	s.T.Helper()
	result := run.Run()
	if result.Code != 1 {
		s.T.Fatalf("%s: exit %d, want 1", run, result.Code)
	}
	s.mentions(result.Stderr, ways...)
}

func (s *story) mentions(text string, words ...string) {
	s.T.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			s.T.Fatalf("%q is missing from:\n%s", word, text)
		}
	}
}

// follow returns a follower that has caught up.
func (s *story) follow(args ...string) *testbed.Process {
	s.T.Helper()
	return following(s.command(append(args, "--follow")...))
}

// following starts a follower, and waits until it has caught up.
func following(p *testbed.Process) *testbed.Process {
	p.Start().AwaitOutput("caught up")
	return p
}

func stop(p *testbed.Process) { p.Signal(syscall.SIGTERM).Succeed() }

// expect checks that the job has counted these texts, each on its own.
func (s *story) expect(texts ...string) {
	s.T.Helper()
	if diff := s.differsFrom(testbed.CountLines(texts...)); diff != "" {
		s.T.Fatal(diff)
	}
}

// await waits until the job, which need not exist yet, has counted these texts.
func (s *story) await(texts ...string) {
	s.T.Helper()
	want := testbed.CountLines(texts...)
	testbed.Eventually(s.T, func() string { return s.differsFrom(want) })
}

// differsFrom does what `query dump` does, but in this process: starting commands is most of these tests' time.
func (s *story) differsFrom(want testbed.Counts) string {
	s.T.Helper()
	b := testbed.Pipeline(s.T, s.Data, state.Options{})
	defer b.Close()
	var dump strings.Builder
	rows := render.NewRows(&dump, render.Style{Format: render.TSV})
	if _, err := query.New(b).Dump(s.T.Context(), query.Request{Job: "j"}, rows); err != nil {
		return err.Error()
	}
	testbed.Check(s.T, rows.Close())
	return testbed.ParseDump(s.T, dump.String()).Diff(want)
}

// finish waits for a follower to count these texts, stops it, and checks that it counted no more.
func (s *story) finish(follower *testbed.Process, texts ...string) {
	s.T.Helper()
	s.await(texts...)
	stop(follower)
	s.expect(texts...)
}

func (s *story) read(name string) string {
	s.T.Helper()
	data, err := os.ReadFile(s.Path(name))
	testbed.Check(s.T, err)
	return string(data)
}

func (s *story) move(from, to string) {
	s.T.Helper()
	testbed.Check(s.T, os.MkdirAll(filepath.Dir(s.Path(to)), 0o700))
	testbed.Check(s.T, os.Rename(s.Path(from), s.Path(to)))
}

func (s *story) remove(name string) { s.T.Helper(); testbed.Check(s.T, os.Remove(s.Path(name))) }

func (s *story) send(pipe io.Writer, text string) {
	s.T.Helper()
	_, err := io.WriteString(pipe, text)
	testbed.Check(s.T, err)
}

// nextTick waits until what is written next gets a later time than all before.
func (s *story) nextTick() {
	now := func() time.Time {
		info, err := os.Stat(s.Write(".tick", "x"))
		testbed.Check(s.T, err)
		return info.ModTime()
	}
	start := now()
	testbed.WaitFor(s.T, "file times to move", func() bool { return now().After(start) })
}

// compress replaces a file with an archive, in the form that the new name's extension says.
func (s *story) compress(from, to string) {
	s.T.Helper()
	s.Write(to, s.encode(filepath.Ext(to), s.read(from)))
	s.remove(from)
}

// forms are the ways to store a text, by an extension for each.
var forms = []string{".txt", ".gz", ".zst", ".bz2", ".utf16"}

func (s *story) encode(form, text string) string {
	s.T.Helper()
	var stored bytes.Buffer
	var writer io.WriteCloser
	var err error
	switch form {
	case ".gz":
		writer = gzip.NewWriter(&stored)
	case ".zst":
		writer, err = zstd.NewWriter(&stored)
	case ".bz2":
		path, err := exec.LookPath("bzip2")
		if err != nil {
			s.T.Skip("bzip2 is not installed")
		}
		return s.Command(path).Feed(text).Start().Succeed().Stdout
	case ".utf16":
		text, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	}
	if testbed.Check(s.T, err); writer == nil {
		return text
	}
	_, err = io.WriteString(writer, text)
	testbed.Check(s.T, err)
	testbed.Check(s.T, writer.Close())
	return stored.String()
}
