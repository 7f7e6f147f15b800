// Package datadir claims the directory where totals live, and names what is in it.
package datadir

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/adrg/xdg"

	"tally/internal/codec"
)

// marker, with the format's version after it, names an empty file. Making it is atomic.
const marker = "tally-format-"

// A Dir is a claimed data directory.
type Dir string

// Default returns the data directory of a user who names none.
func Default() string { return filepath.Join(xdg.DataHome, "tally") }

// Claim makes a data directory, or checks that one is Tally's and of a version
// that it reads. It touches nothing in one that is not.
func Claim(path string) (Dir, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		err = claim(path)
	}
	if err != nil {
		return "", fmt.Errorf("cannot use the data directory: %w (choose another with --data)", err)
	}
	return Dir(path), nil
}

func claim(path string) error {
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return err
	}
	var foreign string
	var ours bool
	for _, entry := range entries {
		if digits, found := strings.CutPrefix(entry.Name(), marker); found {
			if version, _ := strconv.Atoi(digits); version > codec.Version {
				return &codec.VersionError{What: path, Version: version}
			}
			ours = true
		} else if entry.Name() != "lost+found" && entry.Name() != ".DS_Store" {
			foreign = entry.Name()
		}
	}
	own := Dir(path).Marker(codec.Version)
	if _, err := os.Stat(own); ours || err == nil { // another command may have claimed it during the listing
		return nil
	}
	if foreign != "" {
		return fmt.Errorf("%s is not Tally's: it holds %q", path, foreign)
	}
	if err := os.WriteFile(own, nil, 0o600); err != nil {
		return err
	}
	_ = os.Chmod(path, 0o700) // a directory; this fails for a volume that another user owns
	SyncName(path)            // the store syncs the directory itself
	return nil
}

// SyncName makes a new name durable where it can: some directories cannot be opened or synced.
func SyncName(path string) {
	if parent, err := os.Open(filepath.Dir(path)); err == nil {
		_, _ = parent.Sync(), parent.Close()
	}
}

func (d Dir) join(names ...string) string { return filepath.Join(string(d), filepath.Join(names...)) }

// Marker is the file that says that the directory is of a version.
func (d Dir) Marker(version int) string { return d.join(marker + strconv.Itoa(version)) }

// Lock is the file that the host of the embedded broker holds.
func (d Dir) Lock() string { return d.join("host.lock") }

// Socket is where the host listens.
func (d Dir) Socket() string { return d.join("host.sock") }

// Broker is the embedded broker's scratch directory.
func (d Dir) Broker() string { return d.join("broker") }

// Totals is the embedded store.
func (d Dir) Totals() string { return d.join("store") }

// Reducer is the directory of the nth cluster reducer that shares this one.
func (d Dir) Reducer(n int) string { return d.join("reducer-" + strconv.Itoa(n)) }

// IsEmbedded reports whether the directory has an embedded store, and has never served a cluster's reducer.
func (d Dir) IsEmbedded() bool {
	_, noStore := os.Stat(d.Totals())
	_, noReducer := os.Stat(d.Reducer(1))
	return noStore == nil && noReducer != nil
}
