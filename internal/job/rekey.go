package job

import (
	"tally/internal/expr"
	"tally/internal/measure"
)

// Rekeyed returns the plan of the same totals under other key fields, as a roll-up has them. It serves to read and print them, and not to count.
func (p *Plan) Rekeyed(fields []string) *Plan {
	rekeyed := *p
	rekeyed.Key, rekeyed.Lower = fields, false
	return &rekeyed
}

// KeyColumns returns the key's fields, as the expressions of a question see them.
func (p *Plan) KeyColumns() (columns []expr.Field) {
	normalizer := p.NewNormalizer()
	for i, name := range p.Key {
		column := expr.Field{Name: name, IsLower: normalizer.Lowers(i)}
		if !p.Lower && p.Split == "" && !p.Keys[i].IsField() {
			column.Origin = p.Keys[i]
		}
		columns = append(columns, column)
	}
	return columns
}

// WithMeasures returns the plan of the same keys with other measures. Like a rekeyed one, it serves to read and print them.
func (p *Plan) WithMeasures(measures []measure.Measure) *Plan {
	changed := *p
	changed.Measures = measures
	return &changed
}
