package syslog

import (
	"math/rand/v2"
	"testing"

	"tally/internal/scan"
)

func TestTheUsualLineIsSplitAsAnyOther(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	usual := 0
	for i := range 20_000 {
		line := []byte([]string{"Mar  1 10:00:00", "2026-03-01T10:00:00.123456+00:00"}[i%2] + " db sshd[12]: a b: c")
		for range random.IntN(4) {
			line[random.IntN(len(line))] = " :[]2a"[random.IntN(6)]
		}
		line = line[:len(line)-random.IntN(12)]
		var quick, slow message
		if !quick.splitUsual(line, 0, scan.Equal(nil, line, ' ').From(0)) {
			continue
		}
		usual++
		if !slow.split(line, 0) || quick.fields != slow.fields {
			t.Fatalf("%q: got %v, want %v", line, quick.fields, slow.fields)
		}
	}
	if usual < 2000 {
		t.Errorf("only %d lines took the quick way", usual)
	}
}
