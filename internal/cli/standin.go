package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"

	"github.com/spf13/cobra"

	"tally/internal/datadir"
)

// Root never writes in another user's data directory, whose owner could not use the files. Its command stays a
// guest, with root's rights to its own input and output, and starts a stand-in: the same program, as the owner,
// which hosts whenever no one else does. The stand-in writes a line once it is connected, and ends with its input.
const standInVariable = "TALLY_STAND_IN"

// startStandIn returns a context that also ends if the stand-in does.
func (a *app) startStandIn(ctx context.Context) (context.Context, error) {
	program, err := os.Executable()
	if err != nil {
		return ctx, err
	}
	child := exec.Command(program, "--data", a.dataPath(), "--memory", fmt.Sprint(int64(a.memory)), "--log-level", a.log.GetLevel().String())
	child.Env = append(os.Environ(), standInVariable+"=1", "TALLY_NATS=", "TALLY_CONTEXT=")
	child.Stderr = os.Stderr
	child.SysProcAttr = ownSession()
	lifeline, err := child.StdinPipe()
	if err != nil {
		return ctx, err
	}
	output, err := child.StdoutPipe()
	if err != nil {
		return ctx, err
	}
	if err := child.Start(); err != nil {
		return ctx, err
	}
	ctx, end := context.WithCancelCause(ctx)
	connected, ended := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(ended)
		if _, err := output.Read(make([]byte, 1)); err == nil {
			close(connected)
		}
		_ = child.Wait()
		if child.ProcessState.ExitCode() > 0 { // it has said why
			end(errReported)
		}
		end(fmt.Errorf("the process that used %s as its owner has ended", a.dataPath()))
	}()
	a.cleanUp = append(a.cleanUp, func() {
		_ = lifeline.Close()
		<-ended
	})
	select {
	case <-connected:
	case <-ctx.Done():
	}
	return ctx, context.Cause(ctx)
}

// standIn replaces what a command does with the work of a stand-in.
func (a *app) standIn(root *cobra.Command) {
	root.PreRunE = nil
	root.RunE = func(command *cobra.Command, _ []string) error {
		if err := datadir.BecomeOwner(a.data); err != nil {
			return err
		}
		ctx, err := a.connect(context.WithoutCancel(command.Context()), forever) // a command that is signalled still needs a host
		if err != nil {
			return err
		}
		fmt.Println()
		released := make(chan struct{})
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			close(released)
		}()
		select {
		case <-released:
		case <-ctx.Done():
		}
		return context.Cause(ctx)
	}
}
