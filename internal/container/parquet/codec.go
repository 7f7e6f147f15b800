package parquet

import (
	"encoding/binary"
	"errors"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"
)

// decompress unpacks a page into room, which has the length that the page should have.
func decompress(codec format.CompressionCodec, room, packed []byte) ([]byte, error) {
	switch codec {
	case format.LZO:
		return nil, errors.New("it is compressed with LZO: export it with snappy or zstd")
	case format.Lz4:
		if unpackHadoop(room, packed) {
			return room, nil
		}
		fallthrough // some writers have given this name to a bare block
	case format.Lz4Raw:
		n, err := lz4.UncompressBlock(packed, room)
		return room[:n], err
	}
	return pq.LookupCompressionCodec(codec).Decode(room, packed)
}

// unpackHadoop reports whether packed has Hadoop's frames, and fills room. A frame is its unpacked
// length, and then as many LZ4 blocks as give that, each after its own length. Lengths are 4 bytes, big-endian.
func unpackHadoop(room, packed []byte) bool {
	cutLength := func() int {
		if len(packed) < 4 {
			return -1
		}
		length := binary.BigEndian.Uint32(packed)
		packed = packed[4:]
		return int(length)
	}
	for len(packed) > 0 {
		rest := cutLength()
		if rest < 0 || rest > len(room) {
			return false
		}
		for rest > 0 {
			size := cutLength()
			if size < 0 || size > len(packed) {
				return false
			}
			n, err := lz4.UncompressBlock(packed[:size], room[:rest])
			if err != nil {
				return false
			}
			room, packed, rest = room[n:], packed[size:], rest-n
		}
	}
	return len(room) == 0
}
