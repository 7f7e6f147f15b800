package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/metrics"
)

// entryBytes is the most data in one atomic batch. Others' commits, and the reads behind them, wait for no more than that.
const entryBytes = 2 << 20

// The Log is the ordered stream of commits that every partition applies.
type Log struct {
	*streams
	loans *loans // shared with the bus of the host's workers

	committing   sync.Mutex   // held while a batch is published
	message      []byte       // of that batch
	mostMessages atomic.Int64 // in a batch, once the server has refused one
}

// Commit appends a commit of any size and its parts to the log, where they count whole or not at all.
// It may append them twice, which the ledger makes harmless. The caller must not change what they refer to afterwards.
func (l *Log) Commit(ctx context.Context, commit *codec.Commit, parts []codec.Part) error {
	if isTaken, err := l.lend(ctx, commit, parts); isTaken || err != nil {
		return err
	}
	for {
		if err := l.appendEntries(ctx, l.encode(commit, parts)); !errors.Is(err, errTooSlow) && !errors.Is(err, errTooMany) {
			return err
		}
	}
}

// CommitSections is Commit for sections, which it may lose: their sender checks the ledger, and sends again what is missing.
// On an embedded broker it empties parts, and frees each block once it is sent, so that only the reducer's copy is in memory.
func (l *Log) CommitSections(ctx context.Context, commit *codec.Commit, parts []codec.Part) error {
	if l.config.IsCluster() {
		return l.Commit(ctx, commit, parts)
	}
	if isTaken, err := l.lend(ctx, commit, parts); isTaken || err != nil {
		return err
	}
	unsent := l.encode(commit, parts)
	clear(parts)
	if err := l.appendEntries(ctx, unsent); !errors.Is(err, errTooSlow) {
		return err
	}
	return nil
}

// encode returns each partition's part, and then the commit.
func (l *Log) encode(commit *codec.Commit, parts []codec.Part) []codec.Rope {
	encoded := make([]codec.Rope, l.layout.partitions+1)
	for i, part := range parts {
		encoded[i] = part.Encode()
	}
	encoded[l.layout.partitions] = codec.Rope{codec.Encode(commit)}
	return encoded
}

// After these a commit is sent again from its start.
var (
	errTooSlow = errors.New("the reducers may have let go of the commit's first fragments")
	errTooMany = errors.New("the server takes fewer messages in a batch")
)

// cutEntry takes from the start of what is unsent as much as one atomic batch holds.
func (l *Log) cutEntry(unsent []codec.Rope) []codec.Rope {
	const serverDefault = 1000
	// A log that is half full is trimmed, so there is always room for a quarter in the end.
	room := min(entryBytes, int(l.layout.logSize/4))
	messages := int(cmp.Or(l.mostMessages.Load(), serverDefault))
	entry, commit := make([]codec.Rope, len(unsent)), len(unsent)-1
	entry[commit] = codec.Rope{nil} // a batch ends with a message for all partitions
	for i := range unsent[:commit] {
		entry[i] = unsent[i].Cut(min(room, (messages-1)*l.maxData()))
		if len(unsent[i]) > 0 {
			return entry
		}
		room -= entry[i].Len()
		messages -= (entry[i].Len() + l.maxData() - 1) / l.maxData()
	}
	if room > 0 {
		entry[commit] = unsent[commit].Cut(min(room, messages*l.maxData()))
	}
	return entry
}

// lowerLimit makes later batches smaller, after the server has refused one of so many messages.
// A batch needs at least two: one with a part, and one with the commit.
func (l *Log) lowerLimit(messages int, refusal error) error {
	const least = 2
	if messages <= least {
		return Final(fmt.Errorf("raise max_msgs in the NATS server's limits for batches to %d or more: %w", least, refusal))
	}
	l.mostMessages.Store(int64(max(messages*3/4, least)))
	return Final(errTooMany)
}

// appendEntries sends an encoded commit in as many entries as it needs.
func (l *Log) appendEntries(ctx context.Context, unsent []codec.Rope) error {
	defer func(start time.Time) { metrics.CommitSeconds.Observe(time.Since(start).Seconds()) }(time.Now())
	fragment := codec.Fragment{Commit: ledger.NewID()}
	previous := time.Now().Unix() // the wall clock goes on in a suspended machine
	for ; !fragment.IsLast; fragment.Index++ {
		entry := l.cutEntry(unsent)
		fragment.IsLast = len(unsent[len(unsent)-1]) == 0
		if fragment.IsLast && fragment.Index == 0 {
			return l.appendEntry(ctx, ledger.NewID(), entry, codec.Fragment{})
		}
		start := time.Now().Unix()
		if err := l.appendEntry(ctx, ledger.NewID(), entry, fragment); err != nil {
			return err
		}
		if time.Since(time.Unix(previous, 0)) > codec.FragmentLife/2 {
			return errTooSlow
		}
		previous = start
	}
	return nil
}

// A logMessage is a piece and its subject.
type logMessage struct {
	subject string
	data    codec.Rope
	codec.Piece
}

// appendEntry sends one atomic batch, in messages that fit the server's limit.
func (l *Log) appendEntry(ctx context.Context, id ledger.ID, entry []codec.Rope, fragment codec.Fragment) error {
	const overhead = 256 // of a message, in the stream
	var messages []logMessage
	var size int64
	sizes := make([]int, len(entry))
	for i, data := range entry {
		subject := commitSubject
		if i < l.layout.partitions {
			subject = partSubject(i)
		}
		sizes[i] = data.Len()
		size += int64(sizes[i])
		for len(data) > 0 {
			messages = append(messages, logMessage{subject, data.Cut(l.maxData()), codec.Piece{Commit: id}})
			size += overhead
		}
	}
	last := &messages[len(messages)-1]
	last.Sizes = sizes
	last.Messages = len(messages)
	last.Fragment = fragment

	l.committing.Lock()
	defer l.committing.Unlock()
	var refused bool
	return l.retry(ctx, waitingForLog, func(ctx context.Context) error {
		if refused { // asking costs less than sending megabytes again
			if log, err := l.backlog(ctx, logStream); err != nil {
				return err
			} else if log.Bytes+size > log.Size {
				return errBusy
			}
		}
		ctx, cancel := context.WithTimeout(ctx, attemptTime+time.Duration(size>>20)*time.Second/4)
		defer cancel()
		err := l.publishBatch(ctx, messages)
		if codeOf(err) == batchTooLarge {
			return l.lowerLimit(len(messages), err)
		}
		refused = isFull(err)
		return err
	})
}

// publishBatch is called while committing is held.
func (l *Log) publishBatch(ctx context.Context, messages []logMessage) error {
	encode := func(i int) *nats.Msg {
		l.message = messages[i].Append(l.message[:0], messages[i].data) // publishing copies it
		return &nats.Msg{Subject: messages[i].subject, Data: l.message}
	}
	last := len(messages) - 1
	if last == 0 {
		_, err := l.js.PublishMsg(ctx, encode(last), jetstream.WithRetryAttempts(0))
		return err
	}
	batch, err := jetstreamext.NewBatchPublisher(l.js, jetstreamext.BatchFlowControl{})
	for i := 0; i < last && err == nil; i++ {
		err = batch.AddMsg(encode(i))
	}
	if err == nil {
		_, err = batch.CommitMsg(ctx, encode(last))
	}
	return err
}

// Trim deletes the log up to and including a sequence.
func (l *Log) Trim(ctx context.Context, sequence uint64) error {
	return l.purge(ctx, logStream, jetstream.WithPurgeSequence(sequence+1))
}

// Backlog returns the state of the log.
func (l *Log) Backlog(ctx context.Context) (Backlog, error) { return l.awaitBacklog(ctx, logStream) }

// End returns the position after which nothing is committed yet, without retrying.
func (l *Log) End(ctx context.Context) (codec.Position, error) {
	log, err := l.backlog(ctx, logStream)
	return log.End(), err
}
