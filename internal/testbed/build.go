// Package testbed is what tests of the whole product share: the built commands,
// processes, an in-process pipeline, a reference counter and seeded text.
//
// A package that runs commands calls Main from its TestMain:
//
//	func TestMain(m *testing.M) { testbed.Main(m) }
//
//	func TestRepeat(t *testing.T) {
//		bed := testbed.New(t)
//		bed.Write("in", "a b a\n")
//		bed.Must("ingest", "--job", "wordcount", "in")
//		bed.Expect("wordcount", testbed.Counts{"a": 2, "b": 1})
//	}
package testbed

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// binDir is made and removed by Main. Root is found before a test can change directory.
var binDir, root string

// Main runs a package's tests, and then removes the commands that were built for them.
func Main(m *testing.M) {
	module, err := exec.Command("go", "env", "GOMOD").Output()
	root = filepath.Dir(strings.TrimSpace(string(module)))
	if err == nil {
		binDir, err = os.MkdirTemp("", "tally-bin-")
	}
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	// Under nohup the commands would inherit an ignored SIGHUP. A caught signal returns to its default in a child.
	if signal.Ignored(syscall.SIGHUP) {
		signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
	}
	m.Run()
}

// Root returns the top directory of the module.
func Root() string { return root }

var build = sync.OnceValue(func() error {
	if binDir == "" {
		return errors.New("call testbed.Main from the package's TestMain")
	}
	// go test keeps a result until something that the test has read changes.
	for _, sources := range []string{"cmd", "internal"} {
		_ = filepath.WalkDir(filepath.Join(root, sources), func(string, fs.DirEntry, error) error { return nil })
	}
	// With ingest's profile, every package would be compiled a second time.
	command := exec.Command("go", "build", "-buildvcs=false", "-pgo=off", "-o", binDir, "./cmd/...")
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building the commands: %w\n%s", err, output)
	}
	return nil
})

// BinDir returns the directory of the four commands, which it builds at the first call unless TALLY_BIN names one.
func BinDir(t testing.TB) string {
	t.Helper()
	// It is read during the test, so that go test keeps no result from one directory for another.
	if prebuilt := os.Getenv("TALLY_BIN"); prebuilt != "" {
		return prebuilt
	}
	Check(t, build())
	return binDir
}

// Binary returns the path of ingest, mapper, reducer or query.
func Binary(t testing.TB, name string) string {
	t.Helper()
	if runtime.GOOS == "windows" {
		name += ".exe"
	}
	return filepath.Join(BinDir(t), name)
}

// Check ends the test if there is an error.
func Check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
