package query

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"

	"tally/internal/codec"
	"tally/internal/expr"
	"tally/internal/job"
	"tally/internal/join"
	"tally/internal/number"
	"tally/internal/rank"
	"tally/internal/rollup"
)

// checkKeySteps tries --join, --where and --group on the job's top keys, and refuses what makes no sense of them.
// It reads all keys only if a later one could still prove the question right.
func (q *question) checkKeySteps(ctx context.Context) error {
	const sampled = 100
	if !q.computesWithKeys() {
		return nil
	}
	_, answers, err := q.read(ctx, codec.Read{Kind: codec.ReadTop, Question: rank.Question{N: sampled}}, nil)
	if err != nil {
		return err
	}
	s, sample := q.keyScope, rowsOf(answers)
	q.learnSpellings(sample)
	n := s.need(slices.Concat(q.where, q.group)...)
	for j := range s.joins {
		s.addJoinNeed(n, j)
	}
	b := newBatch(s, allFields(q.job), n)
	return b.run(streamOf(sample[:min(len(sample), batchRows)]), func() error {
		for j := range s.joins {
			if err := q.checkJoin(ctx, b, j); err != nil {
				return err
			}
		}
		for _, condition := range q.where {
			if err := q.checkExpression(ctx, b, "--where", condition); err != nil {
				return err
			}
			if err := b.filter(s.evaluator(condition)); err != nil {
				return err
			}
		}
		for _, e := range q.group {
			if err := q.checkExpression(ctx, b, "--group", e); err != nil {
				return err
			}
		}
		return nil
	})
}

// computesWithKeys reports whether the request may do more with the key's fields than to group by them.
func (p *plan) computesWithKeys() bool {
	rowSteps := strings.ToLower(strings.Join(slices.Concat(p.Show, p.Having, p.By), "\n"))
	isInRowSteps := func(field keyField) bool { return strings.Contains(rowSteps, strings.ToLower(field.Name)) }
	ranksByKey := strings.Contains(strings.ToLower(strings.Join(p.By, ",")), "key")
	return len(p.tables)+len(p.where) > 0 || ranksByKey || slices.ContainsFunc(p.group, p.isComputed) || slices.ContainsFunc(p.resultKey, isInRowSteps)
}

// learnSpellings infers from a sample of keys how each field writes its numbers and dates.
func (p *plan) learnSpellings(sample []*rank.Row) {
	for field := range p.spellings {
		var values [][]byte
		for _, row := range sample {
			values = append(values, p.job.KeyField(row.Key, field))
		}
		spelling := join.SpellingOf(slices.Values(values))
		hasComma := slices.ContainsFunc(values, func(value []byte) bool { return bytes.IndexByte(value, ',') >= 0 })
		if !spelling.Notation.PointMayGroup && (spelling.Notation.Mark == 0 || !hasComma) {
			spelling.Notation = number.Notation{} // so that partitions can read the field
		}
		p.spellings[field] = spelling
	}
}

func (q *question) checkExpression(ctx context.Context, sample *batch, flag string, e *expr.Expr) error {
	unless, refusal := sample.check(flag, e)
	if unless == nil {
		return refusal
	}
	proof := q.keyScope.evaluator(unless)
	isProven, err := q.anyKey(ctx, q.keyScope.need(e), func(b *batch) bool { return b.anyMeets(proof) })
	if isProven || err != nil {
		return err
	}
	return refusal
}

// checkJoin notes a table that matches none of the keys. That may be right, as for a list of banned addresses.
// But if the request named no field and another field would match, it is refused.
func (q *question) checkJoin(ctx context.Context, sample *batch, j int) error {
	s := q.keyScope
	if sample.hasMatch(j) {
		return nil
	}
	n := s.need()
	s.addJoinNeed(n, j)
	hasMatch, err := q.anyKey(ctx, n, func(b *batch) bool { return b.hasMatch(j) })
	if hasMatch || err != nil {
		return err
	}
	t := s.joins[j]
	for field, name := range q.job.Key {
		t.Find(sample.found[j], sample.Text, sample.Columns[field].Spans)
		if t.isFieldImplied && sample.hasMatch(j) {
			return job.Mistakef("--join %s has no row for any %s, but has for %s: add =%[3]s, or =%[2]s if that is meant", t.name, t.field, name)
		}
	}
	if !slices.Contains(q.unmatched, t.name) {
		q.unmatched = append(q.unmatched, t.name)
	}
	return nil
}

// anyKey reads the needed fields of all the job's keys, until a batch of them passes a test.
func (q *question) anyKey(ctx context.Context, n need, test func(*batch) bool) (bool, error) {
	spec, fields := rollup.Spec{}, q.keyFields(n)
	if len(fields) < len(q.job.Key) {
		q.groupByFields(&spec, fields)
		spec.CountsOnly = true
	}
	aside := &question{plan: q.plan, client: q.client, known: q.known} // whose read does not start the answer
	b, found := newBatch(q.keyScope, fields, n), errors.New("found")
	err := b.run(aside.scan(ctx, spec, nil), func() error {
		if test(b) {
			return found
		}
		return nil
	})
	if errors.Is(err, found) {
		return true, nil
	}
	return false, err
}
