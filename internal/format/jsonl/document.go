package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"tally/internal/format/parse"
	"tally/internal/lex"
)

// RefuseDocument refuses one JSON document, and JSON lines that are to be read as something else.
func RefuseDocument(s *parse.Sniffer) error {
	if len(s.Head) == 0 {
		return nil
	}
	first := bytes.TrimSpace(s.Text(s.Head[0]))
	isObject := bytes.HasPrefix(first, []byte("{"))
	takesJSON := s.Syntax == Format || s.Syntax == Journal
	switch {
	case !isObject && !opensJSONList(s.Data[s.Head[0].Start:]):
		return nil
	case isJSONObject(first) && takesJSON:
		return nil
	case isJSONObject(first) && len(s.Head) > 1:
		return parse.OtherKind(fmt.Errorf("this is JSON lines, not %s: use --format jsonl", s.Syntax.Name))
	case len(s.Head) > 1 && s.FirstLines(isJSONObject):
		return nil // only the first record is broken
	case isObject && !s.HasWholeLine() && takesJSON:
		return nil
	case isObject && len(s.Head) == 1 && len(first) > 1 && !isJSONObject(first):
		return nil // one record, cut short
	case !startsDocument(s):
		return nil
	}
	return parse.OtherKind(fmt.Errorf("this is one JSON document, not a record per line: %s", jqAdvice(s)))
}

// startsDocument reports whether the sample starts with JSON that is more than a
// row's first field: it runs past its line, or is all that there is.
func startsDocument(s *parse.Sniffer) bool {
	first := s.Head[0]
	decoder := json.NewDecoder(bytes.NewReader(s.Data[first.Start:]))
	if err := decoder.Decode(new(json.RawMessage)); err != nil {
		return errors.Is(err, io.ErrUnexpectedEOF)
	}
	end := int(first.Start) + int(decoder.InputOffset())
	return end > int(first.End) || len(s.Head) == 1 && parse.IsBlank(s.Data[end:first.End], 0)
}

func opensJSONList(data []byte) bool {
	rest, found := bytes.CutPrefix(bytes.TrimSpace(data), []byte("["))
	rest = bytes.TrimSpace(rest)
	return found && (len(rest) == 0 || bytes.IndexByte([]byte(`{["]`), rest[0]) >= 0)
}

// jqAdvice says how to make JSON lines of the sample's document.
func jqAdvice(s *parse.Sniffer) string {
	filter, name := ".", "FILE"
	if opensJSONList(s.Data[s.Head[0].Start:]) {
		filter = ".[]"
	} else if bytes.Contains(s.Data, []byte(`"messages"`)) { // as Telegram and Discord export chats
		filter = ".messages[]"
	}
	if base := filepath.Base(s.Sample.Name); s.Sample.Name != "" && lex.Quote(base) == `"`+base+`"` {
		name = lex.Quote(base)
	}
	return fmt.Sprintf("pipe in `jq -c '%s' %s`, with --format jsonl and a --key", filter, name)
}
