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

	logStream, commitSubject, partSubject = "TALLY_LOG", "tally.log.commit", "tally.log.part."

	snapshotBucket = "TALLY_SNAPSHOTS"

	// The log's metadata.
	idKey, versionKey, partitionsKey = "tally.id", "tally.version", "tally.partitions"

	// MaxPartitions keeps a commit, which has a message for each, within the 1,000 of an atomic batch.
	MaxPartitions = 256

	// ackWait is how long a chunk stays with a mapper that has gone silent.
	ackWait = 5 * time.Second
)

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

// ensure returns a stream, which it makes if no one has.
func (b *Bus) ensure(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	if b.IsCluster() {
		if stream, err := b.js.Stream(ctx, config.Name); !errors.Is(err, jetstream.ErrStreamNotFound) {
			return stream, err
		}
	}
	return b.js.CreateStream(ctx, config)
}

// makeStreams may run in many processes at once. The log decides the layout, and a loser finds it on its next attempt.
func (b *Bus) makeStreams(ctx context.Context, partitions, replicas int) error {
	config := b.streamConfig(logStream, cmp.Or(b.config.LogSize, DefaultLogSize), replicas, commitSubject, partSubject+"*")
	config.AllowAtomicPublish = true
	config.Metadata = map[string]string{idKey: ledger.NewID().String(), versionKey: strconv.Itoa(codec.Version), partitionsKey: strconv.Itoa(partitions)}
	log, err := b.ensure(ctx, config)
	if err != nil {
		return err
	}
	if err := b.readLayout(log.CachedInfo().Config); err != nil {
		return err
	}
	config = b.streamConfig(workStream, cmp.Or(b.config.QueueSize, DefaultQueueSize), b.layout.replicas, workSubject)
	config.Retention = jetstream.WorkQueuePolicy
	_, err = b.ensure(ctx, config)
	return err
}

func (b *Bus) readLayout(log jetstream.StreamConfig) error {
	if version, _ := strconv.Atoi(log.Metadata[versionKey]); version > codec.Version {
		return &codec.VersionError{What: "the stream " + logStream, Version: version}
	}
	partitions, _ := strconv.Atoi(log.Metadata[partitionsKey])
	if partitions < 1 || partitions > MaxPartitions {
		return Final(fmt.Errorf("the stream %s is not Tally's: use another NATS account", logStream))
	}
	if b.config.Partitions != 0 && b.config.Partitions != partitions {
		return Final(fmt.Errorf("--partitions is %d, but this cluster was made with %d, which cannot change", b.config.Partitions, partitions))
	}
	b.layout = layout{partitions, log.Replicas, log.MaxBytes}
	return nil
}

// Codes of the JetStream API, from the server's errors.json.
const (
	noSuitablePeers     = 10005
	insufficientStorage = 10047
	replicasNeedCluster = 10074
)

func (b *Bus) prepareCluster(ctx context.Context) error {
	var major, minor int
	if _, _ = fmt.Sscanf(b.conn.ConnectedServerVersion(), "%d.%d", &major, &minor); major < 2 || major == 2 && minor < 12 {
		return fmt.Errorf("the NATS server is version %s, and Tally needs 2.12 or later for atomic batches", b.conn.ConnectedServerVersion())
	}
	replicas, start := b.config.Replicas, time.Now()
	if replicas == 0 {
		if replicas = 1; b.conn.ConnectedClusterName() != "" {
			replicas = 3
		}
	}
	return b.request(ctx, "JetStream to be ready", func(ctx context.Context) error {
		if _, err := b.js.AccountInfo(ctx); errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
			return Final(errors.New("JetStream is not enabled on this NATS server or account: start it with `nats-server -js`"))
		}
		err := b.makeStreams(ctx, cmp.Or(b.config.Partitions, DefaultPartitions), replicas)
		if err == nil {
			err = b.makeSnapshotBucket(ctx)
		}
		var api *jetstream.APIError
		if !errors.As(err, &api) {
			return err
		}
		// Servers that are starting cannot place a stream yet, so that is believed only after a while.
		unplaced := api.ErrorCode == noSuitablePeers && time.Since(start) > 8*time.Second
		if unplaced && b.config.Replicas == 0 && replicas > 1 && len(b.conn.Servers()) < replicas {
			replicas = 1
			b.config.Log.Warn().Msg("the cluster has fewer than 3 servers, so streams have one replica")
		} else if unplaced || api.ErrorCode == replicasNeedCluster || api.ErrorCode == insufficientStorage {
			return Final(fmt.Errorf("NATS cannot hold Tally's streams (see --replicas, --queue-size, --log-size and --snapshot-size): %w", err))
		}
		return err
	})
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
	ctx, cancel := context.WithTimeout(ctx, attemptTime)
	defer cancel()
	stream, err := b.js.Stream(ctx, name)
	if err != nil {
		return Backlog{}, err
	}
	info := stream.CachedInfo()
	if info.Config.Replicas > 1 && (info.Cluster == nil || info.Cluster.Leader == "") {
		return Backlog{}, errors.New(name + " has no leader")
	}
	id, _ := strconv.ParseUint(info.Config.Metadata[idKey], 16, 64)
	state := info.State
	return Backlog{ledger.ID(id), state.FirstSeq, state.LastSeq, state.Msgs, int64(state.Bytes), info.Config.MaxBytes}, nil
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
