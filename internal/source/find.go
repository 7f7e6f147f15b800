package source

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"tally/internal/ledger"
	"tally/internal/parallel"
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

// A File is a regular file. Name is its absolute path as the arguments led to it, and
// Path is the same unless that is a symbolic link. Rotation happens at the link's target.
type File struct {
	Name, Path string
	Info       fs.FileInfo
	// Part is the member, folder or sheet within the file that the argument went on to, as in all.zip/logs.
	Part string

	member *member // in place of Info
}

// Stamp returns the stamp that the file had when it was found. A member has its archive's.
func (f File) Stamp() ledger.Stamp {
	if f.member != nil {
		return f.member.of.in.Stamp
	}
	return StampOf(f.Info)
}

// FileAt returns what a path leads to.
func FileAt(name string) (file File, err error) {
	file = File{Name: name, Path: name}
	file.Info, err = os.Lstat(name)
	if err != nil || file.Info.Mode()&fs.ModeSymlink == 0 {
		return file, err
	}
	if file.Info, err = os.Stat(name); err != nil || !file.Info.Mode().IsRegular() {
		return file, err
	}
	// A link in /proc can lead to a file that has no path.
	if target, err := filepath.EvalSymlinks(name); err == nil {
		file.Path = target
	}
	return file, nil
}

// PartAt is FileAt for a path that may lead through a file, as all.zip/logs does.
func PartAt(path string) (File, error) {
	file, err := FileAt(path)
	for dir := filepath.Dir(path); err != nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		whole, absent := FileAt(dir)
		if absent != nil {
			continue
		}
		if !whole.Info.Mode().IsRegular() {
			break
		}
		whole.Part = filepath.ToSlash(path[len(dir)+1:])
		return whole, nil
	}
	return file, err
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
// Nothing within the directory skip is, and in directories and globs neither are hidden files nor this process's output.
func Find(arguments []string, skip string) *Found {
	f := &finder{skip: skip, seen: map[fileID]bool{}}
	for _, output := range []*os.File{os.Stdout, os.Stderr} {
		if info, err := output.Stat(); err == nil {
			f.outputs = append(f.outputs, info)
		}
	}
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
	f.Directories = slices.Compact(f.Directories)
	f.Pipes = slices.Compact(f.Pipes)
	return &f.Found
}

type fileID struct {
	device, inode uint64
	path          string // where there are no inodes
	part          string
}

type finder struct {
	Found
	skip    string
	outputs []fs.FileInfo
	seen    map[fileID]bool
	matched bool
}

func (f *finder) fail(name string, err error) {
	if err != nil {
		f.Failures = append(f.Failures, &Failure{name, withoutPath(err)})
	}
}

func (f *finder) expand(argument, path string) error {
	file, err := PartAt(path)
	switch {
	case err != nil && strings.ContainsAny(argument, "*?[{"):
		return f.glob(argument)
	case err == nil && file.Info.IsDir():
		f.walk(path)
	case err == nil && !file.Info.Mode().IsRegular():
		f.Pipes = append(f.Pipes, path)
		f.matched = true
	default:
		f.watch(filepath.Dir(file.Name))
		if err == nil {
			f.add(file)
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
	f.watch(base)
	var paths []string
	err = doublestar.GlobWalk(os.DirFS(base), rest, func(name string, _ fs.DirEntry) error {
		paths = append(paths, filepath.Join(base, filepath.FromSlash(name)))
		return nil
	}, doublestar.WithNoFollow(), doublestar.WithNoHidden(), doublestar.WithFailOnIOErrors())
	f.visit(paths, func(File) bool { return !strings.HasSuffix(rest, "**") })
	return err
}

// visit takes the paths that a pattern or a directory led to, and walks those directories that descends chooses.
func (f *finder) visit(paths []string, descends func(File) bool) {
	files, errs := make([]File, len(paths)), make([]error, len(paths))
	parallel.For(len(paths), func(i int) { files[i], errs[i] = FileAt(paths[i]) })
	f.Files = slices.Grow(f.Files, len(paths))
	for i, file := range files {
		switch path, err := paths[i], errs[i]; {
		case errors.Is(err, fs.ErrNotExist) || f.isSkipped(path):
		case err != nil:
			f.matched = true
			f.fail(path, err)
		case slices.ContainsFunc(f.outputs, func(output fs.FileInfo) bool { return os.SameFile(output, file.Info) }):
		case file.Info.Mode().IsRegular():
			f.watch(filepath.Dir(path))
			f.add(file)
		case file.Info.IsDir() && descends(file):
			f.walk(path)
		}
	}
}

func (f *finder) isSkipped(path string) bool {
	rest, isBelow := strings.CutPrefix(path, f.skip)
	return f.skip != "" && isBelow && (rest == "" || os.IsPathSeparator(rest[0]))
}

func (f *finder) walk(dir string) {
	f.watch(dir)
	entries, err := os.ReadDir(dir)
	f.fail(dir, err)
	var paths []string
	isDirectory := map[string]bool{} // and no link to one, which could loop
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		paths = append(paths, path)
		if entry.IsDir() {
			isDirectory[path] = true
		}
	}
	f.visit(paths, func(file File) bool { return isDirectory[file.Name] })
}

func (f *finder) watch(dir string) {
	if len(f.Directories) == 0 || dir != f.Directories[len(f.Directories)-1] {
		f.Directories = append(f.Directories, dir)
	}
}

func (f *finder) add(file File) {
	id := fileID{part: file.Part}
	id.device, id.inode = inodeOf(file.Info)
	if id.inode == 0 {
		id.path = file.Path
	}
	if file.Path != file.Name {
		f.watch(filepath.Dir(file.Path))
	}
	f.matched = true
	switch {
	case f.seen[id]:
	case file.Info.Size() == 0 && strings.HasPrefix(file.Path, "/proc/"): // the kernel makes its text as it is read
		f.Pipes = append(f.Pipes, file.Name)
	default:
		f.Files = append(f.Files, file)
	}
	f.seen[id] = true
}
