package ingest

import (
	"cmp"
	"context"
	"slices"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/source"
)

// SurveyAgain is Survey for a recount, whose one job gets a copy of a source that another generation has.
func (t *StreamTask) SurveyAgain(ctx context.Context, state bus.StreamState, former *ledger.Source) error {
	s, target := t.session, t.session.targets[0]
	stored, err := source.ParseReading(former.Reading)
	if err := cmp.Or(err, t.checkSequences(ctx, former, state), target.load(ctx, s.bus)); err != nil {
		return err
	}
	c := newCatalog(ctx, s.bus, target)
	l := &streamLane{pushTarget: &pushTarget{target: target}, isNew: true}
	l.ledger.Description = former.Description
	l.ledger.ID = ledger.NewID()
	l.ledger.Notes = nil
	l.reading = source.Reading{Options: s.ReadAs.Over(stored.Options), From: stored.From}
	for _, own := range c.lookUp([]string{ledger.StreamKey(former.Stream.Name)}) {
		if own.Stream == former.Stream {
			l.ledger = own
			l.isNew = false
			l.reading, _ = source.ParseReading(own.Reading) // our own
		}
	}
	l.units = storedUnits(c, nil)
	l.source, l.description = l.ledger.ID, l.ledger.Description
	l.description.Length = former.End()
	t.lanes = []*streamLane{l}
	return c.err
}

// Source returns the source of a task that has one job, as it was last read from the ledger.
func (t *StreamTask) Source() *ledger.Source { return &t.lanes[0].ledger }

// ForgetStreams takes out the mirror's copies of some streams.
func (m *Mirror) ForgetStreams(ctx context.Context, streams []ledger.Selection) error {
	if len(streams) == 0 {
		return nil
	}
	if err := m.target.load(ctx, m.bus); err != nil {
		return err
	}
	c := newCatalog(ctx, m.bus, m.target)
	for _, stream := range streams {
		c.lookUp([]string{ledger.StreamKey(stream.Name)})
	}
	var update codec.Update
	for _, own := range c.sources {
		if own.Kind == ledger.Stream && slices.Contains(streams, own.Stream) {
			update.Forget = append(update.Forget, own.ID)
		}
	}
	if c.err != nil || len(update.Forget) == 0 {
		return c.err
	}
	return m.target.commit(ctx, m.bus, update)
}
