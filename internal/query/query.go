// Package query turns users' questions into reads, and the partitions' replies
// into answers. The command line and the HTTP API both ask through it.
package query

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/rank"
	"tally/internal/run"
)

// MaxKeys bounds the keys that one question names.
const MaxKeys = 10_000

// A Request is a question in the user's words. Each kind of answer reads the fields that apply to it.
type Request struct {
	Job string
	rank.Question
	Since, Until, Step string
	// Keys holds whole keys, with a tab or a comma between fields.
	Keys []string
}

// Totals is an answer about keys.
type Totals struct {
	Plan     *job.Plan
	Complete bool
	Records  ledger.Receipt
	// Keys is how many keys there are in the window, or in all time.
	Keys int64
	// Sum is those keys' counts together, or 0 where the answer does not need it.
	Sum    int64
	Window *Window // nil for all time

	// Columns names each row's values: the job's measures, unless the answer compares periods.
	Columns []string
	// By is the column that the rows are ranked by, or rank.ByCount. Per is the key field that groups them, or -1.
	By, Per int
	Rows    []*rank.Row
	// Times, in a series, holds the start of each step. Each key then has one row for each.
	Times []time.Time
	// Previous is the period that a trend compares the window with.
	Previous *Window
}

// A Client asks questions. It is safe for concurrent use.
type Client struct {
	bus *bus.Bus
	// Now is the clock that relative times go by.
	Now func() time.Time
	// Memory is the bytes that a ranking may take if the client makes it itself.
	Memory int

	mu   sync.Mutex
	jobs map[string]*knownJob // as last seen; every answer confirms it
}

type knownJob struct {
	codec.Job
	plan *job.Plan
}

// New returns a client.
func New(b *bus.Bus) *Client {
	return &Client{bus: b, Now: time.Now, Memory: 256 << 20, jobs: map[string]*knownJob{}}
}

// errStale is an answer about another job than the one that the question was made for.
var errStale = errors.New("the job has changed")

// about calls ask with a job's definition, and again if that turns out to be out of date.
func (c *Client) about(ctx context.Context, name string, ask func(*knownJob) error) error {
	for {
		c.mu.Lock()
		j, cached := c.jobs[name]
		c.mu.Unlock()
		if !cached {
			answer, err := gather.Job(ctx, c.bus, codec.Read{Kind: codec.ReadJobs, Job: name})
			if err != nil {
				return err
			}
			j = &knownJob{Job: answer.Jobs[0].Job}
			if j.plan, err = job.CompileJSON(j.Definition); err != nil {
				return err
			}
		}
		err := ask(j)
		c.mu.Lock()
		if c.jobs[name] = j; err != nil {
			delete(c.jobs, name)
		}
		c.mu.Unlock()
		// A question may be a mistake only for the job that used to have the name.
		if !errors.Is(err, errStale) && (!cached || !errors.As(err, &job.Mistake{})) {
			return err
		}
	}
}

// start begins an answer from the partitions' replies.
func (j *knownJob) start(answers []*codec.Answer, window *Window) (*Totals, error) {
	t := &Totals{Plan: j.plan, Complete: true, Window: window, Columns: j.plan.MeasureNames(), By: rank.ByCount, Per: -1}
	for _, answer := range answers {
		if len(answer.Jobs) == 0 || answer.Jobs[0].ID != j.ID || window != nil && answer.Jobs[0].Horizon != j.Horizon {
			return nil, bus.Final(errStale)
		}
		t.Complete, t.Keys, t.Sum = t.Complete && answer.Jobs[0].Unfinished == 0, t.Keys+answer.Keys, t.Sum+answer.Sum
	}
	// Under a live feed partitions are some commits apart. Every one has counted this much.
	t.Records = slices.MinFunc(answers, func(a, b *codec.Answer) int { return cmp.Compare(a.At.Sequence, b.At.Sequence) }).Jobs[0].Receipt
	return t, nil
}

func (c *Client) read(ctx context.Context, j *knownJob, read codec.Read, window *Window) (*Totals, []*codec.Answer, error) {
	if read.Job = j.Name; read.Edges == nil {
		read.Edges = window.edges()
	}
	answers, err := gather.All(ctx, c.bus, read)
	if err != nil {
		return nil, nil, err
	}
	totals, err := j.start(answers, window)
	return totals, answers, err
}

// Check refuses a ranking that a job cannot give.
func Check(plan *job.Plan, r Request) error {
	if _, err := rank.Compile(plan, r.Question); err != nil {
		return job.AsMistake(err)
	}
	_, err := (&knownJob{plan: plan}).window(r, time.Now())
	return err
}

// Top ranks a job's keys.
func (c *Client) Top(ctx context.Context, r Request) (totals *Totals, err error) {
	err = c.about(ctx, r.Job, func(j *knownJob) error {
		ranking, err := rank.Compile(j.plan, r.Question)
		if err != nil {
			return job.AsMistake(err)
		}
		window, err := j.window(r, c.Now())
		if err != nil {
			return err
		}
		var answers []*codec.Answer
		if totals, answers, err = c.read(ctx, j, codec.Read{Kind: codec.ReadTop, Question: r.Question}, window); err != nil {
			return err
		}
		best := ranking.NewSelection(rank.Unbounded) // each partition has kept to its own budget
		for _, answer := range answers {
			for i := range answer.Records {
				if err := best.Offer(&answer.Records[i]); err != nil {
					return err
				}
			}
		}
		totals.Rows, totals.By, totals.Per = best.Rows(), ranking.By(), ranking.Per()
		return nil
	})
	return totals, err
}

// Get returns the totals of some keys, in the order asked.
func (c *Client) Get(ctx context.Context, r Request) (totals *Totals, err error) {
	err = c.about(ctx, r.Job, func(j *knownJob) error {
		window, err := j.window(r, c.Now())
		if err == nil && len(r.Keys) == 0 {
			err = job.Mistakef("name at least one key")
		}
		if err == nil {
			totals, err = c.lookUp(ctx, j, codec.Read{Kind: codec.ReadKeys}, r.Keys, window, 1)
		}
		return err
	})
	return totals, err
}

// lookUp makes a read whose answer has a record for each step and key, and returns them by key and then step.
func (c *Client) lookUp(ctx context.Context, j *knownJob, read codec.Read, names []string, window *Window, steps int) (*Totals, error) {
	asked, err := parseKeys(j.plan, names)
	if err != nil {
		return nil, err
	}
	read.Keys = slices.CompactFunc(slices.SortedFunc(slices.Values(asked), bytes.Compare), bytes.Equal)
	totals, answers, err := c.read(ctx, j, read, window)
	if err != nil {
		return nil, err
	}
	if len(asked) == 0 {
		asked = [][]byte{nil} // all keys together
	}
	columns, perStep := measure.NewColumns(j.plan.Measures), max(len(read.Keys), 1)
	for _, key := range asked {
		place, _ := slices.BinarySearchFunc(read.Keys, key, bytes.Compare)
		for step := range steps {
			row := &rank.Row{Record: run.Record{Key: key}}
			columns.Single()
			for _, answer := range answers {
				if len(answer.Records) < steps*perStep {
					return nil, codec.ErrMalformed
				}
				part := answer.Records[step*perStep+place]
				if row.Count += part.Count; err == nil {
					err = columns.Merge(0, part.State)
				}
			}
			for _, column := range columns.Each {
				row.Values = append(row.Values, column.Value(0))
			}
			totals.Rows = append(totals.Rows, row)
		}
	}
	return totals, err
}

func parseKeys(plan *job.Plan, names []string) (keys [][]byte, err error) {
	size := 0
	for _, name := range names {
		separator := ","
		if strings.Contains(name, "\t") {
			separator = "\t"
		}
		fields := strings.SplitN(name, separator, len(plan.Key))
		if len(fields) < len(plan.Key) {
			return nil, job.Mistakef("the key %q needs the fields %s, with a comma or a tab between them", name, strings.Join(plan.Key, ", "))
		}
		keys, size = append(keys, []byte(plan.JoinKey(fields))), size+len(name)
	}
	if len(keys) > MaxKeys || size > 512<<10 {
		return nil, job.Mistakef("a question names at most %d keys, of 512 KiB together: use `query dump` for more", MaxKeys)
	}
	return keys, nil
}
