package query

import (
	"cmp"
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
	joins   []*joining
}

// An origin says where a column's values come from.
type origin struct {
	kind     originKind
	position int      // in a row's key or Values, or among the table's columns
	join     *joining // of a table's column
	isUsed   bool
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

// A joining is a table, as one scope's keys find their rows in it.
type joining struct {
	*table
	by     *expr.Expr
	isUsed bool
}

// A table is one --join, loaded.
type table struct {
	join.Table
	join.Finder
	name, field string
}

func (s *scope) add(name string, kind expr.Kind, from origin) {
	s.Fields = append(s.Fields, expr.Field{Name: name, Kind: kind})
	s.origins = append(s.origins, from)
}

func (s *scope) addKey(plan *job.Plan) {
	for i, name := range plan.Key {
		s.add(name, expr.Text, origin{kind: fromKey, position: i})
	}
}

// addTable adds a table's columns, unless the job has their names. They are also
// TABLE.COLUMN and FIELD.COLUMN where the question's text has that, which keeps lists in messages short.
func (s *scope) addTable(t *table, question string) error {
	by, err := s.ParseAs(t.field, expr.Text)
	if err != nil {
		return err
	}
	j := &joining{table: t, by: by}
	s.joins = append(s.joins, j)
	for i, column := range t.Columns() {
		for _, name := range []string{column, t.name + "." + column, t.field + "." + column} {
			if name != column && !strings.Contains(question, strings.ToLower(name)) {
				continue
			}
			if known := s.Index(name); known < 0 {
				s.add(name, expr.Text, origin{kind: fromTable, position: i, join: j})
			} else if other := &s.origins[known]; other.kind == fromTable && other.join != j {
				other.choices = []string{other.join.qualify(column, t), t.qualify(column, other.join.table)}
			}
		}
	}
	return nil
}

// qualify returns a name for a column that tells it from that of another table.
func (t *table) qualify(column string, other *table) string {
	if lex.SameName(t.name, other.name) {
		return t.field + "." + column
	}
	return t.name + "." + column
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

// use makes batches fill the columns that an expression reads.
func (s *scope) use(e *expr.Expr) {
	for _, field := range e.Fields() {
		from := &s.origins[field]
		if from.isUsed = true; from.kind == fromTable {
			s.useJoin(from.join)
		}
	}
}

func (s *scope) useJoin(j *joining) {
	j.isUsed = true
	s.use(j.by)
}

// readsOnlyKey reports whether a partition, which has no tables, can evaluate an expression.
func (s *scope) readsOnlyKey(e *expr.Expr) bool {
	return !slices.ContainsFunc(e.Fields(), func(field int) bool { return s.origins[field].kind != fromKey })
}

// reading returns how the columns of an expression write their values. Only a table's can show that.
func (s *scope) reading(e *expr.Expr) expr.Reading {
	notation := func(field int) number.Notation {
		if from := s.origins[field]; from.kind == fromTable {
			return from.join.Notation(from.position)
		}
		return number.Notation{}
	}
	var orders []stamp.Order
	for _, field := range e.Fields() {
		if from := s.origins[field]; from.kind == fromTable && e.Reads(field, expr.Time) {
			orders = append(orders, from.join.DateOrder(from.position))
		} else if from.kind == fromKey && e.Reads(field, expr.Time) {
			orders = append(orders, "")
		}
	}
	var order stamp.Order
	if len(slices.Compact(orders)) == 1 {
		order = orders[0]
	}
	return expr.Reading{Notation: notation, NewStamps: func() expr.StampReader { return stamp.NewReader(s.Zone, order, "") }}
}

func (s *scope) evaluator(e *expr.Expr) *expr.Evaluator { return e.NewEvaluator(s.reading(e)) }

func (s *scope) evaluators(all []*expr.Expr) (evaluators []*expr.Evaluator) {
	for _, e := range all {
		evaluators = append(evaluators, s.evaluator(e))
	}
	return evaluators
}

func (s *scope) names() (names []string) {
	for _, field := range s.Fields {
		names = append(names, field.Name)
	}
	return names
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

// cutName returns the expression of a column and its name, which is the expression unless it has "as NAME".
func (s *scope) cutName(column string) (expression, name string) {
	if i := s.Index(column); i >= 0 {
		return column, s.Fields[i].Name
	}
	expression, name = expr.CutName(column)
	if e, err := s.Parse(expression); err == nil && e.IsField() {
		name = cmp.Or(name, s.Fields[e.Fields()[0]].Name)
	}
	return expression, cmp.Or(name, expression)
}

// loadTables reads a request's tables, each of which may take some bytes of memory.
func loadTables(plan *job.Plan, joins []join.Join, memory int) (tables []*table, err error) {
	for _, j := range joins {
		t := &table{name: j.Name, field: cmp.Or(j.Field, plan.Key[0])}
		if j.Field == "" && j.IsDatabase() && lex.IndexOfName(plan.Key, j.Column) >= 0 {
			t.field = j.Column // it can mean nothing else, since a database has no column to join by
		}
		if t.Table, err = j.Load(memory); err == nil {
			t.Finder, err = t.Table.Finder(plan.Lower)
		}
		if err != nil {
			return nil, job.Mistakef("--join %s: %s", j.Name, strings.Replace(err.Error(), "give --sheet with", "write FILE/SHEET:COLUMN, with", 1))
		}
		tables = append(tables, t)
	}
	return tables, nil
}
