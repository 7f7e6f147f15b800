package web

import (
	"bytes"
	"context"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// eventInterval is the least time between two events.
	eventInterval = 100 * time.Millisecond
	// watchersAtOnce is how many get an event in the same millisecond.
	watchersAtOnce = 16
	// pollInterval is for the questions about no one job, which get no notice of a change.
	pollInterval = time.Second
	// keepAliveInterval is the longest that a stream says nothing, so that proxies keep it and a dead one is found.
	keepAliveInterval = 15 * time.Second
)

// An event is a round as it is sent.
type event struct {
	number uint64
	text   []byte
	// outdated is closed once the feed has a later event.
	outdated chan struct{}
}

func eventOf(r *round) *event {
	text := slices.Concat([]byte("data: "), r.body, []byte("\n"))
	if r.err != nil {
		text = slices.Concat([]byte("event: failure\ndata: "), errorDocument(r.err), []byte("\n"))
	}
	return &event{r.number, text, make(chan struct{})}
}

// A feed holds only the latest event of one question, so a slow watcher misses some and holds up no one.
type feed struct {
	latest   atomic.Pointer[event]
	watchers int
	stop     context.CancelFunc
}

// feeds has a feed for each question while it is watched.
type feeds struct {
	follow func(ctx context.Context, q *question, publish func(*event))

	mu   sync.Mutex
	byID map[string]*feed
}

// join adds a watcher to a question's feed. The watcher is to wait for turn after each event before it sends that.
// If a thousand sent it at the same moment, other requests would wait behind all their writes.
func (f *feeds) join(q *question) (joined *feed, turn time.Duration, leave func(), err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	one := f.byID[q.id]
	if one == nil {
		if len(f.byID) == mostWatched {
			return nil, 0, nil, tooMany("different watched questions", mostWatched)
		}
		ctx, stop := context.WithCancel(context.Background()) // the last to leave stops it
		one = &feed{stop: stop}
		f.byID[q.id] = one
		one.latest.Store(&event{outdated: make(chan struct{})})
		go f.follow(ctx, q, func(e *event) { close(one.latest.Swap(e).outdated) })
	}
	turn = time.Duration(one.watchers/watchersAtOnce) * time.Millisecond % eventInterval
	one.watchers++
	return one, turn, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if one.watchers--; one.watchers == 0 {
			one.stop()
			delete(f.byID, q.id)
		}
	}, nil
}

// follow publishes a question's answer whenever it may have changed, until ctx ends.
func (s *queries) follow(ctx context.Context, q *question, publish func(*event)) {
	refresh := func() error {
		start := time.Now()
		r, err := s.rounds.ask(ctx, q)
		if r != nil {
			publish(eventOf(r))
		}
		// A costly question leaves the reducers as much time as it takes.
		pause(ctx, max(eventInterval, min(time.Since(start), s.Timeout/2)))
		return err
	}
	// After a failure there may be no notice that it has passed.
	for ; ctx.Err() == nil; pause(ctx, pollInterval) {
		if q.Job == "" {
			_ = refresh()
		} else {
			_ = s.client.Watch(ctx, q.Request, refresh)
		}
	}
}

func pause(ctx context.Context, length time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(length):
	}
}

// watch sends an answer at once, and then each later one that differs.
func (s *queries) watch(ctx context.Context, w http.ResponseWriter, q *question) error {
	feed, turn, leave, err := s.feeds.join(q)
	if err != nil {
		return err
	}
	defer leave()
	first, err := s.rounds.ask(ctx, q)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	shown := eventOf(first)
	err = send(w, shown.text)
	for tick := time.Tick(keepAliveInterval); err == nil; {
		latest := feed.latest.Load()
		if latest.number > shown.number && !bytes.Equal(latest.text, shown.text) {
			shown, err = latest, send(w, latest.text)
			continue
		}
		select {
		case <-latest.outdated:
			time.Sleep(turn)
		case <-tick:
			err = send(w, []byte(":\n\n"))
		case <-ctx.Done():
			err = ctx.Err()
		}
	}
	return nil //nolint:nilerr // a stream ends when its client or the server does
}
