package source

// Compressed text is usually so many times shorter, and a log seldom more than the high ratio.
const usualRatio, highRatio = 8, 24

// likelyLength returns the length of the text, or if that is compressed, what it is at some ratio. It is 0 for a pipe that goes on.
func (in *Input) likelyLength(ratio int64) int64 {
	switch {
	case in.length >= 0 || in.IsPiped():
		return max(in.length, 0)
	case in.member != nil:
		return in.Stamp.Size
	}
	return in.Stamp.Size * ratio
}

// MayFit reports whether the input is a file or a member whose text is likely to be shorter than some size.
func (in *Input) MayFit(size int) bool {
	return !in.IsPiped() && in.table == nil && in.likelyLength(usualRatio) < int64(size)
}

// Load reads all the text of an input that may fit into a buffer, and returns it. Until Unload, the input is sampled from
// there, and is for one goroutine. It returns nil if the text is too long or has a fault, which the next read meets again.
func (in *Input) Load(buffer []byte) []byte {
	read := in.readDecoded
	if in.isPlain {
		read = in.readPlain
	}
	text, err := read(buffer)
	if err != nil || len(text) == len(buffer) {
		return nil
	}
	in.loaded = text
	in.length = int64(len(text))
	return text
}

// Unload lets go of the buffer that Load was given.
func (in *Input) Unload() { in.loaded = nil }

// readDecoded returns as much of the text's start as a buffer holds.
func (in *Input) readDecoded(buffer []byte) ([]byte, error) {
	text, err := in.Text(nil)
	if err != nil {
		return nil, err
	}
	defer text.Close()
	return readUpTo(text, buffer)
}

// readPlain is readDecoded for a plain input, in one call to the system.
func (in *Input) readPlain(buffer []byte) ([]byte, error) {
	content, err := in.Content(nil)
	if err != nil {
		return nil, err
	}
	defer content.Close()
	text := buffer[:min(in.length, int64(len(buffer)))]
	return text, content.Fill(text, 0)
}
