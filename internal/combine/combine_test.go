package combine

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/unicode/norm"

	"tally/internal/codec"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/measure"
	"tally/internal/segment"
)

// chunkOf returns the first chunk of a text, with the dialect that ingest would settle.
func chunkOf(t testing.TB, d job.Definition, text []byte) (*job.Plan, codec.Chunk) {
	t.Helper()
	d.Name = "j"
	plan, err := d.Compile()
	if err != nil {
		t.Fatal(err)
	}
	dialect, _, err := format.Sniff(plan, parse.Sample{Data: text[:min(len(text), parse.SampleSize)], Whole: len(text) < parse.SampleSize}, parse.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return plan, codec.Chunk{Definition: d.JSON(), Dialect: dialect.JSON(), Data: text}
}

// mapInPieces maps a text in chunks of random lines on two combiners, which are flushed or pooled at random, and may have little memory.
func mapInPieces(t *testing.T, d job.Definition, text string, arrival int64, random *rand.Rand) (*job.Plan, segment.View, ledger.Receipt) {
	t.Helper()
	plan, chunk := chunkOf(t, d, []byte(text))
	chunk.Arrival = arrival
	view, partitions := segment.View{Schema: segment.SchemaOf(plan)}, 1+random.IntN(3)
	var receipt ledger.Receipt
	var counted ledger.Ranges
	flush := func(c *Combiner) {
		if c.IsEmpty() {
			return
		}
		result := c.Flush()
		receipt, counted = receipt.Plus(result.Receipt), ledger.Union(counted, result.Ranges)
		for partition, segments := range result.Segments {
			for _, blocks := range segments {
				view.Segments = append(view.Segments, openPart(t, plan, blocks, partition, partitions))
			}
		}
	}
	pool := &Combiner{Partitions: partitions}
	workers := []*Combiner{{Partitions: partitions}, {Partitions: partitions, Memory: random.IntN(2) << 17}}
	for rest := []byte(text); len(rest) > 0; {
		c, from := workers[random.IntN(2)], random.IntN(min(len(rest), 1<<random.IntN(18)))
		chunk.Data = rest[:from+bytes.IndexByte(rest[from:], '\n')+1]
		if err := c.Add(&chunk); err != nil {
			t.Fatal(err)
		}
		chunk.Offset, rest = chunk.Offset+int64(len(chunk.Data)), rest[len(chunk.Data):]
		if random.IntN(4) == 0 && !pool.Absorb(c) || random.IntN(16) == 0 {
			flush(c)
		}
		if random.IntN(16) == 0 {
			flush(pool)
		}
	}
	for _, c := range append(workers, pool) {
		flush(c)
	}
	if len(counted) != 1 || counted[0].End != int64(len(text)) || counted[0].CRC != ledger.Checksum([]byte(text)) {
		t.Fatalf("the sections have the ranges %+v of %d bytes", counted, len(text))
	}
	return plan, view, receipt
}

// openPart opens a segment, and checks that its keys are those of its partition.
func openPart(t *testing.T, plan *job.Plan, blocks codec.Blocks, partition, partitions int) *segment.Segment {
	s, err := segment.FromBlocks(blocks)
	if err != nil {
		t.Fatal(err)
	}
	for m := (segment.View{Schema: segment.SchemaOf(plan), Segments: []*segment.Segment{s}}).Merge(t.Context()); m.Next(); {
		if codec.Partition(m.Key, partitions) != partition {
			t.Fatalf("%q is in partition %d of %d", m.Key, partition, partitions)
		}
	}
	return s
}

// count returns the lines of what mapInPieces makes.
func count(t *testing.T, d job.Definition, text string, arrival int64, random *rand.Rand) (map[string]string, ledger.Receipt) {
	t.Helper()
	plan, view, receipt := mapInPieces(t, d, text, arrival, random)
	if arrival != 0 {
		view.Window = &segment.Window{From: segment.FirstBucket, To: segment.EndBucket}
	}
	return linesOf(t, plan, view), receipt
}

// linesOf returns a line for each key: its count and values.
func linesOf(t *testing.T, plan *job.Plan, view segment.View) map[string]string {
	t.Helper()
	got, columns := map[string]string{}, measure.NewColumns(plan.Measures)
	for m := view.Merge(t.Context()); m.Next(); {
		values, err := columns.Values(nil, m.State)
		if err != nil {
			t.Fatal(err)
		}
		got[strings.Join(plan.SplitKey(string(m.Key)), "|")] = strings.TrimSuffix(fmt.Sprint(m.Count, " ", values), " []")
	}
	return got
}

func randomWord(random *rand.Rand) string {
	word := []string{"", "w", "É", "E\u0301", "\xff", "\x01", strings.Repeat("long-", 4), strings.Repeat("x", 300)}[random.IntN(8)]
	return word + fmt.Sprint(random.IntN(1<<random.IntN(14)))
}

func TestWordCountMatchesTheObviousLoop(t *testing.T) {
	for seed := range uint64(12) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text strings.Builder
		counts, lines := map[string]int{}, int64(random.IntN(8000)+1)
		for range lines {
			for range 1 + random.IntN(1<<random.IntN(7)) {
				word := "a" + randomWord(random)
				counts[norm.NFC.String(word)]++
				text.WriteString(word + []string{" ", "  ", "\t", " \v"}[random.IntN(4)])
			}
			text.WriteString([]string{"\n", "\r\n", "\n\n", "\n \n"}[random.IntN(4)])
		}
		got, receipt := count(t, job.Definition{Split: "space"}, text.String(), int64(seed%2)*1e9, random)
		if !maps.EqualFunc(got, counts, func(a string, b int) bool { return a == fmt.Sprint(b) }) || receipt.Counted != lines || receipt.Read() != lines {
			t.Fatalf("seed %d: got %d keys and %+v, want %d keys and %d lines", seed, len(got), receipt, len(counts), lines)
		}
	}
}

func TestAFullJobMatchesTheObviousLoop(t *testing.T) {
	d := job.Definition{Format: "csv", Key: job.List{"a", "b"}, Lower: true, Where: job.Lines{"n>=10"}, Measure: job.List{"sum:v", "max:v", "distinct:n"}}
	type totals struct {
		count, sum, most int
		seen             map[int]bool
	}
	for seed := range uint64(8) {
		if seed == 4 { // a computed field comes as codes
			d.Key = job.List{"a", `replace(b, "k$", "K")`}
		}
		random := rand.New(rand.NewPCG(seed, 0))
		text, want := []byte("a,b,n,v\n"), map[string]*totals{}
		var accounts ledger.Receipt
		for range 20_000 {
			a, b := []string{"", " ", "É", "e\u0301 ", "x\x01"}[random.IntN(5)], []string{"", " k", strings.ReplaceAll(randomWord(random), "\xff", "")}[random.IntN(3)]
			n, v := random.IntN(100), random.IntN(1000)
			value, key := fmt.Sprint(v), norm.NFC.String(strings.ToLower(strings.TrimSpace(a)+"|"+strings.TrimSpace(b)))
			switch {
			case n < 10, key == "|":
				accounts.Skipped++
			default:
				if random.IntN(50) == 0 && want[key] != nil {
					value, v = "many", 0
					accounts.BadValues++
				}
				if accounts.Counted++; want[key] == nil {
					want[key] = &totals{seen: map[int]bool{}}
				}
				w := want[key]
				w.count, w.sum, w.most, w.seen[n] = w.count+1, w.sum+v, max(w.most, v), true
			}
			text = fmt.Appendf(text, "%s,%s,%d,%s\n", a, b, n, value)
		}
		arrival := int64(seed%2) * 1e9
		accounts.Dated = min(arrival, accounts.Counted)
		got, receipt := count(t, d, string(text), arrival, random)
		for key, w := range want {
			if line := fmt.Sprintf("%d [%d %d %d]", w.count, w.sum, w.most, len(w.seen)); got[key] != line {
				t.Fatalf("seed %d, %q: got %s, want %s", seed, key, got[key], line)
			}
		}
		if len(got) != len(want) || receipt != accounts {
			t.Fatalf("seed %d: got %d keys and %+v, want %d and %+v", seed, len(got), receipt, len(want), accounts)
		}
	}
}

func TestSplits(t *testing.T) {
	long := strings.Repeat("x", job.MaxKey)
	for _, c := range []struct {
		definition                 job.Definition
		text, keys                 string
		counted, skipped, rejected int64
	}{
		{job.Definition{Split: "words", Lower: true}, "Don't, (see https://x.io/a) #Go @Ann a@b 3.5 www.x.io l’été!\n...\n", "#go 3.5 @ann a b don't l’été see", 1, 1, 0},
		{job.Definition{Split: ";"}, "a; b;;c \n;\n", "a b c", 1, 1, 0},
		{job.Definition{Split: ";"}, "a;y" + long + "\nb\n", "b", 1, 0, 1},
		{job.Definition{Split: "space"}, "a y" + long + " b\ny" + long + "\n", "a b", 1, 0, 2},
		{job.Definition{}, " " + long + " \ny" + long + "\n", long, 1, 0, 1},
		{job.Definition{Format: "jsonl", Key: job.List{"u", "t"}}, `{"u":"A","t":["x"," y","x"]}` + "\n" + `{"u":"B","t":[]}` + "\n" + `{"u":"C","t":"z"}` + "\n{}\n", "A|x A|y C|z", 2, 2, 0},
	} {
		got, receipt := count(t, c.definition, c.text, 0, rand.New(rand.NewPCG(1, 0)))
		if keys := strings.Join(slices.Sorted(maps.Keys(got)), " "); keys != c.keys || receipt != (ledger.Receipt{Counted: c.counted, Skipped: c.skipped, Rejected: c.rejected}) {
			t.Errorf("%.60q: got %.80q and %+v", c.text, keys, receipt)
		}
	}
}

func TestRejectsHaveTheirLines(t *testing.T) {
	_, chunk := chunkOf(t, job.Definition{Format: "csv", Key: job.List{"k"}, Measure: job.List{"sum:v"}}, []byte("k,v\n\"a\nb\",1\n\nc,x\n"+strings.Repeat("d,1\ne,y\n", 5000)))
	var c Combiner
	if err := c.Add(&chunk); err != nil {
		t.Fatal(err)
	}
	if c.Accepts(&chunk) {
		t.Error("a duplicate may join its own section")
	}
	result := c.Flush()
	if rejects := result.Ranges[0].Rejects; result.Receipt.BadValues != 5001 || len(rejects) != ledger.KeptRejects || rejects[0].Line != 4 || rejects[99].Line != 202 {
		t.Fatalf("got %+v and %v", result.Receipt, rejects)
	}
}

func wordsChunk(t testing.TB) codec.Chunk {
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 0)), 1.1, 2, 300_000)
	var text []byte
	for i := 1; len(text) < 256<<10; i++ {
		if text = fmt.Appendf(text, "w%d ", zipf.Uint64()); i%10 == 0 {
			text = append(text, '\n')
		}
	}
	_, chunk := chunkOf(t, job.Definition{Split: "space"}, text)
	return chunk
}

func TestNothingIsAllocatedPerRecord(t *testing.T) {
	var c Combiner
	chunk := wordsChunk(t)
	if allocations := testing.AllocsPerRun(20, func() { _, chunk.Offset = c.Add(&chunk), chunk.Offset+int64(len(chunk.Data)) }); allocations > 3 || c.result.Receipt.Counted < 50_000 {
		t.Fatalf("%v allocations for each chunk, and %+v", allocations, c.result.Receipt)
	}
}

func BenchmarkWordCount(b *testing.B) {
	var c Combiner
	chunk := wordsChunk(b)
	b.SetBytes(int64(len(chunk.Data)))
	b.ReportAllocs()
	for b.Loop() {
		if err := c.Add(&chunk); err != nil {
			b.Fatal(err)
		}
	}
}
