package jsondoc

import (
	"errors"
	"fmt"
	"slices"

	"tally/internal/job"
	"tally/internal/lex"
)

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

// listedArrays bounds an outline's arrays.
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

// onlyArray returns the path of the records: that of the one array of objects, or of an empty array, or else Top.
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
