package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"tally/internal/container"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/logname"
)

// Options are what a user may say of how to read inputs.
type Options struct {
	parse.Options
	Encoding string            `json:"encoding,omitempty"`
	Table    container.Options `json:"table,omitzero"`
}

// Over returns the stored options with those that are set in o.
func (o Options) Over(stored Options) Options {
	if o.Header || o.NoHeader {
		stored.Header, stored.NoHeader = o.Header, o.NoHeader
	}
	stored.Delimiter = cmp.Or(o.Delimiter, stored.Delimiter)
	stored.Decimal = cmp.Or(o.Decimal, stored.Decimal)
	stored.Encoding = cmp.Or(o.Encoding, stored.Encoding)
	stored.Table.Sheet = cmp.Or(o.Table.Sheet, stored.Table.Sheet)
	stored.Table.Records = cmp.Or(o.Table.Records, stored.Table.Records)
	return stored
}

// A Reading is how one job reads one source. It is stored with the source, as JSON.
type Reading struct {
	Options Options       `json:"options,omitzero"`
	Dialect parse.Dialect `json:"dialect"`
	// Sampled is the length of the text that settled the dialect.
	Sampled int `json:"sampled"`
	// HasHadDoubts says that the source has had rejects for which parse.IsDoubt holds, so that all of it is sniffed.
	// Doubts is how many such rejects were left after it was last sniffed.
	HasHadDoubts bool `json:"doubted,omitempty"`
	Doubts       int  `json:"doubts,omitempty"`
	// From is the offset at which counting starts. What lies before it was passed over, as by --from-end.
	From int64 `json:"from,omitempty"`
}

// ParseReading reads a stored reading.
func ParseReading(stored string) (r Reading, err error) {
	if err := json.Unmarshal([]byte(stored), &r); err != nil {
		return r, fmt.Errorf("its entry in the ledger cannot be read: %w", err)
	}
	return r, nil
}

func (r Reading) String() string {
	text, _ := json.Marshal(r) // plain data
	return string(text)
}

// IsProvisional reports whether more text could lead to another dialect.
func (r Reading) IsProvisional() bool { return r.Sampled < parse.SampleSize }

// Sniff settles how a job reads a source. With parse.ErrTooFewLines it returns the best reading so far.
func Sniff(plan *job.Plan, sample Sample, options Options) (Reading, []string, error) {
	data := sample.Lines()
	start := parse.Sample{Name: logname.WithoutCompression(sample.Name), Data: data, End: sample.End, Size: sample.Size, Whole: len(data) < parse.SampleSize}
	start.Modified = cmp.Or(sample.Modified, time.Now())
	start.IsPiped = sample.Modified.IsZero()
	start.Before = sample.Before
	start.IsJobProven = sample.IsJobProven
	start.HasDoubts = sample.HasDoubts
	start.File, start.Host = sample.File, sample.Host
	if !start.Whole {
		start.Reopen = sample.Reopen
	}
	syntax := options.Options
	if sample.table != nil {
		start.Name = sample.table.Extension
		syntax = sample.table.Format
	}
	dialect, notes, err := format.Sniff(plan, start, syntax)
	if sample.table != nil {
		notes = append([]string{sample.table.Note}, slices.DeleteFunc(notes, func(note string) bool { return strings.HasPrefix(note, "read as ") })...)
	}
	if err != nil && !errors.Is(err, parse.ErrTooFewLines) {
		return Reading{}, nil, err
	}
	return Reading{Options: options, Dialect: dialect, Sampled: len(data), HasHadDoubts: sample.HasDoubts}, notes, err
}
