package record

import (
	"tally/internal/expr"
	"tally/internal/format/parse"
	"tally/internal/job"
)

// An Explainer shows how a job's conditions come out for single records.
type Explainer struct {
	// Parts are the conditions as they are written, each after the values that it computes.
	Parts []string
	// Subject is that of the stream's message which is being explained, if any.
	Subject string

	parser     *parse.Parser
	evaluators []*expr.Evaluator
}

// NewExplainer returns an explainer for the records that a parser reads.
func NewExplainer(parser *parse.Parser) *Explainer {
	x := &Explainer{parser: parser}
	for _, condition := range parser.Plan.Conditions {
		for written, part := range condition.Parts() {
			x.Parts = append(x.Parts, written)
			x.evaluators = append(x.evaluators, part.NewEvaluator(parser.Reading()))
		}
	}
	return x
}

// Explain returns the value of each of the Parts for a chunk's first record. They are empty if it cannot be read.
func (x *Explainer) Explain(chunk parse.Chunk) []string {
	values, operands := make([]string, len(x.Parts)), x.parser.NewOperands()
	x.parser.Parse(chunk, func(b *parse.Batch) {
		if len(b.Starts) == 0 {
			return
		}
		operands.Load(b)
		if spans := operands.Columns[job.SubjectColumn].Spans; x.Subject != "" && len(spans) > 0 {
			start := len(b.Extra)
			b.Extra = append(b.Extra, x.Subject...)
			spans[0] = b.Since(start)
		}
		for i, evaluator := range x.evaluators {
			values[i] = string(b.Bytes(evaluator.Eval(operands.Batch, []uint32{0}).Spans[0]))
		}
	})
	return values
}
