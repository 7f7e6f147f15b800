package ingest

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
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
	return unitsOf(c.target.plan, c.lookUp([]string{ledger.UnitsKey()}), leaving)
}

func unitsOf(plan *job.Plan, sources []ledger.Source, leaving map[ledger.ID]bool) *currencies {
	units := &currencies{}
	for _, s := range sources {
		if !s.HasUnits || leaving[s.ID] {
			continue
		}
		// A source whose reading is damaged is refused when it is next met.
		if reading, err := source.ParseReading(s.Reading); err == nil {
			_ = units.admit(plan, s.Name(), reading.Dialect.Units)
		}
	}
	return units
}

// refuseOtherUnits refuses each input whose currency is not that of the job's sources, or of the inputs before it.
func refuseOtherUnits(c *catalog, drafts []*draft) error {
	drafts = slices.DeleteFunc(slices.Clone(drafts), func(d *draft) bool { return d.err != nil || !d.HasUnits })
	if len(drafts) == 0 {
		return nil
	}
	leaving := map[ledger.ID]bool{}
	for _, d := range drafts {
		if d.Source != nil && d.Source.ID != d.ID {
			leaving[d.Source.ID] = true
		}
		if d.found.Replaces {
			leaving[d.found.Displaced.ID] = true
		}
	}
	units := storedUnits(c, leaving)
	for _, d := range drafts {
		d.err = units.admit(c.target.plan, d.Input.Name, d.reading.Dialect.Units)
	}
	return c.err
}

// claimUnits stores a body's currencies in the target's source before the body counts, or refuses them if the job has others.
// Another server may claim other ones at the same moment, so the claim applies only if the job has not changed since its sources were read.
func (t *pushTarget) claimUnits(ctx context.Context, b *bus.Bus, units []string) (refusal, err error) {
	if len(units) == 0 {
		return nil, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for {
		claim, isNew := withUnits(t.description, units)
		if !isNew {
			return nil, nil
		}
		read := t.sourcesRead([]ledger.ID{claim.ID})
		read.Lookup = []string{ledger.UnitsKey()}
		answer, err := gather.Ledger(ctx, b, read)
		if err != nil {
			return nil, err
		}
		own := slices.IndexFunc(answer.Sources, func(s ledger.Source) bool { return s.ID == claim.ID })
		if own < 0 || answer.Jobs[0].ID != t.ID {
			return nil, nil // the job or the source is gone, so the body will not count
		}
		if refusal := unitsOf(t.plan, answer.Sources, nil).admit(t.plan, "", units); refusal != nil {
			return refusal, nil
		}
		t.description = answer.Sources[own].Description
		claim, isNew = withUnits(t.description, units)
		if !isNew {
			return nil, nil
		}
		// An update that sets the definition, even to what it is, applies only at its version.
		current := answer.Jobs[0]
		update := codec.Update{Job: t.ID, Version: current.Version, Definition: current.Definition, Describe: []ledger.Description{claim}}
		if _, err := gather.Commit(ctx, b, &codec.Commit{Updates: []codec.Update{update}}, t.read(codec.ReadJobs)); err != nil {
			return nil, err
		}
	}
}

// withUnits returns a description whose reading has some units too, and whether it lacked any.
func withUnits(d ledger.Description, units []string) (_ ledger.Description, isNew bool) {
	reading, _ := source.ParseReading(d.Reading) // it has none at first
	known := &reading.Dialect.Units
	for field, unit := range units {
		if field == len(*known) {
			*known = append(*known, "")
		}
		if unit != "" && unit != (*known)[field] {
			(*known)[field] = unit
			isNew = true
		}
	}
	d.Reading = reading.String()
	d.HasUnits = true
	return d, isNew
}
