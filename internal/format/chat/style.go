package chat

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// A frame is how a line sets off its stamp.
type frame uint8

const (
	bracketed frame = 1 << iota // [21:05] ...
	dashed                      // 21:05 - ...
	bare                        // 21:05 ...
)

// A chatStyle is one program's way to log a chat.
type chatStyle struct {
	name                    string
	frames                  frame
	needsDate, needsSeconds bool
	// speaker reads what follows the stamp, from data[i] to the end of the line.
	speaker func(data []byte, i int) (kind lineKind, author parse.Span, text int)
	// isBareNotice knows the notices that have no stamp. It may be nil.
	isBareNotice func(line []byte) bool
	// ownsNotices says that no other style has notices like these, so they show the style as well as messages do.
	ownsNotices bool
}

var (
	plainStyle  = chatStyle{name: "plain", frames: bracketed, speaker: plainSpeaker, isBareNotice: isStarred}
	iosStyle    = chatStyle{name: "whatsapp-ios", frames: bracketed, needsDate: true, speaker: plainSpeaker}
	twitchStyle = chatStyle{name: "twitch", frames: bracketed, needsSeconds: true, speaker: twitchSpeaker, isBareNotice: isComment}
)

// chatStyles has the particular before the general, since the first that can read a line claims it.
var chatStyles = []*chatStyle{
	{name: "minecraft", frames: bracketed, needsSeconds: true, speaker: minecraftSpeaker, ownsNotices: true},
	{name: "zoom", frames: bare, needsSeconds: true, speaker: zoomSpeaker},
	{name: "irc", frames: bracketed | bare, speaker: ircSpeaker, isBareNotice: isIRCNotice},
	{name: "whatsapp-android", frames: dashed, needsDate: true, speaker: androidSpeaker},
	&plainStyle,
	&iosStyle,
	&twitchStyle,
}

func styleNamed(name string) *chatStyle {
	if i := slices.IndexFunc(chatStyles, func(s *chatStyle) bool { return s.name == name }); i >= 0 {
		return chatStyles[i]
	}
	return nil
}

// unstamped says what a line without a stamp is.
func (s *chatStyle) unstamped(line []byte) lineKind {
	if s.isBareNotice != nil && s.isBareNotice(line) || !s.needsDate && dayLine(line) != nil {
		return notice
	}
	return continuation
}

const (
	leftToRight = "\u200e"
	maxAuthor   = 128 // bytes; a longer run before a colon is a sentence
)

// beforeColon reads "Ann Lee: hi". A name may be wrapped in invisible marks, or follow WhatsApp's "~ ".
func beforeColon(data []byte, i int) (kind lineKind, author parse.Span, text int) {
	colon := lex.Find(data, i, ':')
	if colon == len(data) || colon == i || colon-i > maxAuthor {
		return nameless, parse.Span{}, len(data)
	}
	if data[i] >= '~' || data[colon-1] >= utf8.RuneSelf {
		name := bytes.TrimLeftFunc(data[i:colon], isDecoration)
		if rest, found := bytes.CutPrefix(name, []byte("~")); found && len(bytes.TrimLeftFunc(rest, isDecoration)) < len(rest) {
			name = bytes.TrimLeftFunc(rest, isDecoration)
		}
		i = colon - len(name)
		return message, parse.SpanOf(i, i+len(bytes.TrimRightFunc(name, isDecoration))), colon + 1
	}
	return message, parse.SpanOf(i, colon), colon + 1
}

// isDecoration reports whether r is a space or sets the direction of text.
func isDecoration(r rune) bool {
	return r == ' ' || r == 0xa0 || r == 0x200e || r == 0x200f || 0x202a <= r && r <= 0x202f || 0x2066 <= r && r <= 0x2069
}

// action reads "* ann waves" from its star on.
func action(data []byte, star int) (kind lineKind, author parse.Span, text int) {
	start := lex.SkipSpace(data, star+1)
	end := start
	for end < len(data) && !lex.IsSpace(data[end]) {
		end++
	}
	return nick(data, start, end, end)
}

// nick returns a message by data[start:end], less the marks of an IRC mode.
func nick(data []byte, start, end, next int) (kind lineKind, author parse.Span, text int) {
	for start < end && isModeMark(data[start]) {
		start++
	}
	if start == end || end-start > maxAuthor {
		return nameless, parse.Span{}, len(data)
	}
	return message, parse.SpanOf(start, end), next
}

func isModeMark(c byte) bool {
	return c == ' ' || c == '@' || c == '+' || c == '%' || c == '~' || c == '&'
}

// angled reads "<ann> hi" or "* ann waves".
func angled(data []byte, i int) (kind lineKind, author parse.Span, text int) {
	if lex.HasPrefix(data[i:], "<") {
		if end := lex.Find(data, i, '>'); end < len(data) {
			return nick(data, i+1, end, end+1)
		}
	} else if lex.HasAnyPrefix(data[i:], "* ", "*\t") {
		return action(data, i)
	}
	return nameless, parse.Span{}, len(data)
}

func isStarred(line []byte) bool {
	return lex.HasPrefix(line, "*** ") && bytes.HasSuffix(bytes.TrimSpace(line), []byte(" ***"))
}

// plainSpeaker reads Skype, WhatsApp on iOS and the many logs like them.
func plainSpeaker(data []byte, i int) (kind lineKind, author parse.Span, text int) {
	if i < len(data) && data[i] == ' ' {
		i++
	}
	// Nearly always a name of ordinary characters comes next, and ordinary text after it.
	colon := lex.Find(data, i, ':')
	if colon+2 < len(data) && uint(colon-i-1) < maxAuthor && data[i]-'0' < '~'-'0' && data[colon-1] < utf8.RuneSelf &&
		data[colon+2] != leftToRight[0] && data[colon+2] != '/' {
		return message, parse.SpanOf(i, colon), colon + 1
	}
	i = lex.SkipSpace(data, i)
	kind, author, text = beforeColon(data, i)
	switch rest := data[i:]; {
	case lex.HasPrefix(rest, "* "):
		return action(data, i)
	case lex.HasPrefix(rest, "***"),
		lex.HasPrefix(rest, leftToRight) && isNoticeBeforeColon(data[i:text]),
		lex.HasPrefix(data[text:], " "+leftToRight) && isWhatsAppNotice(data[text+1+len(leftToRight):]):
		kind = notice
	case isLinkColon(data, text):
		kind = nameless
	}
	return kind, author, text
}

// isLinkColon reports whether the colon before data[i] is that of a web address.
func isLinkColon(data []byte, i int) bool {
	return lex.HasPrefix(data[i:], "//") && (bytes.HasSuffix(data[:i], []byte("http:")) || bytes.HasSuffix(data[:i], []byte("https:")))
}

func androidSpeaker(data []byte, i int) (kind lineKind, author parse.Span, text int) {
	kind, author, text = beforeColon(data, lex.SkipSpace(data, i))
	switch {
	case kind != message && isWhatsAppNotice(data[i:]), isNoticeBeforeColon(data[author.Start:author.End]):
		kind = notice
	case isLinkColon(data, text), text < len(data) && lex.IsDigit(data[text]) && lex.IsDigit(data[text-2]): // as in 10:30
		kind = nameless
	}
	return kind, author, text
}

// isNoticeBeforeColon reports whether what looks like a name is the start of a
// notice that quotes a colon: Ann changed the subject to "Plan: B".
func isNoticeBeforeColon(name []byte) bool {
	if bytes.Count(name, []byte(" ")) < 2 {
		return false
	}
	quotes := 0
	for _, r := range lex.View(name) {
		quotes += lex.One(r == '"' || '“' <= r && r <= '„' || r == '«' || r == '»')
	}
	return quotes%2 == 1 || lex.ContainsAny(name, " changed the ", " changed this ", " created group ", " created the group ", " security code ", " end-to-end ")
}

// isWhatsAppNotice knows the English wording of notices, which on iOS may have an author.
func isWhatsAppNotice(text []byte) bool {
	if isMediaPlaceholder(text) || lex.ContainsAny(text, "<attached: ", "deleted this message", "message was deleted", "document omitted") ||
		lex.HasAnyPrefix(text, "Location: ", "POLL:") {
		return false
	}
	text = bytes.TrimRight(text, ". ")
	return bytes.HasSuffix(text, []byte(" left")) || bytes.HasSuffix(text, []byte(" joined")) ||
		lex.HasAnyPrefix(text, "Missed voice call", "Missed video call", "Missed group ", "Voice call", "Video call", "Group call", "Silenced ") ||
		lex.ContainsAny(text, "end-to-end encrypt", " added ", " were added", " was added", " removed ", " created group", " created this group",
			" created the group", " changed the ", " changed this ", " changed their ", " changed to ", " deleted this group", " deleted the group",
			" joined using ", " joined from ", " requested to join", "now an admin", "no longer an admin", "security code", "isappearing messages",
			" pinned a message", " blocked this ", " unblocked this ", " is a contact", "business account", " started a call", " started a video call",
			" reset this group")
}

// isMediaPlaceholder reports whether a message's text only stands for an attachment.
func isMediaPlaceholder(text []byte) bool {
	if len(text) == 0 || text[0] != '<' && text[0] != leftToRight[0] && !bytes.HasSuffix(text, []byte(" omitted")) {
		return false
	}
	text = bytes.TrimFunc(text, isDecoration)
	if len(text) > 0 && text[0] == '<' {
		return lex.Find(text, 0, '>') == len(text)-1 && lex.HasAnyPrefix(text[1:], "Media omitted", "attached: ", "Medien ausgeschlossen", "Médias omis",
			"Multimedia omitido", "Mídia oculta", "Arquivo de mídia oculto", "Media omessi", "Media weggelaten", "Без медиафайлов", "Video note omitted")
	}
	kind, found := bytes.CutSuffix(text, []byte(" omitted"))
	return found && slices.Contains([]string{"image", "video", "audio", "sticker", "GIF", "document", "Contact card", "video note"}, lex.View(kind))
}

func isIRCNotice(text []byte) bool {
	return lex.HasAnyPrefix(text, "-!-", "***", "===", "---", "-->", "<--")
}

func ircSpeaker(data []byte, i int) (kind lineKind, author parse.Span, text int) {
	isColumn := data[i-1] == '\t'
	if i = lex.SkipSpace(data, i); i+1 < len(data) && (data[i] != '<' || data[i+1] == '-') &&
		(isIRCNotice(data[i:]) || isColumn && lex.HasAnyPrefix(data[i:], "--\t", "=!=")) {
		return notice, parse.Span{}, len(data)
	}
	if kind, author, text = angled(data, i); kind == nameless && isColumn { // as weechat writes: time, nick, text
		if end := lex.Find(data, i, '\t'); end < len(data) && lex.Find(data[:end], i, ' ') == end {
			return nick(data, i, end, end+1)
		}
	}
	return kind, author, text
}

func isComment(line []byte) bool { return lex.HasPrefix(line, "# ") }

// twitchSpeaker reads "ann: hi", or a name in another script and then the login.
func twitchSpeaker(data []byte, i int) (kind lineKind, author parse.Span, text int) {
	i = lex.SkipSpace(data, i)
	if lex.HasPrefix(data[i:], "* ") {
		return action(data, i)
	}
	kind, author, text = beforeColon(data, i)
	name, login, twoWords := bytes.Cut(data[author.Start:author.End], []byte(" "))
	if kind == message && !isLinkColon(data, text) && (!twoWords || !isLogin(name) && utf8.RuneCount(name) < len(name) && isLogin(login)) {
		return kind, author, text
	}
	if lex.ContainsAny(data[i:text], " redeemed ", " subscribed ", " gifted ", " has been timed out", " has been permanently banned", " is live!", " raiders from ") {
		return notice, parse.Span{}, len(data)
	}
	return nameless, parse.Span{}, len(data)
}

func isLogin(name []byte) bool {
	return !slices.ContainsFunc(name, func(c byte) bool { return c != '_' && !lex.IsDigit(c) && (c|0x20)-'a' >= 26 })
}

// minecraftSpeaker reads "[Server thread/INFO]: <Ann> hi".
func minecraftSpeaker(data []byte, i int) (kind lineKind, author parse.Span, text int) {
	if !lex.HasPrefix(data[i:], " [") {
		return nameless, parse.Span{}, len(data)
	}
	n := bytes.Index(data[i:], []byte("]: "))
	if n < 0 || bytes.IndexByte(data[i:i+n], '/') < 0 {
		return nameless, parse.Span{}, len(data)
	}
	i += n + len("]: ")
	for _, label := range [...]string{"[System] ", "[CHAT] ", "[Not Secure] "} {
		if lex.HasPrefix(data[i:], label) {
			i += len(label)
		}
	}
	if kind, author, text = angled(data, i); kind != message {
		kind = notice
	}
	return kind, author, text
}

// zoomSpeaker reads "Ann Lee:\thi" and "From Ann Lee to Everyone : hi".
func zoomSpeaker(data []byte, i int) (kind lineKind, author parse.Span, text int) {
	isColumn := data[i-1] == '\t'
	if i = lex.SkipSpace(data, i); !lex.HasPrefix(data[i:], "From ") {
		if n := bytes.Index(data[i:], []byte(":\t")); isColumn && n > 0 && n <= maxAuthor && bytes.IndexByte(data[i:i+n], '\t') < 0 {
			return message, parse.SpanOf(i, i+n), i + n + 2
		}
		return nameless, parse.Span{}, len(data)
	}
	i = lex.SkipSpace(data, i+len("From "))
	colon := lex.Find(data, i, ':')
	if colon == len(data) {
		return nameless, parse.Span{}, len(data)
	}
	name := data[i:colon]
	for _, to := range [...]string{"  to  ", "  To  ", " to ", " To "} {
		if n := bytes.LastIndex(name, []byte(to)); n > 0 {
			name = name[:n]
			break
		}
	}
	return message, parse.SpanOf(i, i+len(bytes.TrimRight(name, " "))), colon + 1
}
