package format

import (
	"strings"
	"testing"

	"tally/internal/format/parse"
)

// logOn returns a log with a line on each of some days, and datedOn what is read of it.
func logOn(days ...string) string { return strings.Join(append(days, ""), " 10:00:00 db a: x\n") }
func datedOn(days ...string) string {
	return "a @" + strings.Join(days, " 10:00:00; a @") + " 10:00:00"
}

func TestSyslog(t *testing.T) {
	const years = "timezone: UTC, key: [program]"
	const all = "format: syslog, timezone: UTC, key: [host, program, pid, message]"
	const entry = `{"__REALTIME_TIMESTAMP":"1772359200000000","_HOSTNAME":"db","PRIORITY":"3",`
	run(t, []example{
		{name: "RFC 3164", job: all, note: "start in 2026",
			input: "Mar  1 10:00:00 db sshd[7]: bad user: bo\n<13>Mar 2 10:00:00 db kernel: [1.5] up\n57 <13>Mar 03 10:00:00.250 db postfix/smtpd[9]:hi\n",
			want:  "db|sshd|7|bad user: bo @2026-03-01 10:00:00; db|kernel||[1.5] up @2026-03-02 10:00:00; db|postfix/smtpd|9|hi @2026-03-03 10:00:00"},
		{name: "no host or no tag", job: all,
			input: "Mar  1 10:00:00 cron[3]: ran\nMar  1 10:00:01 db last message repeated 2 times\nMar  1 10:00:02 fe80:: a: b\n",
			want:  "|cron|3|ran @2026-03-01 10:00:00; db|||last message repeated 2 times @2026-03-01 10:00:01; fe80::|a||b @2026-03-01 10:00:02"},
		{name: "a weekday and a zone", job: "format: syslog, timezone: Europe/Paris, key: host", input: "Sun 2026-03-01 10:00:00 CET db app: a\n", want: "db @2026-03-01 09:00:00"},
		{name: "a clock that is not set", job: "format: syslog, timezone: UTC, key: host", input: "May  1 10:00:00 a x: y\nJan  1 00:00:07 b x: y\nMay  1 10:02:00 c x: y\n",
			want: "a @2026-05-01 10:00:00; b @2026-01-01 00:00:07; c @2026-05-01 10:02:00"},
		{name: "ISO stamps", job: all, note: "none",
			input: "-- Boot 1f --\n2026-03-01T10:00:00.123456+01:00 db app[web.1]: a\n2026-03-01T10:00:00+0000 db app: b\nnot a line\n",
			want:  "db|app|web.1|a @2026-03-01 09:00:00; db|app||b @2026-03-01 10:00:00; rejected at 99: not a syslog line; skipped 1"},
		{name: "a year after the clock", job: all, input: "Mar 11 10:00:00 2021 db a: b\n", want: "db|a||b @2021-03-11 10:00:00"},
		{name: "journalctl in German", job: all, input: "Mär 01 10:00:00 db a: b\nMai 01 10:00:00 db a: c\n",
			want: "db|a||b @2026-03-01 10:00:00; db|a||c @2026-05-01 10:00:00"},
		{name: "macOS", job: all, input: "Mar  1 10:00:00 mac Some App[5]: a\nMar  1 10:00:00 mac launchd[1] (x): b\n",
			want: "mac|Some App|5|a @2026-03-01 10:00:00; mac|launchd|1|(x): b @2026-03-01 10:00:00"},
		{name: "BusyBox", job: "timezone: UTC, format: syslog, key: [facility, severity, program]", input: "Mar  1 10:00:00 ap daemon.warn dnsmasq[5]: a\n",
			want: "daemon|warning|dnsmasq @2026-03-01 10:00:00"},
		{name: "RFC 5424", job: "key: [facility, severity, host, program, pid, msgid, data, message]", note: "read as syslog",
			input: `<165>1 2026-03-01T10:00:00.3-07:00 db app 8 ID7 [a@1 b="c\"] d"][e@1] ` + "\ufeffhi there\n<0>1 - - - - - -\n",
			want:  `local4|notice|db|app|8|ID7|[a@1 b="c\"] d"][e@1]|hi there @2026-03-01 17:00:00; kern|emerg|||||| @undated`},
		{name: "over two New Years", job: "timezone: UTC, key: [program]", note: "start in 2024",
			input: "Dec 31 10:00:00 db a: x\nJun  1 10:00:00 db b: x\nJun  2 10:00:00 db b: x\n<1>Dec  1 10:00:00 db c: x\nJan  1 10:00:00 db d: x\n",
			want:  "a @2024-12-31 10:00:00; b @2025-06-01 10:00:00; b @2025-06-02 10:00:00; c @2025-12-01 10:00:00; d @2026-01-01 10:00:00"},
		{name: "a gap of ten months in a long log", job: years, input: logOn("Jan  5", "Apr  5", "Aug  5", "Jun  1"), want: datedOn("2025-01-05", "2025-04-05", "2025-08-05", "2026-06-01")},
		{name: "a gap or two logs", job: years, input: logOn("Mar  5", "Feb  5", "May  5"), want: "a @undated; " + datedOn("2026-02-05", "2026-05-05"), note: "touch -d"},
		{name: "a gap or two logs, by --time", job: "regex: '^(?P<t>.{15}) (?P<k>d)', key: k, time: t, timezone: UTC", input: logOn("Mar  5", "Feb  5", "May  5"),
			want: "…(touch -d); d @2026-02-05 10:00:00; d @2026-05-05 10:00:00"},
		{name: "rotations, newest first", job: years, input: logOn("Apr 28", "May  5", "Apr  2", "Apr 27"), want: datedOn("2026-04-28", "2026-05-05", "2026-04-02", "2026-04-27")},
		{name: "a late line", job: years, input: logOn("Mar 10", "Feb  5", "Mar 10", "May  5"), want: datedOn("2026-03-10", "2026-02-05", "2026-03-10", "2026-05-05")},
		{name: "over a year, newest first", job: years, input: logOn("May  1", "Apr  1", "Mar  1", "Feb  1", "Jan  1", "Dec  1", "Nov  1", "Oct  1", "Sep  1", "Aug  1", "Jul  1", "Jun  1", "May  1"),
			want: "…" + datedOn("2025-06-01", "2025-05-01"), note: "start in 2026"},
		{name: "a stamp without a year after many with one", job: "timezone: UTC, key: [program]",
			input: strings.Repeat("2026-03-01T10:00:00Z db a: x\n", 200) + "Mar  2 10:00:00 db b: x\n", want: "…b @2026-03-02 10:00:00"},
		{name: "a level is no host", job: all, input: "2026-03-01T10:00:00Z INFO main: up\n", refusal: `its host would be "INFO"`, tooFew: true,
			want: "INFO|main||up @2026-03-01 10:00:00"},
		{name: "pairs stay logfmt", job: "key: [host]", input: "Mar  1 10:00:00 db a: host=x b=1 c=2 d=3\n", want: "x"},

		{name: "journal", job: "key: [MESSAGE]", file: "j.json", note: "read as journal",
			input: entry + `"MESSAGE":[104, 105]}` + "\n" + entry + `"MESSAGE":"[104]"}` + "\n" + entry + `"MESSAGE":["a","b"]}` + "\n",
			want:  "hi @2026-03-01 10:00:00; [104] @2026-03-01 10:00:00; <a><b> @2026-03-01 10:00:00"},
		{name: "journal as syslog", job: "format: syslog, key: [host, severity, program, message]",
			input: entry + `"_COMM":"sh","MESSAGE":"a"}` + "\n" + entry + `"_COMM":"sh","SYSLOG_IDENTIFIER":"cron","MESSAGE":"b"}` + "\n",
			want:  "db|err|sh|a @2026-03-01 10:00:00; db|err|cron|b @2026-03-01 10:00:00"},
	})
}

func TestALogThatStartsWithAStormIsReadToItsEnd(t *testing.T) {
	log := []byte(strings.Repeat(logOn("Mar  5"), 220_000) + logOn("Aug  5", "Jan  5", "May  5"))
	for _, end := range [][]byte{nil, log[len(log)-parse.EndSize:]} {
		sample := sampleOf("syslog", log)
		sample.End, sample.Size = end, int64(len(log))
		_, notes, err := Sniff(compile(t, "timezone: UTC, key: [program]"), sample, parse.Options{})
		if err != nil || !strings.Contains(strings.Join(notes, "; "), "start in 2025") {
			t.Errorf("with a foot of %d bytes: %q, %v; want a start in 2025", len(end), notes, err)
		}
	}
}
