package query

import (
	"bytes"
	"context"
	"encoding/csv"
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"tally/internal/codec"
	"tally/internal/job"
	"tally/internal/measure"
	"tally/internal/rank"
)

// Bounds on the keys that one question names.
const (
	MaxKeys     = 10_000
	maxKeyBytes = 512 << 10
)

// Get returns the totals of some keys or groups, in the order asked.
func (c *Client) Get(ctx context.Context, r Request) (*Totals, error) {
	r.N = 1
	r.By = []string{"count"}
	return c.ask(ctx, r, func(q *question) error {
		if err := q.compileRows(); err != nil {
			return err
		}
		asked, err := q.askedKeys()
		if err == nil && len(asked) == 0 {
			err = job.Mistakef("name at least one key")
		}
		if err != nil {
			return err
		}
		if err := q.get(ctx, asked); err != nil {
			return err
		}
		q.describe(q.totals, false)
		return q.addShares(ctx)
	})
}

func (q *question) get(ctx context.Context, asked [][]byte) (err error) {
	var rows []*rank.Row
	var all stream
	if q.isGrouped() || q.hasTotals() {
		if all, err = q.allRows(ctx, false); err != nil {
			return err
		}
	}
	if q.isGrouped() {
		var keys, sum int64
		rows, err = q.pick(func(each func(*rank.Row) error) error {
			return all(func(row *rank.Row) error {
				keys++
				sum += row.Count
				return each(row)
			})
		}, asked, 1)
		if err == nil {
			q.totals.Keys = keys
			q.totals.Sum = sum
		}
	} else {
		rows, err = q.lookUp(ctx, codec.Read{Kind: codec.ReadKeys}, asked, 1)
	}
	if err != nil {
		return err
	}
	q.totals.Rows, err = q.finish(streamOf(rows), all).collect()
	return err
}

// pick returns a row for each of some groups and each step. One that the stream lacks is empty.
func (p *plan) pick(groups stream, keys [][]byte, steps int) ([]*rank.Row, error) {
	byKey := map[string][]*rank.Row{}
	var rows []*rank.Row
	for _, key := range keys {
		if byKey[string(key)] == nil {
			byKey[string(key)] = emptyRows(key, steps)
		}
		rows = append(rows, byKey[string(key)]...)
	}
	err := groups(func(group *rank.Row) error {
		if own := byKey[string(group.Key)]; own != nil {
			*own[group.Step] = group.Clone()
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return p.withValues(streamOf(rows)).collect()
}

func emptyRows(key []byte, steps int) []*rank.Row {
	rows := make([]*rank.Row, steps)
	for step := range rows {
		rows[step] = &rank.Row{Record: record{Key: key}, Step: step}
	}
	return rows
}

// lookUp makes a read whose answer has a record for each step and key. It returns those of the keys
// that pass --where, by key and then step. Without keys, the records are of all keys together.
func (q *question) lookUp(ctx context.Context, read codec.Read, asked [][]byte, steps int) (rows []*rank.Row, err error) {
	read.Keys = keysToSend(asked)
	var answers []*codec.Answer
	if q.totals, answers, err = q.read(ctx, read, q.window); err != nil {
		return nil, err
	}
	if len(asked) == 0 {
		asked = [][]byte{nil}
	}
	columns := measure.NewColumns(q.job.Measures)
	perStep := max(len(read.Keys), 1)
	for _, key := range asked {
		place, _ := slices.BinarySearchFunc(read.Keys, key, bytes.Compare)
		for step, row := range emptyRows(key, steps) {
			columns.Single()
			for _, answer := range answers {
				if len(answer.Records) < steps*perStep {
					return nil, codec.ErrMalformed
				}
				part := answer.Records[step*perStep+place]
				row.Count += part.Count
				if err := columns.Merge(0, part.State); err != nil {
					return nil, err
				}
			}
			for _, column := range columns.Each[:len(q.result.Measures)] {
				row.Values = append(row.Values, column.Value(0))
			}
			rows = append(rows, row)
		}
	}
	if len(q.where) == 0 {
		return rows, nil
	}
	return q.keep(streamOf(rows), &keySteps{positions: allFields(q.job), where: q.where, need: q.keyScope.need(q.where...)}, false).collect()
}

// askedKeys returns the keys that the request names, as the result spells them.
func (p *plan) askedKeys() (keys [][]byte, err error) {
	if p.Total && len(p.Keys) > 0 {
		return nil, job.Mistakef("--total leaves no key to name: choose keys with --where")
	}
	size := 0
	for _, name := range p.Keys {
		fields := splitAskedKey(name, len(p.result.Key))
		if len(fields) < len(p.result.Key) {
			return nil, job.Mistakef("the key %q needs the fields %s, with a comma or a tab between them", name, strings.Join(p.result.Key, ", "))
		}
		for i, field := range p.resultKey {
			if field.IsLower {
				fields[i] = cases.Lower(language.Und).String(fields[i])
			}
		}
		keys = append(keys, []byte(p.result.JoinKey(fields)))
		size += len(keys[len(keys)-1])
	}
	if len(keys) > MaxKeys || size > maxKeyBytes {
		return nil, job.Mistakef("a question names at most %d keys, of 512 KiB together: use `query dump` for more", MaxKeys)
	}
	return keys, nil
}

// splitAskedKey cuts a key into at most n fields, at tabs or else at commas. A field may have commas of its own if it is
// quoted as in CSV, if a space follows each as in "Smith, Ann,2026", or if it is the last.
func splitAskedKey(key string, n int) []string {
	if strings.Contains(key, "\t") {
		return strings.SplitN(key, "\t", n)
	}
	if n > 1 && strings.Count(key, ",") >= n {
		if fields, err := csv.NewReader(strings.NewReader(key)).Read(); err == nil && len(fields) == n {
			return fields
		}
		var fields []string
		for piece := range strings.SplitSeq(key, ",") {
			if len(fields) > 0 && strings.HasPrefix(piece, " ") {
				fields[len(fields)-1] += "," + piece
			} else {
				fields = append(fields, piece)
			}
		}
		if len(fields) == n {
			return fields
		}
	}
	return strings.SplitN(key, ",", n)
}
