package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"tally/internal/format"
	"tally/internal/job"
)

// Options are what a user may say of how to read inputs.
type Options struct {
	format.Options
	Encoding string `json:"encoding,omitempty"`
}

// Over returns the stored options with those that are set in o.
func (o Options) Over(stored Options) Options {
	if o.Header || o.NoHeader {
		stored.Header, stored.NoHeader = o.Header, o.NoHeader
	}
	stored.Delimiter, stored.Decimal, stored.Encoding = cmp.Or(o.Delimiter, stored.Delimiter), cmp.Or(o.Decimal, stored.Decimal), cmp.Or(o.Encoding, stored.Encoding)
	return stored
}

// A Reading is how one job reads one source. It is stored with the source, as JSON.
type Reading struct {
	Options Options `json:"options,omitzero"`
	// Dialect is a format.Dialect, as chunks carry it.
	Dialect json.RawMessage `json:"dialect"`
	// Sampled is the length of the text that settled the dialect.
	Sampled int `json:"sampled"`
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
	text, _ := json.Marshal(r) // the dialect came from Marshal
	return string(text)
}

// IsProvisional reports whether more text could lead to another dialect.
func (r Reading) IsProvisional() bool { return r.Sampled < format.SampleSize }

// Cuts returns the dialect's cutter and line end.
func (r Reading) Cuts(plan *job.Plan) (*format.Cutter, byte, error) {
	var dialect format.Dialect
	if err := json.Unmarshal(r.Dialect, &dialect); err != nil {
		return nil, 0, err
	}
	cutter, err := format.NewCutter(plan, dialect)
	return cutter, dialect.Newline, err
}

// A Sample is the start of a source's text.
type Sample struct {
	Name   string
	Data   []byte
	End    []byte // the last bytes of a plain file that is longer than Data
	Reopen func() (io.ReadCloser, error)
	// IsLive says that the last line may be half written.
	IsLive bool
}

// Sample reads the start of the input into a buffer of format.SampleSize.
func (in *Input) Sample(buffer []byte) (Sample, error) {
	sample := Sample{Name: in.Name, Data: in.head, Reopen: func() (io.ReadCloser, error) { return in.Text(nil) }}
	if in.length == int64(len(in.head)) {
		return sample, nil
	}
	text, err := in.Text(nil)
	if err != nil {
		return sample, err
	}
	defer text.Close()
	if sample.Data, err = readUpTo(text, buffer); err == nil && !bytes.HasPrefix(sample.Data, in.head) {
		err = ErrChanged
	}
	if in.isPlain && !in.IsPiped() && in.length > int64(len(sample.Data)) {
		sample.End = in.lastBytes(format.EndSize)
	}
	return sample, bare(err)
}

// lastBytes serves only a note, so a failure is left for counting to find.
func (in *Input) lastBytes(n int64) []byte {
	file, done, err := in.open()
	if err != nil {
		return nil
	}
	defer done()
	end, _ := readUpTo(io.NewSectionReader(file, max(in.base, in.Stamp.Size-n), n), make([]byte, n))
	return end
}

// Lines returns the sample without a line that is still being written.
func (s Sample) Lines() []byte {
	if !s.IsLive || len(s.Data) >= format.SampleSize {
		return s.Data
	}
	return s.Data[:bytes.LastIndexAny(s.Data, "\r\n")+1]
}

// Sniff settles how a job reads a source. With format.ErrTooFewLines it returns the best reading so far.
func Sniff(plan *job.Plan, sample Sample, options Options) (Reading, []string, error) {
	data := sample.Lines()
	start := format.Sample{Name: withoutCompression(sample.Name), Data: data, End: sample.End, Whole: len(data) < format.SampleSize}
	if !start.Whole {
		start.Reopen = sample.Reopen
	}
	dialect, notes, err := format.Sniff(plan, start, options.Options)
	if err != nil && !errors.Is(err, format.ErrTooFewLines) {
		return Reading{}, nil, err
	}
	encoded, _ := json.Marshal(dialect) // plain data
	return Reading{Options: options, Dialect: encoded, Sampled: len(data)}, notes, err
}
