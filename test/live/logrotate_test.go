//go:build unix

package live

import (
	"compress/gzip"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"tally/internal/testbed"
)

func findLogrotate(t *testing.T) string {
	for _, name := range []string{"logrotate", "/usr/sbin/logrotate"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("TALLY_REQUIRE_LOGROTATE") != "" {
		t.Fatal("logrotate is not installed, and TALLY_REQUIRE_LOGROTATE is set")
	}
	t.Skip("logrotate is not installed, so rotation by the real one is not tested")
	return ""
}

// A daemon appends numbered lines to a log. It opens the log anew once logrotate's script has made the file "reopen", and removes that.
type daemon struct {
	lines    atomic.Int64
	stopping atomic.Bool
	done     chan error
}

func (d *daemon) run(log, reopen string) error {
	for !d.stopping.Load() {
		file, err := os.OpenFile(log, os.O_WRONLY|os.O_APPEND, 0)
		if err != nil {
			return err
		}
		_ = os.Remove(reopen)
		for _, absent := os.Stat(reopen); absent != nil && err == nil && !d.stopping.Load(); _, absent = os.Stat(reopen) {
			// Lines of 256 bytes never straddle a page, where a copy could tear one.
			_, err = fmt.Fprintf(file, "%-255d\n", d.lines.Add(1))
			time.Sleep(100 * time.Microsecond)
		}
		if _ = file.Close(); err != nil {
			return err
		}
	}
	return nil
}

func TestLogrotate(t *testing.T) {
	t.Parallel()
	logrotate := findLogrotate(t)
	for _, directives := range []string{"create", "create compress", "create compress delaycompress", "copytruncate", "copytruncate compress"} {
		for _, pattern := range []string{"log", "log*"} {
			tell(t, directives+"/"+pattern, func(s *story) {
				log, reopen := s.Write("log", ""), s.Path("reopen")
				config := s.Write("config", fmt.Sprintf("%q {\nrotate 9\n%s\npostrotate\ntouch '%s'; while [ -e '%[3]s' ]; do sleep 0.01; done\nendscript\n}\n",
					log, strings.ReplaceAll(directives, " ", "\n"), reopen))
				follower, d := s.follow(pattern), &daemon{done: make(chan error, 1)}
				go func() { d.done <- d.run(log, reopen) }()
				defer d.stopping.Store(true)
				for round, lines := range []int64{300, 5, 300, 50, 20} {
					target := d.lines.Load() + lines
					testbed.WaitFor(s.T, "lines", func() bool { return d.lines.Load() > target })
					if round == 2 {
						follower.Kill()
					}
					if s.Must(logrotate, "--force", "--state", s.Path("state"), config); round == 3 {
						follower = s.follow(pattern)
					}
				}
				d.stopping.Store(true)
				testbed.Check(s.T, <-d.done)

				kept := testbed.CountLines(s.readAll("log*")...)
				if !strings.Contains(directives, "copytruncate") && int64(len(kept)) != d.lines.Load() {
					s.T.Fatalf("the files have %d of %d lines", len(kept), d.lines.Load())
				}
				testbed.Eventually(s.T, func() string { return s.lacks(kept) })
				stop(follower)
				if complaint := s.lacks(kept); complaint != "" {
					s.T.Fatal(complaint)
				}
			})
		}
	}
}

// TestManyRotations keeps three generations, so the follower must also get by without the older ones.
// It makes 10 rotations for each seed, and the writer rests during each, so that copytruncate loses nothing.
func TestManyRotations(t *testing.T) {
	t.Parallel()
	logrotate := findLogrotate(t)
	testbed.Seeds(t, 2, func(t *testing.T, random *rand.Rand) {
		t.Parallel()
		s := newStory(t)
		directives := []string{"copytruncate\ncompress", "create\ncompress", "copytruncate\ncompress\ndelaycompress", "copytruncate", "create"}[random.IntN(5)]
		pattern := []string{"logs/log*", "logs/log", "logs"}[random.IntN(3)]
		t.Logf("%q, following %s", directives, pattern)
		config := s.Write("config", fmt.Sprintf("%q {\nrotate 3\n%s\n}\n", s.Write("logs/log", ""), directives))
		follower, want := s.follow(pattern), ""
		for generation := range 10 {
			var text strings.Builder
			for line := range []int{1, 20, 200, 4000}[random.IntN(4)] {
				fmt.Fprintf(&text, "generation %d, line %d\n", generation, line)
			}
			s.Append("logs/log", text.String())
			want += text.String()
			s.Must(logrotate, "--force", "--state", s.Path("state"), config)
			// At times it lags by a rotation, but never until one is dropped.
			if generation%2 == 1 {
				follower.Resume()
				s.await(want)
				if random.IntN(3) == 0 {
					follower.Pause()
				}
			}
		}
		follower.Resume()
		s.finish(follower, want)
	})
}

// lacks complains unless each line that rotation kept counts once. One that it destroyed may have been read first.
func (s *story) lacks(kept testbed.Counts) string {
	counts, want := s.Dump("j"), maps.Clone(kept)
	for line := range counts {
		want[line] = 1
	}
	if diff := counts.Diff(want); diff != "" {
		return diff + "\n" + s.Must("query", "sources", "--job", "j").Stdout
	}
	return ""
}

func (s *story) readAll(pattern string) (texts []string) {
	paths, err := filepath.Glob(s.Path(pattern))
	testbed.Check(s.T, err)
	for _, path := range paths {
		text := s.read(filepath.Base(path))
		if filepath.Ext(path) == ".gz" {
			archive, err := gzip.NewReader(strings.NewReader(text))
			testbed.Check(s.T, err)
			data, err := io.ReadAll(archive)
			testbed.Check(s.T, err)
			text = string(data)
		}
		texts = append(texts, text)
	}
	return texts
}
