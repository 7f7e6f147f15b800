// Package measure holds the states that are kept beside a key's count. States
// merge in any order to the same value, which is what lets any number of
// workers share a job.
package measure

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"tally/internal/decimal"
	"tally/internal/scan"
)

// kinds lists every measure. A new one is a file and a line here.
var kinds = []kind{
	sumKind,
	minKind,
	maxKind,
	meanKind,
	distinctKind,
	percentileKind,
}

type kind struct {
	name        string
	readsText   bool
	takesTimes  bool
	approximate bool
	// open returns the column maker for a name such as "p99", or nil if the name is not of this kind.
	open func(name string) func() Column
}

// named is the open function of a kind with one fixed name.
func named(own string, column func() Column) func(string) func() Column {
	return func(name string) func() Column {
		if name != own {
			return nil
		}
		return column
	}
}

// A Measure is one kind of total over one field, such as sum:views.
type Measure struct {
	Name        string
	Kind        string
	Field       string // or an expression
	ReadsText   bool   // its inputs are Text, not Number
	TakesTimes  bool
	Approximate bool
	NewColumn   func() Column
}

// Parse reads KIND:FIELD.
func Parse(spec string) (Measure, error) {
	name, field, _ := strings.Cut(spec, ":")
	name, field = strings.ToLower(strings.TrimSpace(name)), strings.TrimSpace(field)
	var names []string
	for _, k := range kinds {
		if column := k.open(name); column != nil && field != "" {
			return Measure{name + ":" + field, name, field, k.readsText, k.takesTimes, k.approximate, column}, nil
		}
		names = append(names, k.name)
	}
	err := fmt.Errorf("measure %q is not KIND:FIELD with a KIND of %s (count is always kept)", spec, strings.Join(names, ", "))
	if meant := respell(spec); meant != "" {
		err = fmt.Errorf("%w: did you mean %q?", err, meant)
	}
	return Measure{}, err
}

// synonyms are what SQL, spreadsheets and pandas call some kinds.
var synonyms = map[string]string{"avg": "mean", "average": "mean", "median": "p50", "total": "sum", "unique": "distinct", "nunique": "distinct"}

// respell returns the measure that a spec such as avg:price or sum(price) stands for, or "".
func respell(spec string) string {
	end := strings.IndexAny(spec, ":(")
	if end < 0 {
		return ""
	}
	name, field := strings.ToLower(strings.TrimSpace(spec[:end])), spec[end+1:]
	if spec[end] == '(' {
		field = strings.TrimSuffix(field, ")")
	}
	name = cmp.Or(synonyms[name], name)
	if strings.TrimSpace(field) == "" || !slices.ContainsFunc(kinds, func(k kind) bool { return k.open(name) != nil }) {
		return ""
	}
	return name + ":" + field
}

// An Input is one record's value for the state in Slot.
type Input struct {
	Slot   uint32
	IsTime bool // Number is a Unix time
	Number decimal.Number
	Text   []byte
}

// The usual size of the fixed part of a state, at most: in memory, and as it is stored.
const (
	SlotSize       = 32
	StoredSlotSize = 16
)

// A Column holds one measure's states for many keys, by slot. A slot that
// nothing was added to is empty, and its stored form has no bytes.
type Column interface {
	// Resize keeps the first n slots, or adds empty ones.
	Resize(n int)
	// Prefetch says that some slots are about to be used.
	Prefetch(slots []uint32)
	Add(inputs []Input)
	// Merge folds a stored state that is not empty into a slot.
	Merge(slot int, state []byte) error
	// Fold is Merge for a slot of a column of the same measure. It changes nothing else in the other column.
	Fold(slot int, other Column, otherSlot int)
	// Append appends a slot's stored state. It changes nothing in the column, so many goroutines may call it at once.
	Append(dst []byte, slot int) []byte
	Value(slot int) Value
	// Size estimates the bytes in use beyond SlotSize for each slot: those of sketches, lists and wide numbers.
	Size() int
}

var errCorrupt = errors.New("corrupt measure state")

// resize returns states with length n; the added ones are zero.
func resize[S any](states []S, n int) []S {
	if n <= len(states) {
		return states[:n]
	}
	return append(scan.Reserve(states, n-len(states)), make([]S, n-len(states))...)
}
