package state

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"sync"
	"time"

	"tally/internal/codec"
	"tally/internal/ledger"
)

const (
	// flushDelay is the longest that a change waits to become durable when no one reads.
	flushDelay = 2 * time.Second
	// flushBytes are worth writing at once, while more are being mapped.
	flushBytes = 16 << 20
	// changeBytes is a rough size of a section or a description, without its records.
	changeBytes = 1 << 10
)

// A change is one member of a commit.
type change func(*transaction) error

// A queue holds the changes to the jobs of one name, or to all jobs if the store keeps the log's cursor.
type queue struct {
	// These are guarded by the store's mutex.
	changes []change
	bytes   int
	added   int // changes, ever
	timer   *time.Timer

	// writing is held by a transaction, and guards what follows.
	writing   sync.Mutex
	written   int // of those added
	at        codec.Head
	jobs      map[ledger.ID]*jobState
	fragments []*codec.Entry // those in Pebble
}

// queueName returns the name of a job's queue. The store's mutex must be held, as for queueFor, add and addQueued.
func (s *Store) queueName(job string) string {
	if s.options.KeepsCursor {
		return ""
	}
	return job
}

func (s *Store) queueFor(job string) *queue {
	name := s.queueName(job)
	if s.queues[name] == nil {
		s.queues[name] = &queue{jobs: map[ledger.ID]*jobState{}}
	}
	return s.queues[name]
}

func (s *Store) allQueues() []*queue {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Values(s.queues))
}

func (s *Store) add(q *queue, size int, c change) {
	if len(q.changes) == 0 {
		q.timer = time.AfterFunc(flushDelay, func() { _ = s.flush(q) }) // the store reports its own failure
	}
	q.changes = append(q.changes, c)
	q.added++
	q.bytes += size
	s.addQueued(size)
	if q.bytes >= min(flushBytes, s.options.Memory/8) && q.timer.Stop() {
		go func() { _ = s.flush(q) }()
	}
}

// addQueued notes that more bytes wait, or fewer. What exceeds the store's own share, as one large commit can, is charged to the budget.
func (s *Store) addQueued(size int) {
	excess := func() int { return max(0, s.queuedBytes-s.options.Memory/2) }
	before := excess()
	s.queuedBytes += size
	s.options.Budget.ChargeUnwritten(excess() - before)
}

// addFor queues a change to a job, which is passed over if the job does not exist by then.
func (s *Store) addFor(id ledger.ID, size int, c func(*jobChange) error) {
	name, isKnown := s.jobNames[id]
	if !isKnown {
		return
	}
	s.add(s.queueFor(name), size, func(t *transaction) error {
		if j := t.queue.jobs[id]; j != nil {
			return c(t.change(j))
		}
		return nil
	})
}

// Apply takes the log's next entry. Any later read finds it, and makes it durable first.
// Apply waits for the disk only if changes come faster than they can be written.
func (s *Store) Apply(entry *codec.Entry) error {
	var commit codec.Commit
	isFull, err := s.decodeAndQueue(entry, &commit)
	switch {
	case err != nil:
		return err
	case commit.Hold != 0:
		return s.takeHold(commit.Hold)
	case commit.Release != 0:
		s.holds.release(commit.Release)
	case isFull:
		return s.Flush()
	}
	return nil
}

// decodeAndQueue decodes the commit that an entry completes, if any, and queues its changes.
func (s *Store) decodeAndQueue(entry *codec.Entry, commit *codec.Commit) (isFull bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return false, s.err
	}
	encodedCommit, encodedPart := s.fragments.Add(entry)
	part, err := codec.DecodePart(encodedPart)
	if entry.Lent != nil {
		*commit = *entry.Lent
	} else if err == nil && encodedCommit != nil {
		err = codec.Decode(encodedCommit.Bytes(), commit)
	}
	if err != nil { // other partitions may count it, so this one cannot pass it over
		s.err = err
		return false, err
	}
	s.setHead(codec.Head{Cursor: entry.At, Last: entry.ID, Chain: bits.RotateLeft64(s.head.Chain, 7) ^ uint64(entry.ID), Clock: max(s.head.Clock, commit.Clock)})
	before, limit := s.queuedBytes, s.options.Memory/2
	if before == 0 {
		s.largestCommit = 0
	}
	s.enqueue(commit, part)
	s.largestCommit = max(s.largestCommit, s.queuedBytes-before)
	// While one large commit is being written, the next large one waits, and small ones go past.
	return before > limit && entry.Fragment.Commit != 0 || s.queuedBytes-s.largestCommit > limit, nil
}

// SetHead says which part of the log the commits so far stand for, if they came from elsewhere.
func (s *Store) SetHead(head codec.Head) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setHead(head)
}

func (s *Store) setHead(head codec.Head) {
	if s.options.KeepsCursor {
		s.add(s.queueFor(""), 0, func(*transaction) error { return nil })
	}
	if head.Clock/pushSweepInterval > s.head.Clock/pushSweepInterval {
		for _, q := range s.queues {
			s.add(q, 0, func(t *transaction) error {
				t.sweepStaged(head.Clock)
				return t.sweepPushes(head.Clock)
			})
		}
	}
	s.head = head
}

func (s *Store) enqueue(commit *codec.Commit, part codec.Part) {
	for _, id := range commit.Drop {
		s.addFor(id, 0, (*jobChange).drop)
	}
	for _, job := range commit.Define {
		s.jobNames[job.ID] = cmp.Or(s.jobNames[job.ID], job.Name)
		s.add(s.queueFor(job.Name), changeBytes, func(t *transaction) error { return t.define(job) })
	}
	clock := s.head.Clock
	for _, update := range commit.Updates {
		s.addFor(update.Job, changeBytes*(len(update.Add)+len(update.Describe)), func(j *jobChange) error { return j.update(update, clock) })
	}
	for i, section := range commit.Sections {
		segments := part.Of(i)
		s.addFor(section.Job, sizeOf(segments), func(j *jobChange) error { return j.count(section, segments, clock) })
	}
	for i, imported := range commit.Imports {
		segments := part.Of(len(commit.Sections) + i)
		s.addFor(imported.Job, sizeOf(segments), func(j *jobChange) error { return j.load(imported, segments) })
	}
	for i, bundle := range commit.Bundles {
		segments := part.Of(len(commit.Sections) + len(commit.Imports) + i)
		s.addFor(bundle.Sections[0].Job, sizeOf(segments)+changeBytes*len(bundle.Sections), func(j *jobChange) error { return j.countBundle(bundle, segments) })
	}
	for _, swap := range commit.Swaps {
		s.addFor(swap.Job, 0, func(j *jobChange) error { return j.swap(swap) })
	}
}

func sizeOf(segments []codec.Blocks) int {
	size := changeBytes
	for _, blocks := range segments {
		size += codec.Rope(blocks).Len()
	}
	return size
}

// Flush makes all that was applied durable.
func (s *Store) Flush() error {
	for _, q := range s.allQueues() {
		if err := s.flush(q); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) flush(q *queue) error {
	return s.whenDurable(q, func() error { return nil })
}

// whenDurable calls use once the changes that are in a queue now are durable. No transaction runs during the call.
// Callers that wait at the same time share one transaction.
func (s *Store) whenDurable(q *queue, use func() error) error {
	s.mu.Lock()
	needed := q.added
	s.mu.Unlock()
	return s.lock(q, func() error {
		if q.written < needed {
			if err := s.writeQueue(q); err != nil {
				return err
			}
		}
		return use()
	})
}

// lock calls use with the queue's jobs to itself, unless the store has ended.
func (s *Store) lock(q *queue, use func() error) error {
	q.writing.Lock()
	defer q.writing.Unlock()
	if err := s.enter(); err != nil {
		return err
	}
	defer s.working.Done()
	return use()
}

func (s *Store) writeQueue(q *queue) error {
	s.mu.Lock()
	changes := q.changes
	size := q.bytes
	head := s.head
	fragments := s.fragments.Waiting()
	q.changes = nil
	q.bytes = 0
	q.timer.Stop()
	s.mu.Unlock()

	count := len(changes)
	err := s.transact(q, func(t *transaction) error {
		for i, c := range changes {
			changes[i] = nil // so that its records can be freed as soon as they are written
			if err := c(t); err != nil {
				return err
			}
		}
		if s.options.KeepsCursor {
			t.keepFragments(fragments)
		}
		if s.options.KeepsCursor || len(t.changed) > 0 {
			t.put([]byte{headKey}, &head)
		}
		return nil
	})
	q.written += count
	q.at = head
	s.mu.Lock()
	s.addQueued(-size)
	s.mu.Unlock()
	return err
}

// keepFragments stores the fragments that wait for their commit's last, since the cursor moves past them.
func (t *transaction) keepFragments(waiting []*codec.Entry) {
	for _, entry := range t.queue.fragments {
		if !slices.Contains(waiting, entry) {
			t.remove(key(fragmentKey, 0, entry.At.Sequence))
		}
	}
	for _, entry := range waiting {
		if !slices.Contains(t.queue.fragments, entry) {
			t.put(key(fragmentKey, 0, entry.At.Sequence), entry)
		}
	}
	t.queue.fragments = waiting
}
