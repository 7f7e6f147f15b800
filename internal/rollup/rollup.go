// Package rollup describes the first steps of a question, which filter keys and merge them into groups. These depend
// only on a key, and totals merge in any order, so each partition can take them and the asker merge the results.
//
// A partition works on the numbers of a key's fields. So it takes the conditions that each read one field, and groups
// by whole fields. The asker does what is left, on the few keys that then remain.
package rollup

import (
	"bytes"
	"encoding/binary"
	"slices"
	"time"

	"tally/internal/expr"
	"tally/internal/job"
)

// A Spec is what partitions do with their keys before they answer. The zero Spec does nothing.
type Spec struct {
	// Where holds conditions on the key. Partitions apply those of their Conjuncts that IsOfOneField.
	Where []string
	// Now is the Unix time that "90d ago" counts back from.
	Now int64

	// With IsGrouped, keys are cut down to the fields in Group, which get Names. With no field, all keys are one group.
	IsGrouped bool
	Group     []int
	Names     []string
	// Only, if not empty, lists the groups that are needed. Others may come too.
	Only [][]byte
	// ByStep keeps the windows of a read apart: a group has a record for each, under the key that AppendStep gives.
	ByStep bool
	// CountsOnly leaves the measures out, which spares most of the work.
	CountsOnly bool
}

// IsZero reports whether the spec leaves keys as they are.
func (s Spec) IsZero() bool { return len(s.Where) == 0 && !s.IsGrouped }

// IsOfOneField reports whether partitions can apply a condition.
func IsOfOneField(condition *expr.Expr) bool { return len(condition.Fields()) == 1 }

// A Test is a condition on one field of the key. Without a Condition, the field must have one of Values.
type Test struct {
	Field     int
	Condition *expr.Expr
	Values    [][]byte
}

// Tests checks the spec against a job, and returns what a key must pass.
func (s Spec) Tests(plan *job.Plan) (tests []Test, err error) {
	if len(s.Names) != len(s.Group) || slices.ContainsFunc(s.Group, func(field int) bool { return field < 0 || field >= len(plan.Key) }) {
		return nil, job.Mistakef("the groups are not of this job's key")
	}
	scope := expr.Scope{Fields: plan.KeyColumns(), Zone: plan.Calendar.Zone, Now: time.Unix(s.Now, 0)}
	for _, text := range s.Where {
		whole, err := scope.ParseAs(text, expr.Condition)
		if err != nil {
			return nil, job.AsMistake(err)
		}
		for _, condition := range whole.Conjuncts() {
			if values := condition.Alternatives(); values != nil {
				tests = append(tests, Test{Field: condition.Fields()[0], Values: values})
			} else if IsOfOneField(condition) {
				tests = append(tests, Test{Field: condition.Fields()[0], Condition: condition})
			}
		}
	}
	for i := 0; i < len(s.Group) && len(s.Only) > 0; i++ {
		test := Test{Field: s.Group[i]}
		for _, key := range s.Only {
			if fields := plan.Rekeyed(s.Names).SplitKey(string(key)); i < len(fields) {
				test.Values = append(test.Values, []byte(fields[i]))
			}
		}
		tests = append(tests, test)
	}
	return tests, nil
}

// Doubt returns an error if the evaluator's last call met a value with two readings. To take it as no value would skew the answer.
func Doubt(ev *expr.Evaluator) error {
	for _, fault := range ev.Faults() {
		if fault.IsDoubt {
			return Unsettled(fault.Of, fault.Err)
		}
	}
	return nil
}

// Unsettled refuses a question for a value with two readings, which only the flags of ingest could settle.
func Unsettled(where string, doubt error) error {
	return job.Mistakef("%s: %w. A question cannot settle that: compute with a field in the job's --key, or write a table's values plainly", where, doubt)
}

// StepField returns a step as the last field of a key.
func StepField(step int) []byte { return binary.BigEndian.AppendUint16(nil, uint16(step)) }

// AppendStep appends a key of some fields, with a step as one more.
func AppendStep(dst, key []byte, fields, step int) []byte {
	if fields > 0 {
		last := lastField(key, fields)
		dst = job.AppendLeadingField(append(dst, key[:last]...), key[last:])
	}
	return binary.BigEndian.AppendUint16(dst, uint16(step))
}

// CutStep undoes AppendStep, and appends the key to dst.
func CutStep(dst, stepped []byte, fields int) (key []byte, step int) {
	end := len(stepped) - 2
	if fields > 0 {
		last := lastField(stepped, fields)
		dst = job.AppendUnescaped(append(dst, stepped[:last]...), stepped[last:end-1])
	}
	return dst, int(binary.BigEndian.Uint16(stepped[end:]))
}

// lastField returns where the last of a key's first fields starts.
func lastField(key []byte, fields int) (start int) {
	for range fields - 1 {
		start += bytes.IndexByte(key[start:], job.FieldEnd) + 1
	}
	return start
}
