package parquet

import (
	"bufio"
	"io"
	"runtime"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"tally/internal/budget"
	"tally/internal/parallel"
)

// pageMemory estimates what a cursor needs for a page: its packed bytes, its unpacked ones, its values and their text.
// Most writers end a page at 1 MiB, but DuckDB writes one for a whole row group, of up to 100 MiB.
func pageMemory(header *format.PageHeader) int {
	return int(header.CompressedPageSize) + 3*int(header.UncompressedPageSize)
}

// affordableCores returns how many row groups may be decoded at once, and has the lease cover all but one of them.
func (f *File) affordableCores(lease *budget.Lease) int {
	most := min(runtime.GOMAXPROCS(0), len(f.RowGroups()))
	if most <= 1 {
		return 1
	}
	each := f.groupMemory() + parallel.MemoryPerMaker
	cores := 1
	for cores < most && lease.TryGrow(cores*each) {
		cores++
	}
	return cores
}

// groupMemory estimates what decoding a row group takes, from the first page of each kept leaf.
func (f *File) groupMemory() (size int) {
	var protocol thrift.CompactProtocol
	for _, leaf := range f.keptLeaves() {
		chunk := &f.Metadata().RowGroups[0].Columns[leaf.Index()].MetaData
		start := bufio.NewReaderSize(io.NewSectionReader(f.raw, chunk.DataPageOffset, chunk.TotalCompressedSize), 1<<10)
		var header format.PageHeader
		if thrift.NewDecoder(protocol.NewReader(start)).Decode(&header) == nil { // damage is reported when the page is read
			size += max(0, pageMemory(&header))
		}
	}
	return size
}
