package query

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/lex"
)

// A joinedTable is a table, with the expression by which one scope's keys find their rows in it.
type joinedTable struct {
	*table
	join.Finder
	by *expr.Expr
}

// A table is one --join, loaded.
type table struct {
	join.Table
	name, field string
	// isFieldImplied says that the request names no field.
	isFieldImplied bool
}

// loadTables reads a request's tables, each of which may take some bytes of memory.
func loadTables(plan *job.Plan, joins []join.Join, memory int) (tables []*table, err error) {
	for _, j := range joins {
		t := &table{name: j.Name, field: cmp.Or(j.Field, plan.Key[0]), isFieldImplied: j.Field == ""}
		if j.Field == "" && j.IsDatabase() && lex.IndexOfName(plan.Key, j.Column) >= 0 {
			t.field = j.Column // it can mean nothing else, since a database has no column to join by
		}
		if t.Table, err = j.Load(memory); err != nil {
			return nil, job.Mistakef("--join %s: %s", j.Name, strings.Replace(err.Error(), "give --sheet with", "write FILE/SHEET:COLUMN, with", 1))
		}
		tables = append(tables, t)
	}
	return tables, nil
}

// joinBy returns how keys find their rows by an expression. Letter case does not matter if the job has taken it from the field.
func (s *scope) joinBy(t *table, field string) (j joinedTable, err error) {
	if j.by, err = s.ParseAs(field, expr.Text); err != nil {
		return j, err
	}
	isLower := slices.ContainsFunc(j.by.Fields(), func(field int) bool { return s.Fields[field].IsLower })
	if isLower && !j.by.IsField() {
		if j.by, err = s.ParseAs("lower("+field+")", expr.Text); err != nil {
			return j, err
		}
	}
	j.table = t
	j.Finder, err = t.Finder(isLower)
	return j, err
}

// addTable adds a table's columns, except where the job has a field of that name. A column can also be called TABLE.COLUMN
// or FIELD.COLUMN. Those names are added only if the question uses them, so that error messages list fewer columns.
func (s *scope) addTable(t *table, question string) error {
	joined, err := s.joinBy(t, t.field)
	if err != nil {
		return err
	}
	j := len(s.joins)
	s.joins = append(s.joins, joined)
	for i, column := range t.Columns() {
		spelling := sync.OnceValue(func() join.Spelling { return t.Spelling(i) })
		for _, name := range []string{column, t.name + "." + column, t.field + "." + column} {
			if name != column && !strings.Contains(question, strings.ToLower(name)) {
				continue
			}
			if known := s.Index(name); known < 0 {
				s.add(name, expr.Text, origin{kind: fromTable, position: i, join: j, spelling: spelling})
			} else if other := &s.origins[known]; other.kind == fromTable && other.join != j {
				earlier := s.joins[other.join].table
				other.choices = []string{earlier.qualify(column, t), t.qualify(column, earlier)}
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
