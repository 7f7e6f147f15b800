package broker

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"tally/internal/datadir"
)

// A Lock makes the process that holds it the host of a data directory.
//
// Beside it the host keeps a note for guests that get no answer: its process id, and
// on a second line why it cannot take them. The note stays open, so writing it needs no new descriptor.
type Lock struct {
	dir  datadir.Dir
	file *flock.Flock

	mu        sync.Mutex
	note      *os.File
	complaint string
}

// NewLock returns a directory's lock, not yet held.
func NewLock(dir datadir.Dir) *Lock {
	return &Lock{dir: dir, file: flock.New(dir.Lock(), flock.SetPermissions(0o600), flock.SetFlag(os.O_CREATE|os.O_RDWR))}
}

func (l *Lock) notePath() string { return l.dir.Lock() + ".pid" }

// Try takes the lock, unless another process has it.
func (l *Lock) Try() (bool, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	isLocked, err := l.file.TryLock()
	if isLocked {
		l.note, _ = os.OpenFile(l.notePath(), os.O_WRONLY|os.O_CREATE, 0o600) // only for a message
		l.write("")
	}
	return isLocked, err
}

// Release lets another process host.
func (l *Lock) Release() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.note.Close(), l.file.Close()
}

// complain notes why guests cannot be taken, or with nil that they can.
func (l *Lock) complain(cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var complaint string
	if system := (*os.SyscallError)(nil); errors.As(cause, &system) {
		complaint = system.Err.Error()
	}
	if complaint != l.complaint {
		l.write(complaint)
	}
}

func (l *Lock) write(complaint string) {
	l.complaint = complaint
	n, _ := l.note.WriteAt([]byte(strconv.Itoa(os.Getpid())+"\n"+complaint), 0)
	_ = l.note.Truncate(int64(n))
}

// Unanswered explains why the lock's holder does not answer.
func (l *Lock) Unanswered() error {
	note, _ := os.ReadFile(l.notePath())
	pid, complaint, _ := strings.Cut(string(note), "\n")
	if complaint != "" {
		return fmt.Errorf("process %s hosts %s and cannot take more commands: %s (start it with a higher `ulimit -n`)", pid, l.dir, complaint)
	}
	return fmt.Errorf("process %s hosts %s and does not answer: if it is stopped, continue it or end it", pid, l.dir)
}
