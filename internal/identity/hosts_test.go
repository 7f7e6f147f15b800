package identity

import (
	"testing"

	"tally/internal/ledger"
)

// replayOn identifies the log on a host, and counts it.
func (r *run) replayOn(t *testing.T, host string, m *moment) {
	t.Helper()
	r.host, m.verdicts = host, map[string][]*Verdict{}
	r.look(m, byFile, replay)
	if len(r.refusals) > 0 {
		t.Fatalf("on %s: %v", host, r.refusals)
	}
}

func TestTwoHostsHaveALogAtOnePath(t *testing.T) {
	for _, size := range []int{2, 44} {
		web1, web2, r := newHistory(sameHeader), newHistory(sameHeader), &run{}
		web2.extend("", 100, once) // so that its lines differ. Its file has the same inode and birth, as in a cloned image.
		web1.set(logPath, web1.extend("", size, once))
		web2.set(logPath, web2.extend("", size, once))
		for range 2 {
			r.replayOn(t, "web1", web1.moment)
			r.replayOn(t, "web2", web2.moment)
			web1.write(logPath, 1, once)
			web2.write(logPath, 1, once)
		}
		if len(r.sources) != 2 || len(r.sources[0].lines) != size+1 || len(r.sources[1].lines) != size+1 || r.sources[0].Gone {
			t.Errorf("with %d lines, the sources are %+v", size, r.sources)
		}
	}
}

func TestAHostComesBackUnderAnotherName(t *testing.T) {
	for name, rotate := range rotations {
		for _, size := range []int{2, 44} {
			h, r := newHistory(distinct), &run{}
			h.set(logPath, h.extend("", size, once))
			r.replayOn(t, "before", h.moment)
			h.write(logPath, 1, once)
			rotate(h, 1)
			h.write(logPath, size, once)
			r.replayOn(t, "after", h.moment)
			if fault := r.fault(h); fault != "" {
				t.Errorf("%s, %d lines: %s", name, size, fault)
			}
		}
	}
}

// An unreadText fails the test if anything is asked of it that would take unpacking.
type unreadText struct {
	Text
	t *testing.T
}

func (u unreadText) Length() int64 {
	u.t.Error("the archive is unpacked")
	return u.Text.Length()
}

type diskWithUnreadArchive struct {
	*moment
	t *testing.T
}

func (d diskWithUnreadArchive) File(path string) *File {
	if path != logPath+".gz" {
		return d.moment.File(path)
	}
	archive := d.moment.File(logPath)
	archive.Name, archive.Path, archive.IsCompressed = path, path, true
	archive.Stamp.Inode += 100
	archive.Text = unreadText{archive.Text, d.t}
	return archive
}

func (d diskWithUnreadArchive) List(string) []string { return []string{logPath, logPath + ".gz"} }

func TestAnArchiveBesideAGrowingLogIsNotUnpacked(t *testing.T) {
	h, r := newHistory(distinct), &run{}
	h.set(logPath, h.extend("", 44, once))
	r.replayOn(t, "here", h.moment)
	h.write(logPath, 1, once)
	lookup := func([]string) []ledger.Source { return []ledger.Source{r.sources[0].Source} }
	verdicts := Identify(byFile.files(h.moment), diskWithUnreadArchive{h.moment, t}, lookup, Rules{Host: "here"})
	if len(verdicts) != 1 || verdicts[0].Source == nil {
		t.Errorf("the verdicts are %+v", verdicts)
	}
}
