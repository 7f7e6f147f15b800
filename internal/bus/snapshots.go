package bus

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// Snapshots are objects of an ordinary object store: chunks, and then a
// description. They go through its stream directly, because the client library
// describes an object before its chunks are acknowledged (and the log would be
// trimmed behind a torn one), cannot delete from a full bucket, and cannot
// abandon a read whose server has died.
const (
	snapshotBucket = "TALLY_SNAPSHOTS"
	snapshotStream = "OBJ_" + snapshotBucket

	objectSubjects     = "$O." + snapshotBucket + ".>"
	chunkSubject       = "$O." + snapshotBucket + ".C."
	descriptionSubject = "$O." + snapshotBucket + ".M."

	snapshotName = "%x-%d-%d-%x"

	// abandoned is the silence after which a half-written snapshot's writer is taken for dead.
	abandoned = 5 * time.Minute
)

// A Snapshot is a stored copy of one partition. Its name is all that describes it.
type Snapshot struct {
	Partition int
	At        codec.Position
	writer    ledger.ID // two holders never write under one name
}

func (s Snapshot) name() string {
	return fmt.Sprintf(snapshotName, uint64(s.At.Stream), s.Partition, s.At.Sequence, uint64(s.writer))
}

func (s Snapshot) chunks() string { return chunkSubject + s.name() }

func (s Snapshot) description() string {
	return descriptionSubject + base64.URLEncoding.EncodeToString([]byte(s.name()))
}

func (s Snapshot) compare(other Snapshot) int {
	return cmp.Or(cmp.Compare(s.At.Sequence, other.At.Sequence), cmp.Compare(s.writer, other.writer))
}

// parseSnapshot returns the snapshot that a subject of the bucket belongs to.
func parseSnapshot(subject string) (s Snapshot, ok bool) {
	name := strings.TrimPrefix(subject, chunkSubject)
	if encoded, found := strings.CutPrefix(subject, descriptionSubject); found {
		decoded, _ := base64.URLEncoding.DecodeString(encoded)
		name = string(decoded)
	}
	_, err := fmt.Sscanf(name, snapshotName, &s.At.Stream, &s.Partition, &s.At.Sequence, &s.writer)
	return s, err == nil
}

// Snapshots is the object store that holds copies of the partitions, so that the log can be trimmed.
type Snapshots struct{ *streams }

// A Listing is the object store as it was at one moment.
type Listing struct {
	// Newest holds the latest whole snapshot of each partition; At is zero where there is none.
	Newest []Snapshot

	streams *streams
	stream  jetstream.Stream
	all     map[Snapshot]bool // whole or not
	listed  time.Time         // by the server's clock
}

// List finds the snapshots of a log.
func (s *Snapshots) List(ctx context.Context, log ledger.ID) (*Listing, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	stream, err := s.stream(ctx, snapshotStream)
	if err != nil {
		return nil, err
	}
	info, err := stream.Info(ctx, jetstream.WithSubjectFilter(objectSubjects))
	if err != nil {
		return nil, err
	}
	list := &Listing{Newest: make([]Snapshot, s.layout.partitions), streams: s.streams, stream: stream, all: map[Snapshot]bool{}, listed: info.TimeStamp}
	for subject := range info.State.Subjects {
		found, ok := parseSnapshot(subject)
		if !ok || found.At.Stream != log || found.Partition < 0 || found.Partition >= len(list.Newest) {
			continue
		}
		list.all[found] = true
		if subject == found.description() && found.compare(list.Newest[found.Partition]) > 0 {
			list.Newest[found.Partition] = found
		}
	}
	return list, nil
}

// Put stores what write writes. It is listed only if all of it is stored.
func (s *Snapshots) Put(ctx context.Context, partition int, at codec.Position, write func(io.Writer) error) error {
	snapshot := Snapshot{partition, at, ledger.NewID()}
	w := &snapshotWriter{ctx: ctx, streams: s.streams, snapshot: snapshot}
	w.info = jetstream.ObjectInfo{ObjectMeta: jetstream.ObjectMeta{Name: snapshot.name()}, Bucket: snapshotBucket, NUID: snapshot.name()}
	digest, chunks := sha256.New(), bufio.NewWriterSize(w, s.maxData())
	err := write(io.MultiWriter(digest, chunks))
	if err == nil {
		err = chunks.Flush()
	}
	if err != nil {
		_ = s.purge(context.WithoutCancel(ctx), snapshotStream, jetstream.WithPurgeSubject(snapshot.chunks())) // or else Prune does
		return err
	}
	w.info.Digest = jetstream.GetObjectDigestValue(digest)
	description, err := json.Marshal(w.info)
	if err != nil {
		return err
	}
	return w.publish(snapshot.description(), description) // it may be stored though this fails, so the chunks stay
}

// A snapshotWriter stores what is written to it as chunks, and counts them in info.
type snapshotWriter struct {
	*streams
	ctx       context.Context // for io.Writer
	snapshot  Snapshot
	info      jetstream.ObjectInfo
	lastChunk uint64 // its sequence
}

func (w *snapshotWriter) Write(data []byte) (int, error) {
	for chunk := range slices.Chunk(data, w.maxData()) {
		if err := w.publish(w.snapshot.chunks(), chunk); err != nil {
			return 0, err
		}
		w.info.Chunks++
		w.info.Size += uint64(len(chunk))
	}
	return len(data), nil
}

func (w *snapshotWriter) publish(subject string, data []byte) error {
	ctx, cancel := context.WithTimeout(w.ctx, attemptTime)
	defer cancel()
	// The expectation stops a writer whose chunks were pruned while it was paused.
	ack, err := w.js.Publish(ctx, subject, data, jetstream.WithExpectLastSequenceForSubject(w.lastChunk, w.snapshot.chunks()))
	if err == nil {
		w.lastChunk = ack.Sequence
	}
	return err
}

// Open returns a snapshot's bytes. The reader fails at its end unless the digest is right.
func (l *Listing) Open(ctx context.Context, s Snapshot) (io.Reader, error) {
	description, err := nextOn(ctx, l.stream, s.description(), 0)
	if err != nil {
		return nil, err
	}
	r := &snapshotReader{ctx: ctx, stream: l.stream, subject: s.chunks(), digest: sha256.New()}
	return r, json.Unmarshal(description.Data, &r.info)
}

// A snapshotReader fetches a snapshot's chunks as they are read, and counts them off in info.
type snapshotReader struct {
	ctx       context.Context // for io.Reader
	stream    jetstream.Stream
	subject   string
	info      jetstream.ObjectInfo
	digest    hash.Hash
	chunk     bytes.Reader
	lastChunk uint64 // its sequence
}

func (r *snapshotReader) Read(p []byte) (int, error) {
	for ; r.chunk.Len() == 0 && r.info.Chunks > 0; r.info.Chunks-- {
		message, err := nextOn(r.ctx, r.stream, r.subject, r.lastChunk)
		if err != nil {
			return 0, err
		}
		r.lastChunk = message.Sequence
		r.chunk.Reset(message.Data)
		r.digest.Write(message.Data)
	}
	if r.chunk.Len() == 0 && jetstream.GetObjectDigestValue(r.digest) != r.info.Digest {
		return 0, jetstream.ErrDigestMismatch
	}
	return r.chunk.Read(p)
}

// Prune deletes the snapshots that newer ones replace, and what dead reducers left half written.
func (l *Listing) Prune(ctx context.Context) error {
	for s := range l.all {
		order := s.compare(l.Newest[s.Partition])
		if order == 0 || order > 0 && !l.isAbandoned(ctx, s) {
			continue
		}
		for _, subject := range []string{s.description(), s.chunks()} {
			if err := l.streams.purge(ctx, snapshotStream, jetstream.WithPurgeSubject(subject)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Listing) isAbandoned(ctx context.Context, s Snapshot) bool {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	last, err := l.stream.GetLastMsgForSubject(ctx, s.chunks())
	if err != nil || l.listed.Sub(last.Time) < abandoned {
		return false
	}
	_, err = l.stream.GetLastMsgForSubject(ctx, s.description())
	return errors.Is(err, jetstream.ErrMsgNotFound)
}
