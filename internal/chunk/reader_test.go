package chunk

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
	"tally/internal/ledger"
	"tally/internal/source"
)

// A parser follows the date line by line, so the whole text as one chunk is the reference.
func TestBlocksDateAChatAsOneChunkDoes(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		var text []byte
		for minute := 0; len(text) < 20_000; minute = (minute + 1440 + random.IntN(1<<random.IntN(11)) - random.IntN(70)) % 1440 {
			switch random.IntN(100) {
			case 0:
				text = fmt.Appendf(text, "--- Day changed 2026-03-%02d\n", 1+random.IntN(28))
			case 1, 2, 3:
				text = append(text, "and more\n"...)
			case 4:
				text = append(text, "[25:61] <fox> no time of day\n"...)
			default:
				text = fmt.Appendf(text, "[%02d:%02d] <fox> hi\n", minute/60, minute%60)
			}
		}
		plan, _ := job.Definition{Name: "j", Format: "chat", Key: job.List{[]string{"author", "text"}[seed%2]}}.Compile()
		dialect := parse.Dialect{Format: "chat", Newline: '\n', Style: "irc", Dates: "day", Day: int32(seed / 2 % 2 * 20_000)}
		cutter, err := format.NewCutter(plan, dialect)
		if err != nil {
			t.Fatal(err)
		}
		parser, _ := format.NewParser(plan, dialect)
		var got, want []int64
		parser.Parse(parse.Chunk{Data: text}, func(b *parse.Batch) { want = append(want, b.Times...) })

		feed := &Feed{Cutter: cutter, Gaps: []ledger.Gap{{End: int64(len(text)), AtEnd: true}}}
		reader, block := NewReader(source.Bytes{Data: text}, []*Feed{feed}, 8<<random.IntN(9)), &Block{}
		for pieces, more, _ := reader.Next(block); more; pieces, more, _ = reader.Next(block) {
			for _, p := range pieces {
				parser.Parse(parse.Chunk{Data: p.Data, Offset: p.Offset, Context: parse.Context(p.Context)}, func(b *parse.Batch) { got = append(got, b.Times...) })
			}
		}
		if !slices.Equal(got, want) || slices.Max(want) <= 0 {
			t.Fatalf("seed %d: the %d times differ from the %d wanted", seed, len(got), len(want))
		}
	}
}
