package broker

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"time"

	"tally/internal/datadir"
)

// longestSocketPath is within every system's limit for the address of a Unix socket.
const longestSocketPath = 99

// Dial connects to the host of a directory.
func Dial(dir datadir.Dir) (net.Conn, error) {
	return atSocket(dir.Socket(), func(path string) (net.Conn, error) { return net.DialTimeout("unix", path, time.Second) })
}

func listen(socket string) (net.Listener, error) {
	_ = os.Remove(socket) // a former host's
	listener, err := atSocket(socket, func(path string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: path, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // by then an alias may lead somewhere else
	if err := os.Chmod(socket, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// atSocket uses a socket's path, through a short alias of its directory if it is too long.
func atSocket[T any](path string, use func(string) (T, error)) (result T, err error) {
	if len(path) <= longestSocketPath {
		return use(path)
	}
	short, remove, err := alias(filepath.Dir(path))
	if err != nil {
		return result, err
	}
	defer remove()
	return use(filepath.Join(short, filepath.Base(path)))
}
