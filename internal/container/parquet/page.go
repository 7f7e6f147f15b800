package parquet

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math/bits"
	"slices"

	pq "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"tally/internal/budget"
	"tally/internal/scan"
)

var errDamagedPage = errors.New("a page is damaged")

// A pageReader steps through the pages of one leaf in one row group. The library decodes their headers, levels and
// values. Its own reader of pages cannot be used: it lacks Hadoop's LZ4, never returns from a damaged LZ4_RAW page,
// refuses DuckDB's large unsigned deltas, and takes the first row group's compression for that of all.
//
// An entry is a value, or a null at some level. The page at hand is valid until the next is read.
type pageReader struct {
	pages, entries           int    // pages read so far, and entries in the last
	definitions, repetitions []byte // of each entry; empty where the leaf has none
	// A page has either indexes into the dictionary, or values.
	isIndexed          bool
	indexes            []int32
	values, dictionary values

	leaf     *node
	codec    format.CompressionCodec
	size     int64 // of all pages
	chunk    *bufio.Reader
	protocol thrift.CompactProtocol
	headers  thrift.Decoder

	packed, unpacked []byte
	wide             []int64
}

// values are those of a page, without its nulls.
type values struct {
	encoding.Values
	count int
}

func (r *pageReader) open(file io.ReaderAt, leaf *node, chunk *format.ColumnMetaData) {
	start := chunk.DataPageOffset
	if offset := chunk.DictionaryPageOffset; offset > 0 && (offset < start || start == 0) {
		start = offset
	}
	if r.chunk == nil {
		r.chunk = bufio.NewReaderSize(nil, 16<<10)
	}
	r.chunk.Reset(io.NewSectionReader(file, start, chunk.TotalCompressedSize))
	r.headers.Reset(r.protocol.NewReader(r.chunk))
	r.leaf, r.codec, r.size = leaf, chunk.Codec, chunk.TotalCompressedSize
	r.pages, r.entries, r.dictionary.count = 0, 0, 0
}

// next reads the next page of data, and any dictionary before it. It returns io.EOF after the last.
func (r *pageReader) next() error {
	for {
		if _, err := r.chunk.Peek(1); err != nil {
			return err
		}
		header, err := r.readPacked()
		switch {
		case err != nil:
			return err
		case header.Type == format.DataPage:
			return r.decodeV1(header)
		case header.Type == format.DataPageV2:
			return r.decodeV2(header)
		case header.Type == format.DictionaryPage:
			if err := r.decodeDictionary(header); err != nil {
				return err
			}
		}
	}
}

func (r *pageReader) readPacked() (*format.PageHeader, error) {
	header := new(format.PageHeader)
	if err := r.headers.Decode(header); err != nil || header.CompressedPageSize < 0 || int64(header.CompressedPageSize) > r.size {
		return nil, errDamagedPage
	}
	if pageMemory(header) > 2*budget.Decoding.Limit() { // such a page is decoded on one core, which leaves the mappers little to do
		return nil, budget.ExceededBy("one of its pages")
	}
	r.packed = scan.Resize(r.packed, int(header.CompressedPageSize))
	_, err := io.ReadFull(r.chunk, r.packed)
	isCut := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
	if isCut || err == nil && header.CRC != 0 && uint32(header.CRC) != crc32.ChecksumIEEE(r.packed) {
		return nil, errDamagedPage
	}
	return header, err
}

func (r *pageReader) unpack(packed []byte, size int32) (_ []byte, err error) {
	if r.codec == format.Uncompressed || len(packed) == 0 {
		return packed, nil
	}
	r.unpacked, err = decompress(r.codec, scan.Resize(r.unpacked, int(size)), packed)
	if err == nil && len(r.unpacked) != int(size) {
		err = errDamagedPage
	}
	return r.unpacked, err
}

func (r *pageReader) decodeDictionary(header *format.PageHeader) error {
	if r.pages > 0 { // there is one at most, and it comes first
		return errDamagedPage
	}
	data, err := r.unpack(r.packed, header.UncompressedPageSize)
	if err != nil {
		return err
	}
	return r.decodeValues(&r.dictionary, data, format.Plain, int(header.DictionaryPageHeader.V.NumValues))
}

// decodeV1 reads a page whose levels are compressed with its values, each kind after its length.
func (r *pageReader) decodeV1(header *format.PageHeader) error {
	h := &header.DataPageHeader.V
	data, err := r.unpack(r.packed, header.UncompressedPageSize)
	cutLevels := func(highest byte, kind format.Encoding) (levels []byte) {
		switch {
		case err != nil || highest == 0:
		case kind != format.RLE:
			err = errors.New("its levels have the obsolete encoding " + kind.String())
		case len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4:
			err = errDamagedPage
		default:
			end := 4 + binary.LittleEndian.Uint32(data)
			levels, data = data[4:end], data[end:]
		}
		return levels
	}
	repetitions := cutLevels(r.leaf.repetition, h.RepetitionLevelEncoding)
	definitions := cutLevels(r.leaf.definition, h.DefinitionLevelEncoding)
	if err != nil {
		return err
	}
	return r.decode(int(h.NumValues), repetitions, definitions, data, h.Encoding)
}

// decodeV2 reads a page whose levels come first, and are never compressed.
func (r *pageReader) decodeV2(header *format.PageHeader) (err error) {
	h := &header.DataPageHeaderV2.V
	middle, end := h.RepetitionLevelsByteLength, h.RepetitionLevelsByteLength+h.DefinitionLevelsByteLength
	if middle < 0 || end < middle || int(end) > len(r.packed) {
		return errDamagedPage
	}
	data := r.packed[end:]
	if !h.IsCompressed.Valid || h.IsCompressed.V {
		if data, err = r.unpack(data, header.UncompressedPageSize-end); err != nil {
			return err
		}
	}
	return r.decode(int(h.NumValues), r.packed[:middle], r.packed[middle:end], data, h.Encoding)
}

func (r *pageReader) decode(entries int, repetitions, definitions, data []byte, kind format.Encoding) (err error) {
	r.pages++
	r.entries = entries
	if err := r.decodeLevels(&r.repetitions, repetitions, r.leaf.repetition); err != nil {
		return err
	}
	if err := r.decodeLevels(&r.definitions, definitions, r.leaf.definition); err != nil {
		return err
	}
	count := entries
	if r.leaf.definition > 0 {
		count = bytes.Count(r.definitions, []byte{r.leaf.definition})
	}
	r.isIndexed = kind == format.PlainDictionary || kind == format.RLEDictionary //nolint:staticcheck // files still have the deprecated encoding
	if !r.isIndexed {
		return r.decodeValues(&r.values, data, kind, count)
	}
	if r.indexes, err = pq.RLEDictionary.DecodeInt32(r.indexes, data); err != nil || len(r.indexes) < count {
		return cmp.Or(err, errDamagedPage)
	}
	r.indexes = r.indexes[:count]
	return nil
}

func (r *pageReader) decodeLevels(levels *[]byte, data []byte, highest byte) error {
	*levels = (*levels)[:0]
	if highest == 0 {
		return nil
	}
	decoded, err := (&rle.Encoding{BitWidth: bits.Len8(highest)}).DecodeLevels(*levels, data)
	if err != nil || len(decoded) < r.entries {
		return cmp.Or(err, errDamagedPage)
	}
	*levels = decoded[:r.entries]
	return nil
}

func (r *pageReader) decodeValues(into *values, data []byte, kind format.Encoding, count int) (err error) {
	physical := r.leaf.element.Type.V
	buffer, offsets := into.Data()
	into.count = count
	switch {
	case count == 0:
		return nil
	case physical == format.Int32 && kind == format.DeltaBinaryPacked: // DuckDB takes unsigned ones for 64 bits wide, and the sum is the same modulo 2^32
		r.wide, err = pq.DeltaBinaryPacked.DecodeInt64(r.wide, data)
		buffer = buffer[:0]
		for _, number := range r.wide {
			buffer = binary.LittleEndian.AppendUint32(buffer, uint32(number))
		}
		into.Values = encoding.Int32ValuesFromBytes(buffer)
	default:
		buffer = slices.Grow(buffer[:0], len(data)) // or the library would grow it in steps
		into.Values, err = r.leaf.Type().Decode(r.leaf.Type().NewValues(buffer, offsets[:0]), data, pq.LookupEncoding(kind))
	}
	if err == nil && into.decodedCount(r.leaf) < count {
		return errDamagedPage
	}
	return err
}

// decodedCount returns how many values were decoded.
func (v *values) decodedCount(leaf *node) int {
	data, offsets := v.Data()
	switch leaf.element.Type.V {
	case format.ByteArray:
		return len(offsets) - 1
	case format.Boolean:
		return 8 * len(data)
	case format.Int32, format.Float:
		return len(data) / 4
	case format.Int64, format.Double:
		return len(data) / 8
	case format.Int96:
		return len(data) / 12
	}
	return len(data) / int(leaf.element.TypeLength.V)
}

// each returns a reader of the values, one by one.
func (v *values) each(leaf *node) pq.ValueReader {
	return leaf.Type().NewPage(0, v.count, v.Values).Values()
}
