package v1

import (
	"testing"

	"tally/internal/source"
)

func TestAStoredReadingIsSniffedAgain(t *testing.T) {
	const stored = `{"options":{"decimal":44},"dialect":{"format":"csv","newline":10,"body":4,"delimiter":59,"columns":[1]},"sampled":65536,"from":9007199254740993}`
	r, err := source.ParseReading(upgradeReading(stored))
	if err != nil || !r.IsProvisional() || r.From != 9007199254740993 || r.Options.Decimal != ',' {
		t.Fatalf("got %v, %v", r, err)
	}
	wider, moved := r.Dialect, r.Dialect
	wider.Width = 2
	moved.Columns = []int{2}
	if !wider.Continues(r.Dialect) || moved.Continues(r.Dialect) {
		t.Errorf("a source must be counted afresh if its columns move, and only then")
	}
	if upgradeReading("") != "" {
		t.Error("pushes have been given a reading")
	}
}
