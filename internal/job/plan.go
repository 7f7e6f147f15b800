package job

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tally/internal/expr"
	"tally/internal/lex"
	"tally/internal/measure"
	"tally/internal/regex"
	"tally/internal/stopword"
)

// A Plan is a checked Definition, with defaults filled in and fields numbered.
// It is immutable.
type Plan struct {
	Definition

	// Key names the key's columns. Their expressions are in the Definition's Key.
	Key []string
	// IsKeyless says that the job was given no key, and has its format's usual one.
	IsKeyless bool
	// The expressions of the key's columns, of --where, and of each measure's input.
	Keys, Conditions, Inputs []*expr.Expr
	Measures                 []measure.Measure

	// Fields names each field that the job reads from a record, once. The numbers below index it.
	Fields    []string
	KeyFields []int // those that the key reads
	TimeField int   // -1 without --time

	// Phrases are texts that the plan reads as expressions, and that a source may have as names. See Bind.
	Phrases []string
	misread map[string]error

	Calendar Calendar
	KeepFor  time.Duration // 0 keeps buckets for ever
}

// A name is safe in a NATS subject, a URL path and a metric label.
var validName = regex.Lazy(`^[\pL\pN_][\pL\pM\pN_.-]*$`)

// CheckName refuses a name that no job can have.
func CheckName(name string) error {
	if !validName().MatchString(name) || len([]rune(name)) > 64 {
		return fmt.Errorf("job name %q must be 1 to 64 letters, digits, '_', '.' or '-', and start with none of the last two", name)
	}
	return nil
}

// ErrNoKey refuses a definition that has no key, in a format that has no usual one.
var ErrNoKey = errors.New("--key is missing: name the field to count by")

// Compile checks d. Package format checks what depends on the format.
func (d Definition) Compile() (*Plan, error) { return d.compile(Binding{}) }

func (d Definition) compile(b Binding) (*Plan, error) {
	p := &Plan{Definition: d.withDefaults(), TimeField: -1, misread: map[string]error{}}
	p.IsKeyless = len(d.Key) == 0
	if err := CheckName(p.Name); err != nil {
		return nil, err
	}
	if p.hasSeveralFormats() {
		return nil, errors.New("--format, --pattern, --regex and --log-format each say how to read a line: give one")
	}
	if len(p.Definition.Key) == 0 {
		return nil, ErrNoKey
	}
	if p.MinColumns < 0 {
		return nil, errors.New("--min-columns cannot be negative")
	}
	if err := p.compileTime(); err != nil {
		return nil, err
	}
	return p, cmp.Or(p.compileExpressions(b), p.checkStopwords())
}

func (p *Plan) compileTime() (err error) {
	if p.Calendar, err = NewCalendar(p.Bucket, p.Timezone); err != nil {
		return err
	}
	if p.Keep != "" {
		if p.KeepFor, err = ParseDuration(p.Keep); err != nil {
			return fmt.Errorf("--keep: %w", err)
		}
	}
	return nil
}

// Horizon returns the first bucket that a job with a keep still has at some time.
func (p *Plan) Horizon(now time.Time) int64 { return p.Calendar.Bucket(now.Add(-p.KeepFor).Unix()) }

// MeasureIndex returns the position of a measure by its name, or by what it computes, such as "sum:views". It returns -1 for none.
func (p *Plan) MeasureIndex(name string) int {
	if i := lex.IndexOfName(p.MeasureNames(), name); i >= 0 {
		return i
	}
	return slices.IndexFunc(p.Measures, func(m measure.Measure) bool { return lex.SameName(m.Kind+":"+m.Field, name) })
}

// MeasureNames returns the names of the measures, in order.
func (p *Plan) MeasureNames() []string {
	names := make([]string, len(p.Measures))
	for i, m := range p.Measures {
		names[i] = m.Name
	}
	return names
}

// SplitsLinesAtSpace reports whether the job is a plain word count, for which a
// line may be cut at white space and so has no limit on its length.
func (p *Plan) SplitsLinesAtSpace() bool {
	return p.Format == "lines" && p.Split == "space" && len(p.Keys) == 1 && p.IsKey(0) && len(p.Stopwords) == 0 &&
		len(p.Conditions) == 0 && len(p.Measures) == 0 && p.TimeField < 0 && p.Unwrap == "" && p.Multiline == ""
}

func (p *Plan) checkStopwords() error {
	if len(p.Stopwords) > 0 && p.Split == "" {
		return errors.New("--stopwords leaves out pieces, so it goes with --split")
	}
	if len(strings.Join(p.Stopwords, " ")) > stopword.MaxList {
		return fmt.Errorf("--stopwords takes at most %d KiB of words", stopword.MaxList>>10)
	}
	return nil
}
