package ingest

import (
	"io"
	"sync/atomic"

	"tally/internal/bus"
	"tally/internal/health"
	"tally/internal/job"
	"tally/internal/source"
)

// A Route is the way that lines take to a mapper.
type Route string

// The routes. Without one, lines take the queue if some other process can map them.
const (
	Local Route = "local"
	Queue Route = "queue"
)

// Options say what to ingest.
type Options struct {
	// Jobs holds each job's name and the definition flags that were given for it.
	Jobs   []job.Definition
	Inputs []string
	Stdin  io.Reader
	// Stream, if it has a name, is read in the place of Inputs.
	Stream bus.StreamAddress
	// DataDir is never read as input.
	DataDir string

	ReadAs                               source.Options
	Source                               string
	Add, Replace, Fresh, Follow, FromEnd bool

	Route  Route
	Memory int
	// BlockSize and Workers have defaults, and change no result.
	BlockSize, Workers int

	// CheckPlan, if not nil, may refuse a job before anything is read.
	CheckPlan func(*job.Plan) error
	// Progress, if not nil, counts the raw bytes of a replay.
	Progress *Progress
	// CaughtUp, if not nil, is called when a follower has counted what existed at its start.
	CaughtUp func()
	// Health, if not nil, is where a follower notes how its inputs stand.
	Health *health.Inputs
}

// Progress is bytes to read and bytes read. The total is 0 for a pipe.
type Progress struct{ Total, Done atomic.Int64 }
