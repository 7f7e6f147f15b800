package web

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"tally/internal/query"
	"tally/internal/render"
)

// A dumpWriter streams rows to a client. Its time-out is for each piece, since the whole has no bound.
type dumpWriter struct {
	*render.Rows
	w        http.ResponseWriter
	timeout  time.Duration
	stalled  *time.Timer
	hasBegun bool
}

func (d *dumpWriter) Start(t *query.Totals) error {
	d.w.Header().Set(completeHeader, strconv.FormatBool(t.Complete))
	return d.Rows.Start(t)
}

func (d *dumpWriter) Write(piece []byte) (int, error) {
	d.stalled.Stop()
	defer d.stalled.Reset(d.timeout)
	d.hasBegun = true
	return len(piece), send(d.w, piece)
}

func (s *queries) dump(ctx context.Context, w http.ResponseWriter, q *question) error {
	if !s.dumps.TryAcquire(1) {
		return tooMany("dumps", mostDumps)
	}
	defer s.dumps.Release(1)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	d := &dumpWriter{w: w, timeout: s.Timeout, stalled: time.AfterFunc(s.Timeout, func() { cancel(context.DeadlineExceeded) })}
	defer d.stalled.Stop()
	d.Rows = render.NewRows(d, q.style)
	w.Header().Set("Content-Type", contentTypes[q.style.Format])
	_, err := s.client.Dump(ctx, q.Request, d)
	if err == nil {
		err = d.Close()
	}
	if err != nil && d.hasBegun {
		s.Log.Warn().Err(err).Str("job", q.Job).Msg("a dump broke off")
		panic(http.ErrAbortHandler) // a broken connection, so that a part cannot pass for the whole
	}
	return s.explain(ctx, err)
}
