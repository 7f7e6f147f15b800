package source

import (
	"os"
	"path/filepath"
)

// openFile lets the file's writer rename and delete it while it is open. That
// takes FILE_SHARE_DELETE, which an os.Root asks for and os.Open does not.
func openFile(path string) (*os.File, error) {
	return os.OpenInRoot(filepath.Dir(path), filepath.Base(path))
}
