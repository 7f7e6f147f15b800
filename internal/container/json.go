package container

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"tally/internal/container/chatexport"
	"tally/internal/container/jsondoc"
	"tally/internal/format"
	"tally/internal/format/parse"
	"tally/internal/job"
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

// openChat leaves JSON of any other kind alone, unless the job asks for a chat.
func openChat(f File, r Request) (*Table, error) {
	if !r.wantsChat() || !jsondoc.StartsObjects(f.Head) {
		return nil, nil
	}
	users, err := f.SlackUsers()
	if err != nil {
		return nil, fmt.Errorf("the export's list of users cannot be read: %w", err)
	}
	t := &Table{Note: "read as a chat's export", Format: r.Format, IsProjected: true, IsChat: true}
	t.decode = f.fromText(func(out *bufio.Writer, text io.Reader) error {
		return chatexport.Decode(out, text, users, r.Plan.Fields)
	})
	t.NeedsEnd = f.Head[lex.SkipSpace(f.Head, 0)] == '{' // Slack's days are arrays, and short
	if _, err = t.start(1); errors.Is(err, chatexport.ErrNoChat) {
		if r.Plan.Format == "chat" {
			return nil, parse.OtherKind(err)
		}
		return nil, nil
	}
	return t, nil
}

func openDocument(f File, r Request) (*Table, error) {
	path, decode := r.Records, jsondoc.Decode
	if path != "" && !jsondoc.StartsObjects(f.Head) {
		return nil, nil
	}
	if path == "" {
		search := jsondoc.Search{Head: f.Head, Keys: keyFields(r.Plan)}
		search.Text = func() (io.ReadCloser, error) { return f.Text(nil) }
		extension := strings.ToLower(filepath.Ext(f.Name))
		search.ExpectsLines = r.IsLive || r.Plan.Format == "jsonl" || extension == ".jsonl" || extension == ".ndjson"
		decode = jsondoc.DecodeOnly
		var err error
		if path, err = search.Find(); path == "" {
			return nil, err
		}
	}
	t := &Table{Note: "read as a JSON document", Extension: ".jsonl", Format: r.Format}
	if path != jsondoc.Top && r.Records == "" {
		t.Note += ", with its records in " + lex.Quote(path) + " (--records)"
	}
	t.decode = f.fromText(func(out *bufio.Writer, text io.Reader) error { return decode(out, text, path) })
	return t, nil
}

func keyFields(plan *job.Plan) (names []string) {
	for _, field := range plan.KeyFields {
		names = append(names, plan.Fields[field])
	}
	return names
}
