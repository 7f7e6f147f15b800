// Package logformat reads an nginx log_format or an Apache LogFormat, as people paste
// it from a configuration file, into the variables of a line and the text between them.
package logformat

import (
	"errors"
	"regexp"
	"strings"
	"sync"
)

// A Line is the shape of a log's lines: some text, and then variables that each have text after them.
type Line struct {
	Prefix    string
	Variables []Variable
}

// A Variable is one value of a line. Apache's have the names of nginx's.
type Variable struct {
	Name  string
	After string
	// Strftime is the format of a stamp that the directive spells out.
	Strftime string
}

func (l *Line) addText(text string) {
	if n := len(l.Variables); n > 0 {
		l.Variables[n-1].After += text
	} else {
		l.Prefix += text
	}
}

func (l *Line) add(name string) { l.Variables = append(l.Variables, Variable{Name: name}) }

var nginxVariable = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$(?:\{(\w+)\}|(\w+))`) })

// Parse reads a whole directive, its quoted strings alone, or the bare format.
func Parse(pasted string) (line Line, err error) {
	text, isApache, err := formatIn(pasted)
	switch {
	case err != nil:
	case !isApache && nginxVariable().MatchString(text):
		line = parseNginx(text)
	default:
		line, err = parseApache(text)
	}
	switch {
	case err != nil:
		return line, err
	case len(line.Variables) == 0:
		return line, errors.New("it has no variable such as $status or %h. Put it in single quotes, so that the shell leaves it alone. " +
			"The common and combined logs are --format access")
	case strings.Contains(strings.TrimSpace(text), "\n"):
		return line, errors.New("it has a line break within a record. Paste the whole directive, with its quotes")
	}
	// A line's outer spaces are not kept by every editor.
	last := &line.Variables[len(line.Variables)-1]
	last.After = strings.TrimRight(last.After, " \t\r\n")
	return line, nil
}

func parseNginx(text string) (line Line) {
	end := 0
	for _, match := range nginxVariable().FindAllStringIndex(text, -1) {
		line.addText(text[end:match[0]])
		line.add(strings.ToLower(strings.Trim(text[match[0]:match[1]], "${}")))
		end = match[1]
	}
	line.addText(text[end:])
	return line
}
