//go:build unix

package main

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// raceStream counts a stream that has one line in each message, against a consumer that does nothing with them.
// Dated lines with the subject in the key are the dearest usual case.
func raceStream() {
	server := filepath.Join(scratch, "nats-server")
	check(exec.Command("go", "build", "-o", server, "github.com/nats-io/nats-server/v2").Run())
	address, stop := serve(exec.Command(server, "--jetstream", "--addr", "127.0.0.1", "--port", "-1", "--store_dir", filepath.Join(scratch, "nats")), loopback)
	defer stop()
	conn := must(nats.Connect(address))
	defer conn.Close()
	js := must(jetstream.New(conn))

	heading("one-line messages", "size", "messages", "Tally", "a bare consumer", "ratio")
	for _, size := range []int{1e3, large()} {
		file := input("access", size)
		stream, count := fillStream(js, file)
		counted := fastest(func() result {
			return replay(flags("--job j --format access --key @subject,path --stream LINES --stream-nats " + address)...)
		})
		agree(file, 1, replay(append(flags("--job j --format access --key path"), file)...).lines, counted.lines)
		bare := fastest(func() result { return consume(stream, count) })
		row("access", humanize.Bytes(uint64(size)), humanize.Comma(int64(count)), counted.String(), duration(bare.took), fmt.Sprintf("%.2fx", bare.took.Seconds()/counted.took.Seconds()))
		check(js.DeleteStream(context.Background(), "LINES"))
	}
}

func fillStream(js jetstream.JetStream, file string) (stream jetstream.Stream, count int) {
	stream = must(js.CreateStream(context.Background(), jetstream.StreamConfig{Name: "LINES", Subjects: []string{"lines"}}))
	for line := range bytes.Lines(must(os.ReadFile(file))) {
		const unconfirmed = 20_000 // few enough for the server's queue
		if line = bytes.TrimSuffix(line, []byte("\n")); count%unconfirmed == 0 {
			must(js.Publish(context.Background(), "lines", line))
		} else {
			check(js.Conn().Publish("lines", line))
		}
		count++
	}
	must(js.Publish(context.Background(), "lines", nil)) // its answer comes once all are stored
	count++
	if stored := must(stream.Info(context.Background())).State.Msgs; stored != uint64(count) {
		log.Panicf("the stream has %d of %d messages", stored, count)
	}
	return stream, count
}

// consume reads as far ahead as Tally does, and acknowledges nothing.
func consume(stream jetstream.Stream, count int) result {
	began, done := time.Now(), make(chan struct{})
	consumer := must(stream.CreateConsumer(context.Background(), jetstream.ConsumerConfig{AckPolicy: jetstream.AckNonePolicy, MemoryStorage: true}))
	consuming := must(consumer.Consume(func(jetstream.Msg) {
		if count--; count == 0 {
			close(done)
		}
	}, jetstream.PullMaxBytes(4<<20)))
	defer consuming.Stop()
	<-done
	return result{took: time.Since(began)}
}
