package job

import (
	"fmt"
	"slices"
	"strings"
)

// A Mistake is an error in what the user asked for, and not in doing it.
type Mistake struct{ error }

func (m Mistake) Unwrap() error { return m.error }

// Mistakef returns a Mistake.
func Mistakef(format string, arguments ...any) error {
	return Mistake{fmt.Errorf(format, arguments...)}
}

// AsMistake marks an error as a Mistake; nil stays nil.
func AsMistake(err error) error {
	if err == nil {
		return nil
	}
	return Mistake{err}
}

// An UnknownError is a job that is not stored.
type UnknownError struct {
	Name   string
	Stored []string
}

func (e *UnknownError) Error() string {
	if _, found := Builtin(e.Name); found {
		return fmt.Sprintf("job %q has counted nothing here yet: run `ingest --job %[1]s --file FILE`", e.Name)
	}
	text := fmt.Sprintf("there is no job %q; built in: %s", e.Name, BuiltinNames())
	if len(e.Stored) > 0 {
		text += "; stored: " + strings.Join(slices.Sorted(slices.Values(e.Stored)), ", ")
	}
	return text
}
