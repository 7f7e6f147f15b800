package broker

import (
	"fmt"
	"os"
)

// alias returns a short path that leads to a directory until remove is called.
func alias(dir string) (short string, remove func(), err error) {
	file, err := os.Open(dir)
	if err != nil {
		return "", nil, err
	}
	return fmt.Sprint("/proc/self/fd/", file.Fd()), func() { _ = file.Close() }, nil
}
