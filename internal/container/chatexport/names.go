package chatexport

import (
	"cmp"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"tally/internal/format/rows"
)

// Identify returns the group of exports that may be of the same chat as a file, or "" if it is no export.
// The name is what the export calls its chat, if anything. Start is the start of its text, and style that of its dialect.
func Identify(file string, start []byte, style string) (group, name string) {
	id, isDecoded := rows.ChatID(start)
	switch {
	case isDecoded && id == "" && SlackUserLists(file) != nil:
		return path.Join(filepath.Base(filepath.Dir(file)), filepath.Base(file)), "" // a channel's day, in any workspace
	case isDecoded:
		return cmp.Or(id, "no id"), id
	case style == "":
		return "", ""
	}
	if name = whatsAppName(file); name != "" || IsWhatsAppStyle(style) {
		group = "WhatsApp"
	}
	return group, name
}

// IsWhatsAppStyle reports whether a dialect's chat style is one of WhatsApp's.
func IsWhatsAppStyle(style string) bool { return strings.HasPrefix(style, "whatsapp") }

// IsWhatsApp reports whether the member of a zip has the name that WhatsApp gives to a chat's text, on iOS or on Android.
func IsWhatsApp(member string) bool {
	name := path.Base(member)
	return name == "_chat.txt" || strings.Contains(name, "WhatsApp") && path.Ext(name) == ".txt"
}

// whatsAppName returns what WhatsApp has called a chat in the path of its text, or "". That is the name of
// the file, or on iOS of the zip or folder around it, but for the number that a second download gets.
func whatsAppName(file string) string {
	name := filepath.Base(file)
	if name == "_chat.txt" {
		name = filepath.Base(filepath.Dir(file))
	}
	if !strings.Contains(name, "WhatsApp") {
		return ""
	}
	return nameSuffix().ReplaceAllString(name, "")
}

var nameSuffix = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`( ?\(\d+\))?(\.txt|\.zip)?$`) })
