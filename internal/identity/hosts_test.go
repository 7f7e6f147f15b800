package identity

import "testing"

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
			// Nothing ties a short source to its archive, once its file and its host's name are both gone.
			isLost := size == 2 && h.paths[logPath].born != h.moments[0].now && h.paths[logPath+".1"] == nil && len(r.sources[0].lines) == size
			if fault := r.fault(h); fault != "" && !isLost {
				t.Errorf("%s, %d lines: %s", name, size, fault)
			}
		}
	}
}
