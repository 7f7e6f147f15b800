package parallel

import (
	"bytes"
	"errors"
	"testing"
)

func TestConcatKeepsOrderAndStopsAtAnError(t *testing.T) {
	const parts, failing = 7, 5
	failure := errors.New("failure")
	piece := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, BlockSize/2+i) }
	pieces := func(i int) int { return i % 3 * 2 * blocksAhead } // some parts outgrow what they may hold
	var got, want bytes.Buffer
	for i := range failing {
		want.Write(bytes.Repeat(piece(i), pieces(i)))
	}
	err := Concat(&got, parts, 3, func(i int, part *Part) error {
		if i == failing {
			return failure
		}
		for n := 0; n < pieces(i) || i > failing; n++ {
			part.Text = append(part.Text, piece(i)...)
			if err := part.FlushIfFull(); err != nil {
				return err
			}
		}
		return nil
	})
	if !errors.Is(err, failure) || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Errorf("%d bytes and %v, want %d", got.Len(), err, want.Len())
	}
}
