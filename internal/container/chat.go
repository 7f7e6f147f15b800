package container

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"tally/internal/container/chatexport"
	"tally/internal/container/jsondoc"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/lex"
)

// wantsChat reports whether a job asks for a chat, or for nothing but a chat's fields.
func (r Request) wantsChat() bool {
	hasOtherField := slices.ContainsFunc(r.Plan.Fields, func(field string) bool { return !chatexport.HasField(field) })
	return r.Plan.Format == "chat" || r.Plan.Format == "" && !format.ReadsAnyText(r.Plan) && !hasOtherField && r.Records == ""
}

// MayHoldChats reports whether a job reads a file with that start as an archive of chats, if chatexport.Chats finds any.
func MayHoldChats(head []byte, r Request) bool {
	return r.wantsChat() && jsondoc.StartsObjects(head) && !jsondoc.IsLines(head) && chatexport.IsAccount(head)
}

// openChat returns nil for JSON that is no chat, which it refuses if the job has --format chat.
func openChat(f File, r Request) (*Table, error) {
	if !r.wantsChat() || !jsondoc.StartsObjects(f.Head) {
		return nil, nil
	}
	users, err := f.SlackUsers()
	if err != nil {
		return nil, fmt.Errorf("the export's list of users cannot be read: %w", err)
	}
	t := &Table{Note: "read as a chat's export", Format: r.Format, IsProjected: true, IsChat: true}
	t.decode = f.decoderOf(func(out *bufio.Writer, text io.Reader) error {
		return chatexport.Decode(out, text, users, r.Plan.Fields)
	})
	t.NeedsEnd = f.Head[lex.SkipSpace(f.Head, 0)] == '{' // Slack's days are arrays, and short
	switch _, err = t.firstBytes(1); {
	case !errors.Is(err, chatexport.ErrNoChat): // any other error comes again when the text is read
		return t, nil
	case r.Plan.Format == "chat":
		return nil, parse.OtherKind(err)
	}
	return nil, nil
}

func (r Request) readsAsWhatsApp(head []byte) bool {
	if !r.wantsChat() {
		return false
	}
	dialect, _, _ := format.Sniff(r.Plan, parse.Sample{Data: head, Whole: len(head) < parse.SampleSize}, r.Format) // an error comes again
	return chatexport.IsWhatsAppStyle(dialect.Style)
}
