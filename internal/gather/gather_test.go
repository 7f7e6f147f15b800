package gather

import (
	"testing"

	"tally/internal/bus"
	"tally/internal/codec"
)

func TestOnlyRepliesThatFitArePutTogether(t *testing.T) {
	reply := func(sequence, chain, version uint64) *Reply {
		return &Reply{Answer: codec.Answer{At: codec.Position{Sequence: sequence}, Chain: chain, Jobs: []codec.Status{{Job: codec.Job{Version: version}}}}}
	}
	if err := agree([]*Reply{reply(5, 1, 1), reply(9, 2, 1)}); err != nil {
		t.Errorf("some commits apart: %v", err)
	}
	if err := agree([]*Reply{reply(5, 1, 1), reply(9, 2, 2)}); err == nil || bus.IsFinal(err) {
		t.Errorf("on either side of a new source: %v", err)
	}
	if err := agree([]*Reply{reply(5, 1, 1), reply(5, 2, 1)}); !bus.IsFinal(err) {
		t.Errorf("with different logs: %v", err)
	}
}
