package source

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"tally/internal/ledger"
)

const verifyBlock = 256 << 10

// HasRanges reports whether the input's text has the checksum of each range.
func (in *Input) HasRanges(ranges ledger.Ranges) (bool, error) {
	if len(ranges) == 0 {
		return true, nil
	}
	if 0 <= in.length && in.length < ranges[len(ranges)-1].End {
		return false, nil
	}
	var content Content = Bytes{Data: in.head}
	if ranges[len(ranges)-1].End > int64(len(in.head)) {
		var err error
		if content, err = in.Content(nil); err != nil {
			return false, err
		}
	}
	defer content.Close()
	for _, r := range ranges {
		if crc, whole, err := checksum(content, r.Start, r.End, in.isPlain); err != nil || !whole || crc != r.CRC {
			return false, err
		}
	}
	return true, nil
}

// checksum returns the CRC of [start, end), and whether the content reaches that far.
func checksum(content Content, start, end int64, parallel bool) (crc uint32, whole bool, err error) {
	lanes := int64(1)
	if parallel && end-start > 16*verifyBlock {
		lanes = int64(runtime.GOMAXPROCS(0))
	}
	edge := func(lane int64) int64 { return start + (end-start)/lanes*lane + (end-start)%lanes*(lane/lanes) }
	crcs := make([]uint32, lanes)
	var short atomic.Bool
	var group errgroup.Group
	for lane := range lanes {
		group.Go(func() error {
			buffer := make([]byte, min(verifyBlock, end-start))
			for at, to := edge(lane), edge(lane+1); at < to; at += verifyBlock {
				block := buffer[:min(verifyBlock, to-at)]
				if ok, err := fillNext(content, block, at); !ok {
					short.Store(true)
					return err
				}
				crcs[lane] = ledger.JoinCRC(crcs[lane], ledger.Checksum(block), int64(len(block)))
			}
			return nil
		})
	}
	err = group.Wait()
	for lane := range lanes {
		crc = ledger.JoinCRC(crc, crcs[lane], edge(lane+1)-edge(lane))
	}
	return crc, !short.Load(), err
}

// fillNext fills a block for a reader that never goes back, and reports whether the content has it.
func fillNext(content Content, block []byte, offset int64) (bool, error) {
	if err := SkipTo(content, offset); err != nil {
		return false, err
	}
	if have, _, err := content.Extent(offset + int64(len(block))); err != nil || have < offset+int64(len(block)) {
		return false, err
	}
	err := content.Fill(block, offset)
	return err == nil, err
}

// SkipTo lets a stream pass up to an offset without keeping it.
func SkipTo(content Content, offset int64) error {
	for want := int64(0); ; want += readAhead {
		have, ends, err := content.Extent(min(want, offset))
		content.Release(min(have, offset))
		if err != nil || ends || have >= offset {
			return err
		}
		want = have
	}
}

// Whole returns the input's text as one range.
func (in *Input) Whole() (ledger.Range, error) {
	if err := in.Measure(); err != nil {
		return ledger.Range{}, err
	}
	content, err := in.Content(nil)
	if err != nil {
		return ledger.Range{}, err
	}
	defer content.Close()
	crc, _, err := checksum(content, 0, in.length, in.isPlain)
	return ledger.Range{End: in.length, CRC: crc}, err
}
