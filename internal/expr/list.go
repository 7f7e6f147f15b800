package expr

import "strings"

// Split cuts a list of expressions at its commas, except those that are within
// brackets or quotes, or that group the digits of a number after a comparison's sign.
func Split(list string) (items []string) {
	start, depth := 0, 0
	for c := (cursor{text: list}); c.rest() != ""; {
		if c.take(comparisonSigns...) != "" {
			c.at = c.place() + len(groupedNumber().FindString(c.rest()))
			continue
		}
		switch rest := c.rest(); {
		case rest[0] == '(' && strings.Contains(rest, ")"):
			depth++
		case rest[0] == ')' && depth > 0:
			depth--
		case rest[0] == ',' && depth == 0:
			items = append(items, list[start:c.at])
			start = c.at + 1
		}
		c.at += tokenLength(list[c.at:])
	}
	return append(items, list[start:])
}

// CutName takes "as NAME" off the end of a column's text. Without one, the name is empty.
func CutName(column string) (expression, name string) {
	expression = strings.TrimSpace(column)
	for c := (cursor{text: expression}); c.rest() != ""; c.at += tokenLength(c.rest()) {
		after := c
		if c.at == 0 || expression[c.at-1] != ' ' || after.take("as") == "" {
			continue
		}
		switch name = after.rest(); {
		case name == "":
		case quotedLength(name) == len(name):
			return strings.TrimSpace(expression[:c.at]), unquote(name)
		case isWords(name):
			return strings.TrimSpace(expression[:c.at]), name
		}
	}
	return expression, ""
}

func isWords(text string) bool {
	c := cursor{text: text}
	for c.seesWord() && !c.sees("as") {
		c.at = c.place() + wordLength(c.rest())
	}
	return c.rest() == ""
}

// FieldOf returns what stands before the first comparison sign of a condition, or "".
func FieldOf(condition string) string {
	end := strings.IndexAny(condition, "=<>~")
	return strings.TrimSpace(strings.TrimSuffix(condition[:max(end, 0)], "!"))
}
