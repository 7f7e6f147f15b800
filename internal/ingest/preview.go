package ingest

import (
	"bytes"
	"context"
	"errors"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/combine"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/logname"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/record"
	"tally/internal/segment"
	"tally/internal/source"
)

const previewedRecords = 10

// A Preview is how one job would read the first records of one input.
type Preview struct {
	Plan     *job.Plan
	Input    string
	Notes    []string
	Computed []string // the conditions, and what they compare
	Records  []PreviewRecord
}

// A PreviewRecord is what one record would add.
type PreviewRecord struct {
	Line     int
	Computed []string   // a value for each of the preview's
	Rejected string     // the reason, if it or one of its values is
	Rows     []rank.Row // none if it is skipped
	Bucket   time.Time  // zero if it has no date
}

// A Previewer shows how a run's jobs would read inputs. It stores nothing.
type Previewer struct {
	session *Session
	look    *source.Look
}

// NewPreviewer reads the jobs of options.
func NewPreviewer(ctx context.Context, b *bus.Bus, options Options) (Previewer, error) {
	s := newSession(ctx, b, options)
	return Previewer{s, source.NewLook(nil)}, s.loadJobs(ctx)
}

// previewedMembers bounds the previews of one archive.
const previewedMembers = 10

// Preview returns a preview for each job, up to the first that would refuse the input.
// For an archive it returns those of the first members that the job can read.
func (p Previewer) Preview(in *source.Input, part string) (previews []Preview, err error) {
	for _, t := range p.session.targets {
		previews, err = p.add(previews, t, in, part)
		if err != nil {
			break
		}
	}
	return previews, err
}

func (p Previewer) addMembers(previews []Preview, t *target, members []source.File) (_ []Preview, otherKind error) {
	before := len(previews)
	for _, member := range members {
		in, err := p.look.Probe(member, p.session.ReadAs.Encoding)
		var more []Preview
		if err == nil {
			more, err = p.add(nil, t, in, member.Part)
		}
		if errors.Is(err, parse.ErrOtherKind) {
			otherKind = &source.Failure{Name: member.Name, Err: err}
			continue
		}
		previews = append(previews, more...)
		if err != nil {
			return previews, &source.Failure{Name: member.Name, Err: err}
		}
		if len(previews)-before >= previewedMembers {
			break
		}
	}
	if len(previews) > before {
		otherKind = nil
	}
	return previews, otherKind
}

func (p Previewer) add(previews []Preview, t *target, in *source.Input, part string) ([]Preview, error) {
	use := source.Use{Plan: t.plan, Options: p.session.ReadAs, Part: part}
	members, err := in.Members(use)
	if members != nil {
		return p.addMembers(previews, t, members)
	}
	if err == nil {
		in, err = p.look.Decode(in, use)
	}
	if err != nil {
		return previews, err
	}
	sample, err := in.Sample(new(source.SampleBuffer))
	if err != nil {
		return previews, err
	}
	sample.File = logname.WithoutSuffix(sample.Name)
	sample.Host = p.session.host
	one, err := preview(t, sample, p.session.ReadAs)
	if one.Plan != nil {
		previews = append(previews, one)
	}
	return previews, err
}

// MustBeWhole is the Session's.
func (p Previewer) MustBeWhole(head []byte) bool { return p.session.MustBeWhole(head) }

// preview maps the first records one by one, with the code that would count them.
func preview(t *target, sample source.Sample, options source.Options) (Preview, error) {
	reading, notes, err := source.Sniff(t.plan, sample, options)
	if err != nil {
		return Preview{}, err
	}
	cutter, err := format.NewCutter(t.plan, reading.Dialect)
	if err != nil {
		return Preview{}, err
	}
	parser, err := format.NewParser(t.plan, reading.Dialect)
	if err != nil {
		return Preview{}, err
	}
	explainer := record.NewExplainer(parser)
	p := Preview{Plan: t.plan, Input: sample.Name, Notes: notes, Computed: explainer.Parts}
	var combiner combine.Combiner
	var context parse.Context
	data, line, newline := sample.Data, 1, cutter.Newline()
	for start, end := 0, 0; start < len(data) && len(p.Records) < previewedRecords; {
		n := bytes.IndexByte(data[end:], newline) + 1
		end += n
		if n > 0 {
			n = cutter.Cut(data[start:end], int64(start))
		} else if len(data) == parse.SampleSize {
			break // the sample ends within a line
		} else {
			n = len(data) - start
		}
		if n == 0 {
			continue
		}
		record := data[start : start+n]
		one := codec.Chunk{Definition: t.Definition, Dialect: reading.Dialect.JSON(), Offset: int64(start), Context: int64(context), Data: record, IsTail: true}
		if err := combiner.Add(&one); err != nil {
			return p, err
		}
		if result := combiner.Flush(); result.Receipt.Read() > 0 {
			shown := previewRecord(t.plan, line, result)
			shown.Computed = explainer.Explain(parse.Chunk{Data: record, Offset: int64(start), Context: context})
			p.Records = append(p.Records, shown)
		}
		start = start + n
		line = line + bytes.Count(record, []byte{newline})
		context = cutter.Advance(context, record)
	}
	return p, tryFirstRecords(t, reading, sample, false)
}

func previewRecord(plan *job.Plan, line int, result combine.Result) PreviewRecord {
	record := PreviewRecord{Line: line}
	if rejects := result.Ranges[0].Rejects; len(rejects) > 0 {
		record.Rejected = rejects[0].Reason
	}
	columns := measure.NewColumns(plan.Measures)
	for _, blocks := range result.Segments[0] {
		s, _ := segment.FromBlocks(blocks) // just written, as is all below
		if extent := s.Extent(); extent != (segment.Window{}) {
			record.Bucket = plan.Calendar.Start(extent.From)
		}
		view := segment.View{Schema: segment.SchemaOf(plan), Segments: []*segment.Segment{s}}
		for m := view.Merge(context.Background()); m.Next(); {
			row := rank.Row{Record: segment.Record{Key: bytes.Clone(m.Key), Count: m.Count}}
			row.Values, _ = columns.Values(nil, m.State)
			record.Rows = append(record.Rows, row)
		}
	}
	return record
}
