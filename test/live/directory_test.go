//go:build unix

package live

import (
	"os"
	"strings"
	"testing"

	"tally/internal/testbed"
)

func TestABackupBesideItsFileIsLeftOut(t *testing.T) {
	t.Parallel()
	const old, edited, other = "1\n2\n3\n4\n5\n6\n", "1\n2\nthree\n4\n5\n6\n7\n", "a\nb\nc\nd\ne\n"
	s := newStory(t)
	s.Write("d/list", edited)
	s.Write("d/list~", old)
	s.Write("d/list.bak", other)
	s.mentions(s.ingest("d"), "list~: left out, as a backup of "+s.Path("d/list"))
	s.expect(edited, other)
	s.ingest("d", "--add")
	s.expect(edited, other, old)
}

func TestAFollowerDoesNotCountItsOwnOutput(t *testing.T) {
	t.Parallel()
	s := newStory(t)
	s.Write("d/log", "a\n")
	follower := s.Start("/bin/sh", "-c", `exec "$0" --job j --format lines --follow d >d/nohup.out 2>&1`, testbed.Binary(t, "ingest"))
	testbed.Eventually(t, func() string {
		if said, _ := os.ReadFile(s.Path("d/nohup.out")); !strings.Contains(string(said), "caught up") {
			return "it has not caught up"
		}
		return ""
	})
	s.Append("d/log", "b\n")
	s.finish(follower, "a\nb\n")
}

func TestAFileOfTheKernelIsReadThoughItHasNoSize(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile("/proc/version")
	if err != nil {
		t.Skip("there is no /proc")
	}
	s := newStory(t)
	s.ingest("/proc/version")
	s.expect(string(text))
}
