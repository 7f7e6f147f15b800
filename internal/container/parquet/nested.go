package parquet

import (
	"errors"

	"github.com/go-json-experiment/json/jsontext"

	"tally/internal/job"
)

func appendQuoted[Text string | []byte](text []byte, value Text) []byte {
	text, _ = jsontext.AppendQuote(text, value) // what is not UTF-8 is replaced
	return text
}

// An assembler puts a record's lists, maps and structs together again from the levels of their leaves.
// Each method takes a node with the cursors of its leaves, and moves them past what it appends.
type assembler struct {
	text  []byte
	start int // of the record in text
	err   error
}

// field appends a node as its parent holds it: null, a value, or a list of values.
func (a *assembler) field(n *node, cursors []*cursor) {
	switch {
	case n.Repeated():
		a.repeat(n, cursors, "[]", func() { a.value(n, cursors) })
	case a.isPresent(n, cursors):
		a.value(n, cursors)
	default:
		a.text = append(a.text, "null"...)
	}
}

// isPresent moves past the node if it is not. Each of its leaves then has one entry for it.
func (a *assembler) isPresent(n *node, cursors []*cursor) bool {
	for _, c := range cursors {
		if a.err == nil && c.entry == c.entries {
			a.err = c.need()
		}
		if a.err == nil && !c.hasTexts {
			a.err = c.writeTexts()
		}
	}
	if a.err == nil && len(a.text)-a.start > job.MaxRecord {
		a.err = errors.New("the job's columns hold over 16 MiB in one row")
	}
	if a.err != nil {
		return false
	}
	if cursors[0].definition() >= n.definition {
		return true
	}
	for _, c := range cursors {
		c.next()
	}
	return false
}

// repeat appends each item of a repeated node, between two brackets.
func (a *assembler) repeat(n *node, cursors []*cursor, brackets string, item func()) {
	a.text = append(a.text, brackets[0])
	for first := cursors[0]; a.isPresent(n, cursors); {
		item()
		if a.err == nil {
			a.err = first.load()
		}
		if a.err != nil || first.isAtEnd || first.repetitions[first.entry] < n.repetition {
			break
		}
		a.text = append(a.text, ',')
	}
	a.text = append(a.text, brackets[1])
}

// value appends a node that is present.
func (a *assembler) value(n *node, cursors []*cursor) {
	switch {
	case n.Leaf():
		a.text = append(a.text, cursors[0].next()...)
	case n.isList() && n.listElement() == n.children[0]:
		a.field(n.children[0], cursors)
	case n.isList():
		element := n.listElement()
		a.repeat(n.children[0], cursors, "[]", func() { a.field(element, cursors) })
	case n.isMap():
		a.repeat(n.children[0], cursors, "{}", func() { a.pair(n.children[0], cursors) })
	default:
		separator := byte('{')
		for _, child := range n.children {
			a.text = append(appendQuoted(append(a.text, separator), child.Name()), ':')
			a.field(child, cursors[:len(child.leaves)])
			cursors = cursors[len(child.leaves):]
			separator = ','
		}
		a.text = append(a.text, '}')
	}
}

// pair appends a map's entry, with its key as a string.
func (a *assembler) pair(n *node, cursors []*cursor) {
	key, value := n.children[0], n.children[1]
	start := len(a.text)
	a.field(key, cursors[:len(key.leaves)])
	if a.text[start] != '"' {
		a.text = appendQuoted(a.text[:start], string(a.text[start:]))
	}
	a.text = append(a.text, ':')
	a.field(value, cursors[len(key.leaves):])
}
