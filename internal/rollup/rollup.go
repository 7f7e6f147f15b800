// Package rollup filters keys and merges them into groups: the first steps of a
// question. Conditions and groups depend only on a key, and totals merge in any
// order, so each partition can roll up its own keys and the asker merge the results.
package rollup

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"time"

	"tally/internal/expr"
	"tally/internal/job"
)

// A Spec is what partitions do with their keys before they answer. The zero Spec does nothing.
type Spec struct {
	// Where holds conditions that a key must all meet.
	Where []string
	// Group holds the fields of the groups, each an expression and perhaps "as NAME". With IsGrouped and none, all keys are one group.
	Group     []string
	IsGrouped bool
	// Only lists the keys of the groups that are wanted, if not all are.
	Only [][]byte
	// ByStep keeps each window of a read apart: a group has a record for each, under the key that AppendStep gives.
	ByStep bool
	// Now is the Unix time that "90d ago" counts back from.
	Now int64
}

// IsZero reports whether the spec leaves keys as they are.
func (s Spec) IsZero() bool { return len(s.Where) == 0 && !s.IsGrouped }

// KeyScope returns a scope of a job's key fields.
func KeyScope(plan *job.Plan, now time.Time) expr.Scope {
	scope := expr.Scope{Zone: plan.Calendar.Zone, Now: now}
	for _, name := range plan.Key {
		scope.Fields = append(scope.Fields, expr.Field{Name: name})
	}
	return scope
}

// CutName returns the expression of a column and its name, which is the expression unless it has "as NAME".
func CutName(scope *expr.Scope, column string) (expression, name string) {
	if i := scope.Index(column); i >= 0 {
		return column, scope.Fields[i].Name
	}
	expression, name = expr.CutName(column)
	if e, err := scope.Parse(expression); err == nil && e.IsField() {
		name = cmp.Or(name, scope.Fields[e.Fields()[0]].Name)
	}
	return expression, cmp.Or(name, expression)
}

// Doubt returns an error if the evaluator's last call met a value with two readings. To take it as no value would skew the answer.
func Doubt(ev *expr.Evaluator) error {
	for _, fault := range ev.Faults() {
		if fault.IsDoubt {
			return job.AsMistake(fmt.Errorf("%s: %w. A question cannot settle that, so compute this in the job's --key", fault.Of, fault.Err))
		}
	}
	return nil
}

// AppendStep appends the key of a group in one step. Such keys sort by group, and then by step.
func AppendStep(dst, key []byte, step int) []byte {
	return binary.BigEndian.AppendUint16(job.AppendLeadingField(dst, key), uint16(step))
}

// CutStep undoes AppendStep, and appends the group's key to dst.
func CutStep(dst, stepped []byte) (key []byte, step int) {
	end := len(stepped) - 2
	return job.AppendUnescaped(dst, stepped[:end-1]), int(binary.BigEndian.Uint16(stepped[end:]))
}
