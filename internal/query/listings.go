package query

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/health"
	"tally/internal/job"
	"tally/internal/ledger"
)

// A Job is a definition and what it has counted.
type Job struct {
	job.Definition
	IsBuiltin, IsStored, Complete bool
	Sources                       int
	Records                       ledger.Receipt
}

// Jobs returns the stored jobs and then the built-in ones that are not, or only the named one.
func (c *Client) Jobs(ctx context.Context, name string) (jobs []Job, err error) {
	answer, err := gather.Ledger(ctx, c.bus, codec.Read{Kind: codec.ReadJobs, Job: name})
	if err != nil {
		return nil, err
	}
	for _, status := range answer.Jobs {
		j := Job{IsStored: true, Complete: status.Unfinished == 0, Sources: status.Sources, Records: status.Receipt}
		if err := json.Unmarshal([]byte(status.Definition), &j.Definition); err != nil {
			return nil, err
		}
		_, j.IsBuiltin = job.Builtin(j.Name)
		jobs = append(jobs, j)
	}
	for _, builtin := range job.Builtins() {
		if (name == "" || name == builtin.Name) && !slices.ContainsFunc(jobs, func(j Job) bool { return j.Name == builtin.Name }) {
			jobs = append(jobs, Job{Definition: builtin, IsBuiltin: true, Complete: true})
		}
	}
	if len(jobs) == 0 {
		return nil, gather.Unknown(ctx, c.bus, name)
	}
	return jobs, nil
}

// Sources is a job's inputs, by name.
type Sources struct {
	Job      string
	Complete bool
	Records  ledger.Receipt
	Sources  []ledger.Source
}

// Sources returns each input's receipt and first rejects.
func (c *Client) Sources(ctx context.Context, name string) (*Sources, error) {
	answer, err := gather.Job(ctx, c.bus, codec.Read{Kind: codec.ReadSources, Job: name})
	if err != nil {
		return nil, err
	}
	slices.SortFunc(answer.Sources, func(a, b ledger.Source) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Stamp.Modified, b.Stamp.Modified), cmp.Compare(a.ID, b.ID))
	})
	return &Sources{name, answer.Jobs[0].Unfinished == 0, answer.Jobs[0].Receipt, answer.Sources}, nil
}

// Status returns the health of the pipeline. It needs no reducer.
func (c *Client) Status(ctx context.Context) (*health.Status, error) { return health.Check(ctx, c.bus) }

// Probe returns what serves /healthz and /metrics on the client's connection.
func (c *Client) Probe() health.Probe { return health.Probe{Bus: c.bus} }
