package archive

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"golang.org/x/sys/windows"
)

// createTemporary makes a file that is deleted when it is closed.
func createTemporary() (*os.File, error) {
	return os.OpenFile(filepath.Join(os.TempDir(), "tally-"+rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL|windows.O_FILE_FLAG_DELETE_ON_CLOSE, 0o600)
}
