package query

import (
	"slices"
	"strings"
	"time"

	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/lex"
	"tally/internal/rank"
)

// A plan is a request, checked against its job. Every kind of answer takes the same steps:
//
//	scan → join → where → group → show → having → rank
//
// The steps up to group work on keys, and partitions run as many of them as they can.
// The later ones work on rows, whose measures have become values.
type plan struct {
	Request
	job    *job.Plan
	now    time.Time
	tables []*table
	// isSeries says that each row has a time.
	isSeries bool

	// jobKey is the job's key. Spellings holds what a sample has shown of each of its fields.
	jobKey    []keyField
	spellings []join.Spelling

	keyScope *scope
	where    []*expr.Expr
	group    []*expr.Expr
	// groupTexts are the items of --group.
	groupTexts []string
	// result is the job as the answer has it: with the key of the groups, and the values of the rows.
	result    *job.Plan
	resultKey []keyField

	rowScope *scope
	// added are the columns of --show, and then those that only --by needs.
	added   []column
	shown   int
	having  []*expr.Expr
	ranking *rank.Ranking
	// ranksByAdded says that the ranking reads a value which partitions do not have.
	ranksByAdded bool
}

// A column is a value that a question adds to each row.
type column struct {
	*expr.Expr
	flag, name string
	field      int // in the scope of rows
	// givesNumbers says that its text is a number, unless it is a time.
	givesNumbers bool
}

// What to do about a field that a step does not have.
const (
	notStored = ". A job keeps only its key and measures: for times use --since or a series, and for other fields `ingest recount`"
	rolledUp  = ". A roll-up keeps only the fields in --group, so choose by others with --where"
)

// isGrouped reports whether the request rolls keys up.
func (r *Request) isGrouped() bool { return r.Total || len(r.Group) > 0 }

// newPlan checks the steps that work on keys. A table may take some bytes of memory.
func newPlan(j *job.Plan, r Request, now time.Time, memory int) (p *plan, err error) {
	switch {
	case r.Total && len(r.Group) > 0:
		return nil, job.Mistakef("--total and --group contradict each other: give one")
	case r.Total && r.Per+r.Match+r.Exclude != "":
		return nil, job.Mistakef("--total leaves no key for --per, --match or --exclude: choose keys with --where")
	case r.All && len(r.Join) == 0:
		return nil, job.Mistakef("--all adds the rows of a table, so it needs --join")
	}
	p = &plan{Request: r, job: j, now: now, result: j, spellings: make([]join.Spelling, len(j.Key))}
	for i, field := range j.KeyColumns() {
		p.jobKey = append(p.jobKey, keyField{field, func() join.Spelling { return p.spellings[i] }})
	}
	p.resultKey = p.jobKey
	p.keyScope = &scope{Scope: expr.Scope{Zone: j.Calendar.Zone, Now: now, Elsewhere: notStored}}
	if p.tables, err = loadTables(j, r.Join, memory); err != nil {
		return nil, err
	}
	p.keyScope.addKey(p.jobKey)
	for _, t := range p.tables {
		if err := p.keyScope.addTable(t, r.text()); err != nil {
			return nil, job.Mistakef("--join %s: %w", t.name, err)
		}
	}
	if err := p.checkAll(); err != nil {
		return nil, err
	}
	for _, text := range r.Where {
		condition, err := p.keyScope.parse("--where", text, expr.Condition)
		if err != nil {
			return nil, p.adviseHaving(text, err)
		}
		p.where = append(p.where, condition)
	}
	if r.isGrouped() {
		err = p.compileGroup()
	}
	if r.Counts {
		p.result = p.result.WithMeasures(nil)
	}
	if r.Counts && len(r.By) == 0 {
		p.By = []string{"count"} // a partition would rank by the job's first measure
	}
	return p, err
}

// text returns all of the request's expressions, in lower case.
func (r *Request) text() string {
	all := slices.Concat(r.Where, r.Group, r.Show, r.Having, r.By)
	for _, j := range r.Join {
		all = append(all, j.Field)
	}
	return strings.ToLower(strings.Join(all, "\n"))
}

func (p *plan) checkAll() error {
	if !p.All {
		return nil
	}
	first := p.keyScope.joins[0]
	if _, hasRows := first.Finder.(join.Lister); !hasRows || !first.by.IsField() {
		return job.Mistakef("--all makes a key of each row of the first table, so that must be joined by one of its columns to a key field")
	}
	return nil
}

// adviseHaving suggests --having if a condition that --where refused is about totals.
func (p *plan) adviseHaving(condition string, refusal error) error {
	if _, err := p.newRowScope(p.job, p.jobKey).Parse(condition); err != nil {
		return refusal
	}
	return job.Mistakef("--where keeps keys by their fields. For a condition on the count or a measure, write --having %s", lex.Quote(condition))
}

func (p *plan) compileGroup() error {
	names := []string{}
	p.resultKey = nil
	if p.groupTexts = p.keyScope.list(p.Group); len(p.groupTexts) == 0 && !p.Total {
		return job.Mistakef("--group is empty: name a field, or give --total for one row of all keys")
	}
	for _, item := range p.groupTexts {
		text, name := p.keyScope.cutName(item)
		e, err := p.keyScope.parse("--group", text, expr.Text)
		switch {
		case err != nil:
			return err
		case len(e.Fields()) == 0:
			return job.Mistakef("--group %s names no field. For one row of all keys, give --total", lex.Quote(item))
		case lex.IndexOfName(names, name) >= 0:
			return job.Mistakef("--group has %s twice", lex.Quote(name))
		case p.keyScope.Index(name) < 0 && (lex.SameName(name, "count") || p.job.MeasureIndex(name) >= 0):
			return job.Mistakef("--group: there is a column %s already, so give this one another name", lex.Quote(name))
		}
		p.group, names = append(p.group, e), append(names, name)
		field := keyField{Field: expr.Field{Name: name}}
		if from := e.Fields()[0]; e.IsField() {
			field.IsLower, field.spelling = p.keyScope.Fields[from].IsLower, p.keyScope.origins[from].spelling
		}
		p.resultKey = append(p.resultKey, field)
	}
	p.result = p.job.Rekeyed(names)
	return nil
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
	p.By = s.list(p.By)
	names := func() []string {
		names := slices.Clone(values)
		for _, c := range p.added {
			if c.IsField() && s.origins[c.Fields()[0]].kind == fromKey && c.name == s.Fields[c.Fields()[0]].Name {
				c.name = "" // a key field ranks alike whether or not it is shown again
			}
			names = append(names, c.name)
		}
		return names
	}
	for i, item := range p.By {
		by, found := rank.Find(p.result, item, names()...)
		p.ranksByAdded = p.ranksByAdded || !found || by >= len(p.result.Measures)
		if found {
			continue
		}
		if err := p.addColumn("--by", item); err != nil {
			return err
		}
		p.By[i] = p.added[len(p.added)-1].name
	}
	var err error
	p.ranking, err = rank.Compile(p.result, p.Question, names()...)
	return job.AsMistake(err)
}

// renameMeasures names a measure by what it computes, if the answer has a column of its own under that name.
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
	p.added = append(p.added, column{e, flag, name, len(s.Fields), e.GivesNumbers(p.holdsNumbers)})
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
