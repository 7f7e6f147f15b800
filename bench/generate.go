//go:build unix

package main

import (
	"bufio"
	"bytes"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// A generator makes lines whose words and names have Zipf frequencies, as natural ones do.
type generator struct {
	*rand.Rand
	words, people, cyrillic func() string
	clock                   time.Time
	row                     int
}

var (
	latin    = []rune("eeeettaaooiinnsshhrrdlcumwfgypbvkjxqz")
	russian  = []rune("ооооеееааииннттссрвлкмдпуяыьгзбчйхжшюцщэф")
	idDigits = []rune("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-")

	categories = []string{"Entertainment", "Music", "Comedy", "People & Blogs", "News & Politics", "Film & Animation", "Sports", "Education"}
	hobbies    = []string{"Reading", "Hiking", "Video Games", `"Arts, crafts"`, " Gardening ", "Café hopping", `"Playing ""Go"""`, "Fishing", ""}
	countries  = []string{"American", "Indian", "Chinese", "German", "Brazilian", `"Korean, South"`, "French", "Nigerian"}

	// start is the first stamp of every input.
	start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
)

func newGenerator(seed uint64) *generator {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), clock: start}
	word := func(alphabet []rune) func(int) string {
		return func(rank int) string { return g.letters(alphabet, 1+len(strconv.Itoa(rank))+g.IntN(4)) }
	}
	g.words, g.cyrillic = g.pool(300_000, word(latin)), g.pool(300_000, word(russian))
	g.people = g.pool(50_000, func(int) string { return g.letters(idDigits[:26], 1) + g.letters(latin, 3+g.IntN(8)) })
	return g
}

func (g *generator) pool(size int, item func(rank int) string) func() string {
	items, zipf := make([]string, size), rand.NewZipf(g.Rand, 1.1, 2, uint64(size-1))
	for rank := range items {
		items[rank] = item(rank)
	}
	return func() string { return items[zipf.Uint64()] }
}

func (g *generator) letters(alphabet []rune, n int) string {
	var text strings.Builder
	for range n {
		text.WriteRune(alphabet[g.IntN(len(alphabet))])
	}
	return text.String()
}

func repeat(n int, separator string, item func() string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, separator)
}

func (g *generator) tick() time.Time {
	g.clock = g.clock.Add(time.Duration(g.IntN(200)) * time.Millisecond)
	return g.clock
}

func (g *generator) pick(items ...string) string {
	return items[min(g.IntN(len(items)), g.IntN(len(items)))]
}

// id draws evenly from some number of keys, so that combining gains little.
func (g *generator) id(keys uint64) string {
	return fmt.Sprintf("user-%016x,%d", (g.Uint64N(keys)+1)*0x9e3779b97f4a7c15, g.IntN(1000))
}

func (g *generator) eventLine() string {
	return fmt.Sprintf(`{"ts":%q,"user":{"name":%q,"id":%d},"action":%q,"text":%q,"ms":%d}`, g.tick().Format(time.RFC3339Nano),
		g.people(), g.IntN(1e6), g.pick("view", "like", "post", "share"), repeat(1+g.IntN(10), " ", g.words), g.IntN(3000))
}

func (g *generator) accessLine() string {
	ip := crc32.ChecksumIEEE([]byte(g.people()))
	return fmt.Sprintf(`%d.%d.%d.%d - - [%s] "GET /%s/%s HTTP/1.1" %s %d "-" "Mozilla/5.0 (X11; Linux x86_64) Gecko/20100101 Firefox/%d.0"`,
		byte(ip>>24), byte(ip>>16), byte(ip>>8), byte(ip), g.tick().Format("02/Jan/2006:15:04:05 -0700"),
		g.pick("blog", "img", "api"), g.words(), g.pick("200", "200", "304", "404", "500"), g.IntN(90000), 100+g.IntN(40))
}

type kind struct {
	header string
	line   func(*generator) string
}

var kinds = map[string]kind{
	"words":    {line: func(g *generator) string { return repeat(4+g.IntN(14), " ", g.words) }},
	"cyrillic": {line: func(g *generator) string { return repeat(4+g.IntN(14), " ", g.cyrillic) }},
	"youtube": {line: func(g *generator) string {
		video := func() string { return g.letters(idDigits, 11) }
		return fmt.Sprintf("%s\t%s\t%d\t%s\t%d\t%d\t%.2f\t%d\t%d\t%s", video(), g.people(), g.IntN(1200), g.pick(categories...),
			g.IntN(900), g.IntN(1<<(4+g.IntN(20))), 1+4*g.Float64(), g.IntN(5000), g.IntN(2000), repeat(20, "\t", video))
	}},
	"chat": {line: func(g *generator) string {
		return "[" + g.tick().Format("03:04 pm") + "] " + g.people() + ":" + repeat(1+g.IntN(16), " ", g.words)
	}},
	"hobbies": {"ID,Name,Nationality,CountryCode,Hobby", func(g *generator) string {
		return fmt.Sprintf("%d,%s %s,%s,%d,%s", g.row, g.people(), g.people(), g.pick(countries...), 1+g.IntN(50), g.pick(hobbies...))
	}},
	"reviews": {"id,text,author,stars", func(g *generator) string {
		text := repeat(1+g.IntN(3), g.pick("\n", ", ", `"" `), func() string { return repeat(2+g.IntN(10), " ", g.words) })
		return fmt.Sprintf(`%d,"%s",%s,%d`, g.row, text, g.people(), 1+g.IntN(5))
	}},
	"events": {line: (*generator).eventLine},
	"telegram": {line: func(g *generator) string {
		at, text := g.tick(), repeat(1+g.IntN(16), " ", g.words)
		return fmt.Sprintf(`{"id":%d,"type":"message","date":%q,"date_unixtime":"%d","from":%q,"from_id":"user%d","text":%q,"text_entities":[{"type":"plain","text":%[6]q}]}`,
			g.row, at.Format("2006-01-02T15:04:05"), at.Unix(), g.people(), g.IntN(1e9), text)
	}},
	"access":    {line: (*generator).accessLine},
	"syslog":    {line: (*generator).syslogLine},
	"timed":     {line: (*generator).timedLine},
	"docker":    {line: (*generator).dockerLine},
	"cri":       {line: (*generator).criLine},
	"forwarded": {line: (*generator).forwardedLine},
	"traces":    {line: (*generator).traceLines},
	"visits":    {"referer\tagent", (*generator).visitLine},
	"messages":  {line: (*generator).messageLine},
	// At 1,000 MB these have 10 and, at ten times that, 100 million keys to draw from.
	"ids":      {line: func(g *generator) string { return g.id(uint64(*megabytes) * 10_000) }},
	"more-ids": {line: func(g *generator) string { return g.id(uint64(*megabytes) * 100_000) }},
}

func (g *generator) write(w io.Writer, k kind, size int) {
	out := bufio.NewWriterSize(w, 64<<10)
	if k.header != "" {
		size -= must(out.WriteString(k.header + "\n"))
	}
	for ; size > 0; g.row++ {
		size -= must(out.WriteString(k.line(g) + "\n"))
	}
	check(out.Flush())
}

// cached returns a path in the cache, which create fills unless it is there.
func cached(name string, size int, create func(path string)) string {
	path := filepath.Join(*cache, fmt.Sprintf("%d-%d-%d-%s", *seed, *megabytes, size, name))
	if _, err := os.Stat(path); err != nil {
		check(os.RemoveAll(path + ".part"))
		create(path + ".part")
		check(os.Rename(path+".part", path))
	}
	return path
}

func create(path string, write func(io.Writer)) {
	file := must(os.Create(path))
	write(file)
	check(file.Sync()) // so that no contender waits for it
	check(file.Close())
}

// input returns a file of some kind and size, compressed if the name ends in .gz or .zst.
func input(name string, size int) string {
	name, compression, _ := strings.Cut(name, ".")
	plain := cached(name+".txt", size, func(path string) {
		create(path, func(w io.Writer) { newGenerator(*seed).write(w, kinds[name], size) })
	})
	if compression == "" {
		return plain
	}
	return cached(name+".txt."+compression, size, func(path string) {
		create(path, func(w io.Writer) {
			var packer io.WriteCloser = gzip.NewWriter(w)
			if compression == "zst" {
				packer = must(zstd.NewWriter(w))
			}
			text := must(os.Open(plain))
			defer text.Close()
			must(io.Copy(packer, text))
			check(packer.Close())
		})
	})
}

// smallFiles returns a glob of files of 100 KB.
func smallFiles(name string, size int) string {
	const each = 100_000
	return cached(name+"-files", size, func(dir string) {
		check(os.Mkdir(dir, 0o750))
		g := newGenerator(*seed)
		for i := range size / each {
			var text bytes.Buffer
			g.write(&text, kinds[name], each)
			check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("%05d.txt", i)), text.Bytes(), 0o600))
		}
		syscall.Sync()
	}) + "/*.txt"
}

// warm brings the files of a pattern into the page cache, so that the first contender does not pay for that.
func warm(pattern string) string {
	for _, path := range must(filepath.Glob(pattern)) {
		file := must(os.Open(path))
		must(io.Copy(io.Discard, file))
		check(file.Close())
	}
	return pattern
}

func large() int { return *megabytes * 1e6 }
