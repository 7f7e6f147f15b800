package source

import (
	"errors"
	"sync"

	"tally/internal/container/chatexport"
)

// slackUsers returns the users of the Slack export in which the input is a channel's day, if it is.
func (l *Look) slackUsers(in *Input) (chatexport.SlackUsers, error) {
	lists := chatexport.SlackUserLists(in.Path)
	if lists == nil {
		return nil, nil
	}
	l.mu.Lock()
	if l.users[lists[0]] == nil {
		l.users[lists[0]] = sync.OnceValues(func() (chatexport.SlackUsers, error) { return readSlackUsers(in, lists) })
	}
	read := l.users[lists[0]]
	l.mu.Unlock()
	return read()
}

func readSlackUsers(day *Input, lists []string) (chatexport.SlackUsers, error) {
	users := chatexport.SlackUsers{}
	for _, path := range lists {
		file, isThere := day.sibling(path)
		if !isThere {
			continue
		}
		list, err := Probe(file, "")
		if err != nil {
			return nil, err
		}
		text, err := list.Text(nil)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(users.Read(text), text.Close()); err != nil {
			return nil, err
		}
	}
	return users, nil
}

// sibling returns the file at a path: in the input's archive if it has one, and otherwise on the disk.
func (in *Input) sibling(path string) (_ File, isThere bool) {
	if in.member == nil {
		file, err := FileAt(path)
		return file, err == nil
	}
	l, _ := in.member.of.members() // which has listed this member
	file, isThere := l.byPath[path]
	return file, isThere
}
