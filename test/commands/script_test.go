// Package commands tests the built commands as their users meet them.
package commands

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"tally/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// searchPath puts the built commands first.
func searchPath(t *testing.T) string {
	t.Helper()
	return testbed.BinDir(t) + string(os.PathListSeparator) + os.Getenv("PATH")
}

// TestScripts runs the scripts in testdata. Those in testdata/routes run once for each $ROUTE.
func TestScripts(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata", "")
	for _, route := range routes {
		t.Run(route, func(t *testing.T) { runScripts(t, "testdata/routes", route) })
	}
}

var routes = []string{"local", "queue"}

func runScripts(t *testing.T, dir, route string) {
	t.Helper()
	path := searchPath(t)
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "PATH="+path, "TALLY_DATA="+env.WorkDir+"/.data", "TZ=UTC", "ROUTE="+route)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "rows": rows, "printf": printf, "pack": pack},
	})
}

// exits CODE COMMAND... runs a command that must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	var exit *exec.ExitError
	if err := ts.Exec(args[1], args[2:]...); !errors.As(err, &exit) || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

// rows ROW... checks the whole standard output. A row has | for each tab.
func rows(ts *testscript.TestScript, _ bool, args []string) {
	var want strings.Builder
	for _, row := range args {
		want.WriteString(strings.ReplaceAll(row, "|", "\t") + "\n")
	}
	if got := ts.ReadFile("stdout"); got != want.String() {
		ts.Fatalf("got %q, want %q", got, want.String())
	}
}

var repetition = regexp.MustCompile(`(.)\{(\d+)\}`)

// printf FILE TEXT writes a file with Go's escapes, where x{9} is nine of x.
func printf(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	ts.Check(err)
	text = repetition.ReplaceAllStringFunc(text, func(match string) string {
		parts := repetition.FindStringSubmatch(match)
		count, _ := strconv.Atoi(parts[2])
		return strings.Repeat(parts[1], count)
	})
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}
