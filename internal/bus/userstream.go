package bus

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/rs/zerolog"
)

// A StreamAddress names the messages of a user's own stream whose subjects match a filter, or all if Subject is empty.
type StreamAddress struct {
	Server        Config
	Name, Subject string
	// IsApart says that the server was named on its own, and not as the one that has the totals.
	IsApart bool
}

// PublicURLs returns the server's URLs without any password or token, or "" unless it is apart.
func (a StreamAddress) PublicURLs() string {
	if !a.IsApart {
		return ""
	}
	urls := strings.Split(a.Server.URL, ",")
	for i, address := range urls {
		if end := strings.LastIndexByte(address, '@'); end >= 0 {
			scheme, _, hasScheme := strings.Cut(address[:end], "://")
			urls[i] = address[end+1:]
			if hasScheme {
				urls[i] = scheme + "://" + urls[i]
			}
		}
	}
	return strings.Join(urls, ",")
}

// Check refuses a name or a filter that NATS would.
func (a StreamAddress) Check() error {
	tokens := strings.Split(a.Subject, ".")
	switch {
	case strings.ContainsAny(a.Name, ".*>/\\ \t\r\n"):
		return fmt.Errorf("--stream %q is not the name of a stream: subjects go in --subject", a.Name)
	case slices.Contains([]string{workStream, logStream, snapshotStream}, a.Name):
		return fmt.Errorf("--stream %s is Tally's own", a.Name)
	case a.Subject != "" && (strings.ContainsAny(a.Subject, " \t\r\n") || slices.Contains(tokens, "") || slices.Contains(tokens[:len(tokens)-1], ">")):
		return fmt.Errorf("--subject %q is not a filter such as orders.eu, orders.*.paid or orders.>", a.Subject)
	}
	return nil
}

// SubjectsOverlap reports whether some subject matches both of two filters. The empty one matches all.
func SubjectsOverlap(a, b string) bool {
	if a == "" || b == "" {
		return true
	}
	these, those := strings.Split(a, "."), strings.Split(b, ".")
	for i := range min(len(these), len(those)) {
		switch this, that := these[i], those[i]; {
		case this == ">" || that == ">":
			return true
		case this != that && this != "*" && that != "*":
			return false
		}
	}
	return len(these) == len(those)
}

// A UserStream is a stream that Tally reads and never changes. It has a connection of its own, which makes none of Tally's streams.
type UserStream struct {
	StreamAddress
	*connection
}

// DialStream connects to the server of a stream. Calls wait for it as long as patience, or for ever if that is zero.
func DialStream(address StreamAddress, patience time.Duration, log zerolog.Logger) (*UserStream, error) {
	config := address.Server
	config.Patience = patience
	config.Log = log
	c := newConnection(config)
	err := c.dialExternal(nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
		if errors.Is(err, nats.ErrPermissionViolation) {
			c.fail(fmt.Errorf("the NATS user needs STREAM.INFO, STREAM.MSG.GET and CONSUMER.> of the stream under $JS.API, and _INBOX.>: %w", err))
		}
	}))
	if err != nil {
		c.close()
		return nil, err
	}
	return &UserStream{address, c}, nil
}

// Close disconnects.
func (u *UserStream) Close() { u.close() }

// ErrNoStream says that the server has no stream of the name.
var ErrNoStream = errors.New("NATS has no such stream")

// A StreamState is how a stream stands. Times are in Unix nanoseconds.
type StreamState struct {
	Created int64
	// Trimmed is the sequence up to which it has no messages any more, and Last the latest that it has given out.
	Trimmed, Last int64
	// Oldest is the time of its first message, or 0 if it has none.
	Oldest int64
}

func stateOf(info *jetstream.StreamInfo) StreamState {
	state := StreamState{Created: info.Created.UnixNano(), Trimmed: max(int64(info.State.FirstSeq)-1, 0), Last: int64(info.State.LastSeq)}
	if info.State.Msgs > 0 {
		state.Oldest = info.State.FirstTime.UnixNano()
	}
	return state
}

// State waits until the stream answers. It refuses one that cannot be read without harm, or that the filter cannot match.
func (u *UserStream) State(ctx context.Context) (state StreamState, err error) {
	err = u.request(ctx, "stream "+u.Name, func(ctx context.Context) error {
		stream, err := u.js.Stream(ctx, u.Name)
		switch {
		case errors.Is(err, jetstream.ErrStreamNotFound):
			return Final(ErrNoStream)
		case lacksJetStream(err) && u.conn.Stats().Reconnects == 0: // a server that restarts lacks it for a moment
			return Final(u.noJetStream())
		case err != nil:
			return err
		case !hasLeader(stream.CachedInfo()):
			return errors.New("it has no leader")
		}
		state = stateOf(stream.CachedInfo())
		return u.checkConfig(ctx, stream.CachedInfo().Config)
	})
	return state, err
}

func (u *UserStream) checkConfig(ctx context.Context, config jetstream.StreamConfig) error {
	if config.Retention != jetstream.LimitsPolicy {
		return Final(fmt.Errorf("it has %s retention, under which reading a message can delete it: read a stream with limits retention, such as one that this one republishes to",
			strings.ToLower(config.Retention.String())))
	}
	hasOtherSubjects := config.Mirror != nil || len(config.Sources) > 0 || config.SubjectTransform != nil
	if hasOtherSubjects || u.Subject == "" || slices.ContainsFunc(config.Subjects, func(s string) bool { return SubjectsOverlap(s, u.Subject) }) {
		return nil
	}
	if first, err := u.next(ctx, 0); err != nil || first.Sequence > 0 { // it may have had other subjects
		return err
	}
	return Final(fmt.Errorf("--subject matches none of its subjects, which are %s", strings.Join(config.Subjects, ", ")))
}

// TimeAt returns when the message of a sequence was stored, or 0 if there is none that matches the filter.
func (u *UserStream) TimeAt(ctx context.Context, sequence int64) (unixNano int64, err error) {
	err = u.request(ctx, "stream "+u.Name, func(ctx context.Context) error {
		found, err := u.next(ctx, sequence-1)
		if err == nil && found.Sequence == sequence {
			unixNano = found.Time.UnixNano()
		}
		return err
	})
	return unixNano, err
}

type storedMessage struct {
	Sequence int64     `json:"seq"`
	Time     time.Time `json:"time"`
}

// next returns the first message after a sequence that matches the filter, or the zero one.
// It asks the leader itself: the library would ask any replica, and one that lags has too few.
func (u *UserStream) next(ctx context.Context, after int64) (storedMessage, error) {
	prefix := jetstream.DefaultAPIPrefix
	if options := u.js.Options(); options.Domain != "" {
		prefix = "$JS." + options.Domain + ".API."
	} else if options.APIPrefix != "" {
		prefix = strings.TrimSuffix(options.APIPrefix, ".") + "."
	}
	request, _ := json.Marshal(struct { // plain data
		Sequence int64  `json:"seq"`
		Subject  string `json:"next_by_subj"`
	}{after + 1, cmp.Or(u.Subject, ">")})
	reply, err := u.conn.RequestWithContext(ctx, prefix+"STREAM.MSG.GET."+u.Name, request)
	if err != nil {
		return storedMessage{}, err
	}
	var answer struct {
		Error   *jetstream.APIError `json:"error"`
		Message storedMessage       `json:"message"`
	}
	err = json.Unmarshal(reply.Data, &answer)
	if answer.Error != nil && answer.Error.ErrorCode != jetstream.JSErrCodeMessageNotFound {
		err = answer.Error
	}
	return answer.Message, err
}
