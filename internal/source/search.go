package source

import "bytes"

// OffsetAfter returns where some bytes first end in a plain text, or 0 if it lacks them.
func (in *Input) OffsetAfter(want []byte) (int64, error) {
	if !in.isPlain {
		return 0, nil
	}
	content, err := in.Content(nil)
	if err != nil {
		return 0, err
	}
	defer content.Close()
	return offsetAfter(content, in.length, want)
}

func offsetAfter(content Content, length int64, want []byte) (int64, error) {
	buffer := make([]byte, verifyBlock+len(want))
	for at := int64(0); at < length; at += verifyBlock {
		block := buffer[:min(int64(len(buffer)), length-at)]
		if err := content.Fill(block, at); err != nil {
			return 0, err
		}
		if i := bytes.Index(block, want); i >= 0 {
			return at + int64(i+len(want)), nil
		}
	}
	return 0, nil
}

// EndOfCopy returns an input's last bytes if this file has both those and the input's first, as it does if the input is a part of it.
func (g *GrowingFile) EndOfCopy(in *Input) ([]byte, error) {
	info, err := g.held.Stat()
	if err != nil || !g.isPlain || !in.isPlain || in.length < lastReadSize {
		return nil, err
	}
	content, err := in.Content(nil)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	part := make([]byte, lastReadSize)
	for _, offset := range []int64{0, in.length - lastReadSize} {
		if err := content.Fill(part, offset); err != nil {
			return nil, err
		}
		if found, err := offsetAfter(g.content(), info.Size()-g.base, part); found == 0 {
			return nil, err
		}
	}
	return part, nil
}
