//go:build linux

package faults

import (
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"tally/internal/testbed"
)

func TestRootLeavesNothingThatTheOwnerCannotUse(t *testing.T) {
	t.Parallel()
	if os.Geteuid() != 0 {
		t.Skip("only root can act as two users")
	}
	const owner = 54321
	bed := testbed.New(t)
	for _, dir := range []string{testbed.BinDir(t), filepath.Dir(bed.Dir), filepath.Dir(bed.Data)} {
		testbed.Check(t, os.Chmod(dir, 0o755))
	}
	testbed.Check(t, os.Chown(bed.Data, owner, owner))
	testbed.Check(t, os.Chown(bed.Write("live", "b\n"), owner, owner))

	bed.Must("ingest", "--job", "wordcount", bed.Write("only-for-root", "a\n"))
	watch := bed.Start("query", "top", "--job", "wordcount", "--watch")
	watch.AwaitOutput(`"a"`)
	follower := bed.Command("ingest", "--job", "wordcount", "--follow", "live")
	follower.Cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: owner, Gid: owner}}
	follower.Start()
	watch.AwaitOutput(`"b"`)
	testbed.Check(t, filepath.Walk(bed.Data, func(path string, info fs.FileInfo, err error) error {
		if err == nil && info.Sys().(*syscall.Stat_t).Uid != owner {
			t.Errorf("%s is root's", path)
		}
		return nil
	}))
	watch.Kill()
	bed.Append("live", "c\n")
	bed.Await("wordcount", testbed.Counts{"a": 1, "b": 1, "c": 1})
	follower.Signal(syscall.SIGTERM).Succeed()
}

func isStopped(p *testbed.Process) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", p.Cmd.Process.Pid))
	return strings.Contains(string(stat), ") T ")
}

func TestCtrlZGivesUpHosting(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	pipe := bed.Command("ingest", "--job", "wordcount", "--log-level", "debug")
	input := pipe.Pipe()
	pipe.Start().AwaitOutput("hosting")
	for i := range 3 {
		_, err := io.WriteString(input, "piped\n")
		testbed.Check(t, err)
		pipe.Signal(syscall.SIGTSTP)
		testbed.WaitFor(t, "the host to stop", func() bool { return isStopped(pipe) })
		bed.Must("ingest", "--job", "wordcount", bed.Write(fmt.Sprint(i), fmt.Sprintln("file", i)))
		pipe.Signal(syscall.SIGCONT)
		testbed.WaitFor(t, "it to host again", func() bool { return strings.Count(pipe.Stderr(), "hosting") == i+2 })
	}
	testbed.Check(t, input.Close())
	pipe.Succeed()
	bed.Expect("wordcount", testbed.Counts{"piped": 3, "file": 3, "0": 1, "1": 1, "2": 1})
}

func TestOneOffRunsLeaveNoStore(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	scratch := filepath.Join(t.TempDir(), strings.Repeat("long", 30))
	testbed.Check(t, os.Mkdir(scratch, 0o700))
	bed.Env = []string{"TMPDIR=" + scratch}
	start := func() *testbed.Process {
		oneOff := bed.Command("ingest", "--log-level", "debug")
		oneOff.Pipe()
		oneOff.Start().AwaitOutput("hosting")
		return oneOff
	}
	expectStores := func(want int) {
		t.Helper()
		if left, _ := os.ReadDir(scratch); len(left) != want {
			t.Fatalf("the temporary directory holds %v, want %d stores", left, want)
		}
	}
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if result := start().Signal(signal).Wait(); result.Code != 130 {
			t.Errorf("got exit %d after %s, want 130", result.Code, signal)
		}
		expectStores(0)
	}
	start()
	start().Kill()
	expectStores(2)
	if result := bed.Command("ingest").Feed("a\n").Start().Succeed(); result.Stdout != "a\t1\n" {
		t.Errorf("got %q", result.Stdout)
	}
	expectStores(1)
}

func TestAHostOutOfDescriptorsSaysSo(t *testing.T) {
	t.Parallel()
	const limit = 40
	bed := counted(t)
	limited(bed, fmt.Sprint("-n ", limit), "reducer").Start().AwaitOutput("ready")
	for range limit {
		guest, err := net.Dial("unix", filepath.Join(bed.Data, "host.sock"))
		testbed.Check(t, err)
		defer guest.Close()
	}
	expectFailure(t, bed.Run("query", "jobs"), "too many open files.*ulimit -n")
}

// A fast pipe lets go of its bytes once they are mapped, so its commits have to outlast the host.
func TestAFastPipeOutlastsItsHosts(t *testing.T) {
	t.Parallel()
	bed, text := testbed.New(t), manyKeys()
	hosts := []*testbed.Process{host(bed)}
	pipe := bed.Command("ingest", "--job", "j", "--format", "lines", "--map", "local", "--memory", "64MiB")
	input := pipe.Pipe()
	pipe.Start()
	var texts []string
	for i := range 4 {
		_, err := io.WriteString(input, text)
		testbed.Check(t, err)
		texts = append(texts, text)
		if i > 0 {
			hosts = append(hosts, bed.Start("reducer"))
			hosts[i].AwaitOutput("ready")
			hosts[i-1].Kill()
		}
	}
	testbed.Check(t, input.Close())
	pipe.Succeed()
	bed.Expect("j", testbed.CountLines(texts...))
}
