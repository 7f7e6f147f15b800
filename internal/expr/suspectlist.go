package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"tally/internal/number"
)

// Only a key's last field takes a JSON array apart. Anywhere else the array is one text, which is seldom what was meant.

func isList(text []byte) bool { return bytes.HasPrefix(text, []byte("[")) && json.Valid(text) }

// describeLists says that a field gave JSON arrays and no other values, or returns "".
func (ev *Evaluator) describeLists(field *node) string {
	isOther := func(text []byte) bool { return !isList(text) && !number.IsAbsent(text) }
	if field == nil || ev.anyValue(field, isOther) || !ev.anyValue(field, isList) {
		return ""
	}
	return fmt.Sprintf("%s holds lists, such as %.60s", ev.written(field), ev.firstValue(field, isList))
}

// suspectList looks at a field of lists that is to equal a single value, as in tags=go.
func (ev *Evaluator) suspectList(n *node) *Error {
	field, item := fieldAmong(n.args), n.args[len(n.args)-1]
	lists := ev.describeLists(field)
	if lists == "" || item.op != opConstant || len(item.text) == 0 || item.text[0] == '[' {
		return nil
	}
	edge := `"`
	if item.kind == Number {
		edge = `\b`
	}
	pattern := edge + strings.ReplaceAll(regexp.QuoteMeta(string(item.text)), "'", "''") + edge
	return ev.unless(n, item, fmt.Sprintf("%s, and a list equals none of its items. To look for one, write %s~'%s'", lists, ev.written(field), pattern))
}

// suspectListLength looks at length(tags), which passes for the number of items.
func (ev *Evaluator) suspectListLength(n *node) *Error {
	field := fieldAmong(n.args)
	lists := ev.describeLists(field)
	if lists == "" {
		return nil
	}
	return ev.unless(never(), n, fmt.Sprintf("%s, and length counts characters, not items. If that is meant, write length(lower(%s))", lists, ev.written(field)))
}

// CheckDistinct is Check for a plain field whose different texts are counted. It refuses one of lists, since their items are more likely meant.
func (e *Expr) CheckDistinct(reading Reading, batch Batch, rows []uint32) error {
	ev := e.traceRows(reading, batch, rows)
	lists := ev.describeLists(e.parsed)
	if lists == "" {
		return nil
	}
	return ev.unless(never(), e.parsed, fmt.Sprintf("%s, and distinct would count whole lists. For their items, make it the last field of --key. For whole lists, write lower(%s)",
		lists, ev.written(e.parsed)))
}
