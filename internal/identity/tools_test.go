package identity

import "fmt"

const logPath = "/logs/app.log"

// A tool ends a generation of the log, the first being number 1, and makes way for the next.
type tool func(h *history, generation int)

// The tools keep two old generations, so the second rotation drops the one that was there from the start.
var rotations = map[string]tool{
	"logrotate create":                     logrotate{}.rotate,
	"logrotate create compress":            logrotate{compress: true}.rotate,
	"logrotate create delaycompress":       logrotate{delaycompress: true}.rotate,
	"logrotate create dateext":             logrotate{dateext: true}.rotate,
	"logrotate create dateext compress":    logrotate{dateext: true, compress: true}.rotate,
	"logrotate copytruncate":               logrotate{copytruncate: true}.rotate,
	"logrotate copytruncate compress":      logrotate{copytruncate: true, compress: true}.rotate,
	"logrotate copytruncate delaycompress": logrotate{copytruncate: true, delaycompress: true}.rotate,
	"logrotate copytruncate dateext":       logrotate{copytruncate: true, dateext: true, compress: true}.rotate,
	"kubelet":                              kubelet,
	"Docker":                               docker,
}

type logrotate struct{ copytruncate, compress, delaycompress, dateext bool }

func (l logrotate) rotate(h *history, generation int) {
	rotated := logPath + ".1"
	if l.dateext {
		rotated = fmt.Sprint(logPath, "-", 20260310+generation)
	} else {
		if l.delaycompress && h.paths[rotated] != nil {
			h.compress(rotated, h.paths[rotated].modified)
		}
		for _, form := range []string{"", ".gz"} {
			h.rename(logPath+".2"+form, logPath+".3"+form)
			h.rename(logPath+".1"+form, logPath+".2"+form)
		}
	}
	lines, written := h.paths[logPath].lines, h.paths[logPath].modified
	late := min(len(lines), 1) // from a writer that has not noticed
	if l.copytruncate {
		h.fill(rotated, lines)
		h.write(logPath, late, ifSeen)
		h.set(logPath, "")
		h.truncated = append(h.truncated, len(lines))
	} else {
		h.rename(logPath, rotated)
		h.set(logPath, "")
		h.write(rotated, late, once)
	}
	if l.compress { // the archive gets the time that the log had at the start, which is before a copy's
		h.compress(rotated, written)
	}
	for _, form := range []string{"", ".gz"} {
		h.remove(logPath + ".3" + form)
		h.remove(fmt.Sprint(logPath, "-", 20260310+generation-2, form))
	}
}

// kubelet compresses the last generation by way of a temporary file, and then rotates this one.
func kubelet(h *history, generation int) {
	name := func(generation int) string { return fmt.Sprint(logPath, ".20260314-", 120000+generation) }
	h.remove(name(generation-2) + ".gz")
	if last := name(generation - 1); h.paths[last] != nil {
		h.pack(last, last+".tmp", 0)
		h.rename(last+".tmp", last+".gz")
		h.remove(last)
	}
	h.rename(logPath, name(generation))
	h.set(logPath, "")
}

// docker is its json-file driver, with compression.
func docker(h *history, _ int) {
	h.remove(logPath + ".2.gz")
	h.rename(logPath+".1.gz", logPath+".2.gz")
	h.rename(logPath, logPath+".1")
	h.set(logPath, "")
	h.compress(logPath+".1", 0)
}

// A rewrite replaces the file with one that has its lines, and some more.
type rewrite func(h *history, more int)

var rewrites = map[string]rewrite{
	"sed -i": func(h *history, more int) {
		h.fill("/logs/sedx7Tq2b", h.paths[logPath].lines)
		h.rename("/logs/sedx7Tq2b", logPath)
		h.write(logPath, more, once)
	},
	"sed -i.bak": func(h *history, more int) {
		h.fill("/logs/sedx7Tq2b", h.paths[logPath].lines)
		h.rename(logPath, logPath+".bak")
		h.rename("/logs/sedx7Tq2b", logPath)
		h.write(logPath, more, once)
	},
	"cp": func(h *history, more int) {
		h.fill(logPath, h.extend(h.paths[logPath].lines, more, once))
	},
	"a download to app.log.part":   download(logPath + ".part"),
	"a download to any other name": download("/logs/incoming"),
}

func download(temporary string) rewrite {
	return func(h *history, more int) {
		h.fill(temporary, h.extend(h.paths[logPath].lines, more, once))
		h.pause()
		h.rename(temporary, logPath)
	}
}

// rotated returns the history of three generations of some sizes, after an older one. The first look is at moment 0.
func rotated(rotate tool, c content, sizes [3]int, old fate) *history {
	h := newHistory(c)
	h.set(logPath, h.extend("", sizes[1], once))
	rotate(h, 0)
	for number := 1; number < len(h.fates); number++ {
		if h.fates[number] != ifSeen {
			h.fates[number] = old
		} else {
			h.fates[number] = never
		}
	}
	for i, size := range sizes {
		if i > 0 {
			rotate(h, i)
		}
		h.write(logPath, size/2, once)
		if i == 0 {
			if old != once {
				h.truncated = nil
			}
			h.pause()
			h.moments = h.moments[len(h.moments)-1:]
		}
		h.write(logPath, size/2, once)
		h.pause()
	}
	return h
}

// rewritten is rotated for three versions of one file.
func rewritten(write rewrite, c content, sizes [3]int) *history {
	h := newHistory(c)
	h.set(logPath, h.extend("", sizes[0], once))
	h.pause()
	h.moments = h.moments[1:]
	for _, size := range sizes[1:] {
		write(h, size)
		h.pause()
	}
	return h
}
