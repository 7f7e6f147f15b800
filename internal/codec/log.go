package codec

import (
	"github.com/zeebo/xxh3"

	"tally/internal/ledger"
	"tally/internal/run"
)

// Partition returns the partition of a key, given without its time prefix. It never changes.
func Partition(key []byte, partitions int) int {
	if partitions == 1 {
		return 0
	}
	return int(xxh3.Hash(key) % uint64(partitions))
}

// A Chunk is whole records of one source, with all that a mapper needs to count them.
type Chunk struct {
	Job, Source ledger.ID
	Definition  string // a job.Definition as JSON
	Dialect     string // a format.Dialect as JSON

	Offset  int64
	Context int64 // the format's, at Offset
	After   int64 // the format's context at the end of Data
	// Arrival is the Unix time at which live bytes came, or 0 in a replay.
	Arrival int64
	IsTail  bool
	PushKey string
	// More hints that other chunks follow at once, so that combining with them will pay.
	More bool
	Data []byte
}

func (*Chunk) kind() (byte, string) { return 'C', "a chunk" }

func (k *Chunk) code(c *coder) {
	c.id(&k.Job)
	c.id(&k.Source)
	c.text(&k.Definition)
	c.text(&k.Dialect)
	signed(c, &k.Offset, &k.Context, &k.After, &k.Arrival)
	c.flag(&k.IsTail)
	c.text(&k.PushKey)
	c.flag(&k.More)
	c.bytes(&k.Data)
	c.require(0 <= k.Offset && k.Offset < 1<<62 && len(k.Data) > 0)
}

// A Commit is one entry of the log. Every partition applies its members in this order.
type Commit struct {
	Drop     []ledger.ID
	Define   []Job // each applies unless its name is taken
	Updates  []Update
	Sections []ledger.Section
	// Clock is the sender's Unix time, or 0. It is how long-past pushes are let go.
	Clock int64
}

// An Update changes one job's sources.
type Update struct {
	Job ledger.ID
	// An update that adds sources applies only at this version of the job, so
	// that two first runs cannot both register one file.
	Version  uint64
	Forget   []ledger.ID
	Add      []ledger.Description
	Describe []ledger.Description
	// Expire raises the job's horizon to Horizon.
	Expire  bool
	Horizon int64
}

func (*Commit) kind() (byte, string) { return 'M', "a commit" }

func (m *Commit) code(c *coder) {
	list(c, &m.Drop, (*coder).id)
	list(c, &m.Define, (*coder).job)
	list(c, &m.Updates, func(c *coder, u *Update) {
		c.id(&u.Job)
		unsigned(c, &u.Version)
		list(c, &u.Forget, (*coder).id)
		list(c, &u.Add, (*coder).description)
		list(c, &u.Describe, (*coder).description)
		c.flag(&u.Expire)
		signed(c, &u.Horizon)
	})
	list(c, &m.Sections, (*coder).section)
	signed(c, &m.Clock)
}

// A Part is one partition's keyed records for a commit: the pages of a run for each section.
type Part struct{ Runs [][][]byte }

// Size returns a length that the part's encoding does not exceed.
func (p *Part) Size() int {
	size := 16
	for _, pages := range p.Runs {
		size += run.Size(pages) + 4*(len(pages)+1)
	}
	return size
}

func (*Part) kind() (byte, string) { return 'P', "a part" }

func (p *Part) code(c *coder) {
	list(c, &p.Runs, func(c *coder, pages *[][]byte) { list(c, pages, (*coder).bytes) })
}

// A Piece is one message of the log: some bytes of a Part or of a Commit.
type Piece struct {
	Commit ledger.ID
	// Sizes is set in a batch's last message alone. It holds the bytes of each
	// partition's part, then of the commit.
	Sizes []int
	// Messages is the number of messages in the batch, also in the last alone.
	Messages int
	Data     []byte
}

func (*Piece) kind() (byte, string) { return 'L', "a message of the log" }

func (p *Piece) code(c *coder) {
	c.id(&p.Commit)
	list(c, &p.Sizes, func(c *coder, size *int) { signed(c, size) })
	signed(c, &p.Messages)
	c.bytes(&p.Data)
	sum := ledger.Checksum(p.Data)
	stated := sum
	unsigned(c, &stated)
	c.require(stated == sum)
}
