package job

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"tally/internal/expr"
	"tally/internal/lex"
	"tally/internal/measure"
)

// A Binding holds what a job's expressions mean for one source, where that depends on the source. It is part of the source's dialect.
type Binding struct {
	// Names are the plan's Phrases that the source has as fields, such as a column a*b.
	Names []string `json:"names,omitempty"`
	// Stamps are the min and max measures whose values are time stamps.
	Stamps []int `json:"stamps,omitempty"`
	// The values of @file and @host, if the job reads them.
	File string `json:"file,omitempty"`
	Host string `json:"host,omitempty"`
}

// The columns of the batch that a plan's expressions read. Those from FirstField on are the plan's Fields.
const (
	FileColumn = iota
	HostColumn
	SubjectColumn
	FirstField
)

var sourceFields = [FirstField]string{FileColumn: "@file", HostColumn: "@host", SubjectColumn: "@subject"}

// Bind returns the plan for one source. Its keys and measures keep their names.
func (p *Plan) Bind(b Binding) (*Plan, error) {
	if len(b.Names)+len(b.Stamps) == 0 {
		return p, nil
	}
	return p.compile(b)
}

// A compiler fills in a plan's expressions.
type compiler struct {
	*Plan
	binding Binding
	scope   expr.Scope
}

// compileExpressions numbers the fields as they appear in the key, conditions,
// measures and time. A table's stored dialect lists its columns in that order.
func (p *Plan) compileExpressions(b Binding) error {
	c := compiler{p, b, expr.Scope{IsOpen: true, Names: b.Names, Zone: p.Calendar.Zone}}
	for _, name := range sourceFields {
		if lex.IndexOfName(b.Names, name) >= 0 {
			name = "" // the source has a field of that name
		}
		c.scope.Fields = append(c.scope.Fields, expr.Field{Name: name})
	}
	for _, list := range []struct {
		flag  string
		items []string
		add   func(string) error
	}{{"key", p.Definition.Key, c.addKey}, {"where", p.Where, c.addCondition}, {"measure", p.Measure, c.addMeasure}} {
		for _, item := range list.items {
			if err := list.add(strings.TrimSpace(item)); err != nil {
				return fmt.Errorf("--%s: %w", list.flag, err)
			}
		}
	}
	for _, field := range c.scope.Fields[FirstField:] {
		p.Fields = append(p.Fields, field.Name)
	}
	if name := strings.TrimSpace(p.Time); p.Time != "" {
		if name == "" {
			return fmt.Errorf("--time: a field's name is empty")
		}
		if p.TimeField = slices.Index(p.Fields, name); p.TimeField < 0 {
			p.TimeField = len(p.Fields)
			p.Fields = append(p.Fields, name)
		}
	}
	for column, name := range sourceFields {
		if p.ReadsColumn(column) {
			p.Phrases = append(p.Phrases, name)
		}
	}
	return nil
}

func (c *compiler) addKey(text string) error {
	expression, name := c.cutName(text)
	e, err := c.parse(expression, expression, expr.Text)
	if err != nil {
		return err
	}
	if name != "" && lex.IndexOfName(c.Key, name) >= 0 {
		return fmt.Errorf("two columns are named %q", name)
	}
	c.Keys = append(c.Keys, e)
	c.Key = append(c.Key, cmp.Or(name, c.nameOf(e)))
	c.KeyFields = append(c.KeyFields, FieldsOf(e)...)
	return nil
}

func (c *compiler) addCondition(text string) error {
	e, err := c.parse(text, expr.FieldOf(text), expr.Condition)
	c.Conditions = append(c.Conditions, e)
	return err
}

func (c *compiler) addMeasure(text string) error {
	m, err := measure.Parse(text)
	if err != nil {
		return err
	}
	expression, name := c.cutName(m.Field)
	kind := expr.Number
	if m.ReadsText {
		kind = expr.Text
	} else if m.TakesTimes && slices.Contains(c.binding.Stamps, len(c.Measures)) {
		kind = expr.Time
	}
	e, err := c.parse(expression, expression, kind)
	if err != nil {
		return err
	}
	m.Name = cmp.Or(name, m.Kind+":"+c.nameOf(e))
	m.Field = expression
	switch i := lex.IndexOfName(c.MeasureNames(), m.Name); {
	case i >= 0 && c.Measures[i].Kind == m.Kind && strings.EqualFold(c.nameOf(c.Inputs[i]), c.nameOf(e)):
		return nil
	case i >= 0 || name != "" && (lex.IndexOfName(c.Key, name) >= 0 || lex.IndexOfName([]string{"count", "key"}, name) >= 0):
		return fmt.Errorf("two columns are named %q", m.Name)
	}
	c.Measures = append(c.Measures, m.In(c.Calendar.Zone))
	c.Inputs = append(c.Inputs, e)
	return nil
}

// cutName takes "as NAME" off a column's text, unless the source has a field of just that name.
func (c *compiler) cutName(text string) (expression, name string) {
	if expression, name = expr.CutName(text); name == "" || slices.Contains(c.binding.Names, text) {
		return text, ""
	}
	c.Phrases = append(c.Phrases, text)
	return expression, name
}

func (c *compiler) nameOf(e *expr.Expr) string {
	if e.IsField() {
		return c.scope.Fields[e.Fields()[0]].Name
	}
	return e.Text()
}

// parse reads an expression. If that fails, it takes name, which the text starts with, for the name of a field, since
// a column may be called anything. It keeps the error, to show it if a source turns out to have no such column.
func (c *compiler) parse(text, name string, kind expr.Kind) (*expr.Expr, error) {
	const longestName = 1 << 10
	scope := c.scope
	e, err := scope.ParseAs(text, kind)
	if err != nil {
		scope = c.scope
		var asName error
		if e, asName = scope.ParseAs(expr.QuoteName(name)+text[len(name):], kind); asName != nil || len(name) > longestName {
			return nil, err
		}
		c.misread[name] = err
		c.Phrases = append(c.Phrases, name)
	}
	c.scope = scope
	c.Phrases = append(c.Phrases, e.Phrases()...)
	return e, nil
}

// Misread returns the error in an expression that was taken for the name of that field, or nil.
func (p *Plan) Misread(field string) error { return p.misread[field] }

// FieldsOf returns the positions in a plan's Fields of those that one of its expressions reads.
func FieldsOf(e *expr.Expr) (fields []int) {
	for _, column := range e.Fields() {
		if column >= FirstField {
			fields = append(fields, column-FirstField)
		}
	}
	return fields
}

func (p *Plan) anyExpression(test func(*expr.Expr) bool) bool {
	return slices.ContainsFunc(p.Keys, test) || slices.ContainsFunc(p.Conditions, test) || slices.ContainsFunc(p.Inputs, test)
}

// ReadsColumn reports whether any expression reads a column, such as FileColumn.
func (p *Plan) ReadsColumn(column int) bool {
	return p.anyExpression(func(e *expr.Expr) bool { return slices.Contains(e.Fields(), column) })
}

// Reads reports whether the job may read one of its Fields as a kind of value.
func (p *Plan) Reads(field int, kind expr.Kind) bool {
	return p.anyExpression(func(e *expr.Expr) bool { return e.Reads(FirstField+field, kind) })
}

// IsNumeric reports whether the job may read one of its Fields as a number.
func (p *Plan) IsNumeric(field int) bool { return p.Reads(field, expr.Number) }

// IsKey reports whether one of the Fields is part of the key as it stands.
func (p *Plan) IsKey(field int) bool {
	return slices.ContainsFunc(p.Keys, func(e *expr.Expr) bool { return e.IsField() && e.Fields()[0] == FirstField+field })
}

// ArrayField returns the one of the Fields whose JSON arrays give a key for each element, or -1.
// It is the only field that the key's last expression reads.
func (p *Plan) ArrayField() int {
	if last := p.Keys[len(p.Keys)-1]; len(last.Fields()) == 1 && len(FieldsOf(last)) == 1 {
		return FieldsOf(last)[0]
	}
	return -1
}
