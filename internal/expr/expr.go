// Package expr is the language of keys, conditions and measures, both when
// counting and when asking. It is pure.
//
// A Scope parses and checks text once, into an immutable Expr. An Evaluator then
// runs that over columns, a batch of rows at a time. Fields arrive as text, and
// each operator or function reads them as the kind of value that it needs.
// Expr.Check tells from a source's first rows whether they are of that kind.
package expr

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// Limits on one expression.
const (
	MaxLength = 16 << 10 // bytes
	MaxDepth  = 64       // operators, calls and brackets within each other
)

// A Kind is a type of value.
type Kind uint8

// The kinds of value.
const (
	Text      Kind = iota // which may spell any of the others
	Number                // an exact decimal
	Time                  // in Unix seconds
	Duration              // in seconds
	Condition             // true or false, and never missing
)

func (k Kind) String() string {
	return [...]string{"text", "a number", "a time", "a duration", "a condition"}[k]
}

// A Field is a column that expressions may name.
type Field struct {
	Name string
	Kind Kind
	// IsLower says that the field was put in lower case. Text that is to equal it then is too.
	IsLower bool
	// Origin is the expression that computed the field's values, or nil. It tells which values there cannot be.
	Origin *Expr
}

// A Scope is what the names in some expressions mean. They all number their fields by its Fields.
//
// When asking, the fields are known beforehand and any other name is an error.
// When counting they depend on each source, so the scope is open: it adds
// each new name to Fields, and the source is then searched for those.
type Scope struct {
	Fields []Field
	IsOpen bool
	// Names are read as one name wherever they stand, though they look like an
	// expression, as a*b does. In a scope that is not open, all Fields are.
	Names []string

	Zone      *time.Location // of dates and time functions; nil is UTC
	Now       time.Time      // what "90d ago" counts back from; the zero time refuses it
	HasTotals bool           // whether total and avg are allowed
	Elsewhere string         // ends the refusal of an unknown field, and says where else to find it
}

// Parse reads and checks an expression. A failure is an *Error, and leaves the scope as it was.
func (s *Scope) Parse(text string) (*Expr, error) {
	p := newParser(s, text)
	root := p.whole()
	if p.err != nil {
		return nil, p.err
	}
	s.Fields = slices.Clip(s.Fields) // a copy of the scope keeps its own
	e := &Expr{text: text, parsed: root, zone: p.zone, phrases: p.phrases}
	for n := range root.all() {
		if n.op != opField {
			continue
		}
		if n.field = s.Index(n.name); n.field < 0 {
			n.field = len(s.Fields)
			s.Fields = append(s.Fields, Field{Name: n.name})
		}
		if !slices.Contains(e.fields, n.field) {
			e.fields = append(e.fields, n.field)
		}
	}
	return e.As(root.kind)
}

// ParseAs is Parse and then As.
func (s *Scope) ParseAs(text string, kind Kind) (*Expr, error) {
	e, err := s.Parse(text)
	if err != nil {
		return nil, err
	}
	return e.As(kind)
}

// Index returns the position of a name in Fields, or -1. If the scope is not open, another case will do.
func (s *Scope) Index(name string) int {
	i := slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name })
	if i < 0 && !s.IsOpen {
		return slices.IndexFunc(s.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
	}
	return i
}

// FieldNames returns the name of each of Fields.
func (s *Scope) FieldNames() []string {
	names := make([]string, len(s.Fields))
	for i, field := range s.Fields {
		names[i] = field.Name
	}
	return names
}

func (s *Scope) zone() *time.Location { return cmp.Or(s.Zone, time.UTC) }

// An Expr is a checked expression. It is immutable.
type Expr struct {
	text    string
	parsed  *node
	root    *node // parsed, read as the expression's kind
	zone    *time.Location
	fields  []int
	phrases []string
}

// As returns the expression with its value read as another kind: Text for a
// key, Number for a measure, Condition for a filter.
func (e *Expr) As(kind Kind) (*Expr, error) {
	c := checker{source: e.text, zone: e.zone}
	converted := *e
	converted.root = c.convert(e.parsed, kind)
	if c.err != nil {
		return nil, c.err
	}
	return &converted, nil
}

// Text returns the expression as it was written.
func (e *Expr) Text() string { return e.text }

// Kind returns the kind of the expression's value.
func (e *Expr) Kind() Kind { return e.root.kind }

// Fields returns the positions in the scope of the fields that the expression reads.
func (e *Expr) Fields() []int { return e.fields }

// IsField reports whether the expression is only the name of a field.
func (e *Expr) IsField() bool { return e.parsed.op == opField }

// Phrases returns the parts of the text that were read as expressions, but
// that a source could have as the name of a field. Scope.Names takes those that it has.
func (e *Expr) Phrases() []string { return e.phrases }

// Equal reports whether two expressions differ only in how they are written.
func (e *Expr) Equal(other *Expr) bool { return e.root.equal(other.root) }
