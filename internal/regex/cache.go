package regex

import (
	"regexp"
	"sync"
)

var compiled sync.Map

// Cached is Compile for a job's expression, which every source needs several times. It is kept for good.
func Cached(expression string) (*Regexp, error) {
	if re, found := compiled.Load(expression); found {
		return re.(*Regexp), nil // the map's own
	}
	re, err := Compile(expression)
	if err == nil {
		compiled.Store(expression, re)
	}
	return re, err
}

// Lazy returns a regexp of the program's own, which is compiled on first use so that no command pays for it at its start.
func Lazy(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
