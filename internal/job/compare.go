package job

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"tally/internal/expr"
)

// Contradictions describes each field that given sets to something else than d has.
func (d Definition) Contradictions(given Definition) []string {
	var found []string
	// With defaults filled in, naming a default contradicts nothing.
	has := reflect.ValueOf(d.withDefaults())
	raw, wants := reflect.ValueOf(given), reflect.ValueOf(given.withDefaults())
	for i, flag := range fieldNames() {
		stored, wanted := describe(has.Field(i)), describe(wants.Field(i))
		same := stored == wanted
		switch flag {
		case "columns", "time":
			same = strings.EqualFold(stored, wanted)
		case "key", "measure":
			same = slices.EqualFunc(itemsOf(has.Field(i)), itemsOf(wants.Field(i)), sameColumn)
		case "where":
			same = slices.EqualFunc(d.Where, given.Where, sameExpression)
		case "bucket", "keep":
			a, _ := ParseDuration(has.Field(i).String())
			b, _ := ParseDuration(wants.Field(i).String())
			same = a == b
		}
		if !raw.Field(i).IsZero() && !same {
			found = append(found, fmt.Sprintf("--%s is %s, not %s", flag, stored, wanted))
		}
	}
	return found
}

// sameExpression reports whether two texts differ only in spaces, in the case of
// names and keywords, or in backquotes that a field's name can do without.
func sameExpression(a, b string) bool {
	scope := expr.Scope{IsOpen: true}
	x, errX := scope.Parse(a)
	y, errY := scope.Parse(b)
	if errX == nil && errY == nil && x.Equal(y) {
		return true
	}
	name := expr.FieldOf(b)
	return a == b || a == expr.QuoteName(name)+strings.TrimPrefix(strings.TrimSpace(b), name)
}

// sameColumn is sameExpression for a key's field or a measure.
func sameColumn(a, b string) bool {
	bare := strings.ReplaceAll(a, "`", "")
	hasText := strings.ContainsAny(b, `"'=~`) // whose case matters
	return bare == b || !hasText && strings.EqualFold(bare, b) || sameExpression(a, b)
}

func itemsOf(list reflect.Value) []string {
	items := make([]string, list.Len())
	for i := range items {
		items[i] = strings.TrimSpace(list.Index(i).String())
	}
	return items
}

func describe(field reflect.Value) string {
	switch {
	case field.IsZero():
		return "unset"
	case field.Kind() == reflect.Slice:
		return "'" + strings.Join(itemsOf(field), ",") + "'"
	}
	return fmt.Sprintf("'%v'", field)
}
