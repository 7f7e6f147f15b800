package logformat

import (
	"errors"
	"slices"
	"strings"
)

// A word is one argument of a directive.
type word struct {
	text  string
	quote byte // or 0
}

func (w word) hasVariable() bool { return strings.ContainsAny(w.text, "$%") }

var (
	escapes       = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\\`, `\`, `\t`, "\t", `\n`, "\n", `\r`, "\r")
	continuations = strings.NewReplacer("\\\r\n", "", "\\\n", "")
)

// formatIn returns the format in what was pasted, and whether that says it is Apache's.
func formatIn(pasted string) (text string, isApache bool, err error) {
	pasted = strings.TrimSpace(continuations.Replace(pasted))
	words, rest := splitWords(pasted)
	if len(words) == 0 {
		return escapes.Replace(pasted), false, nil
	}
	keyword := strings.ToLower(words[0].text)
	isApache = keyword == "logformat" || keyword == "customlog"
	if keyword != "log_format" && !isApache {
		if rest != "" || !areArguments(words) {
			return escapes.Replace(pasted), false, nil
		}
	} else if rest != "" || slices.ContainsFunc(words[1:], func(w word) bool { return w.quote == 0 && strings.EqualFold(w.text, keyword) }) {
		return "", false, errors.New("give one whole directive, with each of its quotes closed")
	}
	if keyword == "customlog" { // its file comes first
		words = words[min(2, len(words)):]
	}
	for _, w := range words {
		// The other words are the keyword, the format's name, and options such as escape=json.
		if w.hasVariable() || w.quote != 0 && !isApache {
			text += w.text
		}
	}
	return text, isApache, nil
}

// areArguments tells a directive's strings from a bare format that has quotes of its own, such as "$request" "$status".
func areArguments(words []word) bool {
	for len(words) > 0 && words[0].quote == 0 && !words[0].hasVariable() {
		words = words[1:]
	}
	if len(words) == 0 {
		return false
	}
	if words[0].quote == '"' {
		hasName := len(words) == 2 && words[1].quote == 0 && !words[1].hasVariable()
		return (len(words) == 1 || hasName) && strings.Count(words[0].text, "$")+strings.Count(words[0].text, "%") > 1
	}
	return !slices.ContainsFunc(words, func(w word) bool { return w.quote == 0 })
}

// splitWords reads arguments up to a semicolon, without comments. It returns the rest of the text where that is none.
func splitWords(text string) (words []word, rest string) {
	isOver := false
	for {
		text = strings.TrimSpace(text)
		switch {
		case text == "":
			return words, ""
		case text[0] == '#':
			_, text, _ = strings.Cut(text, "\n")
		case isOver:
			return words, text
		case text[0] == ';':
			text, isOver = text[1:], true
		case text[0] == '"' || text[0] == '\'':
			end := 1
			for ; end < len(text) && text[end] != text[0]; end++ {
				if text[end] == '\\' {
					end++
				}
			}
			if end >= len(text) {
				return words, text
			}
			words = append(words, word{escapes.Replace(text[1:end]), text[0]})
			text = text[end+1:]
		default:
			end := strings.IndexAny(text+" ", " \t\r\n;")
			words = append(words, word{text: text[:end]})
			text = text[end:]
		}
	}
}
