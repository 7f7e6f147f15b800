package chatexport

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

type telegramMessage struct {
	Type string `json:"type"`
	// Date is in the zone of the machine that exported it. Older exports have no Unix.
	Date string `json:"date"`
	Unix string `json:"date_unixtime"`
	// From is null for a deleted account. Its id is a number in older exports.
	From   string         `json:"from"`
	FromID jsontext.Value `json:"from_id"`
	Text   jsontext.Value `json:"text"`
}

func (m *telegramMessage) isGenuine() bool {
	return m.Date != "" && (m.Type == "message" || m.Type == "service") || m.Type == "unsupported" // which has no date
}

func (m *telegramMessage) stamp() string  { return cmp.Or(stampOf(m.Unix), m.Date) }
func (m *telegramMessage) isNotice() bool { return m.Type != "message" }
func (m *telegramMessage) origin() string { return m.stamp() }
func (m *telegramMessage) text() string   { return plainText(m.Text) }

func (m *telegramMessage) author() string {
	return cmp.Or(m.From, strings.Trim(string(m.FromID), `"`))
}

// plainText joins a text that is a string, a formatted piece with a text, or a list of those.
func plainText(value jsontext.Value) string {
	switch value.Kind() {
	case '"':
		text, _ := jsontext.AppendUnquote(nil, value) // what is not UTF-8 is replaced
		return string(text)
	case '{':
		var piece struct {
			Text jsontext.Value `json:"text"`
		}
		_ = json.Unmarshal(value, &piece, jsontext.AllowInvalidUTF8(true)) // it was checked with its message
		return plainText(piece.Text)
	case '[':
		var pieces []jsontext.Value
		_ = json.Unmarshal(value, &pieces, jsontext.AllowInvalidUTF8(true))
		var text strings.Builder
		for _, piece := range pieces {
			text.WriteString(plainText(piece))
		}
		return text.String()
	}
	return ""
}

// withUnicodeEscapes mends Telegram's way of writing a control character, such as \x07, which is no JSON.
func withUnicodeEscapes(record []byte) []byte {
	if !bytes.Contains(record, []byte(`\x`)) {
		return record
	}
	return []byte(strings.NewReplacer(`\\`, `\\`, `\x`, `\u00`).Replace(string(record)))
}

// stampOf writes seconds since 1970 in RFC 3339, or returns "".
func stampOf(seconds string) string {
	unix, err := strconv.ParseInt(seconds, 10, 64)
	if err != nil {
		return ""
	}
	return time.Unix(unix, 0).UTC().Format(time.RFC3339)
}
