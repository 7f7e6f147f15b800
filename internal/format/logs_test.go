package format

import (
	"strings"
	"testing"
)

func TestAccessLogsWithMoreInFront(t *testing.T) {
	const job, rest = "key: [client, vhost, user]", ` [02/May/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 5` + "\n"
	for front, want := range map[string]string{
		"a.example:443 10.1.1.1 - ann":                        "10.1.1.1|a.example:443|ann",
		"10.1.1.1:50123 - -":                                  "10.1.1.1||-",
		"[2001:db8::1]:50123 - -":                             "2001:db8::1||-",
		"logs/access.log.1:12:10.1.1.1 - -":                   "10.1.1.1||-",
		"::ffff:10.1.1.1 - -":                                 "::ffff:10.1.1.1||-",
		"10.1.1.1, 10.2.2.2 - ci[bot]":                        "10.1.1.1||ci[bot]",
		"May  2 10:00:00 gate nginx[7]: 2001:db8::1 - -":      "2001:db8::1||-",
		"2026-05-02T10:00:00.1Z stdout F 10.1.1.1 - -":        "10.1.1.1||-",
		"\x1b[36mweb-1  |\x1b[0m a.example 10.1.1.1 - Bo Lee": "10.1.1.1|a.example|Bo Lee",
	} {
		run(t, []example{{name: front, job: job, input: front + rest, want: want + " @2026-05-02 10:00:00"}})
	}
	const timed = `10.1.1.1 - - [02/May/2026:10:00:00 +0000] "GET / HTTP/1.1" 200 0.25 5` + "\n"
	run(t, []example{
		{name: "no size, and none needed", job: "key: status", input: timed, want: "200 @2026-05-02 10:00:00"},
		{name: "a time before the referer", job: "key: agent", input: strings.Replace(timed, "0.25 5", `5 0.25 "-" "curl"`, 1),
			want: " @2026-05-02 10:00:00", refusal: "between its size and its referer", tooFew: true},
		{name: "after a banner", job: "key: status", input: strings.Repeat("starting\n", 9) + strings.Repeat(timed, 10), want: "…rejected at 72: not an access log line"},
		{name: "no size", job: "key: bytes", input: timed, want: "0.25 @2026-05-02 10:00:00", refusal: "not a size", tooFew: true},
	})
}

func TestDirectives(t *testing.T) {
	run(t, []example{
		{name: "columns that change", job: "key: sc-status",
			input: "#Software: x\r\n#Fields: date time sc-status c-ip\r\n2026-05-02 10:00:00 200 10.1.1.1\r\n#Fields: c-ip sc-status date time\r\n10.1.1.1 404 2026-05-03 11:00:00\r\n",
			want:  "200 @2026-05-02 10:00:00; 404 @2026-05-03 11:00:00"},
		{name: "tabs in the rows", job: "key: uri", input: "#Version: 1.0\n#Fields: date time uri\n2026-05-02\t10:00:00\t/a b\n", want: "/a b @2026-05-02 10:00:00"},
		{name: "Zeek", job: "format: tsv, key: host", input: "#separator \\x09\n#fields\tts\thost\n#types\ttime\tstring\n1777716000.5\ta.example\n#close\t2026\n",
			want: "a.example @2026-05-02 10:00:00"},
		{name: "rows before the first", job: "key: b", input: "1 x\n#Fields: a b\n2 y\n", want: "x @undated; y @undated"},
		{name: "a short row", job: "key: b", input: "#Fields: a b\n1\n", want: "rejected at 13: not as many columns as the #Fields line names"},
	})
}

func TestStampsWithoutAYear(t *testing.T) {
	const job = `regex: '^(?P<t>.{15}) (?P<k>\w+)', key: k, time: t`
	run(t, []example{
		{name: "over New Year", job: job, input: "Dec 31 23:59:58 a\nJan  1 00:00:02 b\n", want: "a @2025-12-31 23:59:58; b @2026-01-01 00:00:02"},
		{name: "a gap of eleven months", job: job, input: "Jul  9 10:00:00 a\nJun  1 10:00:00 b\n", want: "a @2025-07-09 10:00:00; b @2026-06-01 10:00:00"},
		{name: "a gap of ten months", job: job, input: "Jul  9 10:00:00 a\nMay  5 10:00:00 b\n", want: "a @2025-07-09 10:00:00; b @2026-05-05 10:00:00"},
		{name: "last year's", job: job, input: "Nov  5 10:00:00 a\n", want: "a @2025-11-05 10:00:00"},
	})
}
