package format

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tally/internal/format/parse"
)

const wrapperStamp = "2026-03-01T10:00:00.5Z"

func dockerPart(stream, text string, isLast bool) string {
	if isLast {
		text += "\n"
	}
	quoted, _ := json.Marshal(text)
	return fmt.Sprintf(`{"log":%s,"stream":%q,"time":%q}`+"\n", quoted, stream, wrapperStamp)
}

func criPart(stream, text string, isLast bool) string {
	return fmt.Sprintf("%s %s %s %s\n", wrapperStamp, stream, map[bool]string{true: "F", false: "P"}[isLast], text)
}

func inDocker(text string) (wrapped string) {
	for line := range strings.SplitSeq(text, "\n") {
		wrapped += dockerPart("stdout", line, true)
	}
	return wrapped
}

func TestUnwrap(t *testing.T) {
	const at = " @2026-03-01 10:00:00"
	const request = `192.0.2.1 - - [02/Mar/2026:11:00:00 +0000] "GET /a<é> HTTP/1.1" 200 5`
	run(t, []example{
		{name: "its own stamp wins", job: "unwrap: docker, key: [path]", file: "c.json", input: inDocker(request + "\r"), want: "/a<é> @2026-03-02 11:00:00"},
		{name: "escapes all along a long line", job: "unwrap: docker", input: inDocker(strings.Repeat(`a\"<`, 400)), want: strings.Repeat(`a\"<`, 400) + at},
		{name: "--time", job: "unwrap: docker, timezone: UTC, key: [k], time: t", input: inDocker(`{"k":1,"t":"2026-04-01"}` + "\n" + `{"k":2}`),
			want: "1 @2026-04-01 00:00:00; 2" + at},
		{name: "other members", job: "unwrap: docker", want: "a" + at + "; b" + at + "; rejected at 164: not a docker log line",
			input: `{"log":"a\n","stream":"stderr","attrs":{"time":"x"},"time":"` + wrapperStamp + `"}` + "\n" +
				`{"time": "` + wrapperStamp + `", "stream": "stdout", "log": "b\n", "tag": 1}` + "\n" + `{"log":"c\q\n","stream":"stdout","time":"x"}` + "\n"},
		{name: "rejects keep their place", job: "unwrap: cri, format: jsonl, key: [k]", input: criPart("stdout", `{"k":1}`, true) + criPart("stdout", "oops", true) + criPart("stdout", `{"k":2}`, true),
			want: "1" + at + "; 2" + at + "; rejected at 40: invalid JSON"},
		{name: "a table", job: "unwrap: docker, format: csv, key: [k]", input: inDocker("title\nk,v\n\"a\nb\",1\nc,2"), want: "a\nb" + at + "; c" + at},
		{name: "a chat", job: "unwrap: docker, format: chat, key: [text]", input: inDocker("starting\n[21:05] <ann> hi\nyou\n[21:06] <bo> ho"),
			want: "hi\nyou" + at + "; ho" + at + "; skipped 1"},
		{name: "syslog", job: "unwrap: syslog, timezone: UTC, key: [k]", note: "start in 2024",
			input: "Dec 31 10:00:00 db app[1]: k=a\nJul  1 10:00:00 db app[1]: k=b\nJan  1 10:00:00 db app[1]: k=c\n",
			want:  "a @2024-12-31 10:00:00; b @2025-07-01 10:00:00; c @2026-01-01 10:00:00"},
		{name: "a field that comes late", job: "unwrap: cri, key: [k]",
			input: strings.Repeat(criPart("stdout", `{"a":1}`, true), 3000) + criPart("stdout", `{"k":1}`, true), want: "…; 1" + at},
		{name: "a trace", job: `unwrap: docker, multiline: '^E'`, input: inDocker("E a\n\tat b\n\nE c\n\tat d"), want: "E a\n\tat b" + at + "; E c\n\tat d" + at},
		{name: "another wrapper", job: "unwrap: cri", input: inDocker("a"), refusal: "--unwrap cri reads", tooFew: true, want: "rejected at 0: not a cri log line"},
		{name: "advice for Docker", job: "format: access, key: [path]", input: inDocker(request + "\n" + request), refusal: "add --unwrap docker"},
		{name: "advice for a field inside", job: "key: [k]", input: inDocker(`{"k":1}`), refusal: "--unwrap docker", tooFew: true},
		{name: "advice for Kubernetes", job: "format: jsonl, key: [k]", input: criPart("stdout", `{"k":1}`, true), refusal: "add --unwrap cri"},
	})
}

// Two streams write their lines in parts, in any order, and each line comes out whole wherever chunks are cut.
func TestPartsAreJoined(t *testing.T) {
	for name, write := range map[string]func(string, string, bool) string{"docker": dockerPart, "cri": criPart} {
		for seed := range uint64(20) {
			random := rand.New(rand.NewPCG(seed, 0))
			var input string
			var want []string
			open := map[string]int{} // each stream's unfinished line in want
			for range 30 {
				stream, text, isLast := []string{"stdout", "stderr"}[random.IntN(2)], []string{`a"`, "b c", `\`}[random.IntN(3)], random.IntN(3) > 0
				if _, isOpen := open[stream]; !isOpen {
					open[stream] = len(want)
					want = append(want, "")
				}
				want[open[stream]] += text
				input += write(stream, text, isLast)
				if isLast {
					delete(open, stream)
				}
			}
			for _, multiline := range []string{"", ", multiline: '.'"} {
				plan := compile(t, "unwrap: "+name+multiline)
				dialect, _, err := Sniff(plan, sampleOf("", []byte(input)), parse.Options{})
				if err != nil {
					t.Fatal(err)
				}
				got := parseAnyCut(t, plan, dialect, []byte(input)).rows
				if !slices.EqualFunc(got, want, func(row, line string) bool { return row == line+" @2026-03-01 10:00:00" }) {
					t.Fatalf("%s\ngot  %q\nwant %q", input, got, want)
				}
			}
		}
	}
}

func TestPartsOutOfReach(t *testing.T) {
	for between, want := range map[int]string{199: "ab", 200: "a"} {
		input := criPart("stderr", "a", false) + strings.Repeat(criPart("stdout", "x", true), between) + criPart("stderr", "b", true)
		plan := compile(t, "unwrap: cri")
		dialect, _, _ := Sniff(plan, sampleOf("", []byte(input)), parse.Options{})
		if got := parseInSteps(t, plan, dialect, []byte(input), 34).rows[0]; !strings.HasPrefix(got, want+" ") {
			t.Errorf("with %d lines between the parts: got %q, want %q", between, got, want)
		}
	}
}

func TestMultiline(t *testing.T) {
	const log = "banner\n\n1 a\n\tat b\n\n  c\n\n2 d\n3 e\nf"
	const want = "1 a\n\tat b\n\n  c; 2 d; 3 e\nf; skipped 1"
	run(t, []example{
		{name: "LF", job: `multiline: '^\d'`, input: log, want: want},
		{name: "CRLF", job: `multiline: '^\d \w$'`, input: strings.ReplaceAll(log+"\n", "\n", "\r\n"), want: want},
		{name: "CR", job: `multiline: '^\d'`, input: strings.ReplaceAll(log, "\n", "\r"), want: want},
		{name: "pattern", job: `multiline: '^\d', pattern: '%{n} %{text}', key: [text]`, input: "1 a\nb c\n2 d\n", want: "a\nb c; d"},
		{name: "fields", job: `multiline: '^\d', format: fields, key: ["3"]`, input: "1 a\n b c\n2 d e\n", want: "b; e"},
		{name: "indented JSON", job: `multiline: '^\{', key: [k]`, input: "{\n \"k\": 1\n}\n{\r\n \"k\": 2\r\n}\r\n", want: "1; 2"},
		{name: "syslog", job: `multiline: '^\S', timezone: UTC, key: [message]`, input: "Mar  1 10:00:00 db a: b\n  c\n  d\n  e\n", want: "b\n  c\n  d\n  e @2026-03-01 10:00:00"},
		{name: "no match", job: `multiline: '^x'`, input: "a\nb\n", refusal: "none of its first lines matches", tooFew: true, want: "skipped 2"},
		{name: "a table", job: `multiline: '^\w', key: [k]`, file: "a.csv", input: "k,v\na,1\n", refusal: "does not go with the csv format"},
	})
}
