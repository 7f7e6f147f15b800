package query

import (
	"slices"
	"strings"

	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/lex"
	"tally/internal/rank"
)

// This is the second half of a plan: the steps that work on rows, which are show, having and rank.

// A column is a value that a question adds to each row.
type column struct {
	*expr.Expr
	flag, name string
	field      int // in the scope of rows
	// givesNumbers says that its text is a number, unless it is a time.
	givesNumbers bool
	// isProxy says that the column is hidden. It reads a field of text as numbers, times or durations, to rank by.
	isProxy bool
}

// newRowScope returns a scope of the count, the values and the key of rows. A table stays joined if they still have its field.
func (p *plan) newRowScope(rows *job.Plan, key []keyField, values ...string) *scope {
	s := &scope{Scope: expr.Scope{Zone: p.job.Calendar.Zone, Now: p.now, HasTotals: true}}
	if p.isGrouped() {
		s.Elsewhere = rolledUp
	}
	s.add("count", expr.Number, origin{kind: fromCount})
	for i, m := range rows.Measures {
		kind := expr.Number
		if m.TakesTimes {
			kind = expr.Text
		}
		s.add(m.Name, kind, origin{kind: fromValue, position: i})
	}
	for i, name := range values {
		s.add(name, expr.Number, origin{kind: fromValue, position: len(rows.Measures) + i})
	}
	s.addKey(key)
	for _, t := range p.tables {
		_ = s.addTable(t, p.text()) // if its field was rolled up, its columns are unknown names
	}
	return s
}

// compileRows checks the steps that work on rows, which have some more values after the result's measures.
func (p *plan) compileRows(values ...string) error {
	p.renameMeasures(values...)
	if p.isSeries {
		p.renameMeasures("time")
	}
	s := p.newRowScope(p.result, p.resultKey, values...)
	p.rowScope = s
	for _, item := range s.list(p.Show) {
		if err := p.addColumn("--show", item); err != nil {
			return err
		}
	}
	p.shown = len(p.added)
	for _, text := range p.Having {
		condition, err := s.parse("--having", text, expr.Condition)
		if err != nil {
			return err
		}
		p.having = append(p.having, condition)
	}
	return p.compileRanking(values)
}

// compileRanking compiles --by, and adds a column for each item that is not one yet. Values names the
// columns that this kind of answer has after the measures, such as a trend's "previous" and "change".
func (p *plan) compileRanking(values []string) error {
	s := p.rowScope
	p.By = s.list(p.By)
	p.Per = s.plainName(p.Per)
	for i, item := range p.By {
		item = s.plainName(item)
		by, found := rank.Find(p.result, item, p.valueNames(values)...)
		p.ranksByAdded = p.ranksByAdded || !found || by >= len(p.result.Measures)
		if !found {
			if err := p.addColumn("--by", p.By[i]); err != nil {
				return err
			}
			item = p.added[len(p.added)-1].name
		}
		p.By[i] = item
	}
	ranking, err := rank.Compile(p.result, p.Question, p.valueNames(values)...)
	if err != nil {
		return job.AsMistake(err)
	}
	firstAdded := len(p.result.Measures) + len(values)
	p.ranking = ranking.WithProxies(func(position int, isKeyField bool) int {
		field := -1
		if isKeyField {
			field = slices.IndexFunc(s.origins, func(o origin) bool { return o.kind == fromKey && o.position == position })
		} else if position >= firstAdded && p.added[position-firstAdded].IsField() {
			field = p.added[position-firstAdded].Fields()[0]
		}
		if field < 0 || !p.addProxy(field) {
			return -1
		}
		return firstAdded + len(p.added) - 1
	})
	return nil
}

// valueNames returns the names by which --by finds the rows' values after the measures.
func (p *plan) valueNames(values []string) []string {
	s, names := p.rowScope, slices.Clone(values)
	for _, c := range p.added {
		if c.IsField() && s.origins[c.Fields()[0]].kind == fromKey && c.name == s.Fields[c.Fields()[0]].Name {
			c.name = "" // a key field ranks alike whether or not it is shown again
		}
		names = append(names, c.name)
	}
	return names
}

// addProxy adds a column that reads a field as numbers, times or durations, if its text would rank in the wrong order.
func (p *plan) addProxy(field int) (isAdded bool) {
	s := p.rowScope
	kind := s.spelling(field).RanksAs
	if kind == expr.Text {
		return false
	}
	e, err := s.ParseAs(expr.QuoteName(s.Fields[field].Name), kind)
	if err != nil || e.Fields()[0] != field { // another column has the name
		return false
	}
	p.added = append(p.added, column{Expr: e, flag: "--by", field: len(s.Fields), isProxy: true})
	s.add("", kind, origin{kind: fromShown})
	p.ranksByAdded = true
	return true
}

// renameMeasures gives a measure back its default name, such as sum:amount, if its own name is one that the answer needs.
func (p *plan) renameMeasures(taken ...string) {
	for i, m := range p.result.Measures {
		if lex.IndexOfName(taken, m.Name) >= 0 {
			p.result = p.result.WithMeasures(slices.Clone(p.result.Measures))
			p.result.Measures[i].Name = m.Kind + ":" + m.Field
		}
	}
}

func (p *plan) addColumn(flag, item string) error {
	s := p.rowScope
	text, name := s.cutName(item)
	kind := expr.Text
	if e, err := s.Parse(text); err == nil && e.Kind() == expr.Number {
		kind = expr.Number
	}
	e, err := s.parse(flag, text, kind)
	if err != nil {
		return err
	}
	known := s.Index(name)
	isItself := e.IsField() && e.Fields()[0] == known && (s.origins[known].kind == fromTable || s.origins[known].kind == fromKey)
	switch {
	case flag == "--by" && len(e.Fields()) == 0:
		return job.Mistakef("--by %s names no column: the columns are %s", lex.Quote(item), strings.Join(s.FieldNames(), ", "))
	case known >= 0 && !isItself || slices.ContainsFunc(p.added, func(c column) bool { return c.name == name }):
		return job.Mistakef("%s: there is a column %s already, so give this one another name with as", flag, lex.Quote(name))
	case flag == "--show" && (name == "key" || name == "time" && p.isSeries):
		return job.Mistakef("--show: answers have a %s of their own, so give this column another name with as", name)
	}
	p.added = append(p.added, column{Expr: e, flag: flag, name: name, field: len(s.Fields), givesNumbers: e.GivesNumbers(p.holdsNumbers)})
	s.add(name, kind, origin{kind: fromShown})
	return nil
}

// holdsNumbers reports whether a column of the scope of rows holds numbers. A min or a max is text, since it may be a time.
func (p *plan) holdsNumbers(field int) bool {
	if from := p.rowScope.origins[field]; from.kind != fromShown {
		return from.kind == fromValue
	}
	return p.addedAs(field).givesNumbers
}

func (p *plan) addedAs(field int) column {
	return p.added[slices.IndexFunc(p.added, func(c column) bool { return c.field == field })]
}

// hasTotals reports whether some row's values depend on all rows.
func (p *plan) hasTotals() bool {
	return slices.ContainsFunc(p.having, (*expr.Expr).HasTotals) || slices.ContainsFunc(p.added, func(c column) bool { return c.HasTotals() })
}

// isApproximate reports whether a column of the scope of rows is an estimate, given which of the rows' own values are.
func (p *plan) isApproximate(field int, values []bool) bool {
	switch from := p.rowScope.origins[field]; from.kind {
	case fromValue:
		return values[from.position]
	case fromShown:
		return slices.ContainsFunc(p.addedAs(field).Fields(), func(field int) bool { return p.isApproximate(field, values) })
	}
	return false
}
