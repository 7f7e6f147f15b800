package bus

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"tally/internal/codec"
)

func TestForeignMessagesAreToldByThemselves(t *testing.T) {
	log := &Log{streams: &streams{layout: layout{partitions: 2}}}
	part, last := codec.Piece{Commit: 1}, codec.Piece{Commit: 1, Sizes: []int{1, 0, 1}, Messages: 2}
	for _, test := range []struct {
		name, subject, place string
		piece                codec.Piece
		isOurs               bool
	}{
		{"a part", partSubject(0), "1", part, true},
		{"a batch's end", commitSubject, "2", last, true},
		{"a lone commit", commitSubject, "", codec.Piece{Sizes: []int{0, 0, 1}, Messages: 1}, true},
		{"a copy of a part", partSubject(0), "", part, false},
		{"a copy of a batch's end", commitSubject, "", last, false},
		{"a batch's end too soon", commitSubject, "1", last, false},
		{"a batch's end on a part's subject", partSubject(0), "2", last, false},
		{"a commit for other partitions", commitSubject, "", codec.Piece{Sizes: []int{0, 1}, Messages: 1}, false},
	} {
		_, err := log.decodePiece(test.subject, nats.Header{jetstreamext.BatchSeqHeader: {test.place}}, codec.Encode(&test.piece))
		if (err == nil) != test.isOurs || IsFinal(err) {
			t.Errorf("%s: %v", test.name, err)
		}
	}
}

// Other partitions may be at the later version, and count it.
func TestALaterVersionIsNotPassedOver(t *testing.T) {
	data := codec.Encode(&codec.Piece{})
	data[2] = codec.Version + 1
	if _, err := new(Log).decodePiece(commitSubject, nil, data); !IsFinal(err) {
		t.Errorf("got %v", err)
	}
}
