package logformat

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// apacheDirective is a percent sign, modifiers and statuses, an argument, and the directive's letter.
var apacheDirective = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`%([<>!,\d]*)(?:\{([^}]*)\})?[<>]?(\^..|.?)`)
})

// apacheNames has the directives of mod_log_config and mod_logio, as a letter or as argument:letter.
var apacheNames = sync.OnceValue(func() map[string]string {
	return map[string]string{
		"a": "remote_addr", "c:a": "peer_addr", "A": "server_addr", "h": "remote_host", "c:h": "peer_host", "l": "remote_ident", "u": "remote_user",
		"b": "body_bytes_sent", "B": "body_bytes_sent", "I": "request_length", "O": "bytes_sent", "S": "bytes_transferred",
		"T": "request_time", "s:T": "request_time", "ms:T": "request_time_ms", "us:T": "request_time_us", "D": "request_time_us", "^FB": "first_byte_time_us",
		"r": "request", "m": "request_method", "U": "uri", "q": "query", "H": "server_protocol", "f": "request_filename", "R": "handler",
		"s": "status", "v": "server_name", "V": "host", "k": "connection_requests", "X": "connection_status", "L": "log_id", "c:L": "connection_log_id",
		"p": "server_port", "canonical:p": "server_port", "local:p": "local_port", "remote:p": "remote_port",
		"P": "pid", "pid:P": "pid", "tid:P": "tid", "hextid:P": "tid",
		"sec:t": "sec", "msec:t": "msec", "usec:t": "usec", "msec_frac:t": "msec_frac", "usec_frac:t": "usec_frac",
	}
})

// prefixOf returns what stands before the argument in the name of a directive such as %{Referer}i.
func prefixOf(letter string) (prefix string, known bool) {
	prefix, known = map[string]string{"i": "http_", "o": "sent_http_", "C": "cookie_", "^ti": "trailer_", "^to": "sent_trailer_", "e": "", "n": "", "x": "", "c": ""}[letter]
	return prefix, known
}

func parseApache(text string) (line Line, err error) {
	end := 0
	for _, match := range apacheDirective().FindAllStringIndex(text, -1) {
		line.addText(text[end:match[0]])
		end = match[1]
		parts := apacheDirective().FindStringSubmatch(text[match[0]:end])
		modifiers, argument, letter := parts[1], parts[2], parts[3]
		if letter == "t" {
			argument = strings.TrimPrefix(strings.TrimPrefix(argument, "begin:"), "end:")
		}
		name := apacheNames()[strings.TrimPrefix(argument+":"+letter, ":")]
		if prefix, known := prefixOf(letter); known && argument != "" {
			name = prefix + strings.ToLower(strings.ReplaceAll(argument, "-", "_"))
		}
		switch {
		case letter == "%":
			line.addText("%")
		case letter == "t" && slices.Contains([]string{"", "begin", "end"}, argument):
			line.addText("[")
			line.add("time_local")
			line.addText("]")
		case letter == "t" && name == "":
			line.addStamp(argument)
		case strings.HasSuffix(name, "sec_frac") && line.endsInStamp():
			line.addStamp("%f")
		case name == "status" && modifiers != ">" && strings.Contains(text, "%>s"):
			line.add("original_status")
		case name == "":
			return line, fmt.Errorf("Apache has no directive %s", parts[0]) //nolint:staticcheck // a name
		default:
			line.add(name)
		}
	}
	line.addText(text[end:])
	return line, nil
}

func (l *Line) endsInStamp() bool {
	n := len(l.Variables)
	return n > 0 && l.Variables[n-1].Strftime != "" && len(l.Variables[n-1].After) <= 1
}

// addStamp makes one stamp of directives that follow each other, such as those of the date, the fraction and the zone.
func (l *Line) addStamp(strftime string) {
	if !l.endsInStamp() {
		l.add("time_local")
	}
	last := &l.Variables[len(l.Variables)-1]
	last.Strftime += last.After + strftime
	last.After = ""
}
