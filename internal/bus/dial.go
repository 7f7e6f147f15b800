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
		return fmt.Errorf("cannot connect to NATS at %s: %w%s", servers, withoutCause(err), remedy(err))
	}
	return c.useJetStream(c.config.Domain, "")
}

func (c *connection) dialContext(options []nats.Option) error {
	conn, settings, err := natscontext.Connect(c.config.Context, options...)
	if malformed := (*url.Error)(nil); errors.As(err, &malformed) { // it quotes the password
		err = errors.New("its url is not a list of URLs")
	}
	if err != nil {
		return fmt.Errorf("cannot connect to NATS by --context %s: %w%s", c.config.Context, withoutCause(err), remedy(err))
	}
	c.conn = conn
	return c.useJetStream(cmp.Or(c.config.Domain, settings.JSDomain), settings.JSAPIPrefix)
}

func (c *connection) useJetStream(domain, prefix string) (err error) {
	c.config.Domain = domain
	switch {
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
		address = strings.TrimSpace(address)
		if !strings.Contains(address, "://") {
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
