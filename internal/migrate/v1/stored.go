package v1

import (
	"tally/internal/codec"
	"tally/internal/ledger"
	"tally/internal/run"
)

func (d *decoder) runs() codec.Runs {
	return codec.Runs{Settled: list(d, (*decoder).unsigned), Tail: list(d, (*decoder).unsigned)}
}

// Upgrade returns the value of a store's key in today's encoding.
func Upgrade(key, value []byte) ([]byte, error) {
	var read func(*decoder) codec.Value
	switch key[0] {
	case 'h':
		read = func(d *decoder) codec.Value {
			return &codec.Head{Cursor: codec.Position{Stream: d.id(), Sequence: d.unsigned()}, Chain: d.unsigned(), Last: d.id(), NextRun: d.unsigned(), Clock: d.signed()}
		}
	case 'j':
		read = func(d *decoder) codec.Value {
			return &codec.StoredJob{Job: d.job(), Runs: d.runs(), Summarized: d.flag(), Census: run.Census{Keys: d.signed(), Sum: d.signed()},
				Best: list(d, func(d *decoder) run.Record { return run.Record{Key: d.bytes(), Count: d.signed(), State: d.bytes()} })}
		}
	case 's':
		read = func(d *decoder) codec.Value {
			return &codec.StoredSource{Job: ledger.ID(d.unsigned()), Source: d.source(), Runs: d.runs()}
		}
	case 'r':
		read = func(d *decoder) codec.Value {
			return &codec.StoredRun{ID: d.unsigned(), Size: d.signed(), Alone: d.flag(), Index: list(d, (*decoder).bytes)}
		}
	case 'k':
		read = func(d *decoder) codec.Value {
			return &codec.Push{Key: d.text(), Time: d.signed(), Size: d.signed(), CRC: uint32(d.unsigned()), Receipt: d.receipt()}
		}
	default:
		return value, nil
	}
	upgraded, err := decode(value, key[0], read)
	return codec.Encode(upgraded), err
}
