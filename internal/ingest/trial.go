package ingest

import (
	"fmt"

	"tally/internal/codec"
	"tally/internal/combine"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/parallel"
	"tally/internal/source"
)

var trials parallel.Pool[combine.Combiner]

// tryFirstRecords refuses a source if most of its first records are rejected, or have a bad value.
func tryFirstRecords(t *target, reading source.Reading, sample source.Sample, lenient bool) error {
	d, err := newDialect(t, reading.Dialect)
	if err != nil {
		return err
	}
	return d.try(t, reading, sample, lenient)
}

// try is tryFirstRecords for a reading that has the dialect.
func (d *dialect) try(t *target, reading source.Reading, sample source.Sample, lenient bool) (err error) {
	const trialSize, tooFewToTell = 8 << 10, 10
	data := sample.Lines()
	combiner := trials.Get()
	defer trials.Put(combiner)
	// A few bad records at the very start do not condemn a file, so a failed trial is made again on the whole sample.
	for _, size := range []int{trialSize, len(data)} {
		first := data
		if size < len(data) || len(data) == parse.SampleSize {
			first = data[:d.cutter.Cut(data[:size], 0)]
		}
		if len(first) == 0 {
			continue
		}
		receipt, rejects, failure := combiner.Try(&codec.Chunk{Definition: t.Definition, Dialect: d.json, Data: first})
		if failure != nil {
			return failure
		}
		faulty := min(receipt.Faults(), receipt.Read())
		if 2*faulty <= receipt.Read() || lenient && receipt.Read() < tooFewToTell {
			return nil
		}
		reject := rejects[0]
		err = fmt.Errorf("%d of its first %d records cannot be read by job %s (line %d: %s). Check the job, --format and --delimiter; --dry-run shows how records are read",
			faulty, receipt.Read(), t.Name, reject.Line+1, reject.Reason)
	}
	if err != nil && isMostlyUnparsed(t, reading, data) {
		return parse.OtherKind(err)
	}
	return err
}

// isMostlyUnparsed tells lines of another format from records with values that the job cannot read.
func isMostlyUnparsed(t *target, reading source.Reading, data []byte) bool {
	parser, err := format.NewParser(t.plan, reading.Dialect)
	if err != nil {
		return false
	}
	surplus := 0
	parser.Parse(parse.Chunk{Data: data}, func(b *parse.Batch) { surplus += len(b.Rejects) - len(b.Starts) })
	return surplus > 0
}
