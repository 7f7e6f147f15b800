package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Stdin is the argument that stands for standard input.
const Stdin = "-"

// Found is what some arguments name at one moment.
type Found struct {
	Files []File
	Pipes []string
	// Directories are where new files may appear.
	Directories []string
	Failures    []*Failure
}

// A File is a regular file, by its absolute path.
type File struct {
	Path string
	Info fs.FileInfo
}

// A Failure is an input that is not counted, and why.
type Failure struct {
	Name string
	Err  error
}

func (f *Failure) Error() string { return f.Name + ": " + f.Err.Error() }
func (f *Failure) Unwrap() error { return f.Err }

// ErrNoMatch is a pattern or a directory with no file.
var ErrNoMatch = errors.New("no file matches")

// Find expands files, directories and globs. A file is listed once, however it is reached.
// Nothing within the directory skip is, and in directories and globs neither are hidden files.
func Find(arguments []string, skip string) *Found {
	f := &finder{skip: skip, seen: map[fileID]bool{}}
	for _, argument := range arguments {
		if argument == Stdin {
			f.Pipes = append(f.Pipes, Stdin)
			continue
		}
		f.matched = false
		path, err := filepath.Abs(argument)
		if err == nil {
			err = f.expand(argument, path)
		}
		if err == nil && !f.matched {
			err = ErrNoMatch
		}
		f.fail(argument, err)
	}
	slices.Sort(f.Directories)
	f.Directories, f.Pipes = slices.Compact(f.Directories), slices.Compact(f.Pipes)
	return &f.Found
}

type fileID struct {
	device, inode uint64
	path          string // where there are no inodes
}

type finder struct {
	Found
	skip    string
	seen    map[fileID]bool
	matched bool
}

func (f *finder) fail(name string, err error) {
	if err != nil {
		f.Failures = append(f.Failures, &Failure{name, bare(err)})
	}
}

func (f *finder) expand(argument, path string) error {
	info, err := os.Stat(path)
	switch {
	case err != nil && strings.ContainsAny(argument, "*?[{"):
		return f.glob(argument)
	case err == nil && info.IsDir():
		f.walk(path)
	case err == nil && !info.Mode().IsRegular():
		f.Pipes, f.matched = append(f.Pipes, path), true
	default:
		if f.Directories = append(f.Directories, filepath.Dir(path)); err == nil {
			f.add(path, info)
		}
	}
	return err
}

func (f *finder) glob(pattern string) error {
	base, rest := doublestar.SplitPattern(filepath.ToSlash(filepath.Clean(pattern)))
	base, err := filepath.Abs(filepath.FromSlash(base))
	if err != nil {
		return err
	}
	f.Directories = append(f.Directories, base)
	return doublestar.GlobWalk(os.DirFS(base), rest, func(name string, _ fs.DirEntry) error {
		f.visit(filepath.Join(base, filepath.FromSlash(name)), !strings.HasSuffix(rest, "**"))
		return nil
	}, doublestar.WithNoFollow(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
}

// visit takes a path that a pattern or a directory led to.
func (f *finder) visit(path string, descend bool) {
	switch info, err := os.Stat(path); {
	case errors.Is(err, fs.ErrNotExist) || f.skip != "" && strings.HasPrefix(path+string(filepath.Separator), f.skip+string(filepath.Separator)):
	case err != nil:
		f.matched = true
		f.fail(path, err)
	case info.Mode().IsRegular():
		if dir := filepath.Dir(path); dir != f.Directories[len(f.Directories)-1] {
			f.Directories = append(f.Directories, dir)
		}
		f.add(path, info)
	case info.IsDir() && descend:
		f.walk(path)
	}
}

func (f *finder) walk(dir string) {
	f.Directories = append(f.Directories, dir)
	entries, err := os.ReadDir(dir)
	f.fail(dir, err)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			f.visit(filepath.Join(dir, entry.Name()), entry.IsDir()) // a link to a directory could loop
		}
	}
}

func (f *finder) add(path string, info fs.FileInfo) {
	var id fileID
	if id.device, id.inode = inodeOf(info); id.inode == 0 {
		id.path = path
	}
	if f.matched = true; !f.seen[id] {
		f.seen[id], f.Files = true, append(f.Files, File{path, info})
	}
}
