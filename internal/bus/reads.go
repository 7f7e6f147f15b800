package bus

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"tally/internal/codec"
	"tally/internal/ledger"
)

// A read is answered by a stream of frames. They travel in messages that fit the server's limit, and the
// asker acknowledges each before the next is sent. A read that is too long for one message is sent in
// pieces, which the reducer asks for. While a partition changes hands both holders answer, and the asker
// keeps to whichever answers first.
const (
	readSubject = "tally.read."

	lifeSignInterval = attemptTime / 3
	slowestAsker     = time.Minute         // after which a dump is dropped, to be resumed
	readPiece        = leastPayload - 2048 // the bytes of a read in one message
	mostReads        = 256                 // at once, for each partition
)

// Reads carries questions to the reducers, and their answers back.
type Reads struct{ *connection }

// A ReadHandler answers a read by sending frames. An error that is not Final makes the asker try again.
type ReadHandler func(ctx context.Context, read *codec.Read, send func(frame []byte) error) error

// Serve answers a partition's reads until stop is called, which waits for those under way.
func (r *Reads) Serve(ctx context.Context, partition int, handle ReadHandler) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	id, slots := ledger.NewID(), make(chan struct{}, mostReads)
	subscription, err := r.conn.Subscribe(readSubject+strconv.Itoa(partition), func(request *nats.Msg) {
		select {
		case slots <- struct{}{}:
			go func() {
				defer func() { <-slots }()
				(&replier{connection: r.connection, id: id, inbox: request.Reply}).answer(ctx, request.Data, handle)
			}()
		case <-ctx.Done():
		}
	})
	return sync.OnceFunc(func() {
		_ = subscription.Unsubscribe() // fails only if it is gone already
		cancel()
		for range mostReads {
			slots <- struct{}{}
		}
	}), err
}

type replier struct {
	*connection
	id     ledger.ID
	inbox  string
	unsent []byte
}

func (r *replier) encode(reply codec.Reply) []byte {
	reply.From = r.id
	return codec.Append(make([]byte, 0, len(reply.Data)+64), &reply)
}

// send needs no check: an asker that hears nothing asks again.
func (r *replier) send(reply codec.Reply) {
	_ = r.conn.Publish(r.inbox, r.encode(reply))
}

func (r *replier) Write(data []byte) (int, error) {
	r.unsent = append(r.unsent, data...)
	return len(data), nil
}

func (r *replier) answer(ctx context.Context, request []byte, handle ReadHandler) {
	ctx, done := r.inSession(ctx)
	defer done()
	go func() {
		for tick := time.Tick(lifeSignInterval); ; {
			select {
			case <-tick:
				if r.isAskerGone(ctx) {
					done()
				}
			case <-ctx.Done():
				return
			}
		}
	}()
	read, err := r.receive(ctx, request)
	if err == nil {
		err = handle(ctx, read, func(frame []byte) error {
			_ = codec.WriteFrame(r, frame)
			return r.sendFull(ctx)
		})
	}
	switch {
	case err == nil:
		r.send(codec.Reply{State: codec.ReplyLast, Data: r.unsent})
	case IsFinal(err) && ctx.Err() == nil:
		r.send(codec.Reply{State: codec.ReplyFailed, Code: codec.CodeOf(err), Data: []byte(err.Error())})
	default:
		r.send(codec.Reply{State: codec.ReplyAgain, Data: []byte(err.Error())})
	}
}

// isAskerGone tells the asker that the read is still being worked on.
// If no one listens any more the broker says so, and the scan can end.
func (r *replier) isAskerGone(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, lifeSignInterval/2)
	defer cancel()
	_, err := r.conn.RequestWithContext(ctx, r.inbox, r.encode(codec.Reply{State: codec.ReplyWorking}))
	return errors.Is(err, nats.ErrNoResponders)
}

// receive returns the read that starts with a message.
func (r *replier) receive(ctx context.Context, request []byte) (*codec.Read, error) {
	for last := len(request); last == readPiece; {
		ctx, cancel := context.WithTimeout(ctx, attemptTime)
		rest, err := r.conn.RequestWithContext(ctx, r.inbox, r.encode(codec.Reply{State: codec.ReplyRest, Offset: len(request)}))
		cancel()
		if err != nil {
			return nil, ErrAskerGone
		}
		request = append(request, rest.Data...)
		last = len(rest.Data)
	}
	read := &codec.Read{}
	return read, Final(codec.Decode(request, read))
}

// ErrAskerGone is a reply that no one takes.
var ErrAskerGone = errors.New("the asker stopped reading")

func (r *replier) sendFull(ctx context.Context) error {
	size, rest := min(r.maxData(), 256<<10), r.unsent
	for ; len(rest) > size; rest = rest[size:] {
		ctx, cancel := context.WithTimeout(ctx, slowestAsker)
		taken, err := r.conn.RequestWithContext(ctx, r.inbox, r.encode(codec.Reply{State: codec.ReplyMore, Data: rest[:size]}))
		cancel()
		if err != nil || len(taken.Data) > 0 {
			return ErrAskerGone
		}
	}
	if len(rest) < len(r.unsent) {
		r.unsent = append(r.unsent[:0], rest...)
	}
	return nil
}
