package web

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"

	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ledger"
	"tally/internal/query"
	"tally/internal/testbed"
)

func TestRequestsShareTheNextRoundAndNeverARunningOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		finish := make(chan struct{})
		r := &rounds{next: map[string]*round{}, compute: func(*question) ([]byte, bool, error) { <-finish; return nil, true, nil }}
		join := func(id string) *round {
			joined, err := r.join(&question{id: id})
			testbed.Check(t, err)
			synctest.Wait()
			return joined
		}
		first, second, third := join("top"), join("top"), join("top")
		if first == second || second != third {
			t.Errorf("three requests joined the rounds %p, %p and %p", first, second, third)
		}
		for i := 1; i < mostQuestions; i++ {
			join(fmt.Sprint(i))
		}
		if _, err := r.join(&question{id: "one too many"}); err == nil || statusOf(err) != http.StatusTooManyRequests {
			t.Errorf("a question past the limit got %v", err)
		}
		close(finish)
		synctest.Wait()
		if r.begun.Load() != mostQuestions+1 || second.number <= first.number || len(r.next) > 0 {
			t.Errorf("%d rounds were computed, and %d questions are left", r.begun.Load(), len(r.next))
		}
	})
}

func TestWatchFollowsAJobFromBeforeItsStartToItsEnd(t *testing.T) {
	t.Parallel()
	s := newSite(t, testConfig())
	top, jobs := s.watch("/v1/jobs/wordcount/top?watch"), s.watch("/v1/jobs/wordcount?watch")
	top.await(`"rows":[]`)
	jobs.await(`"stored":false`)
	all := s.watch("/v1/jobs?watch")
	s.push("wordcount", "a b a").expect(http.StatusOK)
	top.await(`"rows":[{"key":["a"],"count":2},{"key":["b"],"count":1}]`)
	jobs.await(`"stored":true`)
	all.await(`"counted":1`)

	s.push("wordcount", "b b").expect(http.StatusOK)
	if late, want := s.watch("/v1/jobs/wordcount/top?watch").next(), "data: "+s.get("/v1/jobs/wordcount/top").body; late != want {
		t.Errorf("a new watcher starts with %s, not with %s", late, want)
	}

	one := s.watch("/v1/jobs/wordcount/get?key=a&watch")
	read := codec.Read{Kind: codec.ReadJobs, Job: "wordcount"}
	stored, err := gather.Job(t.Context(), s.bus, read)
	testbed.Check(t, err)
	_, err = gather.Commit(t.Context(), s.bus, &codec.Commit{Drop: []ledger.ID{stored.Jobs[0].ID}}, read)
	testbed.Check(t, err)
	top.await(`"rows":[]`)
	one.await("event: failure")
	one.await("has counted nothing")
	s.push("wordcount", "a a a a a").expect(http.StatusOK)
	one.await(`"count":5`)
}

// A stuckClient takes no event until it is let go.
type stuckClient struct {
	*httptest.ResponseRecorder
	stuck func()
	letGo <-chan struct{}
}

func (c stuckClient) Write([]byte) (int, error) {
	c.stuck()
	<-c.letGo
	return 0, context.Canceled
}

// inspectable serves a site's queries anew, from a handler that the test can look into.
func inspectable(s *site) *queries {
	handler := newQueries(s.t.Context(), testConfig(), query.New(s.bus))
	server := httptest.NewServer(handler)
	s.t.Cleanup(server.Close)
	s.queries = server.URL
	return handler
}

func TestWatchersShareAFeedAndAStuckOneHoldsUpNoOne(t *testing.T) {
	const path, watchers = "/v1/jobs/wordcount/top?watch", 50
	s := newSite(t, testConfig())
	handler, stuck, letGo := inspectable(s), make(chan struct{}), make(chan struct{})
	go handler.ServeHTTP(stuckClient{httptest.NewRecorder(), sync.OnceFunc(func() { close(stuck) }), letGo}, httptest.NewRequest(http.MethodGet, s.queries+path, nil))
	<-stuck
	var streams []stream
	for range watchers {
		streams = append(streams, s.watch(path))
	}
	feeds := func() int {
		handler.feeds.mu.Lock()
		defer handler.feeds.mu.Unlock()
		return len(handler.feeds.byID)
	}
	before := handler.rounds.begun.Load()
	for count := 1; count <= 3; count++ {
		s.push("wordcount", "a").expect(http.StatusOK)
		for _, one := range streams {
			one.await(fmt.Sprintf(`"count":%d`, count))
		}
	}
	if rounds := handler.rounds.begun.Load() - before; feeds() != 1 || rounds >= watchers {
		t.Errorf("%d watchers have %d feeds, and three changes took %d computations", watchers, feeds(), rounds)
	}
	close(letGo)
	for _, one := range streams {
		testbed.Check(t, one.Close())
	}
	testbed.WaitFor(t, "the feed to end with its last watcher", func() bool { return feeds() == 0 })
}

func TestWatchersAndDumpsHaveLimits(t *testing.T) {
	s := newSite(t, testConfig())
	s.push("wordcount", "a").expect(http.StatusOK)
	handler := inspectable(s)
	for n := range mostWatched {
		s.watch(fmt.Sprint("/v1/jobs/wordcount/top?watch&n=", n+1))
	}
	refusals := []response{s.get("/v1/jobs/wordcount/top?watch&asc")}
	testbed.Check(t, handler.watchers.Acquire(t.Context(), mostWatchers-mostWatched))
	testbed.Check(t, handler.dumps.Acquire(t.Context(), mostDumps))
	refusals = append(refusals, s.get("/v1/jobs/wordcount/top?watch&n=1"), s.get("/v1/jobs/wordcount/dump"))
	for i, what := range []string{"256 different watched questions", "4096 watchers", "16 dumps"} {
		if refusals[i].expect(http.StatusTooManyRequests, what).header.Get("Retry-After") == "" {
			t.Errorf("the refusal after %s has no Retry-After", what)
		}
	}
	s.get("/v1/jobs/wordcount/top").expect(http.StatusOK)
}
