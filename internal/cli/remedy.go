package cli

import (
	"errors"
	"syscall"

	"tally/internal/codec"
)

// withRemedy describes an error, and what to do if it is a fault of the machine.
func withRemedy(err error) string {
	switch {
	case errors.Is(err, syscall.ENOSPC):
		return err.Error() + ". Make room, and run the command again"
	case errors.Is(err, syscall.EFBIG):
		return err.Error() + ". Raise the limit on file size (ulimit -f), and run the command again"
	case errors.Is(err, syscall.EMFILE):
		return err.Error() + ". Raise the limit on open files (ulimit -n), and run the command again"
	case errors.Is(err, codec.ErrDamaged):
		return err.Error() + ". The data directory is damaged: restore it from a backup, or count the inputs again into another --data"
	}
	return err.Error()
}
