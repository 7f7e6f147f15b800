package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"tally/internal/codec"
	"tally/internal/ledger"
)

const (
	workStream, workSubject, workConsumer = "TALLY_WORK", "tally.work", "mappers"

	logStream, logSubjects, commitSubject = "TALLY_LOG", "tally.log.>", "tally.log.commit"

	// The log's metadata.
	idKey, versionKey, partitionsKey = "tally.id", "tally.version", "tally.partitions"

	// MaxPartitions keeps a commit, which has a message for each, within the 1,000 of an atomic batch.
	MaxPartitions = 256

	// ackWait is how long a chunk stays with a mapper that has gone silent.
	ackWait = 5 * time.Second
)

func partSubject(partition int) string { return "tally.log.part." + strconv.Itoa(partition) }

// The defaults of Config.
const (
	DefaultPartitions   = 16
	DefaultQueueSize    = 256 << 20
	DefaultLogSize      = 256 << 20
	DefaultSnapshotSize = 4 << 30
)

// streams makes Tally's streams, and makes them again if NATS loses them.
type streams struct {
	*connection
	layout layout

	remaking, clearing sync.Mutex // held by remakeIfLost, and by makeRoom
}

// layout is what was fixed when the streams were made.
type layout struct {
	partitions int
	replicas   int
	logSize    int64
}

// streamConfig never discards: a full stream refuses, and the sender waits.
func (s *streams) streamConfig(name string, size int64, replicas int, subjects ...string) jetstream.StreamConfig {
	config := jetstream.StreamConfig{Name: name, Subjects: subjects, MaxBytes: size, Discard: jetstream.DiscardNew, Replicas: replicas}
	if !s.config.IsCluster() {
		config.Storage = jetstream.MemoryStorage
	}
	return config
}

// ensure makes a stream if no one has, and lets it grow to a size that the user gave. It returns what the stream is.
func (s *streams) ensure(ctx context.Context, config jetstream.StreamConfig, given int64) (_ jetstream.StreamConfig, err error) {
	var stream jetstream.Stream
	if s.config.IsCluster() {
		stream, err = s.js.Stream(ctx, config.Name)
	}
	if !s.config.IsCluster() || errors.Is(err, jetstream.ErrStreamNotFound) {
		config.MaxBytes = cmp.Or(given, config.MaxBytes)
		stream, err = s.js.CreateStream(ctx, config)
	}
	if err != nil {
		return config, err
	}
	config = stream.CachedInfo().Config
	if 0 < config.MaxBytes && config.MaxBytes < given {
		config.MaxBytes = given
		_, err = s.js.UpdateStream(ctx, config)
	}
	return config, err
}

// makeStreams makes the streams that are missing, and takes on their layout.
func (s *streams) makeStreams(ctx context.Context, partitions, replicas int) (err error) {
	s.layout, err = s.ensureStreams(ctx, layout{partitions, replicas, DefaultLogSize})
	return err
}

// ensureStreams may run in many processes at once. The log decides the layout, and a loser finds it on its next attempt.
func (s *streams) ensureStreams(ctx context.Context, wanted layout) (found layout, err error) {
	config := s.streamConfig(logStream, wanted.logSize, wanted.replicas, commitSubject)
	for partition := range wanted.partitions { // no wildcard, so nothing is stored that no one reads
		config.Subjects = append(config.Subjects, partSubject(partition))
	}
	config.AllowAtomicPublish = true
	config.Metadata = map[string]string{idKey: ledger.NewID().String(), versionKey: strconv.Itoa(codec.Version), partitionsKey: strconv.Itoa(wanted.partitions)}
	if config, err = s.ensure(ctx, config, s.config.LogSize); err != nil {
		return found, err
	}
	if found, err = s.layoutOf(config); err != nil {
		return found, err
	}
	if version := strconv.Itoa(codec.Version); config.Metadata[versionKey] != version { // earlier releases then refuse the log
		config.Metadata[versionKey] = version
		if _, err = s.js.UpdateStream(ctx, config); err != nil {
			return found, err
		}
	}
	config = s.streamConfig(workStream, DefaultQueueSize, found.replicas, workSubject)
	config.Retention = jetstream.WorkQueuePolicy
	if _, err = s.ensure(ctx, config, s.config.QueueSize); err != nil || !s.config.IsCluster() {
		return found, err
	}
	config = s.streamConfig(snapshotStream, DefaultSnapshotSize, found.replicas, chunkSubject+">", descriptionSubject+">")
	config.AllowRollup, config.AllowDirect = true, true // as every object store has
	_, err = s.ensure(ctx, config, s.config.SnapshotSize)
	return found, err
}

func (s *streams) layoutOf(log jetstream.StreamConfig) (layout, error) {
	partitions, _ := strconv.Atoi(log.Metadata[partitionsKey])
	switch version, _ := strconv.Atoi(log.Metadata[versionKey]); {
	case version > codec.Version:
		return layout{}, &codec.VersionError{What: "the stream " + logStream, Version: version}
	case partitions < 1 || partitions > MaxPartitions || log.MaxBytes <= 0:
		return layout{}, Final(fmt.Errorf("the stream %s is not Tally's: use another NATS account", logStream))
	case s.config.Partitions != 0 && s.config.Partitions != partitions:
		return layout{}, Final(fmt.Errorf("--partitions is %d, but this cluster was made with %d, which cannot change", s.config.Partitions, partitions))
	}
	return layout{partitions, log.Replicas, log.MaxBytes}, nil
}

// stream returns a stream and its present state. If NATS has lost it, it is made again for the next attempt.
func (s *streams) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	stream, err := s.js.Stream(ctx, name)
	s.remakeIfLost(ctx, err)
	return stream, err
}

// remakeIfLost makes the streams again if an error says that one is gone, as on servers that were wiped.
func (s *streams) remakeIfLost(ctx context.Context, err error) {
	if !s.config.IsCluster() || !errors.Is(err, jetstream.ErrStreamNotFound) || !s.remaking.TryLock() {
		return
	}
	defer s.remaking.Unlock()
	if _, err := s.ensureStreams(ctx, s.layout); IsFinal(err) {
		s.fail(err)
	} else if err == nil {
		s.config.Log.Warn().Msg("NATS had lost Tally's streams, which are made again, empty")
	}
}

func (s *streams) purge(ctx context.Context, name string, what jetstream.StreamPurgeOpt) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	stream, err := s.stream(ctx, name)
	if err != nil {
		return err
	}
	return stream.Purge(ctx, what)
}

// nextOn returns a stream's first message on a subject after a sequence.
func nextOn(ctx context.Context, stream jetstream.Stream, subject string, after uint64) (*jetstream.RawStreamMsg, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	return stream.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(subject))
}

// A Backlog is what a stream holds.
type Backlog struct {
	Stream      ledger.ID
	First, Last uint64
	Messages    uint64
	Bytes, Size int64
}

// backlog asks the stream's leader, so that nothing it has acknowledged is missing.
func (s *streams) backlog(ctx context.Context, name string) (Backlog, error) {
	stream, err := s.stream(ctx, name)
	if err != nil {
		return Backlog{}, err
	}
	info := stream.CachedInfo()
	if !hasLeader(info) {
		return Backlog{}, errors.New(name + " has no leader: most of its NATS servers must be up")
	}
	if name == logStream && info.Config.Metadata[partitionsKey] != strconv.Itoa(s.layout.partitions) {
		s.fail(errors.New("the cluster was made again with other partitions: start this command again"))
		return Backlog{}, context.Cause(s.alive)
	}
	id, _ := strconv.ParseUint(info.Config.Metadata[idKey], 16, 64)
	state := info.State
	return Backlog{ledger.ID(id), state.FirstSeq, state.LastSeq, state.Msgs, int64(state.Bytes), info.Config.MaxBytes}, nil
}

// awaitBacklog is backlog with retries.
func (s *streams) awaitBacklog(ctx context.Context, name string) (found Backlog, err error) {
	err = s.retry(ctx, "the NATS stream "+name, func(ctx context.Context) (err error) {
		found, err = s.backlog(ctx, name)
		return err
	})
	return found, err
}

func hasLeader(info *jetstream.StreamInfo) bool {
	return info.Config.Replicas == 1 || info.Cluster != nil && info.Cluster.Leader != ""
}

// Backlogs returns the state of the work queue and of the log, without retrying.
func (b *Bus) Backlogs(ctx context.Context) (work, log Backlog, err error) {
	if work, err = b.backlog(ctx, workStream); err == nil {
		log, err = b.backlog(ctx, logStream)
	}
	return work, log, err
}

// End returns the position after which nothing is committed yet.
func (b Backlog) End() codec.Position { return codec.Position{Stream: b.Stream, Sequence: b.Last} }
