package ingest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/lex"
	"tally/internal/source"
)

// currencies keeps the sources of one job to one currency in each field, since their amounts meet in its totals.
type currencies struct {
	mu     sync.Mutex
	fields []holder // as in the plan
}

// A holder is the first source that has a unit in some field.
type holder struct{ unit, name string }

// admit takes in a source's units, one for each field, unless another source has other ones.
func (c *currencies) admit(plan *job.Plan, name string, units []string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.fields) < len(units) {
		c.fields = append(c.fields, holder{})
	}
	for field, unit := range units {
		if held := c.fields[field]; unit != "" && held.unit != "" && unit != held.unit {
			return fmt.Errorf("%s is in %s here and in %s in %s, which cannot be added or compared: count each currency in a job of its own",
				lex.Quote(plan.Fields[field]), unit, held.unit, held.name)
		}
	}
	for field, unit := range units {
		if c.fields[field].unit == "" {
			c.fields[field] = holder{unit, name}
		}
	}
	return nil
}

// storedUnits returns the currencies of the job's sources, but for those that are about to go.
func storedUnits(c *catalog, leaving map[ledger.ID]bool) *currencies {
	units := &currencies{}
	for _, s := range c.lookUp([]string{ledger.UnitsKey()}) {
		if !s.HasUnits || leaving[s.ID] {
			continue
		}
		// A source whose reading is damaged is refused when it is next met.
		if reading, err := source.ParseReading(s.Reading); err == nil {
			_ = units.admit(c.target.plan, s.Name(), reading.Dialect.Units)
		}
	}
	return units
}

// refuseOtherUnits refuses each input whose currency is not that of the job's sources, or of the inputs before it.
func refuseOtherUnits(c *catalog, verdicts []*verdict) error {
	verdicts = slices.DeleteFunc(slices.Clone(verdicts), func(d *verdict) bool { return d.err != nil || !d.HasUnits })
	if len(verdicts) == 0 {
		return nil
	}
	leaving := map[ledger.ID]bool{}
	for _, d := range verdicts {
		if d.Source != nil && d.Source.ID != d.ID {
			leaving[d.Source.ID] = true
		}
		if d.found.Replaces {
			leaving[d.found.Displaced.ID] = true
		}
	}
	units := storedUnits(c, leaving)
	for _, d := range verdicts {
		d.err = units.admit(c.target.plan, d.Input.Name, d.reading.Dialect.Units)
	}
	return c.err
}

// storeUnits keeps a body's currencies with the job's source for pushes, before its amounts count.
func (t *pushTarget) storeUnits(ctx context.Context, b *bus.Bus, units []string) error {
	if len(units) == 0 {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	reading, _ := source.ParseReading(t.description.Reading) // it has none at first
	known := &reading.Dialect.Units
	for field, unit := range units {
		if field == len(*known) {
			*known = append(*known, "")
		}
		(*known)[field] = cmp.Or((*known)[field], unit)
	}
	description := t.description
	description.Reading, description.HasUnits = reading.String(), true
	if description.Reading == t.description.Reading {
		return nil
	}
	err := b.Log.Commit(ctx, &codec.Commit{Updates: []codec.Update{{Job: t.ID, Describe: []ledger.Description{description}}}}, nil)
	if err == nil {
		t.description = description
	}
	return err
}
