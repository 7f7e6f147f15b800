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
	p.groupTexts = p.keyScope.list(p.Group)
	if len(p.groupTexts) == 0 && !p.Total {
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
		p.group = append(p.group, e)
		names = append(names, name)
		field := keyField{Field: expr.Field{Name: name}}
		if from := e.Fields()[0]; e.IsField() {
			field = keyField{p.keyScope.Fields[from], p.keyScope.origins[from].spelling}
			field.Name = name
		}
		p.resultKey = append(p.resultKey, field)
	}
	p.result = p.job.Rekeyed(names)
	return nil
}
