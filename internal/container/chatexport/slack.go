package chatexport

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"tally/internal/container/jsondoc"
)

// A Slack export has a folder for each channel, with a file for each day. Beside the folders are lists, such as of the users.
const slackDayLayout = "2006-01-02.json"

// SlackUserLists returns where the users are listed, if a path can be that of a channel's day.
func SlackUserLists(path string) []string {
	if _, err := time.Parse(slackDayLayout, filepath.Base(path)); err != nil {
		return nil
	}
	root := filepath.Dir(filepath.Dir(path))
	return []string{filepath.Join(root, "users.json"), filepath.Join(root, "org_users.json")}
}

// IsSlackList reports whether a file has the name of one of an export's lists, which hold no messages.
func IsSlackList(path string) bool {
	switch filepath.Base(path) {
	case "users.json", "org_users.json", "channels.json", "groups.json", "dms.json", "mpims.json", "integration_logs.json",
		"canvases.json", "file_conversations.json", "huddle_transcripts.json", "lists.json", "content_flags.json":
		return true
	}
	return false
}

// SlackUsers holds the real names of users by their ids.
type SlackUsers map[string]string

type slackProfile struct {
	RealName string `json:"real_name"`
	Name     string `json:"name"`
}

// Read adds a list of users.
func (users SlackUsers) Read(list io.Reader) error {
	s := jsondoc.NewScanner(list)
	return s.Array(func() error {
		var user struct {
			ID       string       `json:"id"`
			Name     string       `json:"name"`
			RealName string       `json:"real_name"`
			Profile  slackProfile `json:"profile"`
		}
		record, err := s.Value()
		if err != nil {
			return err
		}
		if err := json.Unmarshal(record, &user, jsontext.AllowInvalidUTF8(true)); err != nil {
			return fmt.Errorf("user %d is damaged: %w", len(users)+1, err)
		}
		users[user.ID] = cmp.Or(user.RealName, user.Profile.RealName, user.Name)
		return nil
	})
}

type slackMessage struct {
	users SlackUsers

	Type    string       `json:"type"`
	Subtype string       `json:"subtype"`
	TS      string       `json:"ts"`
	Text    string       `json:"text"`
	User    string       `json:"user"`
	Profile slackProfile `json:"user_profile"`
	BotName string       `json:"username"`
	Bot     slackProfile `json:"bot_profile"`
	BotID   string       `json:"bot_id"`
}

func (m *slackMessage) isGenuine() bool {
	return m.stamp() != "" && (m.Type == "message" || m.User != "" || m.Subtype != "")
}

func (m *slackMessage) stamp() string {
	seconds, _, _ := strings.Cut(m.TS, ".")
	return stampOf(seconds)
}

func (m *slackMessage) isNotice() bool {
	switch m.Subtype {
	case "", "bot_message", "me_message", "thread_broadcast", "reply_broadcast", "file_share", "file_comment", "slackbot_response":
		return false
	}
	return true
}

func (m *slackMessage) author() string {
	return cmp.Or(m.users[m.User], m.Profile.RealName, m.Profile.Name, m.BotName, m.Bot.Name, m.User, m.BotID)
}

// text is what Slack shows: mentions, channels and links by their names, and no entities.
func (m *slackMessage) text() string {
	var shown strings.Builder
	for rest := m.Text; ; {
		before, after, _ := strings.Cut(rest, "<")
		link, after, isLink := strings.Cut(after, ">")
		if !isLink {
			shown.WriteString(rest)
			break
		}
		shown.WriteString(before)
		shown.WriteString(m.label(link))
		rest = after
	}
	text := strings.ReplaceAll(shown.String(), "&lt;", "<")
	text = strings.ReplaceAll(text, "&gt;", ">")
	return strings.ReplaceAll(text, "&amp;", "&")
}

func (m *slackMessage) label(link string) string {
	target, label, _ := strings.Cut(link, "|")
	if id, isUser := strings.CutPrefix(target, "@"); isUser {
		return "@" + cmp.Or(m.users[id], label, id)
	}
	if id, isChannel := strings.CutPrefix(target, "#"); isChannel {
		return "#" + cmp.Or(label, id)
	}
	if group, isSpecial := strings.CutPrefix(target, "!"); isSpecial {
		return cmp.Or(label, "@"+group)
	}
	return cmp.Or(label, target)
}

// origin is the stamp to the microsecond, which Slack uses as a message's id. A channel's name may change.
func (m *slackMessage) origin() string { return m.TS }
