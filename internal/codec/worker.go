package codec

import "tally/internal/ledger"

// A Worker is a running process, as it tells the others of itself.
type Worker struct {
	ID   ledger.ID
	Role string
	Host string
	PID  int
	// Jobs are the jobs that an ingest is replaying.
	Jobs []string
	// Following is set for an ingest that stays to count what comes.
	Following *Following `cbor:",omitempty"`
	// Partitions are those for which a reducer answers.
	Partitions []Holding
	// Leaving is a reducer that wants its partitions taken over; Gone is its last word.
	Leaving, Gone bool
}

func (*Worker) kind() (byte, string) { return 'W', "a worker's notice" }

// A Holding is how far a reducer has read for one partition.
type Holding struct {
	Partition int
	Sequence  uint64
}

// Following is what a follower, or a server of pushes, is counting.
type Following struct {
	Jobs []string
	// Count, Refused and Behind cover all inputs. Inputs lists as many as fit in a message, the troubled ones first.
	Count, Refused int
	Behind         int64
	Inputs         []Followed
}

// Followed is one input of a follower.
type Followed struct {
	Name     string
	Refusal  string `cbor:",omitempty"` // why it is not being counted
	Waits    string `cbor:",omitempty"` // why it is not counted yet, if that is no fault
	Behind   int64  `cbor:",omitempty"` // bytes of the file that are not counted yet
	LastLine int64  `cbor:",omitempty"` // when the last line that is counted came, in Unix milliseconds; 0 if none has
}
