package chatexport

import (
	"bytes"
	"cmp"
	"io"
	"slices"
	"strings"

	"tally/internal/container/archive"
	"tally/internal/container/jsondoc"
)

// IsAccount reports whether JSON starts as Telegram's export of a whole account does.
func IsAccount(head []byte) (is bool) {
	_ = jsondoc.NewScanner(bytes.NewReader(head)).Object(func(name string) error {
		is = slices.Contains([]string{"about", "personal_information", "profile_pictures", "contacts", "chats", "left_chats"}, name)
		return io.EOF // only the first name matters
	})
	return is
}

// Chats lists the chats of a Telegram account that have messages, under their ids. Each is
// written as the export of that one chat would be, and so can be read and recognised as that is.
func Chats(account *io.SectionReader) (chats []archive.Member, _ error) {
	s := jsondoc.NewScanner(io.NewSectionReader(account, 0, account.Size()))
	readChat := func() error {
		_, _ = s.Peek() // an error comes again
		start := s.Offset()
		id, hasMessages, err := skipChat(s)
		if size := s.Offset() - start; hasMessages {
			open := func() (io.ReadCloser, error) { return io.NopCloser(io.NewSectionReader(account, start, size)), nil }
			chats = append(chats, archive.Member{Name: cmp.Or(id, "chat"), Size: size, Open: open})
		}
		return err
	}
	err := s.Object(func(name string) error {
		if first, _ := s.Peek(); first != '{' || name != "chats" && name != "left_chats" {
			return s.Skip()
		}
		return s.Object(func(name string) error {
			if first, _ := s.Peek(); first != '[' || name != "list" {
				return s.Skip()
			}
			return s.Array(readChat)
		})
	})
	if len(chats) == 0 { // it is some other JSON, whose faults are for its own reader to tell
		return nil, nil
	}
	return archive.WithUniqueNames(chats), cmp.Or(err, checkEnd(s))
}

func skipChat(s *jsondoc.Scanner) (id string, hasMessages bool, err error) {
	err = s.Object(func(name string) error {
		switch first, _ := s.Peek(); {
		case name == "id":
			value, err := s.Value()
			id = strings.Trim(string(value), `"`)
			return err
		case name == "messages" && first == '[':
			return s.Array(func() error {
				hasMessages = true
				return s.Skip()
			})
		}
		return s.Skip()
	})
	return id, hasMessages, err
}
