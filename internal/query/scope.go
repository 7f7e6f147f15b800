package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/lex"
	"tally/internal/number"
	"tally/internal/stamp"
)

// A scope is the columns that some steps of a question can name, and where each gets its values.
type scope struct {
	expr.Scope
	origins []origin // of each of Fields
	joins   []joinedTable
}

// An origin says where a column's values come from.
type origin struct {
	kind     originKind
	position int // in a row's key or Values, or among the table's columns
	join     int // of a table's column
	// spelling says how a key field or a table's column writes its values. It may be nil.
	spelling func() join.Spelling
	// choices names the columns that a name could mean, if several tables have it.
	choices []string
}

type originKind uint8

const (
	fromKey originKind = iota
	fromCount
	fromValue
	fromTable
	fromShown
)

func (s *scope) add(name string, kind expr.Kind, from origin) {
	s.Fields = append(s.Fields, expr.Field{Name: name, Kind: kind})
	s.origins = append(s.origins, from)
}

// A keyField is one field of a key or a group.
type keyField struct {
	expr.Field
	spelling func() join.Spelling // may be nil
}

func (s *scope) addKey(key []keyField) {
	for i, field := range key {
		s.Fields = append(s.Fields, field.Field)
		s.origins = append(s.origins, origin{kind: fromKey, position: i, spelling: field.spelling})
	}
}

// parse reads the expression of a flag.
func (s *scope) parse(flag, text string, kind expr.Kind) (*expr.Expr, error) {
	e, err := s.ParseAs(text, kind)
	if err != nil {
		return nil, job.Mistakef("%s: %w", flag, err)
	}
	for _, field := range e.Fields() {
		if choices := s.origins[field].choices; choices != nil {
			return nil, job.Mistakef("%s: two joined tables have %s, so write %s", flag, lex.Quote(s.Fields[field].Name), strings.Join(choices, " or "))
		}
	}
	return e, nil
}

// A need marks the columns of a scope that some steps read, and the joins that give them.
type need struct{ columns, joins []bool }

// need returns what some expressions read.
func (s *scope) need(all ...*expr.Expr) need {
	n := need{make([]bool, len(s.Fields)), make([]bool, len(s.joins))}
	for _, e := range all {
		s.addNeed(n, e)
	}
	return n
}

func (s *scope) addNeed(n need, e *expr.Expr) {
	for _, field := range e.Fields() {
		n.columns[field] = true
		if from := s.origins[field]; from.kind == fromTable {
			s.addJoinNeed(n, from.join)
		}
	}
}

func (s *scope) addJoinNeed(n need, join int) {
	n.joins[join] = true
	s.addNeed(n, s.joins[join].by)
}

func (s *scope) spelling(field int) join.Spelling {
	if spelling := s.origins[field].spelling; spelling != nil {
		return spelling()
	}
	return join.Spelling{}
}

// suitsPartitions reports whether a partition can evaluate an expression. It has no tables, and knows no spellings.
func (s *scope) suitsPartitions(e *expr.Expr) bool {
	return !slices.ContainsFunc(e.Fields(), func(field int) bool {
		return s.origins[field].kind != fromKey || !s.spelling(field).IsPlain() && (e.Reads(field, expr.Number) || e.Reads(field, expr.Time))
	})
}

// reading returns how the columns of an expression write their values.
func (s *scope) reading(e *expr.Expr) expr.Reading {
	var orders []stamp.Order
	for _, field := range e.Fields() {
		if s.origins[field].spelling != nil && e.Reads(field, expr.Time) {
			orders = append(orders, s.spelling(field).Order)
		}
	}
	reading := expr.Reading{Notation: func(field int) number.Notation { return s.spelling(field).Notation }}
	if len(slices.Compact(orders)) == 1 && orders[0] != "" {
		reading.NewStamps = s.stampsIn(orders[0])
	}
	return reading
}

func (s *scope) stampsIn(order stamp.Order) func() expr.StampReader {
	return func() expr.StampReader {
		return orderedStamps{stamp.NewReader(s.Zone, order, ""), stamp.NewReader(s.Zone, "", "")}
	}
}

// orderedStamps reads dates in the order that a sample has shown. A date in the other order puts all of them in doubt.
type orderedStamps struct{ ordered, unordered expr.StampReader }

func (r orderedStamps) Read(text []byte) (unix int64, err error) {
	if unix, err = r.ordered.Read(text); err == nil {
		return unix, nil
	}
	if _, otherErr := r.unordered.Read(text); otherErr == nil {
		return 0, errOtherOrder
	}
	return 0, err
}

var errOtherOrder = fmt.Errorf("is in another order than the other dates, so each of those %w", stamp.ErrAmbiguous)

func (s *scope) evaluator(e *expr.Expr) *expr.Evaluator { return e.NewEvaluator(s.reading(e)) }

func (s *scope) evaluators(all []*expr.Expr) (evaluators []*expr.Evaluator) {
	for _, e := range all {
		evaluators = append(evaluators, s.evaluator(e))
	}
	return evaluators
}

// list cuts the values of a flag at their commas, except one that is a column's name.
func (s *scope) list(values []string) (items []string) {
	for _, value := range values {
		if s.Index(value) >= 0 {
			items = append(items, value)
			continue
		}
		for _, item := range job.SplitList(value) {
			items = append(items, strings.TrimSpace(item))
		}
	}
	return items
}

// plainName returns a column's name without backquotes, and any other text as it is.
func (s *scope) plainName(text string) string {
	if e, err := s.Parse(text); err == nil && e.IsField() {
		return s.Fields[e.Fields()[0]].Name
	}
	return text
}

// cutName returns the expression of a column and its name, which is the expression unless it has "as NAME".
func (s *scope) cutName(column string) (expression, name string) {
	if i := s.Index(column); i >= 0 {
		return column, s.Fields[i].Name
	}
	expression, name = expr.CutName(column)
	return expression, cmp.Or(name, s.plainName(expression))
}
