package jsondoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"tally/internal/lex"
)

// A head is the first few KiB of a text, and so may end anywhere.

// refuseIndented says what is wrong with a head that is no JSON, if it is laid out as a document is: a lone bracket, and then an indented line.
func refuseIndented(head []byte) error {
	firstLine, rest, _ := bytes.Cut(head, []byte{'\n'})
	var syntax *json.SyntaxError
	if len(bytes.TrimSpace(firstLine)) != 1 || !lex.HasAnyPrefix(rest, " ", "\t") {
		return nil
	}
	err := json.NewDecoder(bytes.NewReader(standardized(head))).Decode(new(json.RawMessage))
	if !errors.As(err, &syntax) { // it is whole, or only cut short by the head's end
		return nil
	}
	return fmt.Errorf("the JSON document is damaged in line %d: %w", 1+bytes.Count(head[:syntax.Offset], []byte{'\n'}), syntax)
}

// standardized replaces what JSON does not have, with text of the same length: Python's special numbers, and Telegram's escape \x.
func standardized(text []byte) []byte {
	return []byte(strings.NewReplacer("NaN", "111", "Infinity", "11111111", `\\`, `\\`, `\x`, `\\`).Replace(string(text)))
}

// IsLines reports whether a text starts with an object on one line, and goes on after that.
func IsLines(head []byte) bool {
	first, isMore := firstValue(bytes.TrimSpace(head))
	return isMore && first[0] == '{' && !bytes.ContainsAny(first, "\r\n")
}

// StartsObjects reports whether a text starts with a JSON object, or with an array of them.
func StartsObjects(head []byte) bool {
	first, _ := firstValue(bytes.TrimSpace(head))
	return first != nil
}

// firstValue returns the object or array of objects that a head starts with, as far as the
// head goes, and whether anything follows it. It returns nil if that is no JSON.
func firstValue(head []byte) (value []byte, isMore bool) {
	// Chats and many logs start with a bracket too, and should not pay for a decoder.
	isArray := lex.HasPrefix(head, "[") && lex.HasAnyPrefix(head[lex.SkipSpace(head, 1):], "{", "]")
	if !isArray && !lex.HasPrefix(head, "{") {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(standardized(head)))
	var syntax *json.SyntaxError
	switch err := decoder.Decode(new(json.RawMessage)); {
	case err == nil:
		return head[:decoder.InputOffset()], int(decoder.InputOffset()) < len(head)
	case errors.As(err, &syntax) && (head[0] == '{' || !bytes.Contains(head[:syntax.Offset], []byte("},"))):
		return nil, false
	}
	return head, false // cut short by the head's end, or an array with a bad record after a good one
}
