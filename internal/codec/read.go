package codec

import (
	"tally/internal/ledger"
	"tally/internal/rank"
	"tally/internal/run"
)

// A ReadKind says what a Read asks for.
type ReadKind uint8

// The kinds of read. Each answer has the job's status.
const (
	ReadJobs    ReadKind = iota // every job, or the named one
	ReadSources                 // those of Read.Sources, or all; and the receipts of Read.Keys as pushes
	ReadTop
	ReadKeys   // a record for each of Read.Keys
	ReadDump   // the answer is followed by pages of the keys from Read.Keys[0] on
	ReadSeries // for each step, a record for each of Read.Keys, or one for all keys together
	ReadExtent
)

// A Read asks one partition for its totals.
type Read struct {
	Kind ReadKind
	// At is the place in the log that the partition must reach first.
	At  Position
	Job string

	Question rank.Question
	// Edges is empty for all time. Otherwise each two in a row are a window of buckets.
	Edges   []int64
	Keys    [][]byte
	Sources []ledger.ID
}

func (*Read) kind() (byte, string) { return 'R', "a read" }

func (r *Read) code(c *coder) {
	unsigned(c, &r.Kind)
	c.position(&r.At)
	c.text(&r.Job)
	signed(c, &r.Question.N)
	list(c, &r.Question.By, (*coder).text)
	c.flag(&r.Question.Asc)
	c.text(&r.Question.Per)
	c.text(&r.Question.Match)
	c.text(&r.Question.Exclude)
	list(c, &r.Edges, func(c *coder, edge *int64) { signed(c, edge) })
	list(c, &r.Keys, (*coder).bytes)
	list(c, &r.Sources, (*coder).id)
	c.require(r.Kind <= ReadExtent && len(r.Edges) != 1)
}

// A Status is a job and the sum of its sources.
type Status struct {
	Job
	Sources, Unfinished int
	Receipt             ledger.Receipt
}

// A Push is the receipt of a pushed body.
type Push struct {
	Key     string
	Time    int64 // Unix
	Size    int64
	CRC     uint32
	Receipt ledger.Receipt
}

func (*Push) kind() (byte, string) { return 'k', "a push's receipt" }

func (p *Push) code(c *coder) {
	c.text(&p.Key)
	signed(c, &p.Time, &p.Size)
	unsigned(c, &p.CRC)
	c.receipt(&p.Receipt)
}

// An Answer is one partition's reply to a Read.
type Answer struct {
	// At is how far the partition had read. Chain digests the commits up to
	// there, so that partitions which saw different logs are found out.
	At    Position
	Chain uint64

	Jobs    []Status // empty if there is no such job
	Sources []ledger.Source
	Pushes  []Push
	run.Census
	Records []run.Record
	Extent  run.Window
}

func (*Answer) kind() (byte, string) { return 'A', "an answer" }

func (a *Answer) code(c *coder) {
	c.position(&a.At)
	unsigned(c, &a.Chain)
	list(c, &a.Jobs, func(c *coder, s *Status) {
		c.job(&s.Job)
		signed(c, &s.Sources, &s.Unfinished)
		c.receipt(&s.Receipt)
	})
	list(c, &a.Sources, (*coder).source)
	list(c, &a.Pushes, func(c *coder, p *Push) { p.code(c) })
	signed(c, &a.Keys, &a.Sum)
	list(c, &a.Records, (*coder).record)
	signed(c, &a.Extent.From, &a.Extent.To)
}

// A Worker is a running process, as it tells the others of itself.
type Worker struct {
	ID   ledger.ID
	Role string
	Host string
	PID  int
	// Jobs are the jobs that an ingest is replaying.
	Jobs []string
	// Partitions are those for which a reducer answers.
	Partitions []Holding
	// Leaving is a reducer that wants its partitions taken over; Gone is its last word.
	Leaving, Gone bool
}

// A Holding is how far a reducer has read for one partition.
type Holding struct {
	Partition int
	Sequence  uint64
}

func (*Worker) kind() (byte, string) { return 'W', "a worker's notice" }

func (w *Worker) code(c *coder) {
	c.id(&w.ID)
	c.text(&w.Role)
	c.text(&w.Host)
	signed(c, &w.PID)
	list(c, &w.Jobs, (*coder).text)
	list(c, &w.Partitions, func(c *coder, h *Holding) {
		signed(c, &h.Partition)
		unsigned(c, &h.Sequence)
	})
	c.flag(&w.Leaving)
	c.flag(&w.Gone)
}

// A ReplyState says what a Reply is.
type ReplyState uint8

// The states of a reply.
const (
	ReplyMore    ReplyState = iota // data, after which the reducer waits to be asked for more
	ReplyLast                      // the last data
	ReplyWorking                   // a sign of life
	ReplyFailed                    // Data is an error's text
	ReplyAgain                     // the same, of an error that may pass
)

// A Reply is one message of the stream of frames that answers a Read.
type Reply struct {
	From  ledger.ID // tells two holders of a partition apart
	State ReplyState
	Data  []byte
}

func (*Reply) kind() (byte, string) { return 'Y', "a reply" }

func (r *Reply) code(c *coder) {
	c.id(&r.From)
	unsigned(c, &r.State)
	c.bytes(&r.Data)
}
