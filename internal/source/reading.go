package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	// Doubts is how many of them that has failed to settle.
	HasHadDoubts bool `json:"doubted,omitempty"`
	Doubts       int  `json:"doubts,omitempty"`
	// From is where history ended that --from-end passed over.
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

// A Sample is the start of a source's text.
type Sample struct {
	Name   string
	Data   []byte
	End    []byte // the last bytes of a plain file that is longer than Data
	Size   int64  // of the whole text, a high estimate of that if it is compressed, or 0
	Reopen func() (io.ReadCloser, error)
	// Modified is the file's time, or zero for other input. Before is the dialect that the source has had so far, if any.
	Modified time.Time
	Before   parse.Dialect
	// File and Host are what @file and @host stand for.
	File, Host string
	// IsJobProven says that other sources have shown the job's fields to exist.
	IsJobProven bool
	// HasDoubts asks for a look at all of the text.
	HasDoubts bool
	// IsLive says that the last line may be half written.
	IsLive bool

	table *table // that the text is of, or nil
}

// A SampleBuffer is the memory of a Sample.
type SampleBuffer struct {
	data [parse.SampleSize]byte
	end  [parse.EndSize]byte
}

// Sample reads the start of the input.
func (in *Input) Sample(buffer *SampleBuffer) (sample Sample, err error) {
	sample = Sample{Name: in.Name, Data: in.head, Size: in.likelyLength(highRatio), table: in.table, Reopen: func() (io.ReadCloser, error) { return in.Text(nil) }}
	if !in.IsPiped() {
		sample.Modified = time.Unix(0, in.Stamp.Modified)
	}
	switch {
	case in.length == int64(len(in.head)):
	case in.loaded != nil:
		sample.Data = in.loaded[:min(in.length, parse.SampleSize)]
		if in.isPlain && in.length > parse.SampleSize { // as without loading, so that the dialect is the same
			sample.End = in.loaded[in.length-parse.EndSize:]
		}
	case in.isPlain:
		err = in.samplePlain(&sample, buffer)
	case in.table != nil && in.table.whole != nil:
		err = in.table.sample(&sample, buffer)
	default:
		sample.Data, err = in.readDecoded(buffer.data[:])
	}
	if err == nil && !in.isStartOf(sample.Data) {
		err = ErrChanged
	}
	return sample, withoutPath(err)
}

func (in *Input) samplePlain(sample *Sample, buffer *SampleBuffer) error {
	content, err := in.Content(nil)
	if err != nil {
		return err
	}
	defer content.Close()
	sample.Data = buffer.data[:min(in.length, parse.SampleSize)]
	if err := content.Fill(sample.Data, 0); err != nil || in.IsPiped() || in.length <= parse.SampleSize {
		return err
	}
	sample.End = buffer.end[:]
	return content.Fill(sample.End, in.length-parse.EndSize)
}

// Lines returns the sample without a line that is still being written.
func (s Sample) Lines() []byte {
	if !s.IsLive || len(s.Data) >= parse.SampleSize {
		return s.Data
	}
	return s.Data[:bytes.LastIndexAny(s.Data, "\r\n")+1]
}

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
