package bus

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// A Snapshot is a stored copy of one partition. Its name is all that describes it.
type Snapshot struct {
	Partition int
	At        codec.Position
	writer    ledger.ID // two holders never write under one name
}

const snapshotName = "%x.%d.%d.%x"

func (s Snapshot) name() string {
	return fmt.Sprintf(snapshotName, uint64(s.At.Stream), s.Partition, s.At.Sequence, uint64(s.writer))
}

func (b *Bus) makeSnapshotBucket(ctx context.Context) error {
	_, err := b.js.ObjectStore(ctx, snapshotBucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		_, err = b.js.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{
			Bucket: snapshotBucket, Replicas: b.layout.replicas, MaxBytes: cmp.Or(b.config.SnapshotSize, DefaultSnapshotSize),
		})
	}
	return err
}

// Snapshots is the object store, for one round of work.
type Snapshots struct {
	bus   *Bus
	store jetstream.ObjectStore
	// Newest holds the latest snapshot of each partition; At is zero where there is none.
	Newest []Snapshot
	older  []Snapshot
	chunks map[string]bool // the ids of whole objects
}

// ListSnapshots finds the snapshots of a log.
func (b *Bus) ListSnapshots(ctx context.Context, log ledger.ID) (*Snapshots, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	store, err := b.js.ObjectStore(ctx, snapshotBucket)
	if err != nil {
		return nil, err
	}
	objects, err := store.List(ctx)
	if err != nil && !errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil, err
	}
	all := &Snapshots{bus: b, store: store, Newest: make([]Snapshot, b.layout.partitions), chunks: map[string]bool{}}
	for _, object := range objects {
		all.chunks[object.NUID] = true
		var s Snapshot
		if _, err := fmt.Sscanf(object.Name, snapshotName, &s.At.Stream, &s.Partition, &s.At.Sequence, &s.writer); err != nil ||
			s.At.Stream != log || s.Partition < 0 || s.Partition >= len(all.Newest) {
			continue
		}
		newest := &all.Newest[s.Partition]
		if cmp.Or(cmp.Compare(s.At.Sequence, newest.At.Sequence), cmp.Compare(s.writer, newest.writer)) > 0 {
			s, *newest = *newest, s
		}
		if s.At.Stream != 0 {
			all.older = append(all.older, s)
		}
	}
	return all, nil
}

// transferTime bounds one snapshot's way to or from the object store.
const transferTime = 10 * time.Minute

// Put stores what write writes, whole or not at all.
func (s *Snapshots) Put(ctx context.Context, partition int, at codec.Position, write func(io.Writer) error) error {
	ctx, done := s.bus.inSession(ctx)
	defer done()
	reader, writer := io.Pipe()
	written := make(chan struct{})
	go func() {
		defer close(written)
		writer.CloseWithError(write(writer))
	}()
	defer func() { _ = reader.Close(); <-written }()
	return s.whileMoving(ctx, reader, func(ctx context.Context, reader io.Reader) error {
		_, err := s.store.Put(ctx, jetstream.ObjectMeta{Name: Snapshot{partition, at, ledger.NewID()}.name()}, reader)
		return err
	})
}

// Get passes a snapshot to read. The reader fails at its end unless the digest is right.
func (s *Snapshots) Get(ctx context.Context, snapshot Snapshot, read func(io.Reader) error) error {
	ctx, done := s.bus.inSession(ctx)
	defer done()
	var object jetstream.ObjectResult
	return s.whileMoving(ctx, readerFunc(func(p []byte) (int, error) { return object.Read(p) }), func(ctx context.Context, reader io.Reader) (err error) {
		if object, err = s.store.Get(ctx, snapshot.name()); err != nil {
			return err
		}
		defer object.Close()
		defer context.AfterFunc(ctx, func() { _ = object.Close() })()
		return read(reader)
	})
}

// whileMoving ends a transfer that stalls, as one does when its server dies: the client library would wait.
func (s *Snapshots) whileMoving(ctx context.Context, source io.Reader, transfer func(context.Context, io.Reader) error) error {
	const stall = 2 * attemptTime
	ctx, cancel := context.WithTimeout(ctx, transferTime)
	defer cancel()
	watchdog := time.AfterFunc(stall, cancel)
	defer watchdog.Stop()
	return transfer(ctx, readerFunc(func(p []byte) (int, error) {
		n, err := source.Read(p)
		watchdog.Reset(stall)
		return n, err
	}))
}

// Prune deletes the snapshots that newer ones replace, and what dead reducers left half written.
func (s *Snapshots) Prune(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	stream, err := s.bus.js.Stream(ctx, "OBJ_"+snapshotBucket)
	if err != nil {
		return err
	}
	const chunkPrefix, metaPrefix = "$O." + snapshotBucket + ".C.", "$O." + snapshotBucket + ".M."
	for _, old := range s.older {
		if err := s.store.Delete(ctx, old.name()); err != nil && !errors.Is(err, jetstream.ErrObjectNotFound) {
			return err
		}
		// Delete leaves a marker, and names are never used again.
		if err := stream.Purge(ctx, jetstream.WithPurgeSubject(metaPrefix+base64.URLEncoding.EncodeToString([]byte(old.name())))); err != nil {
			return err
		}
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(chunkPrefix+">"))
	if err != nil {
		return err
	}
	for subject := range info.State.Subjects {
		if s.chunks[strings.TrimPrefix(subject, chunkPrefix)] {
			continue
		}
		last, err := stream.GetLastMsgForSubject(ctx, subject)
		if err == nil && info.TimeStamp.Sub(last.Time) > 2*transferTime { // both by the servers' clocks
			err = stream.Purge(ctx, jetstream.WithPurgeSubject(subject))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
