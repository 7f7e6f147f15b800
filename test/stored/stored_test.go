// Package stored holds the promise that what a release has stored opens, whole,
// in every later one. Each version's directory is made once, by its make.sh, and
// neither it nor its answers ever change.
package stored

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"tally/internal/codec"
	"tally/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// TestEveryVersionOpensWhole runs each `$ ` line of a version's answers.txt on a copy of its data, and expects the lines under it.
func TestEveryVersionOpensWhole(t *testing.T) {
	versions, _ := filepath.Glob("testdata/v*")
	if len(versions) < codec.Version {
		t.Fatalf("there are data directories %v, and the formats are at version %d", versions, codec.Version)
	}
	for _, version := range versions {
		t.Run(filepath.Base(version), func(t *testing.T) {
			bed := testbed.New(t)
			testbed.Check(t, os.CopyFS(bed.Dir, os.DirFS(version)))
			answers, err := os.ReadFile(bed.Path("answers.txt"))
			testbed.Check(t, err)
			for _, example := range strings.Split("\n"+string(answers), "\n$ ")[1:] {
				command, want, _ := strings.Cut(example, "\n")
				words := append(strings.Fields(command), "--data", bed.Path("data"))
				if got := bed.Must(words[0], words[1:]...).Stdout; !agrees(got, want) {
					t.Errorf("$ %s\n%s\nwant:\n%s", command, got, want)
				}
			}
		})
	}
}

// agrees reports whether an answer has the rows that it once had. A later release may add columns at their ends.
func agrees(got, want string) bool {
	rows := func(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }
	return slices.EqualFunc(rows(got), rows(want), func(got, want string) bool { return strings.HasPrefix(got+"\t", want+"\t") })
}
