package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/natscontext"
)

// leastPayload holds any question that ingest asks.
const leastPayload = 64 << 10

// dialExternal connects to the NATS of the configuration, with some more options.
func (c *connection) dialExternal(more ...nats.Option) error {
	options := slices.Concat(c.options(), more, []nats.Option{nats.ReconnectWait(250 * time.Millisecond)})
	if c.config.Creds != "" {
		options = append(options, nats.UserCredentials(c.config.Creds))
	}
	if c.config.TLSCA != "" {
		options = append(options, nats.RootCAs(c.config.TLSCA))
	}
	if (c.config.TLSCert == "") != (c.config.TLSKey == "") {
		return errors.New("--tlscert and --tlskey go together")
	} else if c.config.TLSCert != "" {
		options = append(options, nats.ClientCert(c.config.TLSCert, c.config.TLSKey))
	}
	if c.config.Context != "" {
		return c.dialContext(options)
	}
	return c.dialURL(options)
}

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

func (c *connection) dialURL(options []nats.Option) error {
	servers, err := withoutSecrets(c.config.URL)
	if err != nil {
		return err
	}
	for range 3 { // a busy server may miss the two seconds that an attempt has
		if c.conn, err = nats.Connect(c.config.URL, options...); !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	if err != nil {
		return fmt.Errorf("cannot connect to NATS at %s: %w%s", servers, textOf(err), remedy(err))
	}
	return c.useJetStream(c.config.Domain, "")
}

func (c *connection) dialContext(options []nats.Option) error {
	conn, settings, err := natscontext.Connect(c.config.Context, options...)
	if malformed := (*url.Error)(nil); errors.As(err, &malformed) { // it quotes the password
		err = errors.New("its url is not a list of URLs")
	}
	if err != nil {
		return fmt.Errorf("cannot connect to NATS by --context %s: %w%s", c.config.Context, textOf(err), remedy(err))
	}
	c.conn = conn
	return c.useJetStream(cmp.Or(c.config.Domain, settings.JSDomain), settings.JSAPIPrefix)
}

func (c *connection) useJetStream(domain, prefix string) (err error) {
	switch c.config.Domain = domain; {
	case domain != "":
		c.js, err = jetstream.NewWithDomain(c.conn, domain)
	case prefix != "":
		c.js, err = jetstream.NewWithAPIPrefix(c.conn, prefix)
	default:
		c.js, err = jetstream.New(c.conn)
	}
	return err
}

// leaveCutOffServers moves the connection on whenever its server has not reached the log's leader for a while.
// A server that is cut off from the others keeps its clients, and they would wait while the rest of the cluster works.
func (c *connection) leaveCutOffServers() {
	const interval, tooLong = time.Second, 5 * time.Second
	for reached := time.Now(); ; {
		select {
		case <-c.alive.Done():
			return
		case <-time.After(interval):
		}
		if len(c.conn.Servers()) == 1 || !c.conn.IsConnected() || c.reachesLeader() {
			reached = time.Now()
		} else if c.awakeSince(reached) > tooLong {
			c.config.Log.Debug().Str("server", c.conn.ConnectedAddr()).Msg("trying another server")
			_ = c.conn.ForceReconnect() // it fails only once the connection is closed
			reached = time.Now()
		}
	}
}

func (c *connection) reachesLeader() bool {
	ctx, cancel := context.WithTimeout(c.alive, attemptTime)
	defer cancel()
	stream, err := c.js.Stream(ctx, logStream)
	if err != nil {
		return errors.Is(err, jetstream.ErrStreamNotFound)
	}
	return hasLeader(stream.CachedInfo())
}

// withoutSecrets returns the hosts of a list of URLs. It also keeps a URL
// that cannot be parsed from reaching code that would quote it.
func withoutSecrets(urls string) (string, error) {
	var hosts []string
	addresses := strings.Split(urls, ",")
	for i, address := range addresses {
		if address = strings.TrimSpace(address); !strings.Contains(address, "://") {
			address = "nats://" + address
		}
		parsed, err := url.Parse(address)
		// An @ after the host, or only in a later URL, is the rest of a password that was cut short.
		if err != nil || strings.Contains(parsed.Path+parsed.RawQuery+parsed.Fragment, "@") ||
			parsed.User == nil && strings.Contains(strings.Join(addresses[i:], ""), "@") {
			return "", errors.New("--nats is not a list of URLs such as nats://user:password@host:4222 (percent-encode signs in a password)")
		}
		hosts = append(hosts, parsed.Host)
	}
	return strings.Join(hosts, ", "), nil
}

// remedy goes by the text, which is all that a server's refusal has.
func remedy(err error) string {
	switch text := strings.ToLower(err.Error()); {
	case strings.Contains(text, "authorization"):
		return " (check the user and password in --nats, or --creds)"
	case strings.Contains(text, "tls") || strings.Contains(text, "x509"):
		return " (check --tlsca, --tlscert and --tlskey)"
	case errors.Is(err, nats.ErrNoServers):
		return " (is it running?)"
	}
	return ""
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
