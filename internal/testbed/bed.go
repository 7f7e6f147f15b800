package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// A Bed is a working directory and a data directory, for one test.
type Bed struct {
	T         testing.TB
	Dir, Data string
	// Env is added to the environment of commands, and wins over what the bed sets.
	Env []string
	// Wrapper is a program with its arguments that executes each command, as nsenter does.
	Wrapper []string
}

// New returns an empty bed.
func New(t testing.TB) *Bed {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	Check(t, err)
	return &Bed{T: t, Dir: dir, Data: StoreDir(t)}
}

// Path returns the absolute path of a name in the working directory.
func (b *Bed) Path(name string) string { return filepath.Join(b.Dir, name) }

// Write makes or overwrites a file, and returns its path.
func (b *Bed) Write(name, text string) string { b.T.Helper(); return b.write(name, text, os.O_TRUNC) }

// Append makes or extends a file, and returns its path.
func (b *Bed) Append(name, text string) string { b.T.Helper(); return b.write(name, text, os.O_APPEND) }

func (b *Bed) write(name, text string, mode int) string {
	b.T.Helper()
	path := b.Path(name)
	Check(b.T, os.MkdirAll(filepath.Dir(path), 0o700))
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	Check(b.T, err)
	_, err = file.WriteString(text)
	Check(b.T, err)
	Check(b.T, file.Close())
	return path
}

// Command prepares one of the four commands, or the program at an absolute path.
// The caller may set its Stdin, Stdout or Env before Start or Run.
func (b *Bed) Command(name string, args ...string) *Process {
	b.T.Helper()
	if !filepath.IsAbs(name) {
		name = Binary(b.T, name)
	}
	line := slices.Concat(b.Wrapper, []string{name}, args)
	p := &Process{t: b.T, Cmd: exec.Command(line[0], line[1:]...), ended: make(chan struct{})}
	p.Cmd.Dir, p.Cmd.Stdout, p.Cmd.Stderr = b.Dir, &p.stdout, &p.stderr
	p.Cmd.Env = append(append(os.Environ(), "TALLY_DATA="+b.Data, "TALLY_NATS=", "TALLY_CONTEXT=", "TALLY_JS_DOMAIN=", "GORACE=halt_on_error=1 atexit_sleep_ms=0"), b.Env...)
	p.Cmd.WaitDelay = time.Second // a reader on Stdin may never end
	return p
}

// Start starts a command, which is killed when the test ends.
func (b *Bed) Start(name string, args ...string) *Process {
	b.T.Helper()
	return b.Command(name, args...).Start()
}

// Run runs a command to its end.
func (b *Bed) Run(name string, args ...string) Result {
	b.T.Helper()
	return b.Start(name, args...).Wait()
}

// Must runs a command that has to exit 0.
func (b *Bed) Must(name string, args ...string) Result {
	b.T.Helper()
	return b.Start(name, args...).Succeed()
}

// Dump returns a job's counts, as `query dump` prints them with some more arguments.
func (b *Bed) Dump(job string, args ...string) Counts {
	b.T.Helper()
	return ParseDump(b.T, b.Must("query", append([]string{"dump", "--job", job}, args...)...).Stdout)
}

// Expect ends the test unless a job has these counts now.
func (b *Bed) Expect(job string, want Counts) {
	b.T.Helper()
	if diff := b.Dump(job).Diff(want); diff != "" {
		b.T.Fatalf("job %s: %s", job, diff)
	}
}

// Await waits until a job, which need not exist yet, has these counts.
func (b *Bed) Await(job string, want Counts) {
	b.T.Helper()
	Eventually(b.T, func() string {
		result := b.Run("query", "dump", "--job", job)
		if result.Code != 0 {
			return result.Stderr
		}
		return ParseDump(b.T, result.Stdout).Diff(want)
	})
}
