package render

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/health"
)

type statusDocument struct {
	Cluster    bool             `json:"cluster"`
	Healthy    bool             `json:"healthy"`
	Problems   []string         `json:"problems"`
	Workers    []workerEntry    `json:"workers"`
	Followers  []followerEntry  `json:"followers"`
	Ended      []endedEntry     `json:"ended_followers"`
	Partitions []partitionEntry `json:"partitions"`
	Queue      backlogEntry     `json:"queue"`
	Log        backlogEntry     `json:"log"`
}

type workerEntry struct {
	Role       string   `json:"role"`
	Host       string   `json:"host"`
	PID        int      `json:"pid"`
	Partitions []int    `json:"partitions"`
	Jobs       []string `json:"jobs"`
}

type followerEntry struct {
	Host    string          `json:"host"`
	PID     int             `json:"pid"`
	Jobs    []string        `json:"jobs"`
	Inputs  int             `json:"inputs"`
	Refused int             `json:"refused"`
	Behind  int64           `json:"behind"`
	Sources []followedEntry `json:"sources"`
}

type endedEntry struct {
	Host string `json:"host"`
	PID  int    `json:"pid"`
	Job  string `json:"job"`
}

type followedEntry struct {
	Name     string     `json:"name"`
	LastLine *time.Time `json:"last_line"`
	Behind   int64      `json:"behind"`
	Refused  string     `json:"refused,omitempty"`
	Waits    string     `json:"waits,omitempty"`
}

type partitionEntry struct {
	Partition int    `json:"partition"`
	Reducer   string `json:"reducer,omitempty"`
	Behind    uint64 `json:"behind"`
}

type backlogEntry struct {
	Messages uint64 `json:"messages"`
	Bytes    int64  `json:"bytes"`
	Limit    int64  `json:"limit"`
}

// Status writes the workers, the followers' inputs, the partitions and the backlog.
func Status(w io.Writer, s Style, status *health.Status) error {
	g := newGrid("what", "where", "state")
	document := statusDocument{Cluster: status.IsCluster, Problems: append([]string{}, status.Problems()...), Workers: []workerEntry{}, Followers: []followerEntry{}}
	document.Healthy = len(document.Problems) == 0
	for _, worker := range status.Workers {
		entry := workerEntry{worker.Role, worker.Host, worker.PID, []int{}, append([]string{}, worker.Jobs...)}
		for _, held := range worker.Partitions {
			entry.Partitions = append(entry.Partitions, held.Partition)
		}
		document.Workers = append(document.Workers, entry)
		g.add(worker.Role, placeOf(&worker), stateOfWorker(&worker))
		if f := worker.Following; f != nil {
			follower := followerEntry{worker.Host, worker.PID, append([]string{}, f.Jobs...), f.Count, f.Refused, f.Behind, []followedEntry{}}
			for _, in := range f.Inputs {
				follower.Sources = append(follower.Sources, followedEntry{escapeInvalid(in.Name), lastLineOf(in), in.Behind, escapeInvalid(in.Refusal), escapeInvalid(in.Waits)})
				g.add("source", in.Name, stateOfInput(in))
			}
			if unlisted := f.Count - len(f.Inputs); unlisted > 0 {
				g.add("source", "", Count(unlisted, "more input"))
			}
			document.Followers = append(document.Followers, follower)
		}
	}
	document.Ended = []endedEntry{}
	for _, job := range status.Unfollowed {
		document.Ended = append(document.Ended, endedEntry{job.Follower.Host, job.Follower.PID, job.Name})
		g.add(bus.IngestRole, placeOf(&codec.Worker{Host: job.Follower.Host, PID: job.Follower.PID}), "ENDED: nothing follows into "+job.Name+" now")
	}
	for i, p := range status.Partitions {
		entry, state := partitionEntry{Partition: i, Behind: p.Behind}, "MISSING"
		if p.Reducer != nil {
			entry.Reducer, state = placeOf(p.Reducer), Count(int64(p.Behind), "message")+" behind"
		}
		document.Partitions = append(document.Partitions, entry)
		g.add("partition "+number(i), entry.Reducer, state)
	}
	addBacklog := func(name string, b bus.Backlog) backlogEntry {
		g.add(name, "broker", fmt.Sprintf("%s, %s of %s", Count(int64(b.Messages), "message"), humanize.IBytes(uint64(b.Bytes)), humanize.IBytes(uint64(b.Size))))
		return backlogEntry{b.Messages, b.Bytes, b.Size}
	}
	document.Queue = addBacklog("queue", status.Queue)
	document.Log = addBacklog("log", status.Log)
	return write(w, s, g, document)
}

func placeOf(w *codec.Worker) string { return w.Host + ":" + strconv.Itoa(w.PID) }

func stateOfWorker(w *codec.Worker) string {
	switch {
	case len(w.Partitions) > 0:
		return "answers for " + Count(len(w.Partitions), "partition")
	case len(w.Jobs) > 0:
		return "replaying into " + strings.Join(w.Jobs, ", ")
	case w.Following == nil:
		return "running"
	case len(w.Following.Jobs) == 0:
		return "taking pushes"
	}
	return "following " + Count(w.Following.Count, "input") + " into " + strings.Join(w.Following.Jobs, ", ")
}

func lastLineOf(in codec.Followed) *time.Time {
	if in.LastLine == 0 {
		return nil
	}
	return new(time.UnixMilli(in.LastLine).UTC())
}

func stateOfInput(in codec.Followed) string {
	if in.Refusal != "" {
		return "REFUSED: " + in.Refusal
	}
	if in.Waits != "" {
		return "waiting: " + in.Waits
	}
	state := "no line yet"
	if last := lastLineOf(in); last != nil {
		state = "last line " + humanize.Time(*last)
	}
	if in.Behind > 0 {
		state += ", " + humanize.IBytes(uint64(in.Behind)) + " behind"
	}
	return state
}
