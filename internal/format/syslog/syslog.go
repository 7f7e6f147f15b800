// Package syslog reads RFC 3164 and RFC 5424 messages, and the files that rsyslog, syslog-ng, BusyBox and journalctl write of them.
package syslog

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"tally/internal/format/access"
	"tally/internal/format/parse"
	"tally/internal/lex"
	"tally/internal/scan"
)

const (
	timeField = iota
	hostField
	programField
	pidField
	messageField
	facilityField
	severityField
	msgidField
	dataField
	fieldCount
)

var fieldNames = []string{"time", "host", "program", "pid", "message", "facility", "severity", "msgid", "data"}

// Facilities and Severities name the two parts of a priority, as syslog.conf does.
var (
	Facilities = []string{
		"kern", "user", "mail", "daemon", "auth", "syslog", "lpr", "news", "uucp", "cron", "authpriv", "ftp", "ntp", "audit", "alert", "clock",
		"local0", "local1", "local2", "local3", "local4", "local5", "local6", "local7",
	}
	Severities = []string{"emerg", "alert", "crit", "err", "warning", "notice", "info", "debug"}
)

// Format is --format syslog, and --unwrap syslog.
var Format = &parse.Format{
	Name:        "syslog",
	OwnStamps:   true,
	ListsStamps: true,
	StampField:  "time",
	Fields:      parse.FixedFields(fieldNames...),
	Detect:      detect,
	Sniff:       sniff,
	NewReader: func(l *parse.Layout) parse.Reader {
		return &reader{picks: l.Picks, namesPriority: l.Picked(facilityField) || l.Picked(severityField)}
	},
}

// detect leaves an access log or key=value pairs behind syslog's prefix to those formats, unless the job asks for what only the prefix has.
func detect(s *parse.Sniffer) bool {
	if !s.NeedsHeader(lex.MaxColumns) || s.WantsLines() || !s.FirstLines(isSurelySyslog) {
		return false
	}
	head := s.Data[:s.Head[len(s.Head)-1].End]
	isOwn := func(field string) bool {
		return lex.IndexOfName(fieldNames, field) > timeField && !lex.ContainsAny(head, " "+field+"=")
	}
	return slices.ContainsFunc(s.Plan.Fields, isOwn) || !s.FirstLines(access.IsLine) && !s.FirstLines(hasPairs)
}

func hasPairs(line []byte) bool { return bytes.IndexByte(line, '=') >= 0 }

func isSurelySyslog(line []byte) bool {
	var m message
	if !m.split(line, 0) {
		return false
	}
	host, program := m.fields[hostField], m.fields[programField]
	return m.priority >= 0 || program.End > program.Start && host.End > host.Start && isHost(line[host.Start:host.End])
}

// notHosts are what other logs have after their stamps.
var notHosts = []string{"trace", "debug", "info", "notice", "warn", "warning", "error", "fatal", "critical", "stdout", "stderr"}

func isHost(word []byte) bool {
	return !slices.Contains(notHosts, strings.ToLower(string(word))) && !bytes.ContainsAny(word, `[]<>{}"=#,|`)
}

// sniff refuses another kind of log that starts its lines with a stamp.
func sniff(s *parse.Sniffer) error {
	var example []byte
	if s.FirstLines(func(line []byte) bool {
		var m message
		if !m.split(line, 0) {
			return false
		}
		host := line[m.fields[hostField].Start:m.fields[hostField].End]
		if isHost(host) {
			return false
		}
		example = host
		return true
	}) {
		return parse.Unproven(fmt.Errorf("this is not syslog: its host would be %s. Describe its lines with --pattern", lex.Quote(example)))
	}
	return nil
}

type reader struct {
	message
	picks         []int
	namesPriority bool
	spaces        scan.Bitmap
}

func (r *reader) Begin(chunk parse.Chunk, _ *parse.LineFinder) {
	r.spaces = scan.Equal(r.spaces, chunk.Data, ' ')
}

func (r *reader) Read(b *parse.Batch, lines []parse.Span) {
	f := &r.fields
	for _, line := range lines {
		data, start := b.Data[:line.End], int(line.Start)
		switch {
		case r.splitUsual(data, start, r.spaces.From(start)) || r.split(data, start):
			if r.namesPriority {
				r.namePriority(&b.Text)
			}
			b.Add(line.Start, f[:], r.picks)
			b.Stamps = append(b.Stamps, parse.Span{Start: f[timeField].Start, End: f[timeField].End})
		case lex.HasPrefix(data[start:], "-- ") && bytes.HasSuffix(data, []byte(" --")): // journalctl's "-- Reboot --"
			b.Skipped++
		default:
			b.Reject(line, "not a syslog line")
		}
	}
}

func (r *reader) namePriority(t *parse.Text) {
	f := &r.fields
	f[facilityField], f[severityField] = parse.Span{}, parse.Span{}
	if r.priority >= 0 {
		f[facilityField], f[severityField] = t.Append(Facilities[r.priority>>3]), t.Append(Severities[r.priority&7])
	}
}
