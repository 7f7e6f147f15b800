// Package gather reads from the partitions. A read first learns where the log
// ends, and a partition answers only once it is there and durable, so an answer
// holds everything committed before it was asked for, whoever gives it.
package gather

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/job"
)

// A Reply is one partition's answer, and the frames that follow it.
type Reply struct {
	codec.Answer
	Frames *bus.Frames
}

// Ask reads from one partition, once. The caller closes the frames.
func Ask(ctx context.Context, b *bus.Bus, partition int, read *codec.Read) (*Reply, error) {
	frames, err := b.Reads.Ask(ctx, partition, read)
	if err != nil {
		return nil, err
	}
	reply := &Reply{Frames: frames}
	frame, err := frames.Next()
	if err == nil {
		err = codec.Decode(frame, &reply.Answer)
	}
	if err != nil {
		frames.Close()
		return nil, err
	}
	return reply, nil
}

// Ledger reads from one partition, which is enough for what the ledger knows.
// If the first does not answer, any other will do.
func Ledger(ctx context.Context, b *bus.Bus, read codec.Read) (answer *codec.Answer, err error) {
	asked := 1
	err = b.Retry(ctx, waitingForReducer, func(ctx context.Context) error {
		replies, err := askFirst(ctx, b, asked, &read)
		defer closeAll(replies)
		asked = b.Partitions()
		if len(replies) == 0 {
			return err
		}
		answer = &replies[0].Answer
		return nil
	})
	return answer, err
}

// All reads from every partition. If one is missing, there is no answer.
func All(ctx context.Context, b *bus.Bus, read codec.Read) (all []*codec.Answer, err error) {
	err = Stream(ctx, b, &read, func(replies []*Reply) error {
		for _, reply := range replies {
			all = append(all, &reply.Answer)
		}
		return nil
	})
	return all, err
}

// Stream passes every partition's reply to use. If use fails and its error is
// not final, the read is made again. Use may change it first, so as to go on from where it broke off.
func Stream(ctx context.Context, b *bus.Bus, read *codec.Read, use func([]*Reply) error) error {
	return b.Retry(ctx, waitingForReducer, func(ctx context.Context) error {
		replies, err := askFirst(ctx, b, b.Partitions(), read)
		defer closeAll(replies)
		if err != nil {
			return err
		}
		if err := agree(replies); err != nil {
			return err
		}
		return use(replies)
	})
}

const waitingForReducer = "a reducer to answer (is `reducer` running?)"

// askFirst reads from the first few partitions at the log's present end. It
// returns the replies that came, in order, and an error that names the others.
func askFirst(ctx context.Context, b *bus.Bus, partitions int, read *codec.Read) (_ []*Reply, err error) {
	if read.At, err = b.Log.End(ctx); err != nil {
		return nil, fmt.Errorf("NATS does not say where the log ends: %w", err)
	}
	replies, failures := make([]*Reply, partitions), make([]error, partitions)
	var asking sync.WaitGroup
	for i := 1; i < partitions; i++ {
		asking.Go(func() { replies[i], failures[i] = Ask(ctx, b, i, read) })
	}
	replies[0], failures[0] = Ask(ctx, b, 0, read)
	asking.Wait()
	return slices.DeleteFunc(replies, func(reply *Reply) bool { return reply == nil }), missing(failures)
}

func closeAll(replies []*Reply) {
	for _, reply := range replies {
		reply.Frames.Close()
	}
}

func missing(failures []error) error {
	var numbers []int
	var cause error
	for i, err := range failures {
		if bus.IsFinal(err) {
			return err
		} else if err != nil {
			numbers, cause = append(numbers, i), err
		}
	}
	if cause == nil {
		return nil
	}
	return fmt.Errorf("partitions %v are missing: %w", numbers, cause)
}

// agree checks that the replies can be put together. Partitions may be some
// commits apart, but not on either side of a source's coming or going.
func agree(replies []*Reply) error {
	first := replies[0]
	for i, reply := range replies {
		if reply.At == first.At && reply.Chain != first.Chain {
			return bus.Final(fmt.Errorf("partitions 0 and %d have read different logs: NATS lost acknowledged writes (it needs sync_interval: always), so restore a backup", i))
		}
		if !slices.EqualFunc(reply.Jobs, first.Jobs, func(a, b codec.Status) bool { return a.Job == b.Job }) {
			return errors.New("the job keeps changing")
		}
	}
	return nil
}

// Commit makes a commit, and returns what a read finds once it has been applied.
func Commit(ctx context.Context, b *bus.Bus, commit *codec.Commit, read codec.Read, parts ...codec.Part) (*codec.Answer, error) {
	for {
		log, err := b.Log.Backlog(ctx)
		if err == nil {
			err = b.Log.Commit(ctx, commit, parts)
		}
		if err != nil {
			return nil, err
		}
		// An embedded log dies with its host, and may take the commit along.
		if answer, err := Ledger(ctx, b, read); err != nil || answer.At.Stream == log.Stream {
			return answer, err
		}
	}
}

// Unknown returns the error for a job that is not stored, which lists those that are.
func Unknown(ctx context.Context, b *bus.Bus, name string) error {
	answer, err := Ledger(ctx, b, codec.Read{Kind: codec.ReadJobs})
	if err != nil {
		return err
	}
	unknown := &job.UnknownError{Name: name}
	for _, stored := range answer.Jobs {
		unknown.Stored = append(unknown.Stored, stored.Name)
	}
	return unknown
}

// Job reads what the ledger knows of a job that must exist.
func Job(ctx context.Context, b *bus.Bus, read codec.Read) (*codec.Answer, error) {
	if err := job.CheckName(read.Job); err != nil {
		return nil, job.AsMistake(err)
	}
	answer, err := Ledger(ctx, b, read)
	if err == nil && len(answer.Jobs) == 0 {
		return nil, Unknown(ctx, b, read.Job)
	}
	return answer, err
}
