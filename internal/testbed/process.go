package testbed

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"
)

// A Process is a command under test.
type Process struct {
	Cmd *exec.Cmd

	t              testing.TB
	stdout, stderr output
	ended          chan struct{}
}

// A Result is what a command left. Its code is -1 if a signal ended it.
type Result struct {
	Stdout, Stderr string
	Code           int
}

type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// Feed sets the standard input, before Start.
func (p *Process) Feed(text string) *Process {
	p.Cmd.Stdin = strings.NewReader(text)
	return p
}

// Pipe returns the writing end of the standard input, before Start.
func (p *Process) Pipe() io.WriteCloser {
	p.t.Helper()
	pipe, err := p.Cmd.StdinPipe()
	Check(p.t, err)
	return pipe
}

// Start starts the process. It is killed when the test ends, and a test that failed shows its standard error.
func (p *Process) Start() *Process {
	p.t.Helper()
	dieWithParent(p.Cmd)
	Check(p.t, p.Cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.Cmd.Wait() // the exit code tells
	}()
	p.t.Cleanup(func() {
		p.Kill()
		if p.t.Failed() && p.Stderr() != "" {
			p.t.Logf("%s:\n%s", p, p.Stderr())
		}
	})
	return p
}

// Run starts the process and waits for its end.
func (p *Process) Run() Result { p.t.Helper(); return p.Start().Wait() }

func (p *Process) String() string { return p.Cmd.String() }

// Stdout returns the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Ended is closed once the process has ended.
func (p *Process) Ended() <-chan struct{} { return p.ended }

// HasEnded reports whether the process has ended.
func (p *Process) HasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Deadline):
		p.t.Fatalf("%s still runs after %s", p, Deadline)
	}
	return Result{p.Stdout(), p.Stderr(), p.Cmd.ProcessState.ExitCode()}
}

// Succeed waits for the process to exit 0.
func (p *Process) Succeed() Result {
	p.t.Helper()
	result := p.Wait()
	if result.Code != 0 {
		p.t.Fatalf("%s: exit %d", p, result.Code)
	}
	return result
}

// AwaitOutput waits until the standard output or the standard error has some text.
func (p *Process) AwaitOutput(text string) {
	p.t.Helper()
	WaitFor(p.t, p.String()+" to print "+text, func() bool {
		hasEnded := p.HasEnded()
		found := strings.Contains(p.Stdout(), text) || strings.Contains(p.Stderr(), text)
		if hasEnded && !found {
			p.t.Fatalf("%s ended without printing %q", p, text)
		}
		return found
	})
}

// Signal sends a signal, unless the process has ended.
func (p *Process) Signal(signal os.Signal) *Process {
	_ = p.Cmd.Process.Signal(signal)
	return p
}

// Kill is kill -9. It returns once the process is gone.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill() // it may have ended
	<-p.ended
}
