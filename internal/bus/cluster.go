package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// leastPayload holds any question that ingest asks.
const leastPayload = 64 << 10

func (b *Bus) connectCluster(ctx context.Context) error {
	c := b.config
	options := []nats.Option{nats.ReconnectWait(250 * time.Millisecond)}
	if c.Creds != "" {
		options = append(options, nats.UserCredentials(c.Creds))
	}
	if c.TLSCA != "" {
		options = append(options, nats.RootCAs(c.TLSCA))
	}
	if (c.TLSCert == "") != (c.TLSKey == "") {
		return errors.New("--tlscert and --tlskey go together")
	} else if c.TLSCert != "" {
		options = append(options, nats.ClientCert(c.TLSCert, c.TLSKey))
	}
	servers, err := withoutSecrets(c.URL)
	if err != nil {
		return err
	}
	if err := b.dial(c.URL, options...); err != nil {
		return fmt.Errorf("cannot connect to NATS at %s: %w%s", servers, textOf(err), remedy(err))
	}
	if err := checkServer(b.conn.ConnectedServerVersion(), b.conn.MaxPayload()); err != nil {
		return err
	}
	return b.prepareCluster(ctx)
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

// checkServer passes a server whose connection was lost meanwhile, which has no version.
func checkServer(version string, maxPayload int64) error {
	var major, minor int
	if _, _ = fmt.Sscanf(version, "%d.%d", &major, &minor); version != "" && (major < 2 || major == 2 && minor < 12) {
		return fmt.Errorf("the NATS server is version %s, and Tally needs 2.12 or later for atomic batches", version)
	}
	if maxPayload < leastPayload {
		return fmt.Errorf("the NATS server's max_payload is %d bytes, and Tally needs 64KB or more", maxPayload)
	}
	return nil
}

// Codes of the JetStream API, from the server's errors.json.
const (
	noSuitablePeers     = 10005
	insufficientStorage = 10047
	subjectsOverlap     = 10065
	replicasNeedCluster = 10074
	accountLimit        = 10002
)

func (b *Bus) prepareCluster(ctx context.Context) error {
	replicas, start := b.config.Replicas, time.Now()
	if replicas == 0 {
		if replicas = 1; b.conn.ConnectedClusterName() != "" {
			replicas = 3
		}
	}
	return b.request(ctx, "JetStream to be ready", func(ctx context.Context) error {
		err := b.makeStreams(ctx, cmp.Or(b.config.Partitions, DefaultPartitions), replicas)
		if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
			return Final(errors.New("JetStream is not enabled on this NATS server or account: start it with `nats-server -js`"))
		}
		var api *jetstream.APIError
		if !errors.As(err, &api) {
			return err
		}
		switch api.ErrorCode {
		case subjectsOverlap:
			return Final(fmt.Errorf("another stream takes Tally's subjects, so use another NATS account: %w", err))
		case noSuitablePeers:
			if time.Since(start) < 8*time.Second { // servers that are starting cannot place a stream yet
				return err
			}
			if b.config.Replicas == 0 && replicas > 1 && len(b.conn.Servers()) < replicas {
				replicas = 1
				b.config.Log.Warn().Msg("the cluster has fewer than 3 servers, so streams have one replica")
				return err
			}
			if b.config.Replicas == 0 && strings.Contains(api.Description, "offline") {
				return err
			}
			fallthrough
		case replicasNeedCluster, insufficientStorage, accountLimit:
			return Final(fmt.Errorf("NATS cannot hold Tally's streams (see --replicas, --queue-size, --log-size and --snapshot-size): %w", err))
		}
		return err
	})
}
