// Package chatexport decodes the JSON that Telegram Desktop, DiscordChatExporter
// and Slack export, to rows of time, author and text.
//
// Rows hold only the time and the fields that the job reads. So a later export
// decodes to a longer text with the same start, even if reactions or, for a job
// that does not read them, texts have changed.
package chatexport

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"tally/internal/container/jsondoc"
	"tally/internal/format/rows"
)

// The columns.
const (
	timeColumn = iota
	authorColumn
	textColumn
)

var columns = []string{"time", "author", "text"}

// HasField reports whether messages have a field.
func HasField(field string) bool { return rows.Place(columns, field) >= 0 }

// ErrNoChat is JSON that is none of the exports.
var ErrNoChat = errors.New("this JSON is no chat that Telegram, DiscordChatExporter or Slack has exported: to count its records, give --key and no --format")

// A message is one program's record.
type message interface {
	// isGenuine reports whether the record has what this program always writes.
	isGenuine() bool
	stamp() string
	isNotice() bool
	author() string
	text() string
	// origin tells a chat that starts with this message from others that have the same id, or none.
	origin() string
}

// A writer writes the rows of one export.
type writer struct {
	*bufio.Writer
	header  rows.Header
	count   int // of records so far
	lenient json.Options
}

func newWriter(out *bufio.Writer, fields []string) *writer {
	w := &writer{Writer: out, header: rows.Header{Names: columns, IsChat: true}}
	w.lenient = json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	for column := range columns {
		if column == timeColumn || slices.ContainsFunc(fields, func(field string) bool { return rows.Place(columns, field) == column }) {
			w.header.Kept = append(w.header.Kept, column)
		}
	}
	return w
}

// writeAll writes the array of messages that a scanner is at. Blank returns an empty one to decode into.
func (w *writer) writeAll(s *jsondoc.Scanner, blank func() message) error {
	return s.Array(func() error {
		record, err := s.Value()
		if err != nil {
			return err
		}
		m := blank()
		err = json.Unmarshal(withUnicodeEscapes(record), m, w.lenient)
		w.count++
		switch {
		case w.count == 1 && (err != nil || !m.isGenuine()):
			return ErrNoChat
		case err != nil:
			return fmt.Errorf("message %d is damaged: %w", w.count, err)
		case w.count == 1:
			w.header.Origin = append(w.header.Origin, m.origin()...)
			_, _ = w.Write(w.header.Line()) // the writer keeps its error
		}
		_, err = w.Write(w.appendRow(w.AvailableBuffer(), m))
		return err
	})
}

func (w *writer) appendRow(row []byte, m message) []byte {
	if m.isNotice() {
		return append(row, rows.Notice...)
	}
	for _, column := range w.header.Kept {
		switch column {
		case timeColumn:
			row = rows.AppendCell(row, m.stamp())
		case authorColumn:
			row = rows.AppendCell(row, m.author())
		case textColumn:
			row = rows.AppendCell(row, m.text())
		}
	}
	return append(row, '\n')
}

// Decode writes the messages of an export: an array is one day of a Slack channel, and an
// object is Discord's channel or Telegram's chat.
func Decode(out *bufio.Writer, export io.Reader, users SlackUsers, fields []string) (err error) {
	d := document{writer: newWriter(out, fields), Scanner: jsondoc.NewScanner(export)}
	if first, _ := d.Peek(); first == '[' {
		d.hasMessages = true
		err = d.writeAll(d.Scanner, func() message { return &slackMessage{users: users} })
	} else {
		err = d.chat()
	}
	if err != nil {
		return err
	}
	if !d.hasMessages {
		return ErrNoChat
	}
	return checkEnd(d.Scanner)
}

func checkEnd(s *jsondoc.Scanner) error {
	if _, err := s.Peek(); !errors.Is(err, io.EOF) {
		return errors.Join(errors.New("something follows the end of the export: give each export as a file of its own"), err)
	}
	return nil
}

type document struct {
	*writer
	*jsondoc.Scanner
	isDiscord, hasMessages bool
}

// chat reads an object that may be a chat, or describe Discord's channel.
func (d *document) chat() error {
	return d.Object(func(name string) error {
		switch first, _ := d.Peek(); {
		case name == "id" && d.count == 0:
			id, err := d.Value()
			d.header.Origin = append(d.header.Origin, id...)
			d.header.ChatID = strings.Trim(string(id), `"`)
			return err
		case first == '{' && name == "channel":
			d.isDiscord = true
			return d.chat()
		case first == '[' && name == "messages":
			d.hasMessages = true
			return d.writeAll(d.Scanner, d.blank)
		}
		return d.Skip()
	})
}

func (d *document) blank() message {
	if d.isDiscord {
		return new(discordMessage)
	}
	return new(telegramMessage)
}
