package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync"
	"time"

	"tally/internal/budget"
	"tally/internal/ingest"
	"tally/internal/input/push"
	"tally/internal/job"
	"tally/internal/rank"
)

// diagnosisTime bounds a look at the pipeline's health.
const diagnosisTime = 2 * time.Second

// A refusal is an error that knows its status.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

func tooMany(what string, limit int) error {
	return refusal{http.StatusTooManyRequests, fmt.Sprintf("this server takes at most %d %s at once: try again in a moment", limit, what)}
}

var errStopping = refusal{http.StatusServiceUnavailable, "the server is stopping: try again in a moment"}

func statusOf(err error) int {
	var refused refusal
	switch {
	case errors.As(err, &refused):
		return refused.status
	case errors.Is(err, context.Canceled), errors.Is(err, os.ErrDeadlineExceeded): // the client has hung up, or stalled
		return http.StatusRequestTimeout
	case isUnknownJob(err):
		return http.StatusNotFound
	case errors.As(err, &job.Mistake{}), errors.Is(err, rank.ErrTooManyRows), errors.Is(err, budget.ErrExceeded):
		return http.StatusBadRequest
	case errors.Is(err, push.ErrTooLarge):
		return http.StatusRequestEntityTooLarge
	case errors.Is(err, ingest.ErrKeyReused):
		return http.StatusUnprocessableEntity
	case errors.Is(err, push.ErrBusy):
		return http.StatusTooManyRequests
	}
	return http.StatusInternalServerError
}

func isUnknownJob(err error) bool {
	var unknown *job.UnknownError
	return errors.As(err, &unknown)
}

// inAPIWords names parameters and paths where an error names flags and commands.
// Flags that define a job stay, since that is done on the command line.
var inAPIWords = sync.OnceValue(func() *strings.Replacer {
	words := []string{
		"`query dump`", "/v1/jobs/{job}/dump", "name at least one key", "name at least one key, as in ?key=KEY",
		"add --key or --format", "start `ingest serve` with --job, and --key or --format", "; --dry-run", "; `ingest --dry-run FILE`",
	}
	for _, e := range endpoints() {
		for _, name := range e.parameterNames() {
			if name != "key" && name != "n" { // which have no flags of those names
				words = append(words, "--"+name, name)
			}
		}
	}
	return strings.NewReplacer(words...)
})

// errorDocument returns an error as one line of JSON.
func errorDocument(err error) []byte {
	document, _ := json.Marshal(map[string]string{"error": inAPIWords().Replace(err.Error())}) // strings cannot fail
	return append(document, '\n')
}

func (s *service) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, event := statusOf(err), s.Log.Debug
	switch {
	case status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case status == http.StatusInternalServerError:
		event = s.Log.Error
	case r.Pattern == pushRoute: // a log shipper drops a refused body, and may tell no one
		event = s.Log.Warn
	}
	event().Int("status", status).Str("path", r.URL.Path).Msg(err.Error())
	reply(w, status, jsonType, errorDocument(err))
}

// explain turns a time-out into a refusal that says what is missing.
func (s *service) explain(ctx context.Context, err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), diagnosisTime)
	defer cancel()
	cause := "the pipeline is busy, so try again, or raise the server's --timeout"
	switch status, err := s.client.Status(ctx); {
	case err != nil:
		cause = "the broker cannot be reached"
	case len(status.MissingWorkers()) > 0:
		cause = strings.Join(status.MissingWorkers(), "; ")
	}
	return refusal{http.StatusServiceUnavailable, fmt.Sprintf("no answer within %s: %s", s.Timeout, cause)}
}
