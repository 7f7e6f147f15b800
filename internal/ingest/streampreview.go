package ingest

import (
	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/combine"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/ledger"
	"tally/internal/record"
)

// PreviewStream is Preview for the first messages of the run's stream. A record of the preview is a whole message.
func (p Previewer) PreviewStream(batch bus.StreamBatch) (previews []Preview, _ error) {
	s := p.session
	task := s.NewStreamTask(&bus.UserStream{StreamAddress: s.Stream})
	for _, t := range s.targets {
		l := &streamLane{pushTarget: &pushTarget{target: t}, isNew: true}
		l.reading.Options = s.ReadAs
		l.units = storedUnits(&catalog{target: t, isWhole: true}, nil)
		l.description = ledger.Description{Kind: ledger.Stream, Names: []string{task.name}, Host: s.host}
		l.ledger.Description = l.description
		if err := task.settleReading(l, batch); err != nil {
			return previews, err
		}
		one := Preview{Plan: t.plan, Input: task.name, Notes: l.description.Notes}
		for i := range batch.Messages[:min(len(batch.Messages), previewedRecords)] {
			if err := l.preview(&one, &batch.Messages[i]); err != nil {
				return previews, err
			}
		}
		previews = append(previews, one)
	}
	return previews, nil
}

func (l *streamLane) preview(p *Preview, m *bus.StreamMessage) error {
	lines := l.lineDialect()
	read := l.read(m, &lines)
	if read.refusal != nil {
		p.Records = append(p.Records, PreviewRecord{Line: int(m.Sequence), Rejected: read.refusal.Error(), Computed: make([]string, len(p.Computed))})
		return nil //nolint:nilerr // the preview shows the refusal
	}
	if len(read.text) == 0 {
		return nil
	}
	chunk := codec.Chunk{Definition: l.Definition, Dialect: read.dialect.JSON(), Offset: m.Sequence - 1, Sequences: 1}
	read.appendTo(&chunk, m, true)
	var combiner combine.Combiner
	if err := combiner.Add(&chunk); err != nil {
		return err
	}
	parser, err := format.NewParser(l.plan, *read.dialect)
	if err != nil {
		return err
	}
	explainer := record.NewExplainer(parser)
	explainer.Subject = m.Subject
	shown := previewRecord(l.plan, int(m.Sequence), combiner.Flush())
	shown.Computed = explainer.Explain(parse.Chunk{Data: chunk.Data, IsLast: true})
	p.Computed = explainer.Parts
	p.Records = append(p.Records, shown)
	return nil
}
