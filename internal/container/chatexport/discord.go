package chatexport

import "time"

type discordMessage struct {
	Type      string `json:"type"`
	Timestamp string `json:"timestamp"`
	Content   string `json:"content"`
	Author    struct {
		// Name is the account's. A nickname may change, or be someone else's too.
		Name string `json:"name"`
	} `json:"author"`
}

func (m *discordMessage) isGenuine() bool { return m.Timestamp != "" }
func (m *discordMessage) author() string  { return m.Author.Name }
func (m *discordMessage) origin() string  { return m.stamp() }
func (m *discordMessage) text() string    { return m.Content }

// stamp is in UTC, since exports have the zone of whatever machine made them. Its milliseconds tell apart
// two like messages of one second, between which the exporter may have started another file.
func (m *discordMessage) stamp() string {
	at, err := time.Parse(time.RFC3339, m.Timestamp)
	if err != nil {
		return m.Timestamp
	}
	return at.UTC().Format(time.RFC3339Nano)
}

// isNotice knows a bot's answers to commands by name and by number, since the exporter has no name for some types.
func (m *discordMessage) isNotice() bool {
	switch m.Type {
	case "", "Default", "Reply", "ChatInputCommand", "20", "ContextMenuCommand", "23":
		return false
	}
	return true
}
