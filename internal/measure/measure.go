// Package measure holds the states that are kept beside a key's count. States
// merge in any order to the same value, which is what lets any number of
// workers share a job.
package measure

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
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
	return Measure{}, fmt.Errorf("measure %q is not KIND:FIELD with a KIND of %s (count is always kept)", spec, strings.Join(names, ", "))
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
	// Fold is Merge for a slot of a column of the same measure.
	Fold(slot int, other Column, otherSlot int)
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

// A Value is what a state comes to, or a cell of a column that a question adds. The zero Value is null.
type Value struct {
	exact   decimal.Number
	text    string
	float   float64
	isFloat bool
	isTime  bool
	valid   bool
}

// Exact returns a Value that is shown to its last digit.
func Exact(n decimal.Number) Value { return Value{exact: n, valid: true} }

// Text returns a Value that is no number. Empty text is null.
func Text(text string) Value { return Value{text: text, valid: text != ""} }

func float(f float64) Value {
	return Value{float: max(-math.MaxFloat64, min(f, math.MaxFloat64)), isFloat: true, valid: true}
}

// IsNull reports whether no record gave the measure a value.
func (v Value) IsNull() bool { return !v.valid }

// IsText reports whether String gives text, which outputs must quote, and not a number or null.
func (v Value) IsText() bool { return v.text != "" }

// IsTime reports whether the text is a time stamp.
func (v Value) IsTime() bool { return v.isTime }

// Number returns the value as it is printed. A time is its Unix seconds, and null and other text are 0.
func (v Value) Number() decimal.Number {
	if !v.isFloat {
		return v.exact
	}
	n, _ := decimal.Parse(strconv.AppendFloat(make([]byte, 0, 32), v.float, 'f', -1, 64)) // it admits every float64
	return n
}

// Compare orders two values of one measure, neither of them null.
func (v Value) Compare(w Value) int {
	if v.text != "" && w.text != "" && (!v.isTime || !w.isTime) {
		return strings.Compare(v.text, w.text)
	}
	if v.isFloat {
		return cmp.Compare(v.float, w.float)
	}
	return v.exact.Compare(w.exact)
}

// Equal reports whether two values of one measure are the same.
func (v Value) Equal(w Value) bool { return v.valid == w.valid && (!v.valid || v.Compare(w) == 0) }

// Float returns the nearest float64, for drawing; null is 0.
func (v Value) Float() float64 {
	if v.isFloat {
		return v.float
	}
	return v.exact.Over(1)
}

// String returns the value as a JSON number, as "null", or as its text.
func (v Value) String() string {
	switch {
	case !v.valid:
		return "null"
	case v.text != "":
		return v.text
	case v.isFloat:
		return strconv.FormatFloat(v.float, 'f', -1, 64)
	}
	return v.exact.String()
}
