package identity

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"tally/internal/regex"
	"tally/internal/source"
)

// A logName is a path as rotation would have made it: log.1, log-20260301.gz, app.2.log.
// Names only suggest where to look. Content decides.
type logName struct {
	// live is the path that the writer uses. All of its rotations are one family.
	live string
	// mark is the number or date that rotation added, if any.
	mark    string
	isInfix bool // whether the mark comes before the extension
	number  int  // the mark's, unless it is a date
}

// A short number counts only after a dot: part-1.csv is no rotation of part.csv.
var marked, _ = regex.Compile(`^(.+?)(\.\d+|\.old|[._-]\d{4}-?\d\d[\dT:._-]*?)(\.[A-Za-z]\w*)?$`)

func parseName(path string) logName {
	dir, base := filepath.Split(source.WithoutCompression(path))
	var edges [6]int
	if !marked.Find([]byte(base), edges[:]) {
		return logName{live: dir + base}
	}
	stem, mark, extension := base[:edges[2]], base[edges[2]:edges[3]], base[edges[3]:]
	name := logName{live: dir + stem + extension, mark: mark, isInfix: extension != ""}
	if len(name.mark) <= len(".999") {
		name.number, _ = strconv.Atoi(name.mark[1:])
	}
	return name
}

func (n logName) isMarked() bool  { return n.mark != "" }
func (n logName) hasSuffix() bool { return n.isMarked() && !n.isInfix }

func (n logName) isRotationOf(path string) bool { return n.isMarked() && n.live == path }

// isOlder reports whether n is an earlier generation of the other's family.
func (n logName) isOlder(other logName) bool {
	return n.live == other.live && compareNames(n, other) < 0
}

// compareNames orders by family, and within one from the oldest generation to the live file.
func compareNames(a, b logName) int {
	if a.isMarked() != b.isMarked() {
		return cmp.Or(strings.Compare(a.live, b.live), len(b.mark)-len(a.mark))
	}
	return cmp.Or(strings.Compare(a.live, b.live), b.number-a.number, strings.Compare(a.mark, b.mark))
}

// isBackup reports whether a path is what an editor calls the version that it replaces, which is no rotation.
func isBackup(path string) bool {
	return strings.HasSuffix(path, "~") || slices.Contains([]string{".bak", ".orig", ".swp"}, filepath.Ext(path))
}

// IsRotated reports whether an input, once called firstName, is a log that its writer has left.
func IsRotated(in *source.Input, firstName string) bool {
	name := parseName(in.Name)
	return in.IsDetached || in.IsCompressed || !in.IsPiped() && (name.hasSuffix() || name.isRotationOf(firstName))
}
