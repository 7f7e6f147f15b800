//go:build linux

// Package faults runs the commands on a machine that lets them down, and on input past their limits.
package faults

import (
	"flag"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"

	"tally/internal/testbed"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "6") // some tests wait for a command to give up
	testbed.Main(m)
}

func onBothRoutes(t *testing.T, test func(t *testing.T, route string)) {
	t.Helper()
	for _, route := range []string{"local", "queue"} {
		t.Run(route, func(t *testing.T) {
			t.Parallel()
			test(t, route)
		})
	}
}

// limited prepares a command under the shell's ulimit, such as "-n 20".
func limited(bed *testbed.Bed, limit, name string, args ...string) *testbed.Process {
	bed.T.Helper()
	script := fmt.Sprintf(`ulimit %s && exec "$0" "$@"`, limit)
	return bed.Command("/bin/sh", append([]string{"-c", script, testbed.Binary(bed.T, name)}, args...)...)
}

// expectFailure checks for exit 1, and a short message that matches a pattern.
func expectFailure(t *testing.T, result testbed.Result, pattern string) {
	t.Helper()
	if result.Code != 1 || strings.Count(result.Stderr, "\n") > 3 || !regexp.MustCompile(pattern).MatchString(result.Stderr) {
		t.Fatalf("got exit %d and %q, want exit 1 and a short message with %q", result.Code, result.Stderr, pattern)
	}
}

// expectPart checks that the word count of an unfinished replay has nothing beyond the whole, and says that it is not complete.
func expectPart(t *testing.T, bed *testbed.Bed, whole testbed.Counts) {
	t.Helper()
	result := bed.Must("query", "dump", "--job", "wordcount")
	part := testbed.ParseDump(t, result.Stdout)
	for key, count := range part {
		if count > whole[key] {
			t.Fatalf("%q is %d, and the whole input has %d", key, count, whole[key])
		}
	}
	if part.Diff(whole) != "" && !strings.Contains(result.Stderr, "Not complete") {
		t.Fatalf("a partial answer does not say so: %q", result.Stderr)
	}
}

// manyKeys is text whose totals take some megabytes.
var manyKeys = sync.OnceValue(func() string {
	var text []byte
	for random := testbed.Random(1); len(text) < 5<<20; {
		text = fmt.Appendf(text, "%016x%016x%016x\n", random.Uint64(), random.Uint64(), random.Uint64())
	}
	return string(text)
})
