package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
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

// layout is what was fixed when the streams were made.
type layout struct {
	partitions int
	replicas   int
	logSize    int64
}

// streamConfig never discards: a full stream refuses, and the sender waits.
func (b *Bus) streamConfig(name string, size int64, replicas int, subjects ...string) jetstream.StreamConfig {
	config := jetstream.StreamConfig{Name: name, Subjects: subjects, MaxBytes: size, Discard: jetstream.DiscardNew, Replicas: replicas}
	if !b.IsCluster() {
		config.Storage = jetstream.MemoryStorage
	}
	return config
}

// ensure makes a stream if no one has, and lets it grow to a size that the user gave. It returns what the stream is.
func (b *Bus) ensure(ctx context.Context, config jetstream.StreamConfig, given int64) (_ jetstream.StreamConfig, err error) {
	var stream jetstream.Stream
	if b.IsCluster() {
		stream, err = b.js.Stream(ctx, config.Name)
	}
	if !b.IsCluster() || errors.Is(err, jetstream.ErrStreamNotFound) {
		config.MaxBytes = cmp.Or(given, config.MaxBytes)
		stream, err = b.js.CreateStream(ctx, config)
	}
	if err != nil {
		return config, err
	}
	if config = stream.CachedInfo().Config; 0 < config.MaxBytes && config.MaxBytes < given {
		config.MaxBytes = given
		_, err = b.js.UpdateStream(ctx, config)
	}
	return config, err
}

// makeStreams makes the streams that are missing, and takes on their layout.
func (b *Bus) makeStreams(ctx context.Context, partitions, replicas int) (err error) {
	b.layout, err = b.ensureStreams(ctx, layout{partitions, replicas, DefaultLogSize})
	return err
}

// ensureStreams may run in many processes at once. The log decides the layout, and a loser finds it on its next attempt.
func (b *Bus) ensureStreams(ctx context.Context, wanted layout) (found layout, err error) {
	config := b.streamConfig(logStream, wanted.logSize, wanted.replicas, commitSubject)
	for partition := range wanted.partitions { // no wildcard, so nothing is stored that no one reads
		config.Subjects = append(config.Subjects, partSubject(partition))
	}
	config.AllowAtomicPublish = true
	config.Metadata = map[string]string{idKey: ledger.NewID().String(), versionKey: strconv.Itoa(codec.Version), partitionsKey: strconv.Itoa(wanted.partitions)}
	if config, err = b.ensure(ctx, config, b.config.LogSize); err != nil {
		return found, err
	}
	if found, err = b.layoutOf(config); err != nil {
		return found, err
	}
	if version := strconv.Itoa(codec.Version); config.Metadata[versionKey] != version { // earlier releases then refuse the log
		config.Metadata[versionKey] = version
		if _, err = b.js.UpdateStream(ctx, config); err != nil {
			return found, err
		}
	}
	config = b.streamConfig(workStream, DefaultQueueSize, found.replicas, workSubject)
	config.Retention = jetstream.WorkQueuePolicy
	if _, err = b.ensure(ctx, config, b.config.QueueSize); err != nil || !b.IsCluster() {
		return found, err
	}
	config = b.streamConfig(snapshotStream, DefaultSnapshotSize, found.replicas, chunkSubject+">", descriptionSubject+">")
	config.AllowRollup, config.AllowDirect = true, true // as every object store has
	_, err = b.ensure(ctx, config, b.config.SnapshotSize)
	return found, err
}

func (b *Bus) layoutOf(log jetstream.StreamConfig) (layout, error) {
	partitions, _ := strconv.Atoi(log.Metadata[partitionsKey])
	switch version, _ := strconv.Atoi(log.Metadata[versionKey]); {
	case version > codec.Version:
		return layout{}, &codec.VersionError{What: "the stream " + logStream, Version: version}
	case partitions < 1 || partitions > MaxPartitions || log.MaxBytes <= 0:
		return layout{}, Final(fmt.Errorf("the stream %s is not Tally's: use another NATS account", logStream))
	case b.config.Partitions != 0 && b.config.Partitions != partitions:
		return layout{}, Final(fmt.Errorf("--partitions is %d, but this cluster was made with %d, which cannot change", b.config.Partitions, partitions))
	}
	return layout{partitions, log.Replicas, log.MaxBytes}, nil
}

// stream returns a stream and its present state. If NATS has lost it, it is made again for the next attempt.
func (b *Bus) stream(ctx context.Context, name string) (jetstream.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	stream, err := b.js.Stream(ctx, name)
	b.mend(ctx, err)
	return stream, err
}

// mend makes the streams again if an error says that one is gone, as on servers that were wiped.
func (b *Bus) mend(ctx context.Context, err error) {
	if !b.IsCluster() || !errors.Is(err, jetstream.ErrStreamNotFound) || !b.mending.TryLock() {
		return
	}
	defer b.mending.Unlock()
	if _, err := b.ensureStreams(ctx, b.layout); IsFinal(err) {
		b.fail(err)
	} else if err == nil {
		b.config.Log.Warn().Msg("NATS had lost Tally's streams, which are made again, empty")
	}
}

func (b *Bus) purge(ctx context.Context, name string, what jetstream.StreamPurgeOpt) error {
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	stream, err := b.stream(ctx, name)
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
func (b *Bus) backlog(ctx context.Context, name string) (Backlog, error) {
	stream, err := b.stream(ctx, name)
	if err != nil {
		return Backlog{}, err
	}
	info := stream.CachedInfo()
	if !hasLeader(info) {
		return Backlog{}, errors.New(name + " has no leader: most of its NATS servers must be up")
	}
	if name == logStream && info.Config.Metadata[partitionsKey] != strconv.Itoa(b.Partitions()) {
		b.fail(errors.New("the cluster was made again with other partitions: start this command again"))
		return Backlog{}, context.Cause(b.alive)
	}
	id, _ := strconv.ParseUint(info.Config.Metadata[idKey], 16, 64)
	state := info.State
	return Backlog{ledger.ID(id), state.FirstSeq, state.LastSeq, state.Msgs, int64(state.Bytes), info.Config.MaxBytes}, nil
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

// LogBacklog returns the state of the log.
func (b *Bus) LogBacklog(ctx context.Context) (log Backlog, err error) {
	err = b.Retry(ctx, "the NATS stream "+logStream, func(ctx context.Context) (err error) {
		log, err = b.backlog(ctx, logStream)
		return err
	})
	return log, err
}

// End returns the position after which nothing is committed yet.
func (l Backlog) End() codec.Position { return codec.Position{Stream: l.Stream, Sequence: l.Last} }

// LogEnd returns the position after which nothing is committed yet, without retrying.
func (b *Bus) LogEnd(ctx context.Context) (codec.Position, error) {
	log, err := b.backlog(ctx, logStream)
	return log.End(), err
}
