package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// leastPayload holds any question that ingest asks.
const leastPayload = 64 << 10

func (b *Bus) connectCluster(ctx context.Context) error {
	if err := b.dialExternal(); err != nil {
		return err
	}
	version := b.conn.ConnectedServerVersion()
	if err := checkServer(version, b.conn.MaxPayload()); err != nil {
		return err
	}
	go b.leaveCutOffServers()
	if err := b.prepareCluster(ctx); err != nil {
		return err
	}
	if b.layout.replicas > 1 && isBefore(version, 2, 12, 1) {
		return fmt.Errorf("the NATS server is version %s, whose replicated streams stall on atomic batches: upgrade to 2.12.1 or later", version)
	}
	return nil
}

// isBefore is false for a server whose connection was lost meanwhile, which has no version.
func isBefore(version string, least ...int) bool {
	numbers := make([]int, 3)
	_, err := fmt.Sscanf(version, "%d.%d.%d", &numbers[0], &numbers[1], &numbers[2])
	return err == nil && slices.Compare(numbers, least) < 0
}

func checkServer(version string, maxPayload int64) error {
	if isBefore(version, 2, 12) {
		return fmt.Errorf("the NATS server is version %s, and Tally needs 2.12 or later for atomic batches", version)
	}
	if maxPayload < leastPayload {
		return fmt.Errorf("the NATS server's max_payload is %d bytes, and Tally needs 64KB or more", maxPayload)
	}
	return nil
}

// Codes of the JetStream API, from the server's errors.json.
const (
	accountLimit        = 10002
	noSuitablePeers     = 10005
	tooManyConsumers    = 10026
	tooManyStreams      = 10027
	insufficientStorage = 10047
	subjectsOverlap     = 10065
	replicasNeedCluster = 10074
	storeFailed         = 10077
	noLimitsForReplicas = 10120
	streamTooLarge      = 10122
	batchTooLarge       = 10199
)

// codeOf returns the code of an error of the JetStream API, and 0 for any other.
func codeOf(err error) jetstream.ErrorCode {
	if api := (*jetstream.APIError)(nil); errors.As(err, &api) {
		return api.ErrorCode
	}
	return 0
}

// prepareCluster makes the streams with three replicas unless JetStream says that it cannot. The server
// that the client speaks to does not tell: a leaf node has a cluster's name, and may use another server's JetStream.
func (s *streams) prepareCluster(ctx context.Context) error {
	replicas, start := cmp.Or(s.config.Replicas, 3), time.Now()
	return s.request(ctx, "JetStream to be ready", func(ctx context.Context) error {
		err := s.makeStreamsWithinLimits(ctx, replicas)
		if lacksJetStream(err) {
			return Final(s.noJetStream())
		}
		mayHaveFewer := s.config.Replicas == 0 && replicas > 1
		switch code := codeOf(err); {
		case code == subjectsOverlap:
			return Final(fmt.Errorf("another stream takes Tally's subjects, so use another NATS account: %w", err))
		case code == tooManyStreams:
			return Final(fmt.Errorf("raise the account's max_streams, since Tally needs three: %w", err))
		case (code == replicasNeedCluster || code == noLimitsForReplicas) && mayHaveFewer:
			replicas = 1
			return err
		case code == noSuitablePeers && time.Since(start) < 8*time.Second: // servers that are starting cannot place a stream yet
			return err
		case code == noSuitablePeers && mayHaveFewer && len(s.conn.Servers()) < replicas:
			replicas = 1
			s.config.Log.Warn().Msg("the cluster has fewer than 3 servers, so streams have one replica")
			return err
		case code == noSuitablePeers && s.config.Replicas == 0 && strings.Contains(err.Error(), "offline"):
			return err
		case slices.Contains([]jetstream.ErrorCode{noSuitablePeers, replicasNeedCluster, noLimitsForReplicas, insufficientStorage, streamTooLarge, accountLimit}, code):
			return Final(fmt.Errorf("NATS cannot hold Tally's streams (see --replicas, --queue-size, --log-size and --snapshot-size): %w", err))
		}
		return err
	})
}

func lacksJetStream(err error) bool {
	return errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount)
}

func (c *connection) noJetStream() error {
	if c.config.Domain != "" {
		return fmt.Errorf("no JetStream answers in the domain %q: check --js-domain", c.config.Domain)
	}
	return errors.New("JetStream is not enabled on this NATS server or account: start it with `nats-server -js`, or name another server's with --js-domain")
}

// makeStreamsWithinLimits gives a new cluster no more partitions than the account has consumers for.
func (s *streams) makeStreamsWithinLimits(ctx context.Context, replicas int) error {
	if _, err := s.js.Stream(ctx, logStream); err == nil {
		return s.makeStreams(ctx, DefaultPartitions, replicas) // the log has the true layout
	}
	account, err := s.js.AccountInfo(ctx)
	if err != nil {
		return err
	}
	partitions := DefaultPartitions
	consumers := cmp.Or(account.Tiers[fmt.Sprint("R", replicas)].Limits.MaxConsumers, account.Limits.MaxConsumers)
	if consumers > 0 {
		partitions = min(partitions, max(consumers/2, 1)) // a partition has two while it changes hands
	}
	if 0 < consumers && consumers < s.config.Partitions {
		return tooFewConsumers(consumers, s.config.Partitions)
	}
	return s.makeStreams(ctx, cmp.Or(s.config.Partitions, partitions), replicas)
}

func tooFewConsumers(consumers, partitions int) error {
	return Final(fmt.Errorf("NATS allows %d consumers, and each of %d partitions needs one: raise max_consumers, or make a cluster with fewer --partitions", consumers, partitions))
}
