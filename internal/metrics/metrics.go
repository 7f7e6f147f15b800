// Package metrics is what a process tells Prometheus.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// The metrics. Mappers count what they see, so a chunk that is delivered twice counts twice here.
var (
	ReadBytes   = counter("tally_read_bytes_total", "Bytes of input that ingest has sent on.")
	MappedBytes = counter("tally_mapped_bytes_total", "Bytes of input that mappers have combined.")
	Commits     = counter("tally_applied_commits_total", "Commits that reducers have applied, once for each partition.")
	Records     = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "tally_mapped_records_total", Help: "Records that mappers have read, by outcome: counted, skipped or rejected.",
	}, []string{"outcome"})
	Dropped = promauto.NewCounterVec(prometheus.CounterOpts{
		Name: "tally_dropped_messages_total", Help: "Messages that could not be used, by stream: work or log.",
	}, []string{"stream"})
	Snapshots     = counter("tally_snapshots_total", "Snapshots of a partition that this reducer has stored.")
	Restores      = counter("tally_restores_total", "Partitions that this reducer has restored from a snapshot.")
	CommitSeconds = promauto.NewHistogram(prometheus.HistogramOpts{
		Name: "tally_commit_seconds", Help: "Time to get a commit into the log.", Buckets: prometheus.ExponentialBuckets(0.0005, 4, 8),
	})
	Partitions = promauto.NewGauge(prometheus.GaugeOpts{Name: "tally_partitions", Help: "Partitions for which this process answers."})
)

func counter(name, help string) prometheus.Counter {
	return promauto.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
}
