package source

import (
	"bytes"
	"io"
	"time"

	"tally/internal/format/parse"
)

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

func (t *table) sample(sample *Sample, buffer *SampleBuffer) error {
	whole, err := t.whole()
	if err != nil {
		return err
	}
	sample.Data = buffer.data[:min(whole.Size(), parse.SampleSize)]
	if _, err = whole.ReadAt(sample.Data, 0); err == nil && whole.Size() > parse.SampleSize {
		sample.End = buffer.end[:]
		_, err = whole.ReadAt(sample.End, whole.Size()-parse.EndSize)
	}
	return err
}
