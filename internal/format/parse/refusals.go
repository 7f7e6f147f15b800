package parse

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/lex"
)

// ErrTooFewLines marks a refusal that more lines could lift. Sniff returns the
// best dialect so far with it, which a Parser accepts.
var ErrTooFewLines = errors.New("too few lines to tell")

// TooFewLines wraps ErrTooFewLines into a refusal without changing its words.
func TooFewLines(refusal error) error { return marked{refusal, ErrTooFewLines} }

// Unproven marks the refusal of a source whose first lines do not have the format. It is of another kind, unless more lines show otherwise.
func Unproven(refusal error) error { return TooFewLines(OtherKind(refusal)) }

// ErrOtherKind marks the refusal of a source that has no records of the kind that the job
// reads, such as a picture or another table. Among an archive's members, that is to be expected.
var ErrOtherKind = errors.New("not of the job's kind")

// OtherKind wraps ErrOtherKind into a refusal without changing its words.
func OtherKind(refusal error) error { return marked{refusal, ErrOtherKind} }

// A marked error has the text of a refusal, and also matches a sentinel under errors.Is.
type marked struct {
	error
	sentinel error
}

func (e marked) Unwrap() []error { return []error{e.error, e.sentinel} }

// An UnseenError refuses a source for a field or value that none of its records has,
// and that may be misspelled. Another of the job's sources can lift the refusal by having it.
type UnseenError struct{ Err error }

func (e *UnseenError) Error() string { return e.Err.Error() }
func (e *UnseenError) Unwrap() error { return e.Err }

// A NoFieldError refuses a source that lacks one of the plan's fields.
type NoFieldError struct {
	Field   string
	Known   []string // the names that the source has
	wording string
}

// AbsentField is a name that no source has. Its refusal lists the fields that there are.
const AbsentField = "tally_absent_field"

// NoField returns a NoFieldError, whose wording has %s for the field and then for the known names.
func NoField(field string, known []string, wording string) error {
	return &NoFieldError{field, known, wording}
}

// Is makes it an ErrOtherKind.
func (e *NoFieldError) Is(target error) bool { return target == ErrOtherKind }

func (e *NoFieldError) Error() string {
	text := fmt.Sprintf(e.wording, lex.Quote(e.Field), lex.List(e.Known))
	if !utf8.ValidString(strings.Join(e.Known, " ")) {
		return text + ". That is not UTF-8: give --encoding, such as windows-1252"
	}
	if advice := expr.Advice(e.Field, e.Known); advice != "" {
		text += " (" + advice + ")"
	}
	return text
}

// Explain replaces the refusal of a missing field by the mistake in the expression that was taken for its name.
func Explain(plan *job.Plan, refusal error) error {
	var missing *NoFieldError
	if !errors.As(refusal, &missing) {
		return refusal
	}
	if mistake := plan.Misread(missing.Field); mistake != nil {
		return mistake
	}
	afterSign := regexp.MustCompile(`[<>]=?\s*` + regexp.QuoteMeta(strings.ToValidUTF8(missing.Field, "")))
	if slices.ContainsFunc(plan.Where, afterSign.MatchString) && expr.Advice(missing.Field, missing.Known) == "" {
		return fmt.Errorf("%w. Text after < or > goes in quotes", refusal)
	}
	return refusal
}
