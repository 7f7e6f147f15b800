package codec

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"io"
)

// WriteFrame writes data with its length before it.
func WriteFrame(w io.Writer, data []byte) error {
	if _, err := w.Write(binary.AppendUvarint(nil, uint64(len(data)))); err != nil {
		return err
	}
	_, err := w.Write(data)
	return err
}

// ReadFrame reads what WriteFrame wrote, into new memory. It returns io.EOF only between frames.
func ReadFrame(r *bufio.Reader) ([]byte, error) {
	length, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, err
	}
	// Memory grows with the bytes that come, not with what the length claims.
	frame := bytes.NewBuffer(make([]byte, 0, min(length, 1<<20)+bytes.MinRead))
	if _, err := frame.ReadFrom(io.LimitReader(r, int64(length))); err != nil {
		return nil, err
	}
	if uint64(frame.Len()) != length {
		return nil, io.ErrUnexpectedEOF
	}
	return frame.Bytes(), nil
}
