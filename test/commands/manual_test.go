package commands

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tally/internal/testbed"
)

// TestManual runs each `$ ` line of the manual's console blocks, and expects the
// lines under it on standard output. A page has one directory, with the samples in testdata.
func TestManual(t *testing.T) {
	t.Parallel()
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip(err)
	}
	pages, _ := filepath.Glob(filepath.Join(testbed.Root(), "docs", "*.md"))
	readme, _ := filepath.Glob(filepath.Join(testbed.Root(), "README.md"))
	if len(pages) == 0 {
		t.Fatal("the manual has no pages")
	}
	for _, page := range append(pages, readme...) {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(page)
			testbed.Check(t, err)
			bed := testbed.New(t)
			bed.Env = []string{"PATH=" + searchPath(t), "TZ=UTC"}
			testbed.Check(t, os.CopyFS(bed.Path("testdata"), os.DirFS(filepath.Join(testbed.Root(), "testdata"))))
			for _, e := range examplesIn(string(text)) {
				if got := bed.Run(shell, "-c", e.command); got.Code != 0 || visible(got.Stdout) != visible(e.output) {
					t.Errorf("$ %s\nexit %d, with:\n%s%s\nwant:\n%s", e.command, got.Code, got.Stdout, got.Stderr, e.output)
				}
			}
		})
	}
}

// TestLinksOfTheManualResolve expects each link between pages to name a file, and a heading in it if it has a fragment.
func TestLinksOfTheManualResolve(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob(filepath.Join(testbed.Root(), "docs", "*.md"))
	top, _ := filepath.Glob(filepath.Join(testbed.Root(), "*.md"))
	for _, page := range append(pages, top...) {
		text, err := os.ReadFile(page)
		testbed.Check(t, err)
		for _, link := range localLink.FindAllStringSubmatch(string(text), -1) {
			file, fragment := cmp.Or(link[1], filepath.Base(page)), link[2]
			target, err := os.ReadFile(filepath.Join(filepath.Dir(page), file))
			if err != nil || fragment != "" && !slices.Contains(anchorsIn(string(target)), fragment) {
				t.Errorf("%s has a broken link %s", filepath.Base(page), link[0])
			}
		}
	}
}

var (
	localLink   = regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// anchorsIn returns the fragments that GitHub gives a page's headings.
func anchorsIn(page string) (anchors []string) {
	for _, found := range heading.FindAllStringSubmatch(page, -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(found[1]), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

type example struct{ command, output string }

var (
	consoleBlock = regexp.MustCompile("(?ms)^```console\n(.*?)^```")
	prompt       = regexp.MustCompile(`(?m)^\$ ((?:.*\\\n)*.*)\n`) // a backslash continues the line
	lineEnd      = regexp.MustCompile(`[ \t]*\n`)
)

func examplesIn(page string) (examples []example) {
	for _, block := range consoleBlock.FindAllStringSubmatch(page, -1) {
		outputs := prompt.Split(block[1], -1)
		for i, command := range prompt.FindAllStringSubmatch(block[1], -1) {
			examples = append(examples, example{command[1], outputs[i+1]})
		}
	}
	return examples
}

// visible leaves out the white space that a page cannot show.
func visible(text string) string { return strings.TrimSpace(lineEnd.ReplaceAllString(text, "\n")) }
