package lex

import "io"

// CutShort is an io.ErrUnexpectedEOF in other words: a file that may yet become whole.
type CutShort string

func (e CutShort) Error() string { return string(e) }
func (CutShort) Unwrap() error   { return io.ErrUnexpectedEOF }
