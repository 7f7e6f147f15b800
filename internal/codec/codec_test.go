package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"syscall"
	"testing"
	"time"

	"tally/internal/job"
	"tally/internal/ledger"
)

func everyValue() []Value {
	return []Value{
		&Chunk{}, &Commit{}, &Piece{}, &Read{}, &Reply{}, &Answer{}, &Push{}, &SourceArrival{}, &Worker{},
		&Head{}, &StoredJob{}, &StoredSource{}, &StoredSummary{}, &Garbage{}, &Entry{}, &Pair{},
	}
}

// fill sets every field, so that one which its format forgot is found.
func fill(v reflect.Value, random *rand.Rand) {
	switch target := v.Addr().Interface().(type) {
	case *ledger.Range:
		*target = ledger.Range{Start: 3, End: 9, CRC: 7, Lines: 2, Context: -5, Rejects: []ledger.Reject{{Line: 1, Reason: "why"}}}
		return
	case *map[ledger.ID]ledger.Arrivals:
		*target = map[ledger.ID]ledger.Arrivals{3: {{Start: 1, End: 4, Time: 60}}}
		return
	case *ledger.Ranges:
		*target = ledger.Ranges{{Start: 0, End: 4, CRC: 1}, {Start: 5, End: 6, Lines: 1}}
		return
	}
	switch {
	case v.CanInt():
		v.SetInt(random.Int64N(1 << 40))
	case v.CanUint():
		v.SetUint(1 + random.Uint64N(3))
	case v.CanFloat():
		v.SetFloat(1.5)
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), random)
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString("text\xff"[random.IntN(4):])
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fill(v.Index(0), random)
		fill(v.Index(1), random)
	default:
		for i := range v.NumField() {
			if v.Field(i).CanSet() {
				fill(v.Field(i), random)
			}
		}
	}
}

func filledValues() []Value {
	values := everyValue()
	for _, v := range values {
		fill(reflect.ValueOf(v).Elem(), rand.New(rand.NewPCG(1, 0)))
		if piece, ok := v.(*Piece); ok {
			piece.CRC = ledger.Checksum(piece.Data)
		}
		if entry, ok := v.(*Entry); ok {
			entry.Lent = nil // it never leaves its process
		}
		if read, ok := v.(*Read); ok {
			read.Kind = ReadDump // the one that may ask for counts only
		}
		if chunk, ok := v.(*Chunk); ok {
			chunk.Messages[0].End, chunk.Messages[1].End = 1, len(chunk.Data)
		}
	}
	return values
}

func TestEveryFieldComesBack(t *testing.T) {
	for i, sent := range filledValues() {
		encoded, got := Encode(sent), everyValue()[i]
		if err := Decode(encoded, got); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("got %+v, %v; want %+v", got, err, sent)
		}
		members := len(encoded)
		if c, ok := sent.(carrier); ok {
			members -= len(*c.payload())
		}
		for end := range members {
			if err := Decode(encoded[:end], everyValue()[i]); !errors.Is(err, ErrMalformed) {
				t.Fatalf("%T cut at %d: got %v", sent, end, err)
			}
		}
		if err := Decode(encoded, everyValue()[(i+1)%len(everyValue())]); !errors.Is(err, ErrMalformed) {
			t.Errorf("%T passed for another kind: %v", sent, err)
		}
		encoded[2]++
		var newer *VersionError
		if err := Decode(encoded, everyValue()[i]); !errors.As(err, &newer) || newer.Version != Version+1 {
			t.Errorf("a later %T: got %v", sent, err)
		}
	}
}

// A laterPush is a Push of a release that has given it one more member, and taken one away.
type laterPush struct {
	Key   string   `cbor:"1,keyasint"`
	Novel []string `cbor:"99,keyasint"`
}

func (*laterPush) kind() (byte, string) { return new(Push).kind() }

func TestANewMemberNeedsNoNewVersion(t *testing.T) {
	var got Push
	if err := Decode(Encode(&laterPush{Key: "k", Novel: []string{"x"}}), &got); err != nil || got != (Push{Key: "k"}) {
		t.Fatalf("got %+v, %v", got, err)
	}
}

func TestAPartComesBackFromAnyPieces(t *testing.T) {
	sent := Part{[][]Blocks{{{[]byte("ab"), []byte("cde")}, {[]byte("f")}}, nil, {{[]byte("ghij")}}}}
	for size := 1; size < 30; size++ {
		encoded := sent.Encode().Bytes()
		if got, err := DecodePart(slices.Collect(slices.Chunk(encoded, size))); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("in pieces of %d: got %q, %v", size, got, err)
		}
		if _, err := DecodePart(Rope{encoded[:min(size, len(encoded)-1)]}); !errors.Is(err, ErrMalformed) {
			t.Errorf("cut at %d: got %v", size, err)
		}
	}
}

func TestFragmentsCountWholeOrNotAtAll(t *testing.T) {
	const life = int64(FragmentLife / time.Second)
	joiner := Joiner{}
	for i, step := range []struct {
		time       int64
		fragment   Fragment
		data, want string
	}{
		{0, Fragment{Commit: 1}, "a", ""},
		{0, Fragment{Commit: 2}, "x", ""},
		{0, Fragment{}, "whole", "whole"},
		{0, Fragment{Commit: 1}, "a", ""},
		{life, Fragment{Commit: 1, Index: 1}, "b", ""},
		{life + 1, Fragment{Commit: 1, Index: 2, IsLast: true}, "c", "abc"},
		{life + 1, Fragment{Commit: 1, Index: 2, IsLast: true}, "c", ""},
		{life + 1, Fragment{Commit: 2, Index: 1, IsLast: true}, "y", ""},
	} {
		data := Rope{[]byte(step.data)}
		commit, part := joiner.Add(&Entry{Time: step.time, Fragment: step.fragment, Commit: data, Part: data})
		if string(commit.Bytes()) != step.want || string(part.Bytes()) != step.want {
			t.Errorf("step %d: got %q and %q, want %q", i, commit, part, step.want)
		}
	}
	if left := joiner.Waiting(); len(left) > 0 {
		t.Errorf("%d fragments are left", len(left))
	}
}

func TestAnErrorKeepsItsKind(t *testing.T) {
	got := CodeOf(job.Mistakef("writing: %w", syscall.ENOSPC)).Err("any text")
	if got.Error() != "any text" || !errors.Is(got, syscall.ENOSPC) || !errors.As(got, &job.Mistake{}) || errors.Is(got, ErrDamaged) {
		t.Errorf("got %#v", got)
	}
}

func TestADamagedPieceIsFoundOut(t *testing.T) {
	encoded := bytes.Replace(Encode(&Piece{CRC: ledger.Checksum([]byte("records")), Data: []byte("records")}), []byte("rec"), []byte("rex"), 1)
	if err := Decode(encoded, &Piece{}); !errors.Is(err, ErrMalformed) {
		t.Fatalf("got %v", err)
	}
}

// A cluster's stored totals depend on these for good.
func TestPartitionsNeverChange(t *testing.T) {
	for key, want := range map[string]int{"": 2, "a": 15} {
		if got := Partition([]byte(key), 16); got != want {
			t.Errorf("%q: got %d, want %d", key, got, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, v := range filledValues() {
		f.Add(Encode(v))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		for i, v := range everyValue() {
			if Decode(data, v) != nil {
				continue
			}
			again := everyValue()[i]
			if err := Decode(Encode(v), again); err != nil || !bytes.Equal(Encode(again), Encode(v)) {
				t.Fatalf("%+v came back as %+v, %v", v, again, err)
			}
		}
	})
}

func FuzzFrames(f *testing.F) {
	f.Add([]byte("\x02ab\x00\xff\xff\xff\xff\xff\xff\xff\x7fabc"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var stream bytes.Buffer
		if err := errors.Join(WriteFrame(&stream, data), WriteFrame(&stream, nil)); err != nil {
			t.Fatal(err)
		}
		r := bufio.NewReader(io.MultiReader(&stream, bytes.NewReader(data)))
		if frame, err := ReadFrame(r); err != nil || !bytes.Equal(frame, data) {
			t.Fatalf("got %q, %v", frame, err)
		}
		for size := 0; ; {
			frame, err := ReadFrame(r)
			if size += len(frame); size > len(data) {
				t.Fatal("frames hold more than was sent")
			}
			if err != nil {
				return
			}
		}
	})
}
