package live

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"tally/internal/bus"
	"tally/internal/codec"
	"tally/internal/gather"
	"tally/internal/ingest"
	"tally/internal/input"
	"tally/internal/job"
	"tally/internal/source"
	"tally/internal/state"
	"tally/internal/testbed"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// dawdle moves the next step to a random moment of what is running. No result depends on it.
func dawdle(random *rand.Rand, longest time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(longest))))
}

// seeded runs a story for some seeds on each route.
func seeded(t *testing.T, few int, plot func(s *story, route string)) {
	for _, route := range []string{"local", "queue"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			testbed.Seeds(t, few, func(t *testing.T, random *rand.Rand) {
				t.Parallel()
				plot(&story{Bed: testbed.New(t), random: random}, route)
			})
		})
	}
}

// writeInputs makes a large file, an archive and a short file with no line end, and returns their words.
func (s *story) writeInputs(size int) testbed.Counts {
	large, packed := testbed.Words(s.random, size, 20_000), testbed.Words(s.random, size/8, 20_000)
	s.Write("in/large", large)
	s.Write("in/packed.zst", s.encode(".zst", packed))
	s.Write("in/short", "no line end")
	return testbed.CountWords(large, packed, "no line end")
}

func TestKillAnyProcess(t *testing.T) {
	t.Parallel()
	seeded(t, 2, func(s *story, route string) {
		want := s.writeInputs(8 << 20)
		// The least memory makes for many commits. Whichever process comes first is the host.
		commands := [][]string{{"ingest", "--job", "wordcount", "--map", route, "--memory", "64MiB", "in"}, {"reducer"}, {"mapper"}}
		commands = commands[:1+s.random.IntN(3)]
		trial := s.Start("ingest", append(slices.Clone(commands[0][1:]), "--data", testbed.StoreDir(s.T))...)
		start := time.Now()
		trial.Succeed()
		oneRun := time.Since(start)

		running := make([]*testbed.Process, len(commands))
		revive := func(i int) { running[i] = s.Start(commands[i][0], commands[i][1:]...) }
		for _, i := range s.random.Perm(len(commands)) {
			revive(i)
		}
		for range 5 {
			dawdle(s.random, oneRun)
			i := s.random.IntN(len(commands))
			if running[i].Kill(); running[i].Wait().Code > 0 {
				s.T.Fatalf("%s failed on its own", running[i])
			}
			revive(i)
		}
		running[0].Succeed()
		for _, p := range running { // exit 0 means durable
			p.Kill()
		}
		s.Expect("wordcount", want)
		s.mentions(s.Must("query", "top", "--job", "wordcount", "--output", "json").Stdout, `"complete":true`)
	})
}

func TestTwoIngestsAtOnce(t *testing.T) {
	t.Parallel()
	seeded(t, 2, func(s *story, route string) {
		want := s.writeInputs(3 << 20)
		first := s.Start("ingest", "--job", "wordcount", "--map", route, "in")
		dawdle(s.random, pick(s.random, 1, 50*time.Millisecond))
		s.Must("ingest", "--job", "wordcount", "--map", pick(s.random, "local", "queue"), "in")
		s.Expect("wordcount", want) // each has to wait for all of it
		first.Succeed()
		s.Expect("wordcount", want)
	})
}

func TestTwoFollowersAtOnce(t *testing.T) {
	t.Parallel()
	seeded(t, 1, func(s *story, route string) {
		texts := []string{""}
		s.Write("log", "")
		first, second := s.follow("log*", "--map", route), s.follow("log*")
		for i := range 60 {
			text := testbed.Lines(s.random, pick(s.random, 200, 8000), 1000)
			s.Append("log", text)
			if texts = append(texts, text); i == 30 {
				s.move("log", "log.1")
			}
			dawdle(s.random, 5*time.Millisecond)
		}
		s.finish(first, texts...)
		s.finish(second, texts...)
	})
}

// Runs that overlap cut a file at different places, and so send the same lines more than once.
func TestAnyBlockSizeWorkersAndDuplicates(t *testing.T) {
	t.Parallel()
	seeded(t, 3, func(s *story, route string) {
		b := testbed.Pipeline(s.T, s.Data, state.Options{})
		blockSize := pick(s.random, 1, 7, 64, 1000, 4096, 100_000)
		text := strings.ReplaceAll(testbed.Words(s.random, min(100*blockSize, 500_000), 300), "x\n", "x\r\n")
		// The file grows at any byte, so also within a word.
		for _, length := range []int{s.random.IntN(len(text)), len(text)} {
			s.Write("in", text[:length])
			var runs errgroup.Group
			for range 1 + s.random.IntN(3) {
				options := ingest.Options{
					Jobs: []job.Definition{{Name: "wordcount"}}, Inputs: []string{s.Path("in")}, Route: ingest.Route(route),
					Memory: testbed.Memory, BlockSize: blockSize + s.random.IntN(blockSize), Workers: 1 + s.random.IntN(8),
				}
				runs.Go(func() error { _, err := input.Run(s.T.Context(), b, options); return err })
			}
			testbed.Check(s.T, runs.Wait())
			s.deliverAgain(b, text[:length])
			s.Expect("wordcount", testbed.CountWords(text[:length]))
		}
	})
}

// deliverAgain puts chunks of the wordcount job's one source on the queue, as a redelivery long after would.
func (s *story) deliverAgain(b *bus.Bus, text string) {
	ctx := s.T.Context()
	stored, err := gather.Job(ctx, b, codec.Read{Kind: codec.ReadSources, Job: "wordcount"})
	testbed.Check(s.T, err)
	reading, err := source.ParseReading(stored.Sources[0].Reading)
	testbed.Check(s.T, err)
	chunk := codec.Chunk{Job: stored.Jobs[0].ID, Source: stored.Sources[0].ID, Definition: stored.Jobs[0].Definition, Dialect: reading.Dialect.JSON()}
	lines := slices.Collect(strings.Lines(text))
	for some := range slices.Chunk(lines, 1+len(lines)/5) {
		chunk.Data = []byte(strings.Join(some, ""))
		chunk.IsTail = !bytes.HasSuffix(chunk.Data, []byte("\n"))
		for range 2 {
			_, err := b.Queue.Enqueue(ctx, codec.Encode(&chunk))
			testbed.Check(s.T, err)
		}
		chunk.Offset += int64(len(chunk.Data))
	}
	testbed.Check(s.T, b.Queue.AwaitAll(ctx))
}
