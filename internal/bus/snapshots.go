package bus

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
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
	info := jetstream.ObjectInfo{ObjectMeta: jetstream.ObjectMeta{Name: snapshot.name()}, Bucket: snapshotBucket, NUID: snapshot.name()}
	var lastChunk uint64
	publish := func(subject string, data []byte) error {
		ctx, cancel := context.WithTimeout(ctx, attemptTime)
		defer cancel()
		// The expectation stops a writer whose chunks were pruned while it was paused.
		ack, err := s.js.Publish(ctx, subject, data, jetstream.WithExpectLastSequenceForSubject(lastChunk, snapshot.chunks()))
		if err == nil {
			lastChunk = ack.Sequence
		}
		return err
	}
	digest, chunk := sha256.New(), []byte(nil)
	send := func() error {
		info.Chunks++
		info.Size += uint64(len(chunk))
		defer func() { chunk = chunk[:0] }()
		return publish(snapshot.chunks(), chunk)
	}
	err := write(io.MultiWriter(digest, writerFunc(func(p []byte) (int, error) {
		for rest := p; len(rest) > 0; {
			if len(chunk) >= s.maxData() {
				if err := send(); err != nil {
					return 0, err
				}
			}
			n := min(len(rest), s.maxData()-len(chunk))
			chunk, rest = append(chunk, rest[:n]...), rest[n:]
		}
		return len(p), nil
	})))
	if err == nil {
		err = send()
	}
	if err != nil {
		_ = s.purge(context.WithoutCancel(ctx), snapshotStream, jetstream.WithPurgeSubject(snapshot.chunks())) // or else Prune does
		return err
	}
	info.Digest = jetstream.GetObjectDigestValue(digest)
	description, err := json.Marshal(info)
	if err != nil {
		return err
	}
	return publish(snapshot.description(), description) // it may be stored though this fails, so the chunks stay
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// Open returns a snapshot's bytes. The reader fails at its end unless the digest is right.
func (l *Listing) Open(ctx context.Context, s Snapshot) (io.Reader, error) {
	description, err := nextOn(ctx, l.stream, s.description(), 0)
	if err != nil {
		return nil, err
	}
	var info jetstream.ObjectInfo
	if err := json.Unmarshal(description.Data, &info); err != nil {
		return nil, err
	}
	digest, chunk, last := sha256.New(), bytes.NewReader(nil), uint64(0)
	return readerFunc(func(p []byte) (int, error) {
		for ; chunk.Len() == 0 && info.Chunks > 0; info.Chunks-- {
			message, err := nextOn(ctx, l.stream, s.chunks(), last)
			if err != nil {
				return 0, err
			}
			last = message.Sequence
			chunk.Reset(message.Data)
			digest.Write(message.Data)
		}
		if chunk.Len() == 0 && jetstream.GetObjectDigestValue(digest) != info.Digest {
			return 0, jetstream.ErrDigestMismatch
		}
		return chunk.Read(p)
	}), nil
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
