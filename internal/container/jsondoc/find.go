package jsondoc

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"tally/internal/lex"
)

// A Search asks where a text has its records.
type Search struct {
	// Head is the text's first bytes, and Text reads it from its start.
	Head []byte
	Text func() (io.ReadCloser, error)
	// Keys are the fields that the job's records must have.
	Keys []string
	// ExpectsLines says that the text should be JSON lines, of which there may be only one so far.
	ExpectsLines bool
}

// Find returns the path of a document's records, or "" if the text is no document, as JSON lines are not.
// It may stop before it has seen every array, so the path is to be decoded with DecodeOnly.
func (q Search) Find() (path string, err error) {
	head := bytes.TrimSpace(q.Head)
	first, isMore := firstValue(head)
	isOneLine := !bytes.ContainsAny(first, "\r\n")
	switch {
	case first == nil:
		return "", refuseIndented(head)
	case first[0] == '[' && isMore && head[lex.SkipSpace(head, len(first))] != '[': // a line that only starts with an array
		return "", nil
	case first[0] == '[':
		return Top, nil
	case isOneLine && isMore:
		return "", nil
	}
	return q.findInObject(isOneLine, isMore)
}

// findInObject reads the text's first object: all of it, or until it is too long to be a record and has shown an array with the keys.
// The head has shown whether it is on one line so far, and whether more follows it.
func (q Search) findInObject(isOneLine, isMore bool) (path string, err error) {
	text, err := q.Text()
	if err != nil {
		return "", err
	}
	defer text.Close()
	s := NewScanner(text)
	top := newOutline(q.Keys)
	top.mayStop = true
	err = top.read(s, "")
	if errors.Is(err, errSeenEnough) {
		return top.arrays[0].path, nil
	}
	if err == nil {
		_, end := s.Peek()
		isMore = end == nil
	}
	keysAreInArray := slices.ContainsFunc(top.arrays, func(a array) bool { return a.hasKeys })
	hasNoArray := len(top.arrays) == 0 && top.empty == ""
	isRecord := top.hasKeys() && (!keysAreInArray || isMore || isOneLine && q.ExpectsLines)
	isLine := isOneLine && (isMore || isRecord || !keysAreInArray && (q.ExpectsLines || hasNoArray))
	switch {
	case isLine: // whose damage is for the reader of lines to report
		return "", nil
	case err != nil:
		return "", err
	case isRecord || isMore && !keysAreInArray:
		return Top, nil
	}
	return top.onlyArray()
}
