package bus

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strconv"
	"time"

	"github.com/nats-io/nats.go"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// Frames is the answer to a read.
type Frames struct {
	replies *replyReader
	reader  *bufio.Reader
}

// A replyReader reads the bytes of a reducer's replies.
type replyReader struct {
	ctx          context.Context // for io.Reader
	subscription *nats.Subscription
	request      []byte
	from         ledger.ID
	unread       []byte
	ended        bool
}

// Ask sends a read to a partition, once. The caller closes the result.
func (r *Reads) Ask(ctx context.Context, partition int, read *codec.Read) (*Frames, error) {
	subscription, err := r.conn.SubscribeSync(r.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	replies := &replyReader{ctx: ctx, subscription: subscription, request: codec.Encode(read)}
	frames := &Frames{replies, bufio.NewReaderSize(replies, 16)}
	if err := r.conn.PublishRequest(readSubject+strconv.Itoa(partition), subscription.Subject, replies.requestFrom(0)); err != nil {
		frames.Close()
		return nil, err
	}
	return frames, nil
}

func (r *replyReader) requestFrom(offset int) []byte {
	rest := r.request[min(max(offset, 0), len(r.request)):]
	return rest[:min(len(rest), readPiece)]
}

// Next returns the next frame in new memory, or io.EOF after the last.
func (f *Frames) Next() ([]byte, error) { return codec.ReadFrame(f.reader) }

func (r *replyReader) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if r.ended {
			return 0, io.EOF
		}
		if err := r.receive(); err != nil {
			return 0, err
		}
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

var refusal = []byte("no")

func (r *replyReader) receive() error {
	ctx, cancel := context.WithTimeout(r.ctx, attemptTime)
	defer cancel()
	message, err := r.subscription.NextMsgWithContext(ctx)
	if errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded) {
		return errors.New("no reducer answers")
	} else if err != nil {
		return err
	}
	var reply codec.Reply
	if err := codec.Decode(message.Data, &reply); err != nil || reply.State == codec.ReplyWorking {
		return err
	}
	if reply.State == codec.ReplyRest {
		return message.Respond(r.requestFrom(reply.Offset))
	}
	if r.from != 0 && reply.From != r.from {
		_ = message.Respond(refusal) // if it waits for one
		return nil
	}
	r.from = reply.From
	r.unread = reply.Data
	r.ended = reply.State == codec.ReplyLast
	switch reply.State {
	case codec.ReplyMore:
		return message.Respond(nil)
	case codec.ReplyLast:
		return nil
	case codec.ReplyFailed:
		return Final(reply.Code.Err(string(reply.Data)))
	}
	return errors.New(string(reply.Data))
}

// Close lets go of the answer, and tells a reducer that is waiting to send more.
func (f *Frames) Close() {
	subscription := f.replies.subscription
	for pending, _, _ := subscription.Pending(); pending > 0; pending-- {
		if message, err := subscription.NextMsg(time.Millisecond); err == nil {
			_ = message.Respond(refusal)
		}
	}
	_ = subscription.Unsubscribe()
}
