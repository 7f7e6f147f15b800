package stamp

import (
	"math/rand/v2"
	"testing"
	"time"

	"tally/internal/lex"
)

func TestAColumnReadsAsEachStampAlone(t *testing.T) {
	const unreadable, damage = -1, "024569:/.,Z \xfa"
	random, zone := rand.New(rand.NewPCG(1, 1)), paris(t)
	for _, layout := range []string{"02/Jan/2006:15:04:05 -0700", time.RFC3339Nano, "2006-01-02 15:04:05,000", "2006-01-02 15:04", "1/2/06, 3:04:05 PM", time.RFC850 + " ", "2.1.2006 klo 15.04.05", "15:04 02/01/2006", "Monday, 2 January 2006 15:04:05.000 -0700"} {
		var text lex.Text
		var stamps []lex.Span
		at := time.Date(2026, 3, 22, 0, 0, 0, 0, zone)
		for range 4000 {
			at = at.Add(time.Duration(random.Int64N(1e9 << random.IntN(13))))
			start := len(text.Data)
			text.Data = at.AppendFormat(text.Data, layout)
			if random.IntN(8) == 0 {
				text.Data[start+random.IntN(len(text.Data)-start)] = damage[random.IntN(len(damage))]
			}
			stamps = append(stamps, lex.Span{Start: uint32(start), End: uint32(len(text.Data))})
		}
		for i, got := range NewReader(zone, "", "").ReadAll(nil, &text, stamps, unreadable) {
			want, err := NewReader(zone, "", "").Read(text.Bytes(stamps[i]))
			if err != nil {
				want = unreadable
			}
			if got != want {
				t.Fatalf("%q: got %d, want %d", text.Bytes(stamps[i]), got, want)
			}
		}
	}
}
