package pipe

import (
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// pipeSize lets a writer run further ahead than the default 64 KiB, at which both sides mostly wait.
const pipeSize = 1 << 20

// A relay reads a pipe by way of a pipe of its own. The kernel locks a pipe while it copies into it or out
// of it, so a writer and its reader take turns. Splicing moves pages without a copy, and lets both work at once.
type relay struct {
	from, in, out *os.File
	held          int // bytes in the own pipe
}

// newFastReader returns a faster reader of an input that is a pipe, and any other input as it is. Closing it does not close the input.
func newFastReader(input io.Reader) io.ReadCloser {
	file, isFile := input.(*os.File)
	if !isFile {
		return io.NopCloser(input)
	}
	var ends [2]int // blocking, unlike those of os.Pipe, so that a splice waits for the writer
	if info, err := file.Stat(); err != nil || info.Mode()&fs.ModeNamedPipe == 0 || unix.Pipe2(ends[:], unix.O_CLOEXEC) != nil {
		return io.NopCloser(input)
	}
	r := &relay{from: file, out: os.NewFile(uintptr(ends[0]), file.Name()), in: os.NewFile(uintptr(ends[1]), file.Name())}
	for _, pipe := range []*os.File{r.from, r.in} {
		_ = withDescriptor(pipe, func(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, pipeSize) }) // a user's limit may forbid it
	}
	return r
}

func withDescriptor(file *os.File, use func(fd int)) error {
	conn, err := file.SyscallConn()
	if err != nil {
		return err
	}
	return conn.Control(func(fd uintptr) { use(int(fd)) })
}

func (r *relay) Read(p []byte) (int, error) {
	if r.held == 0 {
		r.held = r.splice()
	}
	if r.held == 0 { // a plain read waits for more, or tells of the end or the fault
		return r.from.Read(p)
	}
	n, err := r.out.Read(p)
	r.held -= n
	return n, err
}

// splice moves what the input has into the own pipe, and returns its size.
func (r *relay) splice() (moved int) {
	_ = withDescriptor(r.from, func(from int) {
		_ = withDescriptor(r.in, func(to int) {
			n, _ := unix.Splice(from, nil, to, nil, pipeSize, 0)
			moved = max(int(n), 0)
		})
	})
	return moved
}

func (r *relay) Close() error { return errors.Join(r.in.Close(), r.out.Close()) }
