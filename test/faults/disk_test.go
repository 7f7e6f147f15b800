//go:build linux

package faults

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"tally/internal/testbed"
)

const small = "a b a\n"

// counted returns a bed whose word count has a small file.
func counted(t *testing.T) *testbed.Bed {
	t.Helper()
	bed := testbed.New(t)
	bed.Must("ingest", "--job", "wordcount", bed.Write("small", small))
	return bed
}

// mountSmallDisk skips the test where mounting is not allowed.
func mountSmallDisk(t *testing.T, dir string) (remount func(flags uintptr, options string)) {
	t.Helper()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=3m"); err != nil {
		t.Skip("cannot mount a tmpfs:", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) })
	return func(flags uintptr, options string) {
		testbed.Check(t, syscall.Mount("", dir, "", syscall.MS_REMOUNT|flags, options))
	}
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	onBothRoutes(t, func(t *testing.T, route string) {
		bed, text := testbed.New(t), manyKeys()
		remount, want := mountSmallDisk(t, bed.Data), testbed.CountWords(small, text)
		bed.Must("ingest", "--job", "wordcount", bed.Write("small", small))
		count := []string{"--job", "wordcount", "--map", route, bed.Write("large", text)}

		// It fills during the run.
		expectFailure(t, bed.Run("ingest", count...), "no space left on device")

		// It is full before the run.
		if os.WriteFile(filepath.Join(bed.Data, "filler"), []byte(text), 0o600) == nil {
			t.Fatal("the disk has room")
		}
		expectFailure(t, bed.Run("ingest", count...), "no space left on device")

		remount(0, "size=64m")
		expectPart(t, bed, want)
		bed.Must("ingest", count...)
		bed.Expect("wordcount", want)
	})
}

func TestFileSizeLimit(t *testing.T) {
	t.Parallel()
	bed, text := counted(t), manyKeys()
	count, want := []string{"--job", "wordcount", bed.Write("large", text)}, testbed.CountWords(small, text)
	for _, limit := range []string{"-f 0", "-f 1000"} {
		expectFailure(t, limited(bed, limit, "ingest", count...).Run(), "file too large")
	}
	expectPart(t, bed, want)
	bed.Must("ingest", count...)
	bed.Expect("wordcount", want)

	expectFailure(t, limited(bed, "-f 1000", "query", "dump", "--job", "wordcount", "--out", "out").Run(), "file too large")
	if _, err := os.Stat(bed.Path("out")); err == nil {
		t.Error("a dump that failed has left its directory")
	}
}

func TestReadOnlyDirectory(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	setWritable := func(isWritable bool) {
		mode := map[bool]fs.FileMode{true: 0o700, false: 0o500}[isWritable]
		testbed.Check(t, filepath.WalkDir(bed.Data, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, mode) }))
	}
	if os.Geteuid() == 0 { // whom no mode stops
		remount := mountSmallDisk(t, bed.Data)
		setWritable = func(isWritable bool) { remount(map[bool]uintptr{false: syscall.MS_RDONLY}[isWritable], "") }
	}
	count := []string{"--job", "wordcount", bed.Write("small", small)}
	for range 2 { // empty, and then with totals
		setWritable(false)
		ingested, asked := bed.Run("ingest", count...), bed.Run("query", "top", "--job", "wordcount")
		setWritable(true)
		expectFailure(t, ingested, "(read-only file system|permission denied).*--data")
		expectFailure(t, asked, "(read-only file system|permission denied).*--data")
		bed.Must("ingest", count...)
		bed.Expect("wordcount", testbed.CountWords(small))
	}
}

// contents returns each path under a directory, with its mode and its bytes.
func contents(t *testing.T, dir string) map[string]string {
	t.Helper()
	all := map[string]string{}
	testbed.Check(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			data, _ := os.ReadFile(path) // a directory has none
			all[path] = info.Mode().String() + string(data)
		}
		return err
	}))
	return all
}

func expectUntouched(t *testing.T, bed *testbed.Bed, pattern string) {
	t.Helper()
	before := contents(t, bed.Data)
	expectFailure(t, bed.Run("ingest", "--job", "wordcount", bed.Write("more", "c\n")), pattern)
	expectFailure(t, bed.Run("query", "jobs"), pattern)
	if !maps.Equal(contents(t, bed.Data), before) {
		t.Error("the directory has changed")
	}
}

func TestForeignDirectory(t *testing.T) {
	t.Parallel()
	bed := testbed.New(t)
	bed.Data = filepath.Dir(bed.Write("papers/thesis.txt", "years of work"))
	expectUntouched(t, bed, `is not Tally's: it holds "thesis.txt".*--data`)
}

func onlyMatch(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	if len(paths) != 1 {
		t.Fatalf("%s matches %q, want one file", pattern, paths)
	}
	return paths[0]
}

func TestNewerFormat(t *testing.T) {
	t.Parallel()
	bed := counted(t)
	marker, newer := onlyMatch(t, filepath.Join(bed.Data, "tally-format-*")), filepath.Join(bed.Data, "tally-format-99")
	testbed.Check(t, os.Rename(marker, newer))
	expectUntouched(t, bed, "version 99")
	testbed.Check(t, os.Rename(newer, marker))
	bed.Expect("wordcount", testbed.CountWords(small))
}

func TestCorruptTable(t *testing.T) {
	t.Parallel()
	bed, text := testbed.New(t), manyKeys()
	bed.Must("ingest", "--job", "wordcount", bed.Write("large", text))
	var table, whole string
	for path, content := range contents(t, bed.Data) {
		if strings.HasSuffix(path, ".sst") && len(content) > len(whole) {
			table, whole = path, content
		}
	}
	sound, err := os.ReadFile(table)
	testbed.Check(t, err)
	flipped := []byte(string(sound))
	flipped[len(flipped)/2] ^= 1
	for _, damaged := range [][]byte{flipped, sound[:len(sound)/2]} {
		testbed.Check(t, os.WriteFile(table, damaged, 0o600))
		expectFailure(t, bed.Run("query", "dump", "--job", "wordcount"), "damaged.*backup")
		expectFailure(t, bed.Run("query", "top", "--job", "wordcount", "--asc"), "damaged.*backup")
	}
	testbed.Check(t, os.WriteFile(table, sound, 0o600))
	bed.Expect("wordcount", testbed.CountWords(text))
}

// The file ends in a hole of 1 TiB, so that it is still being read however slow the test is.
func TestFileShrinksWhileRead(t *testing.T) {
	t.Parallel()
	onBothRoutes(t, func(t *testing.T, route string) {
		bed, text := testbed.New(t), testbed.Words(testbed.Random(1), 2<<20, 1000)
		count := []string{"--job", "wordcount", "--map", route, bed.Write("in", text)}
		if err := os.Truncate(bed.Path("in"), 1<<40); err != nil {
			t.Skip("no sparse files:", err)
		}
		reading := bed.Start("ingest", count...)
		testbed.WaitFor(t, "the source", func() bool { return bed.Run("query", "sources", "--job", "wordcount").Code == 0 })
		testbed.Check(t, os.Truncate(bed.Path("in"), 1<<20))
		expectFailure(t, reading.Wait(), "shrank")
		expectPart(t, bed, testbed.CountWords(text))

		bed.Must("ingest", append(count, "--replace")...)
		bed.Expect("wordcount", testbed.CountWords(text[:1<<20]))
	})
}
