package codec

import (
	"errors"
	"slices"
	"syscall"

	"tally/internal/budget"
	"tally/internal/job"
	"tally/internal/rank"
	"tally/internal/rollup"
)

// ErrDamaged marks the errors of a store whose files are not as it wrote them.
var ErrDamaged = errors.New("the store is damaged")

// A Code is what kind of error a reducer had, so that errors.Is and errors.As tell the asker the same as they would there.
type Code struct {
	Cause     int  `cbor:",omitempty"` // a place in causes, from 1
	IsMistake bool `cbor:",omitempty"`
}

// causes may only grow at its end.
func causes() []error {
	return []error{syscall.ENOSPC, syscall.EFBIG, syscall.EMFILE, ErrDamaged, rank.ErrTooManyRows, budget.ErrExceeded, rollup.ErrTooManyGroups}
}

// CodeOf returns an error's code.
func CodeOf(err error) Code {
	cause := slices.IndexFunc(causes(), func(cause error) bool { return errors.Is(err, cause) })
	return Code{Cause: cause + 1, IsMistake: errors.As(err, &job.Mistake{})}
}

// Err returns an error that has the code, and a text.
func (c Code) Err(text string) error {
	err := errors.New(text)
	if 0 < c.Cause && c.Cause <= len(causes()) {
		err = Mark(err, causes()[c.Cause-1])
	}
	if c.IsMistake {
		return job.AsMistake(err)
	}
	return err
}

// Mark returns an error with err's text, for which errors.Is also finds a cause.
func Mark(err, cause error) error { return marked{err, cause} }

type marked struct {
	error
	cause error
}

func (m marked) Unwrap() []error { return []error{m.error, m.cause} }
