package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"

	"tally/internal/codec"
)

// attemptTime is how long one request may take before it is tried again.
const attemptTime = 3 * time.Second

// A finalError is one that trying again cannot cure.
type finalError struct{ error }

func (e finalError) Unwrap() error { return e.error }

// Final marks an error as one that Retry returns at once.
func Final(err error) error {
	if err == nil {
		return nil
	}
	return finalError{err}
}

// errBusy says that the pipeline is at work, and has no room or no answer yet. That wait does not count against Config.Patience.
var errBusy = errors.New("busy")

// Progress marks the error of an attempt that got somewhere, so that Config.Patience counts from the start again.
func Progress(err error) error { return fmt.Errorf("%w: %w", errBusy, err) }

// IsFinal reports whether trying again cannot cure an error.
func IsFinal(err error) bool {
	var final finalError
	var version *codec.VersionError
	return errors.As(err, &final) || errors.As(err, &version) || errors.Is(err, nats.ErrMaxPayload)
}

// isFull reports whether a stream refused a message for want of room. The code is a generic one.
func isFull(err error) bool {
	return codeOf(err) == storeFailed && strings.Contains(err.Error(), "maximum")
}

func (c *connection) retry(ctx context.Context, what string, attempt func(context.Context) error) error {
	start := time.Now()
	for failing, pause := start, time.Duration(0); ; pause = min(pause+pause/2+250*time.Microsecond, 100*time.Millisecond) {
		session, done := c.inSession(ctx)
		err := attempt(session)
		done()
		switch {
		case err == nil:
			return nil
		case c.ended(ctx) != nil:
			return c.ended(ctx)
		case IsFinal(err):
			return err
		case errors.Is(err, errBusy) || isFull(err):
			failing = time.Now()
			pause = min(pause, time.Since(start)/4)
		case c.config.Patience > 0 && c.awakeSince(failing) > c.config.Patience:
			return c.gaveUp(what, err)
		}
		if time.Since(start) > 3*time.Second {
			c.logWaiting(ctx, what, err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// awakeSince returns the time since a moment, or since the process was last continued if that is later.
func (c *connection) awakeSince(moment time.Time) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return min(time.Since(moment), time.Since(c.resumed))
}

// ended returns why the bus, or else a call on it, has ended, or nil.
func (c *connection) ended(ctx context.Context) error {
	return cmp.Or(context.Cause(c.alive), context.Cause(ctx))
}

// request retries a call that the broker answers at once.
func (c *connection) request(ctx context.Context, what string, call func(context.Context) error) error {
	return c.retry(ctx, what, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, attemptTime)
		defer cancel()
		return call(ctx)
	})
}

func (c *connection) gaveUp(what string, err error) error {
	switch {
	case c.conn.IsConnected():
	case c.dialer != nil:
		return c.dialer.lock.Unanswered()
	default:
		what = "the connection to NATS to come back"
	}
	return fmt.Errorf("gave up waiting for %s after %s: %w", what, c.config.Patience, withoutCause(err))
}

// What a sender waits for when a stream is full. If no such worker is running, logWaiting says that instead.
const (
	waitingForMapper = "the mappers to work off the queue"
	waitingForLog    = "the reducers to make room in the log"
)

// logWaiting tells the user why nothing happens, now and then.
func (c *connection) logWaiting(ctx context.Context, what string, err error) {
	isBusy := errors.Is(err, errBusy) || isFull(err)
	if isBusy && !c.config.IsCluster() || !c.isNoticeDue() { // an embedded host's workers are there, and at work
		return
	}
	notice := c.config.Log.Warn()
	switch isStream := what == waitingForMapper || what == waitingForLog; {
	case !c.conn.IsConnected():
		what = "the broker to come back"
	case !isBusy:
		notice = notice.Err(err)
		if isStream {
			what = "NATS"
		}
	case what == waitingForMapper && !c.hasWorker(ctx, MapperRole):
		what = "a mapper to take work from the queue: start `mapper`, or give ingest --map local"
	case isStream && !c.hasWorker(ctx, ReducerRole):
		what = "a reducer to make room in the log: start `reducer`"
	}
	notice.Msg("waiting for " + what)
}

func (c *connection) isNoticeDue() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	isDue := time.Since(c.lastNotice) > 15*time.Second
	if isDue {
		c.lastNotice = time.Now()
	}
	return isDue
}
