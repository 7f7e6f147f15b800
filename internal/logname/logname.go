// Package logname reads a path as rotation, compression or a download would
// have made it: log.1, log-20260301.gz, app.2.log, export.csv.part. Names only
// say where to look and in what order. Content decides.
package logname

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	"tally/internal/regex"
)

// A Name is one generation of a log. All forms of it have the same Name: see [Plain].
type Name struct {
	// Live is the path that the writer uses. All names that share it are one family.
	Live string
	// IsInfix says that the mark comes before the extension.
	IsInfix bool

	mark   string // the number or date that rotation added, if any
	number int    // the mark's, unless it is a date
}

// A short number counts only after a dot: part-1.csv is no rotation of part.csv.
var marked = sync.OnceValue(func() *regex.Regexp {
	pattern, _ := regex.Compile(`^(.+?)(\.\d+|\.old|[._-]\d{4}-?\d\d[\dT:._-]*?)(\.[A-Za-z]\w*)?$`)
	return pattern
})

// mayBeMarked spares most names the regular expression.
func mayBeMarked(base string) bool {
	for i := 1; i+1 < len(base); i++ {
		if next := base[i+1]; strings.IndexByte("._-", base[i]) >= 0 && ('0' <= next && next <= '9' || next == 'o') {
			return true
		}
	}
	return false
}

// Parse returns the name of a path.
func Parse(path string) Name {
	path = Plain(path)
	dir, base := filepath.Split(path)
	var edges [6]int
	if !mayBeMarked(base) || !marked().Find([]byte(base), edges[:]) {
		return Name{Live: path}
	}
	stem, mark, extension := base[:edges[2]], base[edges[2]:edges[3]], base[edges[3]:]
	name := Name{Live: dir + stem + extension, mark: mark, IsInfix: extension != ""}
	if len(mark) <= len(".999") {
		name.number, _ = strconv.Atoi(mark[1:])
	}
	return name
}

// IsMarked reports whether the name has a number or a date.
func (n Name) IsMarked() bool { return n.mark != "" }

// HasSuffix reports whether the mark ends the name. Only that shows rotation
// for sure: app.2.log may be another writer's.
func (n Name) HasSuffix() bool { return n.IsMarked() && !n.IsInfix }

// Shifts reports whether later rotations give the name to later generations, as they do log.1.
func (n Name) Shifts() bool { return n.IsMarked() && len(n.mark) <= len(".999") }

// Slot returns what stays of the name through later rotations: a date does, and a number does not.
func (n Name) Slot() string {
	if n.Shifts() {
		return n.Live
	}
	return n.Live + n.mark
}

// IsOlder reports whether n is an earlier generation of the other's family.
func (n Name) IsOlder(other Name) bool { return n.Live == other.Live && Compare(n, other) < 0 }

// Compare orders by family, and within one from the oldest generation to the live file.
func Compare(a, b Name) int {
	if a.IsMarked() != b.IsMarked() {
		return cmp.Or(strings.Compare(a.Live, b.Live), len(b.mark)-len(a.mark))
	}
	return cmp.Or(strings.Compare(a.Live, b.Live), b.number-a.number, strings.Compare(a.mark, b.mark))
}

var (
	compressed = []string{".gz", ".zst", ".zstd", ".bz2", ".xz"}
	temporary  = []string{".tmp", ".part", ".partial", ".crdownload"}
	backup     = []string{".bak", ".orig", ".swp"}
)

func without(path string, extensions []string) string {
	for _, extension := range extensions {
		if stem := len(path) - len(extension); stem >= 0 && path[stem] == '.' && strings.EqualFold(path[stem:], extension) {
			return path[:stem]
		}
	}
	return path
}

// WithoutCompression returns a path without the extension of a compressed file.
func WithoutCompression(path string) string { return without(path, compressed) }

// Plain returns the path of the file that a path is another form of: its
// archive, its backup, or what it is called until all of it is written.
func Plain(path string) string {
	return WithoutCompression(without(without(strings.TrimSuffix(path, "~"), backup), temporary))
}

// IsTemporary reports whether a path is what programs call a file until they have written all of it.
func IsTemporary(path string) bool { return without(path, temporary) != path }

// IsBackup reports whether a path is what an editor calls the version that it replaces, which is no rotation.
func IsBackup(path string) bool { return strings.HasSuffix(path, "~") || without(path, backup) != path }

// WithoutSuffix returns a path without what rotation and compression have added to its end.
// A number or date before the extension stays, since it tells sales-2025.csv from sales-2026.csv.
func WithoutSuffix(path string) string {
	if name := Parse(path); name.HasSuffix() {
		return name.Live
	}
	return WithoutCompression(path)
}
