package job

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"tally/internal/measure"
)

// A Plan is a checked Definition, with defaults filled in and fields numbered.
// It is immutable.
type Plan struct {
	Definition

	// Fields names each field that the job reads, once. The numbers below index it.
	Fields    []string
	KeyFields []int
	Filters   []Filter
	TimeField int // -1 without --time

	Measures      []measure.Measure
	MeasureFields []int
	NumberFields  []int // those that some measure reads as a number, each once

	Calendar Calendar
	KeepFor  time.Duration // 0 keeps buckets for ever
}

// A name is safe in a NATS subject, a URL path and a metric label.
var validName = regexp.MustCompile(`^[\pL\pN_][\pL\pM\pN_.-]*$`)

// CheckName refuses a name that no job can have.
func CheckName(name string) error {
	if !validName.MatchString(name) || len([]rune(name)) > 64 {
		return fmt.Errorf("job name %q must be 1 to 64 letters, digits, '_', '.' or '-', and start with none of the last two", name)
	}
	return nil
}

// Compile checks d. Package format checks what depends on the format.
func (d Definition) Compile() (*Plan, error) {
	p := &Plan{Definition: d.withDefaults(), TimeField: -1}
	if err := CheckName(p.Name); err != nil {
		return nil, err
	}
	ways := slices.DeleteFunc([]string{p.Format, p.Pattern, p.Regex}, func(s string) bool { return s == "" })
	if isChatPattern := p.Format == "chat" && p.Regex == ""; len(ways) > 1 && !isChatPattern {
		return nil, errors.New("--format, --pattern and --regex each say how to read a line: give one")
	}
	if len(p.Key) == 0 {
		return nil, errors.New("--key is missing: name the field to count by")
	}
	if p.MinColumns < 0 {
		return nil, errors.New("--min-columns cannot be negative")
	}
	for _, name := range p.Key {
		p.KeyFields = append(p.KeyFields, p.field(name))
	}
	for _, text := range p.Where {
		filter, name, err := parseFilter(text)
		if err != nil {
			return nil, err
		}
		filter.Input = p.field(name)
		p.Filters = append(p.Filters, filter)
	}
	for _, spec := range p.Measure {
		m, err := measure.Parse(spec)
		if err != nil {
			return nil, err
		}
		if p.MeasureIndex(m.Name) >= 0 {
			continue
		}
		field := p.field(m.Field)
		if p.Measures, p.MeasureFields = append(p.Measures, m), append(p.MeasureFields, field); !m.ReadsText && !slices.Contains(p.NumberFields, field) {
			p.NumberFields = append(p.NumberFields, field)
		}
	}
	if p.Time != "" {
		p.TimeField = p.field(p.Time)
	}
	if slices.Contains(p.Fields, "") {
		return nil, errors.New("a field name is empty")
	}
	return p, p.compileTime()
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

func (p *Plan) field(name string) int {
	name = strings.TrimSpace(name)
	if i := slices.Index(p.Fields, name); i >= 0 {
		return i
	}
	p.Fields = append(p.Fields, name)
	return len(p.Fields) - 1
}

// MeasureIndex returns the position of a measure such as "sum:views", or -1.
func (p *Plan) MeasureIndex(name string) int {
	return slices.IndexFunc(p.Measures, func(m measure.Measure) bool { return strings.EqualFold(m.Name, strings.TrimSpace(name)) })
}

// MeasureNames returns the names of the measures, in order.
func (p *Plan) MeasureNames() []string {
	names := make([]string, len(p.Measures))
	for i, m := range p.Measures {
		names[i] = m.Name
	}
	return names
}

// IsNumeric reports whether the job reads a field as a number.
func (p *Plan) IsNumeric(field int) bool {
	return slices.Contains(p.NumberFields, field) || slices.ContainsFunc(p.Filters, func(f Filter) bool { return f.Input == field && f.IsNumeric })
}

// SplitsLinesAtSpace reports whether the job is a plain word count, for which a
// line may be cut at white space and so has no limit on its length.
func (p *Plan) SplitsLinesAtSpace() bool {
	return p.Format == "lines" && p.Split == "space" && len(p.KeyFields) == 1 &&
		len(p.Filters) == 0 && len(p.Measures) == 0 && p.TimeField < 0
}
