//go:build unix

package live

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"tally/internal/testbed"
)

// A model does random things to a rotating log and to an export, and keeps what they should count for.
type model struct {
	*story
	pattern, header string
	follower        *testbed.Process

	// generations holds the log's files, from the live one to the oldest.
	generations []*generation
	deleted     []string
	export      string
	made        int
}

type generation struct{ text, form string }

func (m *model) name(age int) string {
	if age == 0 {
		return "log"
	}
	return fmt.Sprint("log.", age, m.generations[age].form)
}

func TestModel(t *testing.T) {
	t.Parallel()
	testbed.Seeds(t, 4, func(t *testing.T, random *rand.Rand) {
		t.Parallel()
		m := &model{story: &story{Bed: testbed.New(t), random: random}, generations: []*generation{{}}}
		m.pattern, m.header = pick(random, "log", "log*"), pick(random, "", "k\n", strings.Repeat("column ", 20)+"\n")
		m.Write("log", "")
		m.ingest(m.pattern)
		m.nextTick()
		steps := []func(){
			m.write, m.write, m.write, m.write, m.write, m.writeLate, m.rename, m.rename, m.copyAndTruncate, m.deleteAndCreate, m.compressOne, m.compressOne,
			m.start, m.start, m.start, m.interrupt, m.killReplay, m.check, m.forgetOldest, m.replaceExport,
		}
		for range 50 {
			pick(random, steps...)()
			if random.IntN(2) == 0 {
				dawdle(random, 30*time.Millisecond)
			}
		}
		if m.follower != nil { // it has to get there with no replay's help
			m.endLine()
			m.await(m.texts()...)
			stop(m.follower)
		}
		m.check()
	})
}

func (m *model) texts() []string {
	texts := append(slices.Clone(m.deleted), m.export)
	for _, g := range m.generations {
		texts = append(texts, g.text)
	}
	return texts
}

func (m *model) appendTo(age int, text string) {
	if g := m.generations[age]; g.text == "" { // files share a header, and differ after it
		m.made++
		text = fmt.Sprintf("%sfile-%d\n%s", m.header, m.made, text)
	}
	m.T.Logf("%s gains %d bytes", m.name(age), len(text))
	m.Append(m.name(age), text)
	m.generations[age].text += text
}

func (m *model) lines() string {
	text := testbed.Lines(m.random, pick(m.random, 5, 5, 300, 5000, 80_000), 40)
	return text[:len(text)-pick(m.random, 0, 0, 1, 2)]
}

func (m *model) write()   { m.appendTo(0, m.lines()) }
func (m *model) endLine() { m.appendTo(0, "\n") }

// writeLate is a writer that has not noticed the rotation, and that only a glob is sure to find.
func (m *model) writeLate() {
	if len(m.generations) > 1 && m.generations[1].form == "" && m.generations[1].text != "" && m.pattern == "log*" {
		m.appendTo(1, m.lines())
	}
}

// shift makes room for log.1.
func (m *model) shift() {
	for age := len(m.generations) - 1; age > 0; age-- {
		m.move(m.name(age), fmt.Sprint("log.", age+1, m.generations[age].form))
	}
	m.generations = slices.Insert(m.generations, 0, &generation{})
}

func (m *model) rename() {
	m.T.Log("rename")
	m.shift()
	m.move("log", "log.1")
	m.Write("log", "")
	m.nextTick()
}

func (m *model) copyAndTruncate() {
	m.T.Log("copy and truncate")
	m.shift()
	m.Write("log.1", m.read("log"))
	dawdle(m.random, 10*time.Millisecond)
	m.Write("log", "")
	m.nextTick()
}

// deleteAndCreate waits until the log is counted, since what is deleted unread is lost.
func (m *model) deleteAndCreate() {
	if m.follower == nil {
		return
	}
	m.endLine()
	m.await(m.texts()...)
	m.T.Log("delete and create")
	m.remove("log")
	m.deleted, m.generations[0] = append(m.deleted, m.generations[0].text), &generation{}
	m.endLine()
	m.await(m.texts()...) // a replay would refuse to guess
}

// compressOne keeps the file's time, as gzip does.
func (m *model) compressOne() {
	age := m.random.IntN(len(m.generations))
	if age == 0 || m.generations[age].form != "" {
		return
	}
	plain := m.name(age)
	info, err := os.Stat(m.Path(plain))
	testbed.Check(m.T, err)
	m.generations[age].form = pick(m.random, ".gz", ".zst")
	m.T.Log("compress to", m.name(age))
	archive := m.encode(m.generations[age].form, m.read(plain))
	m.Write(m.name(age), archive[:len(archive)/2])
	dawdle(m.random, 10*time.Millisecond)
	m.Append(m.name(age), archive[len(archive)/2:])
	testbed.Check(m.T, os.Chtimes(m.Path(m.name(age)), time.Time{}, info.ModTime()))
	m.remove(plain)
}

func (m *model) route() string { return pick(m.random, "--map=local", "--map=queue") }

func (m *model) start() {
	if m.follower == nil {
		m.T.Log("start")
		m.follower = m.command("--follow", m.pattern, m.route()).Start()
	}
}

func (m *model) interrupt() {
	if m.follower == nil {
		return
	}
	if m.random.IntN(3) == 0 {
		m.T.Log("stop")
		m.follower.AwaitOutput("caught up")
		stop(m.follower)
	}
	m.T.Log("kill")
	m.follower.Kill()
	m.follower = nil
}

func (m *model) kill(run *testbed.Process) {
	run.Start()
	dawdle(m.random, 80*time.Millisecond)
	run.Kill()
}

func (m *model) killReplay() {
	m.T.Log("kill a replay")
	m.kill(m.command(m.pattern, m.route()))
}

// check replays, beside the follower if there is one, and compares the totals.
func (m *model) check() {
	m.T.Log("check")
	m.ingest(m.pattern, m.route())
	if diff := m.Dump("j").Diff(testbed.CountLines(m.texts()...)); diff != "" {
		m.T.Fatalf("%s\n%s", diff, m.Must("query", "sources", "--job", "j").Stdout)
	}
}

func (m *model) forgetOldest() {
	oldest := len(m.generations) - 1
	if oldest == 0 || m.generations[oldest].text == "" {
		return
	}
	m.check()
	m.T.Log("forget", m.name(oldest))
	m.remove(m.name(oldest))
	m.Must("ingest", "forget", "--job", "j", m.name(oldest))
	m.generations = m.generations[:oldest]
}

func (m *model) replaceExport() {
	m.T.Log("replace")
	m.made++
	m.export = fmt.Sprintf("%sexport-%d\n%s", m.header, m.made, m.lines())
	m.Write("export", m.export)
	m.kill(m.command("export", "--replace", m.route()))
	m.ingest("export", "--replace", m.route())
}
