// Package archive lists the members of zip and tar files, and unpacks xz and zstd within the memory budget.
// No file is ever made under a member's name: what has to be unpacked goes to one Scratch file.
package archive

import (
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"tally/internal/lex"
)

// maxMembers bounds the memory of a listing.
const maxMembers = 1_000_000

var errTooMany = fmt.Errorf("it has over %d members: unpack it yourself", maxMembers)

// A Member is a regular file in an archive.
type Member struct {
	// Name is a clean, relative path with slashes, that no other member has.
	Name     string
	Size     int64
	Modified time.Time
	Open     func() (io.ReadCloser, error)
}

// A MemberError refuses an archive for one of its members.
type MemberError struct {
	Name string
	Err  error
}

func (e *MemberError) Error() string { return fmt.Sprintf("member %s: %v", lex.Quote(e.Name), e.Err) }
func (e *MemberError) Unwrap() error { return e.Err }

// CleanName returns a member's name as a path that stays within the archive.
func CleanName(name string) string {
	return path.Clean("/" + strings.ReplaceAll(name, `\`, "/"))[1:]
}

// IsHidden reports whether a member is a hidden file, or one of those that macOS adds.
func (m Member) IsHidden() bool {
	return strings.HasPrefix(path.Base(m.Name), ".") || strings.HasPrefix(m.Name, "__MACOSX/")
}

// WithUniqueNames cleans the members' names, and numbers those that are then alike.
func WithUniqueNames(members []Member) []Member {
	uses := make(map[string]int, len(members))
	for i := range members {
		name := strings.ToValidUTF8(CleanName(members[i].Name), "\uFFFD")
		if name == "" {
			name = "-"
		}
		unique, extension := name, path.Ext(name)
		for uses[unique] > 0 {
			uses[name]++
			unique = fmt.Sprintf("%s (%d)%s", strings.TrimSuffix(name, extension), uses[name], extension)
		}
		uses[unique] = 1
		members[i].Name = unique
	}
	return members
}
