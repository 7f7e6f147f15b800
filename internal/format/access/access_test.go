package access

import (
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"tally/internal/format/parse"
)

const quoted = `"((?:[^"\\]|\\.)*\\?)`

var (
	stampPattern   = regexp.MustCompile(`^(.*? )\[([^]]*)\] +"`)
	requestPattern = regexp.MustCompile(`^((?:[^"\\]|\\.)*)" (\d\d\d|-) (.+)$`)
	partsPattern   = regexp.MustCompile(`^([^ ]*) (.*?)(?: (HTTP/[^ ]*))?$`)
	tailPattern    = regexp.MustCompile(`^([^ ]*)(?: ` + quoted + `(?:".` + quoted + `)?)?`)
	unescaper      = strings.NewReplacer(`\"`, `"`, `\\`, `\`)
)

// obviousFields reads a line by regular expressions, and its head by the rule for any head. It returns nil for a line of another shape.
func obviousFields(line string) []string {
	front := stampPattern.FindStringSubmatch(line)
	if front == nil {
		return nil
	}
	rest := requestPattern.FindStringSubmatch(line[len(front[0]):])
	if rest == nil {
		return nil
	}
	f := make([]string, fieldCount)
	host, client, user := new(reader).splitHead([]byte(front[1]), 0)
	f[vhostField], f[clientField], f[userField] = line[host.Start:host.End], line[client.Start:client.End], line[user.Start:user.End]
	f[timeField], f[statusField] = front[2], rest[2]
	if parts := partsPattern.FindStringSubmatch(rest[1]); parts != nil {
		path, _, _ := strings.Cut(parts[2], "?")
		f[methodField], f[urlField], f[pathField], f[protocolField] = parts[1], unescaper.Replace(parts[2]), unescaper.Replace(path), parts[3]
	}
	tail := tailPattern.FindStringSubmatch(rest[3])
	f[bytesField], f[refererField], f[agentField] = tail[1], unescaper.Replace(tail[2]), unescaper.Replace(tail[3])
	if f[bytesField] == "-" {
		f[bytesField] = "0"
	}
	return f
}

func TestDamagedLinesMatchAnObviousReader(t *testing.T) {
	const usual = `10.1.1.1 - - [02/May/2026:10:00:00 +0000] "GET /a?b HTTP/1.1" 200 512 "-" "curl/8"`
	pieces := []string{"", " ", `"`, `\`, "[", " [", "]", "?", "-", ",", ":", "7", "/", "\xff", strings.Repeat("long", 20)}
	random := rand.New(rand.NewPCG(1, 1))
	var r reader
	for field := range fieldCount {
		r.picks = append(r.picks, field)
	}
	for range 300 {
		var b parse.Batch
		var lines []parse.Span
		var want [][]string
		for range 50 {
			line := usual
			for range random.IntN(4) {
				at := random.IntN(len(line) + 1)
				line = line[:at] + pieces[random.IntN(len(pieces))] + line[min(at+random.IntN(3), len(line)):]
			}
			line = line[:len(line)-random.IntN(2)*random.IntN(25)]
			b.Data = append(b.Data, "\n"+line...)
			lines = append(lines, parse.SpanOf(len(b.Data)-len(line), len(b.Data)))
			want = append(want, obviousFields(line))
		}
		for range fieldCount {
			b.Columns = append(b.Columns, make([]parse.Span, len(lines)))
		}
		r.Begin(parse.Chunk{Data: b.Data}, nil)
		r.Read(&b, lines)
		const width = len("[02/May/2026:10:00:00 +0000")
		fast, twin := make([]frame, len(lines)), make([]frame, len(lines))
		for i := range lines {
			n := frameUsual(fast, b.Data, r.Bitmap, lines[i:], width)
			if !slices.Equal(fast[:n], twin[:portableFrameUsual(twin, b.Data, r.Bitmap, lines[i:], width)]) {
				t.Fatalf("the twins frame the lines from %q on differently", b.Bytes(lines[i]))
			}
		}
		for i, line := range lines {
			var got []string
			if row := slices.Index(b.Starts, line.Start); row >= 0 {
				for _, column := range b.Columns {
					got = append(got, string(b.Bytes(column[row])))
				}
			}
			if !slices.Equal(got, want[i]) {
				t.Fatalf("%q:\ngot  %q\nwant %q", b.Bytes(line), got, want[i])
			}
		}
	}
}
