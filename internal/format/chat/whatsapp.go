package chat

import (
	"bytes"
	"unicode"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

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
	const longestName = 8 // words
	if spaces := bytes.Count(name, []byte(" ")); spaces < 2 || spaces >= longestName {
		return spaces >= longestName
	}
	quotes := 0
	for _, r := range lex.View(name) {
		quotes += lex.One(r == '"' || '“' <= r && r <= '„' || r == '«' || r == '»')
	}
	return quotes%2 == 1 || lex.ContainsAny(name, " changed the ", " changed this ", " created group ", " created the group ", " security code ", " end-to-end ")
}

// isWhatsAppNotice knows the English wording of notices, which on iOS may have an author.
func isWhatsAppNotice(text []byte) bool {
	if isPlaceholder(text) || lex.ContainsAny(text, "<attached: ", "deleted this message", "message was deleted", "document omitted") ||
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

// kindOfGenerated says what a line is whose text iOS has marked as the app's own. The mark is the same in all
// languages, and also opens the line of an attachment. Polls, places and deleted messages are their authors' too.
func kindOfGenerated(line, text []byte) lineKind {
	text = bytes.TrimFunc(text, isDecoration)
	isAttachment := lex.HasAnyPrefix(line, leftToRight, rightToLeft) && !isWhatsAppNotice(text)
	if isAttachment || isPlaceholder(text) || isPoll(text) {
		return message
	}
	return notice
}

// isPoll knows "POLL:" in any language, as one word without small letters.
func isPoll(text []byte) bool {
	word, found := bytes.CutSuffix(text, []byte(":"))
	word = bytes.TrimFunc(word, isDecoration)
	return found && !bytes.ContainsFunc(word, func(r rune) bool { return !unicode.IsLetter(r) || unicode.IsLower(r) })
}

// ownWords returns the part of a message's text that its author wrote.
func ownWords(data []byte, text parse.Span) parse.Span {
	start, end := int(text.Start), int(text.End)
	first := bytes.TrimRight(data[start:lex.FindFar(data[:end], start, '\n')], "\r")
	if isAttachedFile(first) || lex.HasPrefix(first, "<") && isPlaceholder(first) { // a caption may follow
		start = lex.SkipSpace(data[:end], start+len(first))
	}
	whole := data[start:end]
	if !lex.HasPrefix(first, leftToRight) && isPoll(first) && isOption(whole[lex.AfterLast(whole, '\n'):]) { // on Android, with its question on the next line
		start = lex.SkipSpace(data[:end], start+len(first))
		return parse.SpanOf(start, int(parse.WithoutReturn(data, start, lex.FindFar(data[:end], start, '\n')).End))
	}
	// On iOS a mark opens the app's words, and a caption stands before it. A document has its name there.
	if n := bytes.Index(whole, []byte(leftToRight)); n == 0 && isPoll(first) {
		start = lex.SkipSpace(data[:end], start+len(first))
		whole, _, _ = bytes.Cut(data[start:end], []byte(leftToRight)) // the question, without its options and votes
	} else if n == 0 || n > 0 && whole[n-1] == ' ' && isAppendix(whole[n:]) {
		if whole = whole[:n]; bytes.HasSuffix(whole, []byte(" • ")) {
			whole = nil
		}
	}
	if n := bytes.LastIndex(whole, []byte(" <")); n >= 0 && isEditNote(whole[n+1:]) {
		whole = whole[:n]
	}
	if whole = bytes.TrimRight(whole, " \r\n"); len(whole) == 0 || isPlaceholder(whole) {
		return parse.Span{}
	}
	return parse.SpanOf(start, start+len(whole))
}

// isAppendix reports whether marked text is short enough to be "image omitted" or the like, and no pasted text.
func isAppendix(text []byte) bool {
	return text[len(text)-1] == '>' || bytes.Count(text, []byte(" ")) < 6 && bytes.IndexByte(text, '\n') < 0
}

// isOption knows "OPTION: yes (2 votes)" in any language.
func isOption(line []byte) bool {
	colon := bytes.Index(line, []byte(": "))
	return colon > 0 && isPoll(line[:colon+1]) && bytes.HasSuffix(bytes.TrimSpace(line), []byte(")"))
}
