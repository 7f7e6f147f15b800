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
	coloned                     // 21:05:11: ...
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
	// isWhatsApp says that placeholders may stand in the text.
	isWhatsApp bool
}

var (
	plainStyle  = chatStyle{name: "plain", frames: bracketed, speaker: plainSpeaker, isBareNotice: isStarred}
	iosStyle    = chatStyle{name: "whatsapp-ios", frames: bracketed, needsDate: true, speaker: plainSpeaker, isWhatsApp: true}
	customStyle = chatStyle{name: "pattern"}
	twitchStyle = chatStyle{name: "twitch", frames: bracketed, needsSeconds: true, speaker: twitchSpeaker, isBareNotice: isComment}
)

// chatStyles has the particular before the general, since the first that can read a line claims it.
var chatStyles = [...]*chatStyle{
	{name: "minecraft", frames: bracketed, needsSeconds: true, speaker: minecraftSpeaker, ownsNotices: true},
	{name: "zoom", frames: bare, needsSeconds: true, speaker: zoomSpeaker},
	{name: "irc", frames: bracketed | bare, speaker: ircSpeaker, isBareNotice: isIRCNotice},
	{name: "whatsapp-android", frames: dashed, needsDate: true, speaker: androidSpeaker, isWhatsApp: true},
	{name: "whatsapp-old-ios", frames: coloned, needsDate: true, needsSeconds: true, speaker: plainSpeaker, isWhatsApp: true},
	{name: "twitch-channels", frames: bracketed, needsSeconds: true, speaker: channelSpeaker},
	&plainStyle,
	&iosStyle,
	&twitchStyle,
	&customStyle,
}

func styleNamed(name string) *chatStyle {
	if i := slices.IndexFunc(chatStyles[:], func(s *chatStyle) bool { return s.name == name }); i >= 0 {
		return chatStyles[i]
	}
	return nil
}

// unstamped says what a line without a stamp is.
func (s *chatStyle) unstamped(line []byte) lineKind {
	if s.isBareNotice != nil && s.isBareNotice(line) || !s.needsDate && isDayLine(line) {
		return notice
	}
	return continuation
}

const (
	leftToRight = "\u200e"
	rightToLeft = "\u200f"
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
	return message, withoutColours(data, i, colon), colon + 1
}

// isDecoration reports whether r is a space or sets the direction of text.
func isDecoration(r rune) bool {
	return r == ' ' || r == 0xa0 || r == 0x200e || r == 0x200f || 0x202a <= r && r <= 0x202f || 0x2066 <= r && r <= 0x2069
}

// action reads "* ann waves" from its star on.
func action(data []byte, star int) (kind lineKind, author parse.Span, text int) {
	start := skipGap(data, star+1)
	end := start
	for end < len(data) && !lex.IsSpace(data[end]) {
		end++
	}
	return nick(data, start, end, end)
}

// nick returns a message by data[start:end], less the marks of an IRC mode.
func nick(data []byte, start, end, next int) (kind lineKind, author parse.Span, text int) {
	for start = skipColours(data[:end], start); start < end && isModeMark(data[start]); {
		start = skipColours(data[:end], start+1)
	}
	if start == end || end-start > maxAuthor {
		return nameless, parse.Span{}, len(data)
	}
	return message, withoutColours(data, start, end), next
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
	i = skipGap(data, i)
	kind, author, text = beforeColon(data, i)
	switch rest := data[i:]; {
	case lex.HasPrefix(rest, "* "):
		return action(data, i)
	case lex.HasPrefix(rest, "***"),
		lex.HasPrefix(rest, leftToRight) && isNoticeBeforeColon(data[i:text]):
		kind = notice
	case kind == message && lex.HasAnyPrefix(data[text:], " "+leftToRight, " "+rightToLeft+leftToRight):
		kind = generated
	case isLinkColon(data, text):
		kind = nameless
	}
	return kind, author, text
}

// isLinkColon reports whether the colon before data[i] is that of a web address.
func isLinkColon(data []byte, i int) bool {
	return lex.HasPrefix(data[i:], "//") && (bytes.HasSuffix(data[:i], []byte("http:")) || bytes.HasSuffix(data[:i], []byte("https:")))
}

func isIRCNotice(text []byte) bool {
	return lex.HasAnyPrefix(text, "-!-", "***", "===", "---", "-->", "<--")
}

// isStarredNotice knows the notices that mIRC and HexChat write as they do actions, from what follows the star.
func isStarredNotice(text []byte) bool {
	_, rest, _ := bytes.Cut(text, []byte(" "))
	if host, after, found := bytes.Cut(rest, []byte(") ")); found && lex.HasPrefix(host, "(") && lex.ContainsAny(host, "@") {
		rest = after
	}
	return lex.HasAnyPrefix(text, "Joins: ", "Parts: ", "Quits: ", "Now talking ", "Topic is ", "Topic for ", "Set by ", "Disconnected", "Rejoined channel", "Attempting to rejoin") ||
		lex.HasAnyPrefix(rest, "has joined", "has left #", "has left (", "has quit", "Quit (", "is now known as ", "sets mode", "was kicked by ", "changes topic to ")
}

func ircSpeaker(data []byte, i int) (kind lineKind, author parse.Span, text int) {
	// Nearly always a short nick comes next, with no mode and no colours.
	if i+2 < len(data) && data[i] == ' ' && data[i+1] == '<' && data[i+2] >= 'A' && data[i+2] != '~' {
		if end := lex.FindEither(data, i+2, '>', escape); end < len(data) && data[end] == '>' && end-i <= maxAuthor {
			return message, parse.SpanOf(i+2, end), end + 1
		}
	}
	isColumn := data[i-1] == '\t'
	if i = skipGap(data, i); i+1 < len(data) && (data[i] != '<' || data[i+1] == '-') &&
		(isIRCNotice(data[i:]) || isColumn && lex.HasAnyPrefix(data[i:], "--\t", "=!=")) {
		return notice, parse.Span{}, len(data)
	}
	if lex.HasPrefix(data[i:], "* ") && isStarredNotice(data[i+len("* "):]) {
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

// channelSpeaker reads "#channel ann: hi", as the archives of Twitch have it.
func channelSpeaker(data []byte, i int) (kind lineKind, author parse.Span, text int) {
	if !lex.HasPrefix(data[i:], " #") {
		return nameless, parse.Span{}, len(data)
	}
	end := lex.Find(data, i+2, ' ')
	if channel := data[i+2 : end]; len(channel) < 3 || !isLogin(channel) {
		return nameless, parse.Span{}, len(data)
	}
	return twitchSpeaker(data, end)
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
