package health

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"tally/internal/bus"
	"tally/internal/codec"
)

// probeTime bounds a look at the pipeline.
const probeTime = 3 * time.Second

// A Probe serves /healthz and /metrics for one process.
//
// Every probe fails when the broker does not answer, or lines wait with no worker to take them. An input
// that cannot be read fails only its own follower and observers, so that no supervisor restarts a sound worker for it.
type Probe struct {
	Bus *bus.Bus
	// Own is the inputs of this process, if it follows any.
	Own *Inputs
	// IsObserver makes the probe report on all workers, and not only on this process.
	IsObserver bool
}

// An observation is what a probe has seen.
type observation struct {
	queue, log bus.Backlog
	workers    []codec.Worker
	problems   []string
}

func (p Probe) look(ctx context.Context) (s observation) {
	ctx, cancel := context.WithTimeout(ctx, probeTime)
	defer cancel()
	if p.Own != nil {
		self := bus.NewWorker(bus.IngestRole)
		self.Following = p.Own.describe(math.MaxInt)
		s.workers = []codec.Worker{self}
	}
	var err error
	if s.queue, s.log, err = p.Bus.Backlogs(ctx); err == nil && p.IsObserver {
		var status *Status
		if status, err = checkWorkers(ctx, p.Bus); err == nil {
			return observation{status.Queue, status.Log, status.Workers, status.Problems()}
		}
	}
	s.problems = refusals(s.workers)
	switch {
	case err != nil:
		s.problems = append(s.problems, fmt.Sprint("the broker does not answer: ", err))
	case !p.Bus.IsCluster(): // the host has both workers
	case s.queue.Messages > 0 && !p.Bus.Workers.Has(ctx, bus.MapperRole):
		s.problems = append(s.problems, noMapper)
	case s.log.Messages > 0 && !p.Bus.Workers.Has(ctx, bus.ReducerRole):
		s.problems = append(s.problems, "records wait in the log and nothing takes them: start a `reducer`")
	}
	return s
}

// Register adds /healthz and /metrics.
func (p Probe) Register(mux *http.ServeMux) {
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, r *http.Request) {
		if problems := p.look(r.Context()).problems; len(problems) > 0 {
			http.Error(w, strings.Join(problems, "\n"), http.StatusServiceUnavailable)
			return
		}
		_, _ = w.Write([]byte("ok\n"))
	})
	mux.HandleFunc("GET /metrics", func(w http.ResponseWriter, r *http.Request) {
		all := prometheus.Gatherers{prometheus.DefaultGatherer, p.look(r.Context()).gauges()}
		promhttp.HandlerFor(all, promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
}

// gauges are made anew for each scrape, so that those of a follower or an input that has gone go too.
func (s observation) gauges() prometheus.Gatherer {
	registry := prometheus.NewRegistry()
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	gauge("tally_problems", "Reasons why /healthz fails.").WithLabelValues().Set(float64(len(s.problems)))
	if s.log.Size > 0 { // or else the broker did not answer
		backlog := gauge("tally_backlog_bytes", "Bytes in a stream: work is waiting for mappers, and log is not yet trimmed.", "stream")
		backlog.WithLabelValues("work").Set(float64(s.queue.Bytes))
		backlog.WithLabelValues("log").Set(float64(s.log.Bytes))
	}
	var (
		inputs   = gauge("tally_follower_inputs", "Inputs of a follower.", "host", "jobs")
		refusals = gauge("tally_follower_refused_inputs", "Inputs that a follower cannot read.", "host", "jobs")
		refused  = gauge("tally_source_refused", "1 while a follower cannot read an input.", "host", "jobs", "source")
		behind   = gauge("tally_source_behind_bytes", "Bytes of a followed file that are not counted yet.", "host", "jobs", "source")
		lastLine = gauge("tally_source_last_line_timestamp_seconds", "When the last counted line of an input came.", "host", "jobs", "source")
	)
	for _, w := range s.workers {
		if w.Following == nil {
			continue
		}
		host, jobs := label(w.Host), label(strings.Join(w.Following.Jobs, ","))
		inputs.WithLabelValues(host, jobs).Add(float64(w.Following.Count))
		refusals.WithLabelValues(host, jobs).Add(float64(w.Following.Refused))
		for _, in := range w.Following.Inputs {
			source := []string{host, jobs, label(in.Name)}
			refused.WithLabelValues(source...).Set(float64(min(len(in.Refusal), 1)))
			behind.WithLabelValues(source...).Set(float64(in.Behind))
			if in.LastLine != 0 {
				lastLine.WithLabelValues(source...).Set(float64(in.LastLine) / 1000)
			}
		}
	}
	return registry
}

// label makes a name fit to be a label's value, which must be UTF-8.
func label(name string) string { return strings.ToValidUTF8(name, "\uFFFD") }
