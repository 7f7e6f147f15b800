package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"tally/internal/job"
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

// Find returns the path of a document's records, or "" if the text is no document, as JSON lines are not. Unless that is plain
// from the head, it reads the first value: all of it, or until that is too long to be a record and has shown an array with the keys.
// So the path is to be decoded with DecodeOnly.
func (q Search) Find() (path string, err error) {
	head := bytes.TrimSpace(q.Head)
	first, isMore := firstValue(head)
	isOneLine := !bytes.ContainsAny(first, "\r\n")
	switch {
	case first == nil:
		return "", refuseIndented(head)
	case first[0] == '[':
		isFollowedByText := isMore && head[lex.SkipSpace(head, len(first))] != '['
		if !isFollowedByText {
			return Top, nil
		}
		return "", nil
	case isOneLine && isMore:
		return "", nil
	}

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
	isRecord := top.hasKeys() && (!keysAreInArray || isMore || isOneLine && q.ExpectsLines)
	switch {
	case isOneLine && (isMore || isRecord || !keysAreInArray && (q.ExpectsLines || len(top.arrays) == 0 && top.empty == "")):
		return "", nil
	case err != nil:
		return "", err
	case isRecord || isMore && !keysAreInArray:
		return Top, nil
	}
	return top.onlyArray()
}

// refuseIndented says what is wrong with a head that is no JSON, if it is laid out as a document is: a lone bracket, and then an indented line.
func refuseIndented(head []byte) error {
	firstLine, rest, _ := bytes.Cut(head, []byte{'\n'})
	var syntax *json.SyntaxError
	if len(bytes.TrimSpace(firstLine)) != 1 || !lex.HasAnyPrefix(rest, " ", "\t") {
		return nil
	}
	err := json.NewDecoder(bytes.NewReader(strict(head))).Decode(new(json.RawMessage))
	if !errors.As(err, &syntax) { // it is whole, or only cut short by the head's end
		return nil
	}
	return fmt.Errorf("the JSON document is damaged in line %d: %w", 1+bytes.Count(head[:syntax.Offset], []byte{'\n'}), syntax)
}

// strict replaces what JSON does not have, with text of the same length: Python's special numbers, and Telegram's escape \x.
func strict(text []byte) []byte {
	return []byte(strings.NewReplacer("NaN", "111", "Infinity", "11111111", `\\`, `\\`, `\x`, `\\`).Replace(string(text)))
}

// IsLines reports whether a text starts with an object on one line, and goes on after that.
func IsLines(head []byte) bool {
	first, isMore := firstValue(bytes.TrimSpace(head))
	return isMore && first[0] == '{' && !bytes.ContainsAny(first, "\r\n")
}

// StartsObjects reports whether a text starts with a JSON object, or with an array of them.
func StartsObjects(head []byte) bool {
	first, _ := firstValue(bytes.TrimSpace(head))
	return first != nil
}

// firstValue returns the object or array of objects that a head starts with, as far as the
// head goes, and whether anything follows it. It returns nil if that is no JSON.
func firstValue(head []byte) (value []byte, isMore bool) {
	// Chats and many logs start with a bracket too, and should not pay for a decoder.
	isArray := lex.HasPrefix(head, "[") && lex.HasAnyPrefix(head[lex.SkipSpace(head, 1):], "{", "]")
	if !isArray && !lex.HasPrefix(head, "{") {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(strict(head)))
	var syntax *json.SyntaxError
	switch err := decoder.Decode(new(json.RawMessage)); {
	case err == nil:
		return head[:decoder.InputOffset()], int(decoder.InputOffset()) < len(head)
	case errors.As(err, &syntax) && (head[0] == '{' || !bytes.Contains(head[:syntax.Offset], []byte("},"))):
		return nil, false
	}
	return head, false // cut short by the head's end, or an array with a bad record after a good one
}

// An outline is what an object holds, leaving aside what lies within its arrays.
type outline struct {
	keys    []string
	missing []string // the keys that it has not shown so far
	arrays  []array  // the first ones that start with an object
	empty   string   // the path of an array without elements
	mayStop bool     // with errSeenEnough
}

var errSeenEnough = errors.New("the records have been found")

type array struct {
	path    string
	hasKeys bool // its first element does
}

const listedArrays = 20

func newOutline(keys []string) *outline { return &outline{keys: keys, missing: slices.Clone(keys)} }

func (o *outline) hasKeys() bool { return len(o.missing) == 0 }

// read moves past an object, whose members' paths start with a prefix.
func (o *outline) read(s *Scanner, prefix string) error {
	return s.Object(func(name string) error { return o.readMember(s, prefix+name) })
}

func (o *outline) readMember(s *Scanner, path string) error {
	first, err := s.next()
	o.missing = slices.DeleteFunc(o.missing, func(key string) bool {
		return lex.SameName(key, path) || first == '[' && lex.HasAnyPrefix([]byte(key), path+".", path+"[")
	})
	switch {
	case err != nil:
		return err
	case first == '{':
		return o.read(s, path+".")
	case first == '[':
		return o.readArray(s, path)
	}
	return s.Skip()
}

func (o *outline) readArray(s *Scanner, path string) error {
	isEmpty := true
	err := s.Array(func() error {
		isFirst := isEmpty
		isEmpty = false
		if o.mayStop && s.Offset() > job.MaxRecord && len(o.arrays) == 1 && o.arrays[0].hasKeys {
			return errSeenEnough
		}
		if first, _ := s.next(); !isFirst || first != '{' || len(o.arrays) == listedArrays {
			return s.Skip()
		}
		element := newOutline(o.keys)
		err := element.read(s, "")
		o.arrays = append(o.arrays, array{path, element.hasKeys()})
		return err
	})
	if isEmpty {
		o.empty = path
	}
	return err
}

func (o *outline) onlyArray() (string, error) {
	var paths []string
	for _, a := range o.arrays {
		paths = append(paths, a.path)
	}
	switch {
	case len(paths) > 1:
		return "", fmt.Errorf("this JSON document has several arrays of objects: give --records with one of %s", lex.List(paths))
	case len(paths) == 1:
		return paths[0], nil
	case o.empty != "" && len(o.missing) == len(o.keys):
		return o.empty, nil
	}
	return Top, nil
}
