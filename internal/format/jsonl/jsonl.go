// Package jsonl reads one JSON object from each line.
package jsonl

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// Format is --format jsonl.
var Format = &parse.Format{
	Name:       "jsonl",
	Extensions: []string{".jsonl", ".ndjson", ".json"},
	Detect:     func(s *parse.Sniffer) bool { return s.FirstLines(isJSONObject) },
	Sniff:      sniffJSONL,
	NewReader:  newJSONReader,
}

func isJSONObject(line []byte) bool {
	return lex.HasPrefix(line[lex.SkipSpace(line, 0):], "{") && (json.Valid(line) || json.Valid(strictJSON(line)))
}

var nonFinite = strings.NewReplacer("NaN", "0", "Infinity", "0")

// strictJSON replaces the numbers that Python writes and encoding/json refuses.
func strictJSON(line []byte) []byte { return []byte(nonFinite.Replace(string(line))) }

func sniffJSONL(s *parse.Sniffer) error {
	err := s.RequireKeys(func(line []byte, add func(string)) { listPaths(strictJSON(line), "", add) })
	if err != nil && len(s.Head) == 1 && lex.ContainsAny(s.Data, `":[{`, `": [{`) {
		return fmt.Errorf("%w. If this is one JSON document, %s", err, jqAdvice(s))
	}
	return err
}

// listPaths names the members of an object, and those of the objects near its top.
func listPaths(value []byte, prefix string, add func(path string)) {
	const deepest = 4
	var members map[string]json.RawMessage
	if strings.Count(prefix, ".") > deepest || json.Unmarshal(value, &members) != nil || len(members) == 0 {
		if prefix != "" {
			add(strings.TrimSuffix(prefix, "."))
		}
		return
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		listPaths(members[name], prefix+name+".", add)
	}
}

// A place is somewhere in a record that the plan's paths lead to or through.
type place struct {
	fields []int // whose paths end here
	steps  []step
}

// A step leads to an object's member or, if its name is a number, to an array's element.
type step struct {
	name  string
	index int // from 0, or -1
	to    *place
}

// newPlaces returns the top of a record. A member's own name may hold dots, so
// a path a.b.c has a step for each run of its parts: a, a.b, a.b.c, b, and so on.
func newPlaces(paths []string) *place {
	top := &place{}
	places := map[string]*place{} // by the path so far
	for field, path := range paths {
		var cuts []int
		for i := 1; i < len(path); i++ {
			if path[i] == '.' || path[i] == '[' {
				cuts = append(cuts, i)
			}
		}
		cuts = append(cuts, len(path))
		for i, end := range cuts {
			if places[path[:end]] != nil {
				continue
			}
			to := &place{}
			places[path[:end]] = to
			top.link(path[:end], to)
			for _, start := range cuts[:i] {
				places[path[:start]].link(strings.TrimPrefix(path[start:end], "."), to)
			}
		}
		places[path].fields = append(places[path].fields, field)
	}
	return top
}

func (p *place) link(name string, to *place) {
	index := -1
	if n, err := strconv.ParseUint(strings.Trim(name, "[]"), 10, 31); err == nil {
		index = int(n)
	}
	p.steps = append(p.steps, step{name, index, to})
}
