package web

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"tally/internal/bus"
	"tally/internal/health"
	"tally/internal/ingest"
	"tally/internal/input/push"
	"tally/internal/job"
	"tally/internal/query"
	"tally/internal/render"
)

const pushRoute = "POST /v1/jobs/{job}/lines"

type pushes struct {
	*service
	pusher *push.Pusher
	inputs health.Inputs
}

// ServePushes defines the jobs of options, and counts pushed lines until ctx ends.
func (s *Server) ServePushes(ctx context.Context, b *bus.Bus, options ingest.Options) error {
	pusher, err := push.NewPusher(ctx, b, options)
	if err != nil {
		return err
	}
	pusher.Patience = s.config.Timeout
	// Counting outlasts ctx, so that the pushes under way get their receipts.
	counting, stop := b.Bind(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	running.Go(func() { pusher.Run(counting) })
	defer running.Wait()
	defer stop()
	handler := newPushes(s.config, query.New(b), pusher)
	leave, err := handler.inputs.Attend(b, nil)
	if err != nil {
		return err
	}
	defer leave()
	return s.serve(ctx, "pushes", handler)
}

func newPushes(config Config, client *query.Client, pusher *push.Pusher) *pushes {
	s := &pushes{service: newService(config, client), pusher: pusher}
	probe := client.Probe()
	probe.Own = &s.inputs
	probe.Register(s.mux)
	s.route(pushRoute, s.push)
	return s
}

func (s *pushes) push(w http.ResponseWriter, r *http.Request) error {
	if err := checkPush(r); err != nil {
		return err
	}
	sent := push.Push{Job: r.PathValue("job"), Key: idempotencyKey(r), Body: r.Body, Size: r.ContentLength}
	receipt, err := s.pusher.Push(r.Context(), sent)
	switch {
	// A client that is still sending would see a broken connection, and not when to try again.
	case errors.Is(err, push.ErrBusy) && r.Header.Get("Expect") == "":
		_, _ = io.CopyN(io.Discard, r.Body, push.MaxBody)
	case errors.Is(err, context.DeadlineExceeded):
		err = fmt.Errorf("%w. The lines may yet be counted: a retry with the same Idempotency-Key is safe", s.explain(r.Context(), err))
	}
	if err != nil {
		return err
	}
	s.inputs.Note("pushes to "+sent.Job, health.Input{LastLine: time.Now()})
	var body bytes.Buffer
	if err := render.PushReceipt(&body, sent.Job, receipt); err != nil {
		return err
	}
	reply(w, http.StatusOK, jsonType, body.Bytes())
	return nil
}

// idempotencyKey returns the header's key, which may be bare or, as the IETF's draft has it, a quoted string.
func idempotencyKey(r *http.Request) string {
	key := r.Header.Get("Idempotency-Key")
	if len(key) < 2 || key[0] != '"' || key[len(key)-1] != '"' {
		return key
	}
	return strings.NewReplacer(`\"`, `"`, `\\`, `\`).Replace(key[1 : len(key)-1])
}

// checkPush refuses what would be counted as something that its sender did not mean.
func checkPush(r *http.Request) error {
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); {
	// Compression is known by the body's first bytes, as a file's is.
	case !slices.Contains([]string{"", "identity", "gzip", "x-gzip", "zstd"}, encoding):
		return refusal{http.StatusUnsupportedMediaType, fmt.Sprintf("Content-Encoding %q cannot be read: send gzip, zstd or plain text", encoding)}
	case strings.HasPrefix(r.Header.Get("Content-Type"), "multipart/"):
		return refusal{http.StatusUnsupportedMediaType, "the body is a form: send the lines themselves, as `curl --data-binary @FILE` does"}
	case r.URL.RawQuery != "":
		return job.Mistakef("a push takes no parameters: the flags of `ingest serve` say how lines are read")
	}
	return nil
}
